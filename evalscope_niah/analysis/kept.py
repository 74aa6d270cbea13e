"""The share of the baseline's area that a candidate keeps."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from evalscope_niah.analysis.curve import Curve, log_weights
from evalscope_niah.analysis.readings import Bounds, area_over, read
from evalscope_niah.core.cell import Series
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.stats.intervals import TAIL, Z
from evalscope_niah.store.scores import by_haystack, comparable, prompt_scores

LEAST_AREA = 0.05
"""A share of less than this would be noise."""
_MOSTLY_PAIRED = 0.9
Span = tuple[Curve, Curve, list[int]]
"""The baseline's curve, the candidate's, and the lengths over which they are compared."""


class Kept(FrozenModel):
    share: float
    low: float
    high: float
    shortest: int
    longest: int
    lost_lengths: bool
    """Whether some are beyond the candidate's window."""
    baseline_area: float = Field(exclude=True)


def kept(old: Mapping[Series, Curve], new: Mapping[Series, Curve], window: int | None, paired: bool) -> Kept | None:
    """Over the baseline's lengths. One beyond the candidate's window counts as 0. One that it lacks is left out."""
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
    """As the table shows it. Replies that were withheld widen the interval, and leave this as it is."""
    return float(np.dot([read(curve, tokens).score or 0 for tokens in lengths], log_weights(lengths)))


def _paired_error(spans: Sequence[Span], share: float) -> float:
    """The standard error of the candidate's area less that share of the baseline's. Endless unless they pair."""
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
