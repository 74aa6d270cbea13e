"""The threshold, and what the cells of one length show by themselves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.stats.haystacks import Tally
from evalscope_niah.stats.intervals import TOLERANCE, Estimate, estimate, interval
from evalscope_niah.store.scores import on_measured_records, prompt_of, prompt_scores, tallies, withheld_as_wrong

LengthOutcome = Literal["pass", "fail", "window", "missing", "unsettled", "untested"]


@dataclass(frozen=True)
class Threshold:
    value: float = 0.85
    mode: str = "absolute"

    def __post_init__(self) -> None:
        if not isinstance(self.value, int | float) or not 0 < self.value <= 1:
            raise InputError(f"threshold is {self.value!r}. Allowed: above 0 and at most 1, such as 0.85.")
        if self.mode not in ("absolute", "relative"):
            raise InputError(f"threshold_mode is {self.mode!r}. Allowed: absolute, relative.")

    @classmethod
    def of(cls, run: Run, value: float | None = None, mode: str | None = None) -> "Threshold":
        """The run's own threshold, with the value or mode that is given in its place."""
        settings = run.info.settings
        value = (settings.get("threshold") or cls.value) if value is None else value
        return cls(value, mode or settings.get("threshold_mode") or cls.mode)

    @property
    def relative(self) -> bool:
        return self.mode == "relative"


class Length:
    """The cells of one length. Those with no haystack have the length 0."""

    def __init__(self, tokens: int, rows: Sequence[Row]) -> None:
        self.tokens, self.rows = tokens, rows
        scores = prompt_scores(rows)
        self.answers, self.total = len(scores), math.fsum(scores.values())
        self.mean = self.total / max(1, self.answers)
        self.tallies = list(tallies(scores, rows).values())
        unscored = [row for row in rows if not row.is_scored]
        gaps = {prompt_of(row): row for row in unscored if prompt_of(row) not in scores}.values()
        self.is_refused = any(row.counts_as == "window" for row in unscored)
        self.is_untested = not scores and all(row.counts_as == "size" for row in gaps)
        self.skipped = sum(row.counts_as == "search" for row in gaps)
        self.lost = sum(row.is_lost for row in gaps)
        self.withheld = sum(row.has_unscored_reply for row in gaps)
        self._unsent = sum(row.counts_as == "unfinished" and not row.has_unscored_reply for row in gaps)

    @cached_property
    def score(self) -> Estimate:
        return estimate(self.tallies)

    @cached_property
    def has_every_depth(self) -> bool:
        asked = {row.depth_percent for row in self.rows if row.is_scored}
        return all(row.depth_percent in asked for row in self.rows)

    @cached_property
    def missed_depths(self) -> set[float]:
        return {row.depth_percent for row in self.rows if row.score is not None and row.score < 1}

    @cached_property
    def tallies_at_worst(self) -> list[Tally]:
        """The tallies if every withheld reply was wrong."""
        return Length(self.tokens, withheld_as_wrong(self.rows)).tallies if self.withheld else self.tallies

    @property
    def is_mostly_lost(self) -> bool:
        return self.lost > self.answers

    @property
    def mostly_failed(self) -> bool:
        """Whether most of the cells that were sent have no score."""
        return self.lost - self._unsent > self.answers

    def reaches(self, threshold: float) -> bool:
        return bool(self.answers) and self.mean >= threshold - TOLERANCE

    def looks_under(self, threshold: float) -> bool:
        """Whether its replies are too poor to be bad luck, or too few and too poor to be trusted."""
        return bool(self.answers) and (
            self.mean < threshold / 2 or interval(self.total, self.answers, 0.1)[1] < threshold
        )

    def outcome(self, threshold: float) -> LengthOutcome:
        """A pass or a failure only where no result of its open cells could change it.

        Unsent cells are no random sample, so they stay open. So do failed ones, where they are the majority.
        """
        if self.is_refused:
            return "window"
        if self.is_untested:
            return "untested"
        if self.answers:
            still_open = self.skipped + (self.lost if self.mostly_failed else self._unsent)
            if threshold <= 0 or self.total + still_open < threshold * (self.answers + still_open) - TOLERANCE:
                return "fail"
            still_open = max(still_open, self.skipped + self._unsent + self.withheld)
            if self.total >= threshold * (self.answers + still_open) - TOLERANCE:
                return "pass"
        return "unsettled" if self.skipped else "missing"


def lengths_of(rows: Sequence[Row]) -> list[Length]:
    groups = grouped(on_measured_records(rows), lambda row: row.context_length)
    return [Length(tokens, groups[tokens]) for tokens in sorted(groups)]
