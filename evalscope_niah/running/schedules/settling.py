"""After the boundary is found: where more cells narrow its range soonest. docs/search.md gives the method."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, count
from statistics import fmean

import numpy as np

from evalscope_niah.analysis.effective import SETTLED_STEPS, of_curve
from evalscope_niah.analysis.lengths import Curve, Length, Threshold, curve_of
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.results import betting
from evalscope_niah.results.selection import gap, grouped
from evalscope_niah.running import lifecycle
from evalscope_niah.running.schedules.search import in_rounds

_WITHIN_REACH = 100
"""In samples."""
_BASE_TIMES = 3
"""A relative threshold is only as sure as its base, whose prompts are the cheapest."""


class Settling:
    """For one subset and task. It judges by the verdict's own range, so it stops just when the verdict is settled."""

    def __init__(self, plan: Plan, cells: Sequence[Cell], threshold: Threshold) -> None:
        self._plan, self._threshold = plan, threshold
        planned = grouped(cells, lambda cell: cell.context_length)
        self._batches = {length: self._in_batches(own) for length, own in planned.items()}
        self._rows = {
            length: {cell: lifecycle.planned(plan, cell).unscored("skipped", None, "search") for cell in own}
            for length, own in planned.items()
        }
        self._measured: dict[int, Length] = {}

    def record(self, cell: Cell, row: Row) -> None:
        self._rows[cell.context_length][cell] = row
        self._measured.pop(cell.context_length, None)

    def more(self, cache_serves: bool) -> list[Cell]:
        """A shared text, or a cell at each depth. Where no cache serves a text, one question of it says most."""
        groups = {length: list(own.values()) for length, own in self._rows.items()}
        curve = curve_of(groups, self._threshold, {} if self._threshold.relative else self._measured)
        self._measured = {length.tokens: length for length in curve.lengths}
        if (length := length_to_sample(curve)) is None:
            return []
        rows = self._rows[length]
        while True:
            batch = next(self._batches[length])
            left = [cell for cell in batch if cell not in rows or rows[cell].skipped_by == "search"]
            if not cache_serves and self._plan.is_added(batch[0]) and self._plan.texts.text_of(batch[0]):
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
            yield from grouped(rounds, plan.text_of if plan.texts.text_of(cells[0]) else rounds.get).values()


def length_to_sample(curve: Curve) -> int | None:
    """None once the range is narrow, or no length that could narrow it can be measured."""
    found = of_curve(curve)
    tested = [length for length in curve.lengths if length.outcome != "untested"]
    steps = {length.tokens: step for step, length in enumerate(tested, 1)}
    low, reached, high = (steps.get(tokens or 0, 0) for tokens in (found.low, found.tokens, found.high))
    following = tested[reached] if reached < len(tested) else None
    if following and following.outcome == "unsettled" and _can_be_measured(following):
        return following.tokens
    if found.settled or not any(length.scores for length in tested):
        return None
    means = _falling_means(tested)
    if following and following.outcome == "fail" and means[reached] >= curve.pass_mark and _can_be_measured(following):
        return following.tokens

    @cache
    def needed(at: int, above: bool) -> float:
        return _samples_needed(tested[at], means[at], curve.pass_mark, above)

    def proofs(first: int, last: int) -> list[tuple[float, Length]]:
        """What a range over these steps still needs: a pass at its start, and a failure beyond its end."""
        ends = [(first - 1, True)] * (first > low) + [(last, False)] * (last < high)
        return [(needed(at, above), tested[at]) for at, above in ends]

    def effort(needs: list[tuple[float, Length]]) -> float:
        return sum(samples for samples, _ in needs)

    def tokens(needs: list[tuple[float, Length]]) -> float:
        return sum(samples * length.tokens for samples, length in needs)

    # A narrow range that is far off waits for a wider one, so that a cap leaves the best that the tokens could buy.
    spans = range(SETTLED_STEPS, high - low)
    easiest = [
        min((proofs(at, at + span) for at in range(reached, max(low, reached - span) - 1, -1)), key=effort)
        for span in spans
    ]
    best = next((needs for needs in easiest if effort(needs) <= _WITHIN_REACH), min(easiest, key=tokens))
    chosen = [length for _, length in sorted(best, key=lambda need: -need[0]) if _can_be_measured(length)]
    base = next(length for length in tested if length.scores)
    if chosen and curve.threshold.relative and len(base.samples) < _BASE_TIMES * len(chosen[0].samples):
        chosen = [base] * _can_be_measured(base) + chosen
    return chosen[0].tokens if chosen else None


def _falling_means(lengths: Sequence[Length]) -> list[float]:
    """The nearest curve that never rises. Beyond the scored lengths it is taken to fall by a sixth a doubling."""
    from scipy.optimize import isotonic_regression

    scored = {step: length.scores for step, length in enumerate(lengths) if length.scores}
    means, sizes = [fmean(own) for own in scored.values()], [len(own) for own in scored.values()]
    fitted = isotonic_regression(means, weights=sizes, increasing=False).x
    longest, curve = lengths[max(scored)].tokens, np.interp(range(len(lengths)), list(scored), fitted)
    return [float(mean) * min(1, longest / at.tokens) ** 0.25 for mean, at in zip(curve, lengths, strict=True)]


def _samples_needed(length: Length, mean: float, mark: float, above: bool) -> float:
    """Roughly: evidence grows by the divergence of the mean from the mark."""
    mean = min(max(mean, 0.01), 0.99)
    if not _can_be_measured(length) or mark <= 0 or (mean > mark) != above:
        return 1e9
    growth = mean * math.log(mean / mark) + (1 - mean) * math.log((1 - mean) / (1 - mark))
    lacking = betting.ENOUGH - betting.evidence(betting.winnings(length.samples, mark, above))
    return max(1.0, lacking) / max(growth, 1e-6)


def _can_be_measured(length: Length) -> bool:
    gaps = [gap(row) for row in length.rows]
    return "window" not in gaps and gaps.count("lost") + gaps.count("size") <= gaps.count(None)
