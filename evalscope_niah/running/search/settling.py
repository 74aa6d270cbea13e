"""After the boundary is found: the further cells that narrow its range.

A poor guess at the best length to sample costs tokens, but never coverage.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, count
from statistics import fmean

import numpy as np

from evalscope_niah.analysis.effective import SETTLED_STEPS, of_curve
from evalscope_niah.analysis.lengths import Curve, Length, Threshold, curve_of
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import State
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.search.bisecting import in_rounds
from evalscope_niah.stats import betting

Proofs = list[tuple[float, Length]]
"""The ends of a range that are not yet proven, each with the samples that it looks to need."""

_WITHIN_REACH = 100
"""In samples."""
_BASE_TIMES = 3
"""A relative threshold is only as sure as its base, whose prompts are the cheapest."""


class Settling:
    """For one subset and task. It judges by the verdict's own range, so it stops just when the verdict is settled."""

    def __init__(self, plan: Plan, cells: Sequence[Cell], threshold: Threshold) -> None:
        self._plan, self._threshold = plan, threshold
        planned = grouped(cells, lambda cell: cell.context_length)
        self._batches = {length: self._in_batches(length_cells) for length, length_cells in planned.items()}
        self._rows = {
            length: {cell: plan.row(cell).unscored(State.NOT_NEEDED, None) for cell in length_cells}
            for length, length_cells in planned.items()
        }
        self._measured: dict[int, Length] = {}

    def record(self, cell: Cell, row: Row) -> None:
        self._rows[cell.context_length][cell] = row
        self._measured.pop(cell.context_length, None)

    def more(self, cache_serves: bool) -> list[Cell]:
        """A shared text, or a cell at each depth. Where no cache serves a text, one question of it says most."""
        groups = {length: list(by_cell.values()) for length, by_cell in self._rows.items()}
        curve = curve_of(groups, self._threshold, {} if self._threshold.relative else self._measured)
        self._measured = {length.tokens: length for length in curve.lengths}
        if (length := length_to_sample(curve)) is None:
            return []
        rows = self._rows[length]
        while True:
            batch = next(self._batches[length])
            left = [cell for cell in batch if cell not in rows or rows[cell].state is State.NOT_NEEDED]
            if not cache_serves and self._plan.is_added(batch[0]) and self._plan.texts.of(batch[0]):
                left = [Rng("settle", batch[0]).choice(batch)] if left == batch else []
            if left:
                return left

    def _in_batches(self, planned: list[Cell]) -> Iterator[list[Cell]]:
        """The planned cells, and then their like for one new seed after another."""
        plan = self._plan
        pattern = list(dict.fromkeys(replace(cell, seed=0, repeat=0) for cell in planned))
        added = ([replace(cell, seed=seed) for cell in pattern] for seed in count() if seed not in plan.settings.seeds)
        for cells in chain([planned], added):
            rounds = in_rounds(cells)
            yield from grouped(rounds, plan.first_of_its_text if plan.texts.of(cells[0]) else rounds.get).values()


