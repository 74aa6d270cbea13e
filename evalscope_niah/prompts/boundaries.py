"""Where text may be cut, best kind first: a sentence end, a line end, a clause, a word, a character."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from evalscope_niah.prompts.stream import Stream

_CLOSERS = "\"'’”)\\]」』）》"
SENTENCE = re.compile(
    rf"(?<![.!?…])[.!?…]+[{_CLOSERS}]*\s+(?![a-z\s])"
    rf"|[。！？]+[{_CLOSERS}]*\s*"
    # Paragraphs that were joined with no space, as in "accelerating.We".
    r"|(?<=[a-z]{2})[.!?][\"”)]?(?=[A-Z][a-z ])(?!Com\b|Net\b|Org\b)"
)
LINE = re.compile(r"\n+")
CLAUSE = re.compile(r"[,;:]\s+|[，；：、](?!\d)")
WORD = re.compile(r"\s+")
# Any place that is not inside a Latin word or a number.
CHARACTER = re.compile(r"(?<![A-Za-z\d$£€¥.,，：:+\-−])(?![\d%])|(?<=[A-Za-z])(?![!-~])")
PROSE = (SENTENCE, LINE, CLAUSE, WORD, CHARACTER)

_ABBREVIATION = re.compile(
    r"(?:(?<![\w'’])(?:[A-Za-z]|Mr|Mrs|Ms|Mx|Dr|Prof|Sr|Jr|St|Mt|Ft|Rev|Gen|Col|Capt|Lt|Sgt|Gov|Sen|Rep|Hon|Messrs"
    r"|Inc|Ltd|Co|Corp|Dept|Univ|Ave|Rd|Blvd|No|Nos|Fig|Figs|Eq|Sec|Ch|Vol|Art|Ph|pp|vs|cf|al|approx|ca|no|fig|vol"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec)|\n[ \t]*\d{1,3})\.\Z"
)
_CONTEXT = 24
_NEAR = 400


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
