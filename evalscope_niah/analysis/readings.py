"""What a curve says at any length, also where it was not asked. This lets runs on unlike grids be set side by side."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from evalscope_niah.analysis.curve import Curve, log_weights
from evalscope_niah.stats.curve import DRAWS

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
        """All curves are drawn with one seed, so the draws of two would otherwise rise and fall together."""
        order = rng.permutation(DRAWS)
        return Bounds(self.shown, self.least[order], self.most[order])


class Reading(NamedTuple):
    basis: Basis
    score: float | None
    """The curve's. In the bounds, replies that were withheld may be wrong."""
    bounds: Bounds


def read(curve: Curve, tokens: int, window: int | None = None) -> Reading:
    """Where a length was not asked, the lengths on either side bound its score, since a curve never rises."""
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
