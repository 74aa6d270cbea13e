"""Evidence that a mean score is above or below a mark, which holds however the sampling stops.

A gambler stakes a fixed share of their wealth on each score beating the mark. If the mean is not above it, the chance
that their wealth ever grows 40-fold is at most 1 in 40 (Ville's inequality). Scores need only lie from 0 to 1, so it
holds for a text's mean whatever the correlation within the text. The method is Waudby-Smith and Ramdas's.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

ENOUGH = math.log(40)
# Each stake with its share of the starting wealth. Bold ones win where the scores are clear, careful ones in the noise.
_STAKES = {0.99: 0.4, 0.7: 0.2, 0.45: 0.15, 0.2: 0.15, 0.08: 0.1}
_STEPS = 1 << 14


class Sample(NamedTuple):
    """An independent observation. Its weight is its cells over the most that any other has."""

    score: float
    weight: float = 1.0


def winnings(samples: Iterable[Sample], mark: float, above: bool) -> list[float]:
    """For each stake, the logarithm of its growth. Those of several sets of samples add up."""
    mark = min(max(mark, 1e-9), 1 - 1e-9)
    odds = 1 / mark if above else -1 / (1 - mark)
    returns = [(odds * weight * (score - mark), count) for (score, weight), count in Counter(samples).items()]
    return [sum(count * math.log1p(stake * gain) for gain, count in returns) for stake in _STAKES]


def evidence(growths: Iterable[float]) -> float:
    """The logarithm of the whole wealth. It is proof from `ENOUGH` on."""
    parts = [growth + math.log(share) for growth, share in zip(growths, _STAKES.values(), strict=True)]
    return max(parts) + math.log(sum(math.exp(part - max(parts)) for part in parts))


def interval(samples: Sequence[Sample], times: float = 1) -> tuple[float, float]:
    """The means that no bet refutes. `times` is for so many times the samples, with the same results."""
    counts = Counter(samples)

    def refuted(step: int, above: bool) -> bool:
        return evidence(times * growth for growth in winnings(counts, step / _STEPS, above)) >= ENOUGH

    low = bisect_left(range(_STEPS), True, key=lambda step: not refuted(step + 1, above=True))
    high = bisect_left(range(_STEPS), True, key=lambda step: refuted(step, above=False))
    return low / _STEPS, high / _STEPS
