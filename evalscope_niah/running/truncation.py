"""Tells a server that dropped part of a prompt from one that only counts tokens differently."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from evalscope_niah.core.notices import Notices
from evalscope_niah.core.rows import Row
from evalscope_niah.prompts.recipe import Messages
from evalscope_niah.running.grading import unscored
from evalscope_niah.running.probes import Prober, sample_of
from evalscope_niah.running.server import Failure

_PROBE_TOKENS = 400
# A chat template that we do not know adds about this much.
_TEMPLATE_TOKENS = 48
# How far a prompt's count may fall below what a probe predicts, with our tokenizer and with another.
_SAME_TOKENIZER, _OTHER_TOKENIZER = 0.03, 0.15
_LEAST_USUAL_RATIO = 0.6
_AT_THE_WINDOW = 8


class _Counts(NamedTuple):
    ours: int
    theirs: int
    row: Row


@dataclass(frozen=True)
class _Scale:
    overhead: float
    slope: float

    def expected(self, ours: int) -> float:
        return self.overhead + self.slope * ours

    def falls_short(self, ours: int, theirs: int) -> bool:
        near_ours = abs(self.slope - 1) < 0.005
        tolerance = _SAME_TOKENIZER if near_ours or _is_a_usual_window(theirs) else _OTHER_TOKENIZER
        return theirs < self.expected(ours) * (1 - tolerance) - 16


class TruncationWatch:
    """Probes cost tokens, so they are sent only once a count differs from ours."""

    def __init__(self, prober: Prober, notices: Notices, window: int | None) -> None:
        self._prober = prober
        self._notices = notices
        self._window = window
        self._empty: dict[str, tuple[int, int] | None] = {}
        self._scales: dict[tuple[str, str, int | None], _Scale | Failure | None] = {}
        self._lock = threading.Lock()

    def check(self, row: Row, ours: int, messages: Callable[[], Messages]) -> str | None:
        """The reason, if the prompt was truncated. `ours` is the tokenizer's count, before any calibration.

        Raises `Failure` where the count looks cut and no probe gets through.
        """
        theirs = row.usage.input_tokens
        if not theirs:
            return None
        agrees = -2 <= theirs - ours <= _TEMPLATE_TOKENS
        if ours <= _PROBE_TOKENS or abs(theirs - ours) <= 2 or (agrees and not _is_a_usual_window(theirs)):
            return None
        cached = getattr(row.usage, "cached_tokens", 0)
        # The line's first probe raises a suspicion, and a probe of this very prompt must confirm it.
        for length in (None, row.context_length):
            scale = self._scale(row, length, ours, messages)
            at_a_window = theirs == self._window or _is_a_usual_window(theirs)
            if isinstance(scale, Failure) and (length or at_a_window or theirs + cached < ours * _LEAST_USUAL_RATIO):
                raise scale
            if not isinstance(scale, _Scale) or not scale.falls_short(ours, theirs):
                return None
            if cached and not at_a_window and abs((theirs + cached) / scale.expected(ours) - 1) < _OTHER_TOKENIZER:
                row.usage.input_tokens = theirs + cached
                return None
            expected = scale.expected(ours)
        return _reason(theirs, expected)

    def _scale(
        self, row: Row, length: int | None, ours: int, messages: Callable[[], Messages]
    ) -> _Scale | Failure | None:
        with self._lock:
            key = (row.subset, row.task, length)
            if key not in self._scales:
                self._scales[key] = self._measure(row, ours, messages())
                self._scales.setdefault((row.subset, row.task, row.context_length), self._scales[key])
            return self._scales[key]

    def _measure(self, row: Row, ours: int, messages: Messages) -> _Scale | Failure | None:
        text = messages.user
        for asked in (row.question, *(needle.text.strip() for needle in row.needles if len(needle.text) < 400)):
            text = text.replace(asked, "")
        try:
            if row.subset not in self._empty:
                self._empty[row.subset] = self._prober.measure(row.subset, messages.system)
            sample = sample_of(text, len(messages.user) * _PROBE_TOKENS // ours)
            empty, filled = self._empty[row.subset], self._prober.measure(row.subset, messages.system, sample)
        except Failure as failure:
            self._notices.warn(f"A probe request failed, so truncation may go unseen: {failure}")
            return failure
        if empty is None or filled is None or filled[0] - empty[0] < _PROBE_TOKENS / 4:
            return None
        slope = (filled[1] - empty[1]) / (filled[0] - empty[0])
        if slope < 0.15:
            self._notices.warn("The server's token usage does not grow with the prompt, so truncation cannot be seen.")
            return None
        return _Scale(empty[1] - slope * empty[0], slope)


def mark_plateaus(rows: Iterable[Row], max_tokens: int | None) -> None:
    """Finds cuts too slight for a probe, among the prompts that got the server's highest count."""
    lines: dict[tuple[str, str], list[_Counts]] = {}
    for row in rows:
        if row.status in ("ok", "truncated") and row.prompt_tokens and row.usage.input_tokens and not row.variant:
            lines.setdefault((row.subset, row.task), []).append(_Counts(row.prompt_tokens, row.usage.input_tokens, row))
    for line in lines.values():
        ceiling = max(counts.theirs for counts in line)
        level = [counts for counts in line if counts.theirs >= ceiling - _AT_THE_WINDOW]
        least, most = min(counts.ours for counts in level), max(counts.ours for counts in level)
        below = [counts for counts in line if counts.ours < least * 0.97 and counts.row.status == "ok"]
        if not below:
            continue
        if most > 1.05 * least + 100:
            tolerance = 0.01  # Prompts of clearly different sizes got one count.
        elif any((ceiling + room) % unit == 0 for room in (0, 1, max_tokens or 0) for unit in (1000, 1024)):
            tolerance = 0.03  # The count is a round window, or that less the room for the answer.
        elif len(level) > 3 and most - least > 3 and all(counts.theirs == ceiling for counts in level):
            tolerance = 0.03  # Our counts vary, and the server's does not.
        else:
            continue
        first, last = min(below, key=attrgetter("ours")), max(below, key=attrgetter("ours"))
        apart = last.ours > 1.5 * first.ours
        slope = (last.theirs - first.theirs) / (last.ours - first.ours) if apart else last.theirs / last.ours
        for ours, theirs, row in level:
            expected = last.theirs + slope * (ours - last.ours)
            if row.status == "ok" and expected > (1 + tolerance) * theirs and abs(theirs - ours) > 2:
                unscored(row, "truncated", _reason(theirs, expected))


def _is_a_usual_window(tokens: int) -> bool:
    return 0 <= 2 ** (tokens - 1).bit_length() - tokens <= 2


def _reason(theirs: int, expected: float) -> str:
    return f"The server counted {theirs:,} prompt tokens where about {round(expected):,} were sent."
