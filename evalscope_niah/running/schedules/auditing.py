"""Hands out an audit's cells: each alone or in its wave, and after each length the ones that test its suspicions."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import count

from evalscope_niah.analysis.audit.findings import MOST_CELLS, suspicions
from evalscope_niah.core.cell import CONDITIONS, Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row, SkippedBy
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.schedules.queue import Schedule


class AuditSchedule(Schedule):
    def __init__(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row]) -> None:
        super().__init__(plan, [], one_by_one=False)
        self._rows = dict(done)
        self._crashes: dict[str | None, int] = {}
        self._steps = self._climb(grouped(unsent, lambda cell: cell.context_length))

    def peek(self) -> Cell | None:
        while not (self._queue or self._flying) and (step := next(self._steps, None)):
            self._queue += (cell for cell in step if not self._is_beyond_a_crash(cell))
        return self._next()

    def finished(self, cell: Cell, row: Row) -> None:
        super().finished(cell, row)
        self._rows[cell] = row
        if row.fault == "failed":
            crashes = (at for at in suspicions(list(self._rows.values())) if at.test == "crash" and at.is_confirmed)
            self._crashes = {at.condition: at.bad[0].row.context_length for at in crashes}

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[str, SkippedBy]]:
        return dict.fromkeys(filter(self._is_beyond_a_crash, cells), ("Not sent: the server fails here.", "crash"))

    def _is_beyond_a_crash(self, cell: Cell) -> bool:
        return any(cell.context_length >= self._crashes[at] for at in ("cold", cell.condition) if at in self._crashes)

    def _climb(self, unsent: dict[int, list[Cell]]) -> Iterator[list[Cell]]:
        for length, planned in sorted(grouped(self._plan.cells, lambda cell: cell.context_length).items()):
            yield from self._in_steps(unsent.get(length, []))
            yield from self._confirm(length, planned)

    def _confirm(self, length: int, planned: list[Cell]) -> Iterator[list[Cell]]:
        """New texts, since those that failed were picked for failing, and a weak model would fail them again."""
        pattern = list(dict.fromkeys(replace(cell, seed=0, repeat=0) for cell in planned))
        seeds = count(1 + max(*self._plan.settings.seeds, *(cell.seed for cell in planned)))
        asked = sum(cell.condition == "cold" for cell in planned)
        per_seed = len(pattern) // len(CONDITIONS)
        at_a_time = -(-self._plan.settings.concurrency // per_seed)
        for _ in range(asked, max(MOST_CELLS, asked + 2 * per_seed * at_a_time), per_seed * at_a_time):
            doubted = {at.condition for at in suspicions(list(self._rows.values())) if at.is_open_at(length)}
            if not doubted:
                return
            fresh = [next(seeds) for _ in range(at_a_time)]
            cells = [replace(cell, seed=seed) for seed in fresh for cell in pattern]
            yield from self._in_steps([cell for cell in cells if cell.condition in ("cold", *doubted)])

    def _in_steps(self, cells: list[Cell]) -> Iterator[list[Cell]]:
        """A text's requests follow one another, the cold one first. Waves come last, as they may kill a server."""
        alone = [cell for cell in cells if cell.condition != "concurrent"]
        for own in grouped(alone, lambda cell: replace(cell, condition=None)).values():
            yield from ([cell] for cell in sorted(own, key=lambda cell: CONDITIONS.index(cell.condition or "cold")))
        together = sorted((cell for cell in cells if cell.condition == "concurrent"), key=lambda cell: cell.repeat)
        size = self._plan.settings.concurrency
        # A last request that would go alone takes one from the wave before it.
        starts = [min(start, len(together) - 2) if start else 0 for start in range(0, len(together), size)]
        yield from filter(
            None, (together[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False))
        )
