"""A prompt in a few hundred bytes. Rendering one needs the haystack's text, but no tokenizer."""

from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from evalscope_niah.core.cell import Language
from evalscope_niah.core.messages import Message, Request, Tool, split_turns
from evalscope_niah.prompts.stream import Stream
from evalscope_niah.prompts.tokens.index import Span
from evalscope_niah.text.templates import BEFORE_A_LATER_TURN, escaped, frame

RECIPE_VERSIONS = (1, 2)
"""Version 2 may have further turns or tools."""
_CONVERSATION = ("earlier_turns", "later_turns", "tools", "in_turns")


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
    earlier_turns: tuple[Message, ...] = ()
    later_turns: tuple[Message, ...] = ()
    tools: tuple[Tool, ...] = ()
    in_turns: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        return _JSON.validate_python(stored)

    def to_json(self) -> dict[str, Any]:
        unused = {name for name in _CONVERSATION if not getattr(self, name)}
        return {**_JSON.dump_python(self, exclude=unused), "version": RECIPE_VERSIONS[-1]}

    @property
    def haystack_turn(self) -> int:
        """The position of the message that holds the haystack."""
        return (self.system is not None) + len(self.earlier_turns)

    def as_later_turn(self, language: Language) -> "Recipe":
        """The same haystack, with the question a turn later. The turn between holds no answer to repeat."""
        opening, closing = frame(self.template, self.question)
        wait, agreed = BEFORE_A_LATER_TURN[language]
        asked = Message("user", closing.strip() if self.question in closing and not self.in_turns else self.question)
        template = escaped(opening.replace(self.question, "")) + "{context}\n\n{question}"
        later_turns = (Message("assistant", agreed), asked, *self.later_turns)
        return replace(
            self, template=self.template if self.in_turns else template, question=wait, later_turns=later_turns
        )

    def render(self, stream: Stream) -> Request:
        return self.split(self.render_joined(stream)[0])

    def split(self, joined: Request) -> Request:
        if not self.in_turns:
            return joined
        at, messages = self.haystack_turn, joined.messages
        return replace(joined, messages=(*messages[:at], *split_turns(messages[at].content), *messages[at + 1 :]))

    def render_joined(self, stream: Stream) -> tuple[Request, list[Span]]:
        """The request with its haystack in one message, and where the haystack's slices stand in that."""
        before, after = frame(self.template, self.question)
        tag = f"{self.salt}\n" if self.salt else ""
        system = [] if self.system is None else [Message("system", tag + self.system)]
        pieces = [before if system else tag + before]
        spans = []
        position, start = len(pieces[0]), self.start
        for offset, text in [*self.inserts, (self.end, after)]:
            spans.append(Span(position, start, offset))
            pieces += [stream.slice(start, offset), text]
            position += offset - start + len(text)
            start = offset
        messages = (*system, *self.earlier_turns, Message("user", "".join(pieces)), *self.later_turns)
        return Request(messages, self.tools), spans


_JSON = TypeAdapter(Recipe)
