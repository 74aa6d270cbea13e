"""Whether part of a length's cells already decides if the length reaches the threshold."""

import math
from collections.abc import Sequence

TOLERANCE = 1e-9
INDIFFERENCE = 0.08
ERROR_RATE = 0.01


def outcome(scores: Sequence[float], unsent: int, failed: int, threshold: float, withheld: int = 0) -> bool | None:
    """Unsent cells are no random sample, so they stay open. So do failed ones, where they are the majority.

    `withheld` of the failed ones had a reply that got no score. The length passes only if they could all be wrong.
    """
    passes = settle(scores, unsent + (failed if failed > len(scores) else 0), threshold)
    if passes and withheld and not settle([*scores, *[0.0] * withheld], unsent, threshold):
        return None
    return passes


def settle(scores: Sequence[float], unsent: int, threshold: float) -> bool | None:
    """True or False once the outcome is decided, else None.

    It is certain when no result of the unsent cells could change it. Before that, Wald's sequential probability
    ratio test decides between means `INDIFFERENCE` above and below the threshold, which matters with many seeds.
    """
    if not scores:
        return None
    total = sum(scores)
    needed = threshold * (len(scores) + unsent) - TOLERANCE
    if total >= needed:
        return True
    if total + unsent < needed:
        return False
    if not INDIFFERENCE < threshold < 1 - INDIFFERENCE:
        return None
    good, bad = threshold + INDIFFERENCE, threshold - INDIFFERENCE
    evidence = total * math.log(good / bad) + (len(scores) - total) * math.log((1 - good) / (1 - bad))
    if abs(evidence) < math.log((1 - ERROR_RATE) / ERROR_RATE):
        return None
    passes = evidence > 0
    return passes if passes == (total / len(scores) >= threshold - TOLERANCE) else None
