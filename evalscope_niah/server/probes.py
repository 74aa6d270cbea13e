"""Requests that are no cells. They show how the server counts tokens."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from evalscope_niah.core.messages import Request
from evalscope_niah.server.ledger import Size
from evalscope_niah.server.replies import Reply

PROBE_MAX_TOKENS = 16
ONE_LINE = Size(50, PROBE_MAX_TOKENS)
_INSTRUCTION = "Reply with the single word OK."
_SNIPPETS = 24


class Counts(NamedTuple):
    """One request's tokens, by our tokenizer and by the server's."""

    ours: int
    theirs: int


@dataclass(frozen=True)
class Prober:
    count: Callable[[Request], int]
    send: Callable[[Request, int, int | None], Reply]
    """Takes a request, our count of it, and a `max_tokens` in place of a probe's own. Raises `Failure`."""

    def measure(self, request: Request, max_tokens: int | None = None) -> Counts | None:
        """Sends a probe, and gives both counts of it. None where the server reports no usage."""
        ours = self.count(request)
        theirs = self.send(request, ours, max_tokens).usage.input_tokens
        return Counts(ours, theirs) if theirs else None


def probe(system: str | None, text: str = "") -> Request:
    return Request.single_turn(system, f"{text}\n\n{_INSTRUCTION}".lstrip())


def lengthened(request: Request, tokens: int) -> Request:
    """Adds about so many tokens at the request's very end, so that a prefix cache serves all the rest.

    In a conversation they are spread over the messages by their size, since a server may drop whole messages.
    """
    sizes = [0 if message.role == "system" else len(message.content) for message in request.messages]
    if not request.is_conversation:
        sizes = [0] * (len(sizes) - 1) + [1]
    ends = [round(tokens * size / sum(sizes)) for size in accumulate(sizes, initial=0)]
    *earlier, last = (
        replace(message, content=message.content + " and" * (end - start))
        for message, (start, end) in zip(request.messages, pairwise(ends), strict=True)
    )
    return replace(request, messages=(*earlier, replace(last, content=f"{last.content}\n\n{_INSTRUCTION}")))


def sample_of(text: str, characters: int) -> str:
    """Whole words from all over `text`, since tokenizers agree more on some passages than on others."""
    if len(text) <= characters:
        return text
    size = max(1, characters // _SNIPPETS)
    snippets = []
    for number in range(_SNIPPETS):
        start = (len(text) - size) * (2 * number + 1) // (2 * _SNIPPETS)
        snippets.append(text[_word_start(text, start) : _word_start(text, start + size)])
    return "".join(snippets)


def _word_start(text: str, offset: int) -> int:
    return next((index + 1 for index in range(offset, min(len(text), offset + 20)) if text[index] in " \n，。"), offset)
