"""A haystack's token offsets, found once, and exact counts of prompts that are made of its slices."""

import threading
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from evalscope_niah.core.errors import InputError
from evalscope_niah.prompts.stream import Stream
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer

# Text further than this many tokens from a cut is tokenized as if the cut were not there. Every use checks it.
_MARGIN = 16
_FIRST_CHUNK, _CHUNK = 2048, 8192
_SPARSEST_CHUNK = 256 * 1024


class Span(NamedTuple):
    """The haystack's characters `start` to `end`, which stand at `position` in a prompt."""

    position: int
    start: int
    end: int


class TokenIndex:
    def __init__(self, stream: Stream, tokenizer: Tokenizer) -> None:
        self.stream = stream
        self.lock = threading.Lock()
        """Held by whoever uses the index, which grows as it is read."""
        self._tokenizer = tokenizer
        self._starts = array("I")
        self._indexed = 0
        self._exact = tokenizer.exact_offsets
        # The cells of one length share their first and last seam, and those of one haystack all of them.
        self._seam_starts = lru_cache(maxsize=128)(tokenizer.starts)

    def tokens_before(self, offset: int) -> int:
        while self._indexed < offset:
            self._extend()
        return bisect_left(self._starts, offset)

    def offset_of(self, token: int) -> int:
        while len(self._starts) <= token:
            self._extend()
        return self._starts[token] if token > 0 else 0

    def count(self, text: str, spans: Sequence[Span]) -> int:
        """The tokens of `text`. Only the seams around its spans are tokenized again."""
        long_spans = [span for span in spans if self._tokens_in(span) > 8 * _MARGIN]
        total = self._count_by_seams(text, long_spans) if self._exact else None
        return self._tokenizer.count(text) if total is None else total

    def _count_by_seams(self, text: str, spans: Sequence[Span]) -> int | None:
        total = 0
        previous: Span | None = None
        for span in [*spans, None]:
            # A seam runs from well inside one span to well inside the next.
            begin, count_from, stop, count_to = 0, 0, len(text), len(text) + 1
            agreed: list[list[int]] = []
            if previous:
                edge = self.tokens_before(previous.end) - 2 * _MARGIN
                begin, count_from = self._position(previous, edge - _MARGIN), self._position(previous, edge)
                agreed.append(self._positions_around(previous, edge))
                total += self.tokens_before(self._starts[edge])
            if span:
                edge = self.tokens_before(span.start) + 2 * _MARGIN
                count_to, stop = self._position(span, edge), self._position(span, edge + _MARGIN)
                agreed.append(self._positions_around(span, edge))
                total -= self.tokens_before(self._starts[edge])
            starts = [begin + start for start in self._seam_starts(text[begin:stop])]
            if not all(_agree(starts, known) for known in agreed):
                return None
            total += bisect_left(starts, count_to) - bisect_left(starts, count_from)
            previous = span
        return total

    def _extend(self) -> None:
        known = len(self._starts)
        # Starting on a token keeps the phase of long runs, such as digits that are taken in threes.
        begin = self._starts[known - 2 * _MARGIN] if known > 2 * _MARGIN else 0
        size = min(_CHUNK, max(_FIRST_CHUNK, self._indexed))
        while True:
            starts = [
                begin + offset for offset in self._tokenizer.starts(self.stream.slice(begin, self._indexed + size))
            ]
            if len(starts) > 2 * _MARGIN and starts[-2 * _MARGIN] > self._indexed:
                break
            size *= 2
            if size > _SPARSEST_CHUNK:
                raise InputError(f"haystack: the tokenizer {self._tokenizer.name!r} finds next to no tokens in it.")
        if begin and not _agree(starts, [*self._starts[-_MARGIN // 2 :], self._indexed]):
            self._exact = False
        indexed = starts[-2 * _MARGIN]
        self._starts.extend(starts[bisect_left(starts, self._indexed) : bisect_left(starts, indexed)])
        self._indexed = indexed

    def _tokens_in(self, span: Span) -> int:
        return self.tokens_before(span.end) - self.tokens_before(span.start)

    def _position(self, span: Span, token: int) -> int:
        return span.position + self._starts[token] - span.start

    def _positions_around(self, span: Span, token: int) -> list[int]:
        return [self._position(span, near) for near in range(token - _MARGIN // 2, token + _MARGIN // 2)]


def _agree(starts: list[int], known: list[int]) -> bool:
    """Whether both list the same tokens strictly between the first and the last of `known`, and end alike."""
    low, high = known[0] + 1, known[-1]
    last = bisect_left(starts, high)
    inner = [start for start in known if low <= start < high]
    return starts[bisect_left(starts, low) : last] == inner and starts[last : last + 1] == [high]
