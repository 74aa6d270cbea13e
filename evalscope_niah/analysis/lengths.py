"""Whether each length reaches the threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.stats.betting import Sample
from evalscope_niah.stats.sequential_test import outcome
from evalscope_niah.store.scores import on_measured_records, prompt_of, prompt_scores, samples_of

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
        """The run's own, but for what is given."""
        settings = run.info.settings
        value = (settings.get("threshold") or cls.value) if value is None else value
        return cls(value, mode or settings.get("threshold_mode") or cls.mode)

    @property
    def relative(self) -> bool:
        return self.mode == "relative"


@dataclass(frozen=True)
class Length:
    tokens: int
    rows: list[Row]
    scores: list[float]
    """One per scored prompt."""
    outcome: LengthOutcome

    @cached_property
    def samples(self) -> list[Sample]:
        return samples_of(self.rows)

    @cached_property
    def has_every_depth(self) -> bool:
        """A search asks the weakest depths first, which alone would make a length look worse than it is."""
        asked = {row.depth_percent for row in self.rows if row.counts_as != "search"}
        return all(row.depth_percent in asked for row in self.rows)


@dataclass(frozen=True)
class Curve:
    lengths: list[Length]
    threshold: Threshold
    pass_mark: float
    """The threshold as a score."""


def measure_curve(rows: Sequence[Row], threshold: Threshold) -> Curve:
    return curve_of(grouped(on_measured_records(rows), lambda row: row.context_length), threshold, {})


def curve_of(groups: Mapping[int, list[Row]], threshold: Threshold, known: Mapping[int, Length]) -> Curve:
    """`known` are lengths whose rows and pass mark have not changed since they were measured."""
    scores = {
        tokens: known[tokens].scores if tokens in known else list(prompt_scores(groups[tokens]).values())
        for tokens in sorted(groups)
    }
    base = next((fmean(at_length) for at_length in scores.values() if at_length), 1.0) if threshold.relative else 1.0
    mark = threshold.value * base
    lengths = [
        known.get(tokens) or Length(tokens, groups[tokens], at_length, _outcome(groups[tokens], at_length, mark, base))
        for tokens, at_length in scores.items()
    ]
    return Curve(lengths, threshold, mark)


def _outcome(rows: list[Row], scores: list[float], mark: float, base: float) -> LengthOutcome:
    unscored = [row for row in rows if not row.is_scored]
    if any(row.counts_as == "window" for row in unscored):
        return "window"
    answered = {prompt_of(row) for row in rows if row.is_scored} if unscored else ()
    gaps = list({prompt_of(row): row for row in unscored if prompt_of(row) not in answered}.values())
    searched = sum(row.counts_as == "search" for row in gaps)
    unsent = sum(row.counts_as == "unfinished" and not row.has_unscored_reply for row in gaps)
    if scores and base == 0:
        return "fail"
    if not scores and all(row.counts_as == "size" for row in gaps):
        return "untested"
    failed, withheld = sum(row.is_lost for row in gaps) - unsent, sum(row.has_unscored_reply for row in gaps)
    passes = outcome(scores, searched + unsent, failed, mark, withheld)
    if passes is None:
        return "unsettled" if searched else "missing"
    return "pass" if passes else "fail"
