"""95% intervals for mean scores and for differences between them."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

TAIL = 0.025
Z = 1.959964


def interval(total: float, count: float) -> tuple[float, float]:
    """Clopper and Pearson's interval. Partial scores vary less than 0 and 1 do, so it also covers their mean."""
    from scipy.special import betaincinv

    rest = count - total
    low = betaincinv(total, rest + 1, TAIL) if total > 0 else 0.0
    high = betaincinv(total + 1, rest, 1 - TAIL) if rest > 0 else 1.0
    return float(low), float(high)


def estimate(scores: Sequence[float]) -> dict[str, Any]:
    """The mean of independent scores with its interval, or nulls where there is none."""
    if not scores:
        return {"score": None, "low": None, "high": None}
    low, high = interval(math.fsum(scores), len(scores))
    return {"score": fmean(scores), "low": low, "high": high}


def paired_difference(differences: Sequence[float]) -> dict[str, Any]:
    """Bonett and Price's interval: one made-up gain and one loss keep it open when every pair agrees."""
    count = len(differences) + 2
    centre = math.fsum(differences) / count
    variance = (math.fsum(change**2 for change in differences) + 2) / count - centre**2
    margin = Z * math.sqrt(variance / count)
    mean = fmean(differences)
    return {
        "difference": mean,
        "low": max(-1.0, min(mean, centre - margin)),
        "high": min(1.0, max(mean, centre + margin)),
    }


def unpaired_difference(before: Sequence[float], after: Sequence[float]) -> dict[str, Any]:
    """Newcombe's interval, which combines the two means' own."""
    old, new = estimate(before), estimate(after)
    difference = new["score"] - old["score"]
    return {
        "difference": difference,
        "low": difference - math.hypot(new["score"] - new["low"], old["high"] - old["score"]),
        "high": difference + math.hypot(new["high"] - new["score"], old["score"] - old["low"]),
    }
