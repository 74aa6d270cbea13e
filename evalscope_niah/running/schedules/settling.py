"""After the boundary is found: the further cells that narrow its range."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

from evalscope_niah.analysis.lengths import Length, Threshold, curve_of
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running import lifecycle
from evalscope_niah.running.schedules.narrowing import length_to_sample
from evalscope_niah.running.schedules.search import in_rounds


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
