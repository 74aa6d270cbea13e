"""95% intervals for mean scores and for differences between them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evalscope_niah.core.models import FrozenModel
from evalscope_niah.stats.haystacks import Tally, independent_replies

TAIL = 0.025
Z = 1.959964
TOLERANCE = 1e-9
"""A sum of scores may miss a threshold by this much through rounding alone."""


class Sample(NamedTuple):
    """An independent observation. Its weight is its cells over the most that any other has."""

    score: float
    weight: float = 1.0


class Estimate(FrozenModel):
    """A mean score with its interval. All are None where nothing was scored."""

    score: float | None = None
    low: float | None = None
    high: float | None = None


class Difference(FrozenModel):
    difference: float
    low: float
    high: float


def interval(total: float, count: float, tail: float = TAIL) -> tuple[float, float]:
    """Clopper and Pearson's interval. Partial scores vary less than 0 and 1 do, so it also covers their mean."""
    from scipy.special import betaincinv

    rest = count - total
    low = betaincinv(total, rest + 1, tail) if total > 0 else 0.0
    high = betaincinv(total + 1, rest, 1 - tail) if rest > 0 else 1.0
    return float(low), float(high)


def estimate(tallies: Sequence[Tally], tail: float = TAIL, times: float = 1) -> Estimate:
    """The mean of the replies. `times` gives the interval of so many times the haystacks, with the same results."""
    if not tallies:
        return Estimate()
    mean = math.fsum(tally.total for tally in tallies) / sum(tally.questions for tally in tallies)
    count = times * independent_replies(tallies)
    low, high = interval(mean * count, count, tail)
    return Estimate(score=mean, low=low, high=high)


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
