"""A prompt in a few hundred bytes. Rendering one needs the haystack's text, but no tokenizer."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalscope_niah.prompts.stream import Stream
from evalscope_niah.prompts.templates import frame
from evalscope_niah.prompts.tokens.index import Span

RECIPE_VERSION = 1


class Messages(NamedTuple):
    system: str | None
    user: str

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.user.encode("utf-8", "replace")).hexdigest()

    def as_chat(self) -> list[dict[str, str]]:
        roles = {"system": self.system, "user": self.user}
        return [{"role": role, "content": content} for role, content in roles.items() if content is not None]


@dataclass(frozen=True)
class Recipe:
    haystack: dict[str, Any]
    tokenizer: dict[str, str]
    system: str | None
    template: str
    question: str
    start: int = 0
    end: int = 0
    inserts: list[tuple[int, str]] = field(default_factory=list)
    """In order: an offset in the haystack's text, and what goes in there."""
    salt: str | None = None
    version: int = RECIPE_VERSION

    def render(self, stream: Stream) -> tuple[Messages, list[Span]]:
        """The messages, and where in the user's the haystack's slices stand."""
        before, after = frame(self.template, self.question)
        tag = f"{self.salt}\n" if self.salt else ""
        system = None if self.system is None else tag + self.system
        pieces = [tag + before if system is None else before]
        spans = []
        position, start = len(pieces[0]), self.start
        for offset, text in [*self.inserts, (self.end, after)]:
            spans.append(Span(position, start, offset))
            pieces += [stream.slice(start, offset), text]
            position += offset - start + len(text)
            start = offset
        return Messages(system, "".join(pieces)), spans
