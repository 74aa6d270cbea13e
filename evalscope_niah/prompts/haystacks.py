"""A haystack source, and the endless text that its description in a recipe stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalscope_niah.core.cell import Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.randomness import Rng
from evalscope_niah.prompts.stream import Stream, best_cut
from evalscope_niah.sources.corpus import Corpus
from evalscope_niah.text.generated import prose

# Recipes depend on these three, so they are fixed for recipe version 1.
_PIECE = 65536
_SHUFFLED_AT_ONCE = 262144
_SENTENCE = re.compile(r".*?(?:[.!?][\"'”’)]*(?:\s+|(?=[A-Z][a-z]))|[。！？]+[”’」』）]*|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Haystack:
    language: Language
    kind: str
    """One of "generated", "noise", "files" or "hub"."""
    corpus: Corpus | None = None
    location: str | None = None
    encoding: str | None = None

    @property
    def name(self) -> str:
        return self.location or self.kind

    @property
    def fingerprint(self) -> str:
        return self.corpus.sha256 if self.corpus else f"{self.kind}-{prose.VERSION}"

    def describe(self, seed: int, shuffled: bool) -> dict[str, Any]:
        description: dict[str, Any] = {"kind": self.kind, "language": self.language, "seed": seed}
        if self.corpus is None:
            description["version"] = prose.VERSION
        else:
            description.update(sha256=self.corpus.sha256, origin=_origin(self.corpus.text, seed))
        if self.kind == "files":
            description.update(location=self.location, encoding=self.encoding)
        if shuffled:
            description["shuffled"] = True
        return description


def open_stream(description: dict[str, Any], corpus: Corpus | None) -> Stream:
    language, seed = description["language"], description["seed"]
    if corpus is not None:
        pieces = _around(corpus.text, description["origin"])
    elif description["version"] != prose.VERSION:
        raise InputError(f"The recipe needs version {description['version']} of the generated haystack. Upgrade.")
    else:
        pieces = (prose.noise if description["kind"] == "noise" else prose.prose)(language, seed)
    return Stream(_shuffled(Stream(pieces), seed) if description.get("shuffled") else pieces)


def _origin(text: str, seed: int) -> int:
    if seed == 0:
        return 0
    drawn = Rng("haystack start", seed).below(len(text))
    ahead = text[drawn : drawn + 2000]
    return (drawn + (best_cut(Stream([ahead]), 30, len(ahead) - 1, 30) or 0)) % len(text)


def _around(text: str, origin: int) -> Iterator[str]:
    while True:
        for start in range(origin, len(text), _PIECE):
            yield text[start : start + _PIECE]
        yield "\n" if text.endswith("\n") else "\n\n"
        origin = 0


def _shuffled(stream: Stream, seed: int) -> Iterator[str]:
    rng = Rng("shuffled sentences", seed)
    start = 0
    while True:
        sentences = [found for found in _SENTENCE.findall(stream.slice(start, start + _SHUFFLED_AT_ONCE)) if found]
        whole = sentences[:-1] or sentences
        start += sum(map(len, whole))
        yield "".join(
            text + " " if text[-1].isascii() and not text[-1].isspace() else text for text in rng.shuffled(whole)
        )
