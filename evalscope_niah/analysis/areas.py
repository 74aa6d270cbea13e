"""What a curve says at any length, its area over any lengths, and the share of a baseline's area that a run keeps.

A curve is also read where it was not asked, so that runs on unlike grids can be set side by side.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from evalscope_niah.analysis.curve import Curve, RunCurves, log_weights
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.stats.curve import DRAWS
from evalscope_niah.stats.intervals import TAIL, Z
from evalscope_niah.store.scores import by_haystack, comparable, prompt_scores

LEAST_AREA = 0.05
"""A share of less than this would be noise."""
_MOSTLY_PAIRED = 0.9
Span = tuple[Curve, Curve, list[int]]
"""The baseline's curve, the candidate's, and the lengths over which they are compared."""
NOTHING, EVERYTHING = np.zeros(DRAWS), np.ones(DRAWS)
Basis = Literal["measured", "between", "window", "task", "unknown"]
"""It was asked there; on both sides; it is beyond the window; the task is beyond the model; or none of these."""


class Bounds(NamedTuple):
    """The score that a run has shown, and for each drawn curve the least and the most that it may be."""

    shown: float
    least: np.ndarray
    most: np.ndarray

    @classmethod
    def mean(cls, parts: Sequence["Bounds"], weights: Sequence[float]) -> "Bounds":
        shown, least, most = (np.average(field, axis=0, weights=weights) for field in zip(*parts, strict=True))
        return cls(float(shown), least, most)

    def shuffled(self, rng: np.random.Generator) -> "Bounds":
        """With its draws in another order. All curves are drawn with one seed, so two would else move together."""
        order = rng.permutation(DRAWS)
        return Bounds(self.shown, self.least[order], self.most[order])


class Reading(NamedTuple):
    basis: Basis
    score: float | None
    """The curve's. In the bounds, replies that were withheld may be wrong."""
    bounds: Bounds


def read(curve: Curve, tokens: int, window: int | None = None) -> Reading:
    """The curve at a length. Where that was not asked, its neighbours bound the score, since a curve never rises."""
    lengths = [length.tokens for length in curve.scored]
    if tokens in lengths:
        return _measured(curve, lengths.index(tokens))
    step = sum(length < tokens for length in lengths)
    shorter = _measured(curve, step - 1) if step else None
    longer = _measured(curve, step) if step < len(lengths) else None
    if shorter and longer:
        return _between(shorter, longer, math.log(tokens / lengths[step - 1], lengths[step] / lengths[step - 1]))
    refused = [length.tokens for length in curve.lengths if length.is_refused]
    if not longer and (tokens > (window or tokens) or any(length <= tokens for length in refused)):
        return Reading("window", None, Bounds(0, NOTHING, NOTHING))
    if curve.is_beyond_the_model and not shorter:
        return Reading("task", None, Bounds(0, NOTHING, curve.fitted.base))
    bounds = Bounds(0, NOTHING, EVERYTHING)
    if shorter and not curve.may_rise:
        bounds = bounds._replace(most=shorter.bounds.most)
    if longer and not curve.may_rise:
        bounds = longer.bounds._replace(most=EVERYTHING)
    return Reading("unknown", None, bounds)


def area_over(curve: Curve, lengths: Sequence[int], window: int | None) -> Bounds:
    """The curve's mean over these lengths, on a log scale."""
    return Bounds.mean([read(curve, tokens, window).bounds for tokens in lengths], log_weights(lengths))


def _measured(curve: Curve, step: int) -> Reading:
    length, score, draws = curve.scored[step], curve.points[step].score or 0, curve.drawn_scores[:, step]
    unknown = length.lost if length.mostly_failed else length.withheld
    known = length.answers / (length.answers + unknown)
    return Reading("measured", score, Bounds(known * score, known * draws, known * draws + 1 - known))


