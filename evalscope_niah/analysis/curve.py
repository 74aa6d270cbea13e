"""One task's curve in one subset. The verdict, the pictures and the search all read this. See docs/verdict.md."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from evalscope_niah.analysis.lengths import Length, LengthOutcome, Threshold, lengths_of
from evalscope_niah.core.cell import Series
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.stats.curve import Curves, fit
from evalscope_niah.stats.intervals import TAIL, Estimate, estimate, interval
from evalscope_niah.store.scores import base_of

LEARNING = "in-context learning"
ABLE = 0.5
"""A task whose base is clearly lower is beyond the model."""
SETTLED_STEPS = 2
NEAR = 0.055
"""Half the width of a band that more replies would narrow only at great cost."""
_BEYOND_DOUBT = 0.001


class CurvePoint(Estimate):
    context_length: int


class Steps(NamedTuple):
    """How many of the tested lengths hold: the 95% range, and the estimate."""

    low: int
    estimate: int
    high: int

    @classmethod
    def of(cls, draws: np.ndarray) -> "Steps":
        # Steps are whole, so the low end leaves out less than its 2.5%. The high end may leave out the rest.
        low, middle = np.quantile(draws, [TAIL, 0.5], method="inverted_cdf")
        high = np.quantile(draws, 1 - 2 * TAIL + np.mean(draws < low), method="inverted_cdf")
        return cls(int(low), int(middle), int(high))


class Curve:
    def __init__(self, base: Length, lengths: Sequence[Length], threshold: Threshold) -> None:
        self.base, self.lengths, self.threshold = base, lengths, threshold
        self.tested = [length for length in lengths if not length.is_untested]
        self.scored = [length for length in lengths if length.answers]
        self.in_window = list(takewhile(lambda length: not length.is_refused, self.tested))
        self.may_rise = any(length.rows[0].skill == LEARNING for length in lengths)
        self.is_sequential = any(length.rows[0].sequential for length in lengths)

    @classmethod
    def of(cls, rows: Sequence[Row], threshold: Threshold) -> "Curve":
        return cls(Length(0, base_of(rows)), lengths_of(rows), threshold)

    @cached_property
    def reference(self) -> Length | None:
        """What a relative threshold is a share of: the base, or else the shortest length with a score.

        That length also stands in for a base that it clearly beats, whose threshold would hide a real fall.
        """
        if not self.threshold.relative:
            return None
        base, shortest = self.base, next(iter(self.scored), None)
        if not base.answers or shortest is None:
            return base if base.answers else shortest
        is_better = interval(shortest.total, shortest.answers, 0.05)[0] > interval(base.total, base.answers, 0.05)[1]
        return shortest if is_better or not base.total else base

    @property
    def pass_mark(self) -> float:
        return self.threshold.value * (self.reference.mean if self.reference else 1)

    @cached_property
    def is_beyond_the_model(self) -> bool:
        """Whether the base is clearly low, even if its withheld replies were right, and no length does well."""
        base = self.base
        if not base.answers or interval(base.total + base.withheld, base.answers + base.withheld, 0.05)[1] >= ABLE:
            return False
        return not any(interval(length.total, length.answers, 0.005)[0] > ABLE for length in self.scored)

    # The range.

    @cached_property
    def stretch(self) -> list[Length]:
        """The lengths that bear on the effective length. Those after a dip say nothing of the ones before it."""
        if self._failure < len(self.in_window) and self.is_dip(self._failure):
            return self.in_window[: self._failure + 1]
        return self.in_window

    @cached_property
    def fitted(self) -> Curves:
        return fit(self.base.tallies, {length.tokens: length.tallies for length in self.stretch}, self.may_rise)

    @cached_property
    def drawn_steps(self) -> np.ndarray:
        return self._steps_of(self.fitted)

    @cached_property
    def steps(self) -> Steps:
        return self.range_of(self.fitted)

    @cached_property
    def steps_at_worst(self) -> Steps:
        """The range if every withheld reply was wrong."""
        if not any(length.withheld for length in self.stretch):
            return self.steps
        tallies = {length.tokens: length.tallies_at_worst for length in self.stretch}
        return self.range_of(fit(self.base.tallies, tallies, self.may_rise))

    def range_of(self, curves: Curves, end: int | None = None) -> Steps:
        """The range among the lengths before `end`. The estimate is where the median falls under the threshold."""
        drawn = self.drawn_steps if curves is self.fitted else self._steps_of(curves)
        low, _, high = Steps.of(drawn.clip(0, end))
        holds = np.cumprod(np.median(curves.scores, axis=0) >= self.pass_mark).sum()
        # Shorter lengths must not vouch for one that was hardly asked. So the low end needs more right replies, at it
        # or beyond, than luck would give a model that is at the threshold.
        right = np.cumsum([length.total for length in reversed(self.stretch)])
        proven = np.sum(self.pass_mark**right <= 2 * TAIL)
        return Steps(int(min(low, proven)), int(np.clip(holds, low, high)), high)

    def is_narrow(self, steps: Steps) -> bool:
        """Whether the range settles it. One from 0 does so only if no length seems to hold, and some are ruled out."""
        rules_out = steps.estimate == 0 and steps.high < max(1, len(self.stretch))
        return steps.high - steps.low <= SETTLED_STEPS and (steps.low > 0 or rules_out)

    def is_near_the_mark(self, steps: Steps) -> bool:
        """Whether the band is narrow at each length that the range leaves undecided."""
        if not steps.low < steps.high <= len(self.stretch):
            return False
        margins = self.fitted.scores[:, steps.low : steps.high] - self._thresholds(self.fitted)[:, None]
        low, high = np.quantile(margins, [TAIL, 1 - TAIL], axis=0)
        return bool(np.all(high - low <= 2 * NEAR))

    def _thresholds(self, curves: Curves) -> np.ndarray:
        """The threshold of each draw, since a base is uncertain too."""
        if self.reference is self.base and self.base.rows[0].item is None:  # Records are all asked, so theirs is exact.
            return self.threshold.value * curves.base
        if self.reference in self.stretch:
            return self.threshold.value * curves.scores[:, self.stretch.index(self.reference)]
        return np.full(len(curves.base), self.pass_mark)

    def _steps_of(self, curves: Curves) -> np.ndarray:
        return np.minimum(curves.steps(self._thresholds(curves)), self._failure if self.pass_mark else 0)

    # Lengths that no falling curve explains.

    @cached_property
    def _lenient_threshold(self) -> float:
        """The threshold, with some allowance for a base that was lucky."""
        answers = self.reference.answers if self.reference else 0
        return self.pass_mark * answers / (answers + 2) if answers else self.pass_mark

    @cached_property
    def _failure(self) -> int:
        """The step of the first length that fails beyond doubt by its own replies. No longer one can make up for it."""
        for step, length in enumerate(self.in_window):
            if (
                self._looks_under(step)
                and (estimate(length.tallies, _BEYOND_DOUBT).high or 0) < self._lenient_threshold
            ):
                return step
        return len(self.in_window)

    def _looks_under(self, step: int) -> bool:
        return self.in_window[step].looks_under(self._lenient_threshold)

    def is_dip(self, step: int) -> bool:
        """Whether this length looks like a failure, and longer ones pass by more than luck."""
        dip = self.in_window[step]
        later = [length for length in self.in_window[step + 1 :] if length.reaches(self.pass_mark)]
        if self.may_rise or not (later and self._looks_under(step)):
            return False
        total, answers = sum(length.total for length in later), sum(length.answers for length in later)
        both = (total + dip.total) / (answers + dip.answers)
        noise = math.sqrt(both * (1 - both) * (1 / answers + 1 / dip.answers))
        return total / answers - dip.mean >= 3 * noise or (dip.total == 0 and dip.answers > 2)

    @property
    def unconfirmed(self) -> Length | None:
        """A length past the estimate whose few replies pass: the next one, or one that would make that one a dip."""
        step = self.steps.estimate
        later = self.in_window[step:]
        if later and not (self._looks_under(step) and not self.is_dip(step)):
            later = later[:1]
        return next((length for length in later if length.reaches(self.pass_mark) and length.answers < 10), None)

    @cached_property
    def contradiction(self) -> int | None:
        """The step of the first length that looks like a failure against the curve, and is not yet shown to be one."""
        for step in range(min(self._failure, self.steps.high + 1)):
            if self._looks_under(step) and (step < self.steps.estimate or self.is_dip(step)):
                return step
        return None

    # Each length.

    @cached_property
    def outcomes(self) -> list[LengthOutcome]:
        """The outcome of each tested length. `settle` asks few cells at most of them, so there the curve decides."""
        if self.is_sequential and self.pass_mark:
            return [self._by_the_curve(step, length) for step, length in enumerate(self.tested)]
        return [self._by_its_cells(step, length) for step, length in enumerate(self.tested)]

    def _by_its_cells(self, step: int, length: Length) -> LengthOutcome:
        outcome = length.outcome(self.pass_mark)
        # With many seeds the curve is sure long before the arithmetic is. A search asks weak depths first.
        if outcome in ("unsettled", "missing") and length.has_every_depth and not length.mostly_failed:
            if length.reaches(self.pass_mark) and step < self.steps_at_worst.low and not length.withheld:
                return "pass"
            if not length.reaches(self.pass_mark) and step >= self.steps.high:
                return "fail"
        return outcome

    def _by_the_curve(self, step: int, length: Length) -> LengthOutcome:
        if length.is_refused:
            return "window"
        if length.is_mostly_lost:
            return "missing"
        if not length.answers:
            return "unsettled"
        end = self.steps.estimate if self.contradiction is None else min(self.steps.estimate, self.contradiction)
        if step < end:
            return "pass" if step < self.steps_at_worst.estimate else "missing"
        if all(each.total == each.answers for each in self.scored):  # The prior alone fails no length.
            return "missing" if length.withheld else "pass"
        is_apart = self.may_rise or step >= len(self.stretch) or self.contradiction is not None
        return "pass" if step > end and is_apart and length.reaches(self.pass_mark) else "fail"

    # The scores.

    @cached_property
    def drawn_scores(self) -> np.ndarray:
        """By draw and scored length. Those after a dip are fitted apart, as one falling curve suits neither side."""
        scores, later = self.fitted.scores, self.tested[len(self.stretch) :]
        is_scored = [bool(length.answers) for length in self.tested]
        if any(is_scored[len(self.stretch) :]):
            scores = np.hstack([scores, fit([], {each.tokens: each.tallies for each in later}, self.may_rise).scores])
        return scores[:, is_scored[: scores.shape[1]]]

    @cached_property
    def points(self) -> list[CurvePoint]:
        """The fitted score and its band at each length that has a score."""
        scores = [length.score for length in self.scored] if self.may_rise else map(_band, self.drawn_scores.T)
        return [
            CurvePoint(context_length=length.tokens, **dict(score))
            for length, score in zip(self.scored, scores, strict=True)
        ]

    @property
    def base_score(self) -> Estimate | None:
        """The plain mean, with the curve's band. Records are all asked, so they keep their own interval."""
        if not self.base.answers:
            return None
        if self.base.rows[0].item is not None:
            return self.base.score
        return _around(self.base.mean, self.fitted.base)

    @property
    def area(self) -> Estimate | None:
        """The curve's mean over log length."""
        if len(self.scored) < 2:
            return Estimate(**self.points[0].model_dump(exclude={"context_length"})) if self.scored else None
        weights = np.array(log_weights([length.tokens for length in self.scored]))
        return _around(float(weights @ [point.score or 0 for point in self.points]), self.drawn_scores @ weights)


RunCurves = Mapping[Series, Curve]


def curves_of(rows: Sequence[Row], threshold: Threshold) -> RunCurves:
    groups = grouped(rows, lambda row: (row.subset, row.report_label))
    return {series: Curve.of(own, threshold) for series, own in groups.items()}


def log_weights(lengths: Sequence[int]) -> list[float]:
    """Each length's share in a mean over log length."""
    if len(lengths) == 1:
        return [1.0]
    gaps = np.diff(np.log(lengths))
    return list((np.append(gaps, 0) + np.append(0, gaps)) / (2 * gaps.sum()))


def _around(score: float, draws: np.ndarray) -> Estimate:
    band = _band(draws)
    return Estimate(score=score, low=min(score, band.low or 0), high=max(score, band.high or 0))


def _band(draws: np.ndarray) -> Estimate:
    low, middle, high = np.quantile(draws, [TAIL, 0.5, 1 - TAIL]).round(4).tolist()
    return Estimate(score=middle, low=low, high=high)