def length_to_sample(curve: Curve) -> int | None:
    """None once the range is narrow, or no length that could narrow it can be measured."""
    found = of_curve(curve)
    tested = [length for length in curve.lengths if length.outcome != "untested"]
    steps = {length.tokens: step for step, length in enumerate(tested, 1)}
    low, reached, high = (steps.get(tokens or 0, 0) for tokens in (found.low, found.tokens, found.high))
    following = tested[reached] if reached < len(tested) else None
    if following and following.outcome == "unsettled" and _can_be_measured(following):
        return following.tokens
    if (found.settled and (low or not reached)) or not any(length.scores for length in tested):
        return None
    means = _falling_means(tested)
    looks_better = following and following.outcome == "fail" and not found.settled
    if following and looks_better and means[reached] >= curve.pass_mark and _can_be_measured(following):
        return following.tokens

    spread = _spread(tested, means)

    @cache
    def needed(at: int, above: bool) -> float:
        return _samples_needed(tested[at], means[at], curve.pass_mark, above, spread)

    if found.settled:
        # Narrow, but from 0: nothing is proven yet, and the shortest length is the cheapest to prove.
        return tested[0].tokens if needed(0, True) <= _WITHIN_REACH else None

    def proofs(first: int, last: int) -> Proofs:
        """What a range over these steps still needs: a pass at its start, and a failure just beyond it or sooner."""
        ends = [(first - 1, True)] if first > low else []
        if last < high:
            # A shorter length that looks as bad proves more, for fewer tokens.
            ends.append((next(step for step in range(reached, last + 1) if means[step] <= means[last] + 0.01), False))
        return [(needed(step, above), tested[step]) for step, above in ends]

    ranges_by_width = [
        [proofs(step, step + width) for step in range(reached, max(low, reached - width) - 1, -1)]
        for width in range(SETTLED_STEPS, high - low)
    ]
    chosen = _hardest_end_first(ranges_by_width)
    base = next(length for length in tested if length.scores)
    if not chosen:
        return None
    base_lags = curve.threshold.relative and len(base.samples) < _BASE_TIMES * len(chosen[0].samples)
    return base.tokens if base_lags and _can_be_measured(base) else chosen[0].tokens


def _hardest_end_first(ranges_by_width: list[list[Proofs]]) -> list[Length]:
    """A narrow range that is far off waits for a wider one, so that a cap leaves the best that the tokens could buy."""

    def samples(proofs: Proofs) -> float:
        return sum(count for count, _ in proofs)

    def tokens(proofs: Proofs) -> float:
        return sum(count * length.tokens for count, length in proofs)

    easiest = [min(ranges, key=samples) for ranges in ranges_by_width]
    best = next((proofs for proofs in easiest if samples(proofs) <= _WITHIN_REACH), min(easiest, key=tokens))
    return [length for _, length in sorted(best, key=lambda proof: -proof[0]) if _can_be_measured(length)]


def _falling_means(lengths: Sequence[Length]) -> list[float]:
    """The nearest curve that never rises. Beyond the scored lengths it is taken to fall by a sixth a doubling."""
    from scipy.optimize import isotonic_regression

    scored = {step: length.scores for step, length in enumerate(lengths) if length.scores}
    means, sizes = [fmean(scores) for scores in scored.values()], [len(scores) for scores in scored.values()]
    fitted = isotonic_regression(means, weights=sizes, increasing=False).x
    longest, curve = lengths[max(scored)].tokens, np.interp(range(len(lengths)), list(scored), fitted)
    return [float(mean) * min(1, longest / length.tokens) ** 0.25 for mean, length in zip(curve, lengths, strict=True)]


def _spread(lengths: Sequence[Length], means: Sequence[float]) -> float:
    """The samples' variance over that of single cells: 1 where texts fail whole, and far less where they do not."""
    pairs = [(sample.score, mean) for length, mean in zip(lengths, means, strict=True) for sample in length.samples]
    within, whole = (sum(value * (1 - value) for value in side) for side in zip(*pairs, strict=True))
    return max(0.15, 1 - within / whole) if whole else 1.0


def _samples_needed(length: Length, mean: float, mark: float, above: bool, spread: float) -> float:
    """Roughly: evidence grows by the divergence of the mean from the mark, but no faster than a bet of everything."""
    mean = min(max(mean, 0.01), 0.99)
    if not _can_be_measured(length) or mark <= 0 or (mean > mark) != above:
        return 1e9
    growth = mean * math.log(mean / mark) + (1 - mean) * math.log((1 - mean) / (1 - mark))
    growth = min(growth / spread, math.log(mean / mark if above else (1 - mean) / (1 - mark)))
    lacking = betting.ENOUGH - betting.evidence(betting.winnings(length.samples, mark, above))
    return max(1.0, lacking) / max(growth, 1e-6)


def _can_be_measured(length: Length) -> bool:
    counts = Counter("lost" if row.is_lost else row.counts_as for row in length.rows)
    return not counts["window"] and counts["lost"] + counts["size"] <= counts["score"]
