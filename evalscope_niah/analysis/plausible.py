"""The range of an effective length: how many lengths may truly pass, given that scores do not recover with length."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import add, sub

from evalscope_niah.analysis.lengths import Curve, Length
from evalscope_niah.results import betting
from evalscope_niah.results.intervals import needs_betting
from evalscope_niah.results.selection import was_searched

CUTOFF = 3.84
"""The 95% point of a likelihood ratio's deviance."""
SEARCH_CUTOFF = 5.41
"""The 98% point. A search stops at the first bad stretch, so its failures need stronger evidence."""
Weigh = Callable[[int, int], float]
"""The evidence of a slice of the lengths, on the scale of a deviance: positive for a pass, negative for a failure."""


def plausible_steps(tested: list[Length], reached: int, curve: Curve) -> tuple[int, int]:
    """The fewest and the most.

    A length surely passes if it and some longer ones together are clearly above the mark. It may pass unless it and
    some shorter ones together are clearly below.
    """
    count = next((index for index, length in enumerate(tested) if length.outcome == "window"), len(tested))
    scored = [index for index in range(count) if tested[index].scores]
    low, base = 0, None
    if curve.threshold.relative and scored:
        # The base passes by definition.
        low, base = scored[0] + 1, tested[scored.pop(0)]
        if not any(base.scores):
            return 0, 0
    if any(needs_betting(length.rows) for length in tested):
        scored = [index for index in scored if tested[index].has_every_depth]
        weigh = _by_betting([tested[index] for index in scored], curve.threshold.value, base)
        to_pass = to_fail = 2 * betting.ENOUGH
    else:
        weigh = _by_deviance([tested[index] for index in scored], curve.threshold.value, base)
        to_pass, to_fail = CUTOFF, SEARCH_CUTOFF if any(was_searched(length.rows) for length in tested) else CUTOFF

    widths = {size << power for power in range(len(scored).bit_length() + 1) for size in (1, 3)}
    passed = bisect_left(scored, reached)
    # `settle` piles up its cells a step or two below the estimate.
    ends = range(passed - 2 * any(length.rows[0].sequential for length in tested), passed + 1)
    for place, index in enumerate(scored[:passed]):
        stops = {min(place + width, len(scored)) for width in widths} | {end for end in ends if end > place}
        if max(weigh(place, stop) for stop in stops) < to_pass:
            break
        low = index + 1
    high = count
    for place, index in reversed(list(enumerate(scored))):
        if min(weigh(max(0, place + 1 - width), place + 1) for width in widths) > -to_fail:
            break
        high = index
    # One length that fails beyond doubt ends the range even if longer ones recover.
    beyond_doubt = to_fail + 2 * math.log(max(len(scored), 1))
    return low, min([high, *(index for place, index in enumerate(scored) if weigh(place, place + 1) < -beyond_doubt)])


def _by_betting(lengths: Sequence[Length], threshold: float, base: Length | None) -> Weigh:
    """A relative threshold is taken at whichever end of the base's interval is harder to beat."""
    least, most = betting.interval(base.samples) if base else (1.0, 1.0)

    def running_totals(mark: float, above: bool) -> list[list[float]]:
        each = (betting.winnings(samples, mark, above) for samples in ([], *(at.samples for at in lengths)))
        return list(accumulate(each, lambda total, more: list(map(add, total, more))))

    sides = running_totals(threshold * most, above=True), running_totals(threshold * least, above=False)

    def weigh(start: int, stop: int) -> float:
        above, below = (betting.evidence(map(sub, totals[stop], totals[start])) for totals in sides)
        return 2 * (max(above, 0) - max(below, 0))

    return weigh


def _by_deviance(lengths: Sequence[Length], threshold: float, base: Length | None) -> Weigh:
    totals = [0.0, *accumulate(sum(length.scores) for length in lengths)]
    sizes = [0, *accumulate(len(length.scores) for length in lengths)]
    base_total, base_count = (sum(base.scores), len(base.scores)) if base else (0, 0)

    def weigh(start: int, stop: int) -> float:
        total, count = totals[stop] - totals[start], sizes[stop] - sizes[start]
        if base is None:
            return math.copysign(_deviance(total, count, threshold), total / count - threshold)
        # The base is uncertain too. This is its likeliest value if the ratio of the two means is the threshold.
        linear = base_count + total + threshold * (count + base_total)
        root = math.sqrt(max(0.0, linear**2 - 4 * threshold * (base_count + count) * (base_total + total)))
        likeliest = 2 * (base_total + total) / (linear + root)
        deviance = _deviance(base_total, base_count, likeliest) + _deviance(total, count, threshold * likeliest)
        return math.copysign(deviance, total / count - threshold * base_total / base_count)

    return weigh


def _deviance(total: float, count: int, mean: float) -> float:
    parts = ((total, count * mean), (count - total, count * (1 - mean)))
    return 2 * sum(seen * math.log(seen / max(expected, 1e-12)) for seen, expected in parts if seen > 1e-9)
