"""Which demonstrations a prompt holds, and how like the query each one is."""

import base64
import logging
import threading
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.semantic import Embedder
from evalscope_niah.text.normalise import normalise
from evalscope_niah.text.words import split_words, stem


@dataclass
class Selection:
    """Every number but `seed` and `depth` is a position in the seed's balanced order."""

    seed: int
    taken: int
    """The demonstrations are the first `taken`, less those `barred`."""
    barred: list[int] = field(default_factory=list)
    moved: list[int] = field(default_factory=list)
    depth: float = 0
    removed: list[int] = field(default_factory=list)
    stand_ins: list[int] = field(default_factory=list)
    """Per removed one, what takes its place. Empty where nothing does."""

    def shuffled(self) -> list[int]:
        barred = set(self.barred)
        return [position for position in Rng("shots", self.seed).shuffled(range(self.taken)) if position not in barred]

    def positions(self) -> list[int]:
        """The demonstrations as the prompt shows them."""
        order, moved = self.shuffled(), set(self.moved)
        rest = [position for position in order if position not in moved]
        cut = round(len(rest) * self.depth / 100)
        order = rest[:cut] + [position for position in order if position in moved] + rest[cut:]
        if self.stand_ins:
            swaps = dict(zip(self.removed, self.stand_ins, strict=True))
            return [swaps.get(position, position) for position in order]
        removed = set(self.removed)
        return [position for position in order if position not in removed]

    def to_spec(self) -> dict[str, Any]:
        return {name: _pack(v) if isinstance(v, list) else v for name, v in vars(self).items() if v != []}

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "Selection":
        fields: dict[str, Any] = {name: _unpack(v) if isinstance(v, str) else v for name, v in spec.items()}
        return cls(**fields)


def _pack(numbers: Sequence[int]) -> str:
    steps = ",".join(str(later - earlier) for earlier, later in pairwise([0, *numbers]))
    return base64.b64encode(zlib.compress(steps.encode(), 9)).decode()


def _unpack(packed: str) -> list[int]:
    return list(accumulate(map(int, zlib.decompress(base64.b64decode(packed)).split(b","))))


class Bm25:
    def __init__(self, inputs: Sequence[str]) -> None:
        self._inputs = inputs
        self._index: Any = None
        self._lock = threading.Lock()

    def scores(self, query: str, among: Sequence[int]) -> list[float]:
        with self._lock:
            if self._index is None:
                import bm25s

                logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG on import.
                index = bm25s.BM25()
                index.index([_terms(text) or [text] for text in self._inputs], show_progress=False)
                self._index = index
        return list(self._index.get_scores(_terms(query) or [query])[list(among)].tolist())


class Embeddings:
    def __init__(self, inputs: Sequence[str], model: str | None, api_url: str | None, key_env: str | None) -> None:
        self._inputs = inputs
        self.embedder = Embedder(model, api_url, key_env)

    def scores(self, query: str, among: Sequence[int]) -> list[float]:
        vectors = self.embedder.vectors([query, *(self._inputs[position] for position in among)])
        # Rounding keeps the order the same however the texts were batched.
        return list((vectors[1:] @ vectors[0]).round(4).tolist())


def _terms(text: str) -> list[str]:
    words = (word for word in split_words(normalise(text)) if word[0].kind != "mark")
    return ["".join(stem(token.text) for token in word) for word in words]
