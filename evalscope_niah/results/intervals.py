"""95% intervals for mean scores and for differences between them."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from evalscope_niah.core.figures import Figures
from evalscope_niah.core.rows import Row
from evalscope_niah.results import betting
from evalscope_niah.results.selection import Sample, Scores, by_text, prompt_scores

TAIL = 0.025
Z = 1.959964


class Estimate(Figures):
    """A mean score with its interval. All are None where nothing was scored."""

    score: float | None = None
    low: float | None = None
    high: float | None = None


class Difference(Figures):
    difference: float
    low: float
    high: float


def interval(total: float, count: float) -> tuple[float, float]:
    """Clopper and Pearson's interval. Partial scores vary less than 0 and 1 do, so it also covers their mean."""
    from scipy.special import betaincinv

    rest = count - total
    low = betaincinv(total, rest + 1, TAIL) if total > 0 else 0.0
    high = betaincinv(total + 1, rest, 1 - TAIL) if rest > 0 else 1.0
    return float(low), float(high)


def estimate(scores: Sequence[float]) -> Estimate:
    """For scores that are independent."""
    if not scores:
        return Estimate()
    low, high = interval(math.fsum(scores), len(scores))
    return Estimate(score=fmean(scores), low=low, high=high)


def needs_betting(rows: Iterable[Row]) -> bool:
    """The usual intervals take independent cells, in a number that was fixed beforehand."""
    return any(row.sequential or row.condition or row.shared_text is not None for row in rows)


def samples_of(rows: Sequence[Row], scores: Scores | None = None) -> list[Sample]:
    """`settle` may ask one question of a text or all of them, and either speaks for its length."""
    samples = by_text(prompt_scores(rows) if scores is None else scores, rows).values()
    return [Sample(each.score) for each in samples] if any(row.sequential for row in rows) else list(samples)


def mean_score(rows: Sequence[Row], scores: Scores | None = None) -> Estimate:
    """`scores` stand in for the rows' own."""
    scores = prompt_scores(rows) if scores is None else scores
    if not (scores and needs_betting(rows)):
        return estimate(list(scores.values()))
    mean, (low, high) = fmean(scores.values()), betting.interval(samples_of(rows, scores))
    return Estimate(score=mean, low=min(low, mean), high=max(high, mean))


def paired_difference(differences: Sequence[Sample], times: float = 1) -> Difference:
    """Bonett and Price's interval: one made-up gain and one loss keep it open when every pair agrees.

    `times` gives the interval that so many times the cells would have, with the same results.
    """
    total, size = _sums(differences)
    count = times * size + 2
    centre = times * total / count
    variance = (times * math.fsum(weight * change**2 for change, weight in differences) + 2) / count - centre**2
    margin = Z * math.sqrt(variance / count)
    mean = total / size
    low, high = min(mean, centre - margin), max(mean, centre + margin)
    return Difference(difference=mean, low=max(-1.0, low), high=min(1.0, high))


def unpaired_difference(before: Sequence[Sample], after: Sequence[Sample], times: float = 1) -> Difference:
    """Newcombe's interval, which combines the two means' own."""
    (old, old_low, old_high), (new, new_low, new_high) = (
        (total / size, *interval(times * total, times * size)) for total, size in map(_sums, (before, after))
    )
    return Difference(
        difference=new - old,
        low=new - old - math.hypot(new - new_low, old_high - old),
        high=new - old + math.hypot(new_high - new, old - old_low),
    )


def _sums(samples: Sequence[Sample]) -> tuple[float, float]:
    return math.fsum(score * weight for score, weight in samples), math.fsum(weight for _, weight in samples)
