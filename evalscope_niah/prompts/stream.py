"""Endless text that is produced only as far as it is read, and the places where it may be cut."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

_BLOCK = 4096
_CLOSERS = "\"'’”)\\]」』）》"
_SENTENCE = re.compile(
    rf"(?<![.!?…])[.!?…]+[{_CLOSERS}]*\s+(?![a-z\s])"
    rf"|[。！？]+[{_CLOSERS}]*\s*"
    # Paragraphs that were joined with no space, as in "accelerating.We".
    r"|(?<=[a-z]{2})[.!?][\"”)]?(?=[A-Z][a-z ])(?!Com\b|Net\b|Org\b)"
)
_LINE = re.compile(r"\n+")
_CLAUSE = re.compile(r"[,;:]\s+|[，；：、](?!\d)")
_WORD = re.compile(r"\s+")
# Any place that is not inside a Latin word or a number.
_CHARACTER = re.compile(r"(?<![A-Za-z\d$£€¥.,，：:+\-−])(?![\d%])|(?<=[A-Za-z])(?![!-~])")
PROSE = (_SENTENCE, _LINE, _CLAUSE, _WORD, _CHARACTER)
"""The kinds of cut, best first."""

_ABBREVIATION = re.compile(
    r"(?:(?<![\w'’])(?:[A-Za-z]|Mr|Mrs|Ms|Mx|Dr|Prof|Sr|Jr|St|Mt|Ft|Rev|Gen|Col|Capt|Lt|Sgt|Gov|Sen|Rep|Hon|Messrs"
    r"|Inc|Ltd|Co|Corp|Dept|Univ|Ave|Rd|Blvd|No|Nos|Fig|Figs|Eq|Sec|Ch|Vol|Art|Ph|pp|vs|cf|al|approx|ca|no|fig|vol"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec)|\n[ \t]*\d{1,3})\.\Z"
)
_CONTEXT = 24
_NEAR = 400


class Stream:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self._blocks: list[str] = []
        self._rest = ""
        self._lock = threading.Lock()

    def slice(self, start: int, end: int) -> str:
        """Characters `start` to `end`, or fewer where a finite text ends."""
        first, last = start // _BLOCK, -(-end // _BLOCK)
        with self._lock:
            while len(self._blocks) < last and (piece := next(self._pieces, None)) is not None:
                text = self._rest + piece
                whole = len(text) - len(text) % _BLOCK
                self._blocks += [text[start : start + _BLOCK] for start in range(0, whole, _BLOCK)]
                self._rest = text[whole:]
            blocks = self._blocks[first:last]
            if first <= len(self._blocks) < last:
                blocks.append(self._rest)
        return "".join(blocks)[start - first * _BLOCK : end - first * _BLOCK]


def best_cut(stream: Stream, low: int, high: int, ideal: int, kinds: Sequence[re.Pattern[str]] = PROSE) -> int | None:
    """The offset from `low` to `high` that is nearest to `ideal`, among those of the best kind there."""
    for kind in kinds:
        # Looking close by first keeps a million-token prompt as cheap as a short one.
        for first, last in dict.fromkeys([(max(low, ideal - _NEAR), min(high, ideal + _NEAR)), (low, high)]):
            cuts = list(_cuts(stream, first, last, kind))
            if cuts:
                return min(cuts, key=lambda cut: abs(cut - ideal))
    return None


def _cuts(stream: Stream, low: int, high: int, kind: re.Pattern[str]) -> Iterator[int]:
    origin = max(0, low - _CONTEXT)
    text = stream.slice(origin, high + _CONTEXT)
    for match in kind.finditer(text):
        cut = match.end()
        if low <= origin + cut <= high and not _splits_a_unit(text, cut, kind):
            yield origin + cut


def _splits_a_unit(text: str, cut: int, kind: re.Pattern[str]) -> bool:
    following = text[cut : cut + 1]
    if following and (unicodedata.category(following) in ("Mn", "Mc", "Me") or "\u200d" in text[cut - 1 : cut + 1]):
        return True
    return kind in PROSE and bool(_ABBREVIATION.search(text[max(0, cut - _CONTEXT) : cut].rstrip()))