def _between(shorter: Reading, longer: Reading, share: float) -> Reading:
    sides, weights = (shorter.bounds, longer.bounds), (1 - share, share)
    least, most = np.minimum(*(side.least for side in sides)), np.maximum(*(side.most for side in sides))
    score = weights[0] * (shorter.score or 0) + weights[1] * (longer.score or 0)
    return Reading("between", score, Bounds(Bounds.mean(sides, weights).shown, least, most))


class Kept(FrozenModel):
    share: float
    low: float
    high: float
    shortest: int
    longest: int
    lost_lengths: bool
    """Whether some are beyond the candidate's window."""
    baseline_area: float = Field(exclude=True)


def kept(old: RunCurves, new: RunCurves, window: int | None, paired: bool) -> Kept | None:
    """The share over the baseline's lengths. One beyond the window counts as 0, and one not asked is left out."""
    spans = [(old[series], new[series], _lengths(old[series], new[series], window)) for series in old if series in new]
    spans = [span for span in spans if span[2]]
    if not spans:
        return None
    rng, alike = np.random.default_rng(0), [1] * len(spans)
    before = Bounds.mean([area_over(was, lengths, None).shuffled(rng) for was, _, lengths in spans], alike)
    after = Bounds.mean([area_over(now, lengths, window).shuffled(rng) for _, now, lengths in spans], alike)
    areas = np.mean([(_area(was, lengths), _area(now, lengths)) for was, now, lengths in spans], axis=0).tolist()
    if areas[0] < LEAST_AREA:
        return None
    share = areas[1] / areas[0]
    low = float(np.quantile(after.least / before.most, TAIL))
    high = float(np.quantile(after.most / before.least, 1 - TAIL))
    # The curves' own bands take the runs as unrelated, though a cell that is hard for one is often hard for both.
    margin = Z * _paired_error(spans, share) / areas[0] if paired else math.inf
    # That margin is a normal approximation, which needs a share that is known roughly, and must gain clearly.
    if margin < min(0.4 * (high - low), 0.3 * share):
        low, high = share - margin, share + margin
    return Kept(
        share=round(share, 4),
        low=round(max(0, min(low, share)), 4),
        high=round(max(high, share), 4),
        shortest=min(lengths[0] for _, _, lengths in spans),
        longest=max(lengths[-1] for _, _, lengths in spans),
        lost_lengths=any(read(now, n, window).basis == "window" for _, now, lengths in spans for n in lengths),
        baseline_area=areas[0],
    )


def _lengths(old: Curve, new: Curve, window: int | None) -> list[int]:
    return [length.tokens for length in old.scored if read(new, length.tokens, window).basis != "unknown"]


def _area(curve: Curve, lengths: Sequence[int]) -> float:
    """The area as the table shows it. Withheld replies widen the interval, and leave this as it is."""
    return float(np.dot([read(curve, tokens).score or 0 for tokens in lengths], log_weights(lengths)))


def _paired_error(spans: Sequence[Span], share: float) -> float:
    """The standard error of the candidate's area less that share of the baseline's. Infinite if unpaired."""
    weights, gaps = [], []
    for old, new, lengths in spans:
        sides = [{length.tokens: length for length in curve.scored} for curve in (old, new)]
        for tokens, weight in zip(lengths, log_weights(lengths), strict=True):
            was, now = sides[0][tokens], sides[1].get(tokens)
            if now is None or was.withheld or now.withheld:
                return math.inf
            shared = comparable(prompt_scores(was.rows), prompt_scores(now.rows), paired=True)
            if len(shared[0]) < _MOSTLY_PAIRED * max(was.answers, now.answers):
                return math.inf
            before, after = (by_haystack(scores, was.rows) for scores in shared)
            size = len(spans) * sum(sample.weight for sample in before.values())
            weights += [weight * sample.weight / size for sample in before.values()]
            gaps += [after[key].score - share * sample.score for key, sample in before.items()]
    # As in `paired_difference`, one made-up gain and one loss keep the interval open when every pair agrees.
    haystacks = 1 / np.square(weights).sum()
    return math.sqrt(np.square(np.multiply(weights, gaps)).sum() + 2 / (haystacks + 2) ** 2)
