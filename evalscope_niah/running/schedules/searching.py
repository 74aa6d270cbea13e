"""Hands out the cells that the searches ask for."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from evalscope_niah.analysis.accounting import sharing
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import CONTEXT_ONLY, Row, SkippedBy
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.schedules.queue import Schedule
from evalscope_niah.running.schedules.search import Search
from evalscope_niah.running.schedules.settling import Settling
from evalscope_niah.store.scores import RecordKey, is_withheld, set_aside

Series = tuple[str, str]
"""A subset and a task."""


class SearchSchedule(Schedule):
    """One search per subset and task. Controls are all sent. A cell's variants follow it, as does its shared text."""

    def __init__(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], one_by_one: bool) -> None:
        super().__init__(plan, [cell for cell in unsent if not cell.context_length or plan.is_added(cell)], one_by_one)
        self._threshold = Threshold(plan.settings.threshold, plan.settings.threshold_mode)
        self._lines = grouped(filter(self._is_on_the_grid, plan.cells), _line)
        controls = grouped((cell for cell in plan.cells if cell.variant == CONTEXT_ONLY), _line)
        self._controls: dict[Series, dict[Cell, Row | None]] = {
            line: dict.fromkeys(controls.get(line, ())) for line in self._lines
        }
        self._aside: set[RecordKey] = set()
        self._searches: dict[Series, Search] = {}
        self._settlings: dict[Series, Settling] = {}
        self._texts: dict[Cell, list[Cell]] = {}
        self._awake: dict[Series, None] = {}
        self._unsettled: dict[Series, None] = {}
        self._unsent, self._done = set(unsent), done
        self._shared_rows: list[Row] = []
        for line, own in self._controls.items():
            own.update({cell: done[cell] for cell in own if cell in done})
            self._begin_after_its_controls(line)

    def _begin_after_its_controls(self, line: Series) -> None:
        """They tell which questions the verdict sets aside, and the search must judge by the same ones."""
        controls = [row for row in self._controls[line].values() if row]
        if len(controls) < len(self._controls[line]):
            return
        self._aside |= set_aside(controls)
        cells = list(filter(self._is_searched, self._lines[line]))
        self._searches[line] = Search(cells, self._threshold.value, self._threshold.relative)
        self._awake[line] = None
        if self._plan.settings.search == "settle" and cells:
            self._settlings[line] = Settling(self._plan, cells, self._threshold)
            self._unsettled[line] = None
        self._texts |= grouped(filter(self._plan.texts.of, cells), self._plan.first_of_its_text)
        for cell, row in self._done.items():
            if _line(cell) == line and cell.variant is None:
                if self._is_searched(cell):
                    self._searches[line].started(cell)
                self._record(cell, row)

    def started(self, cell: Cell) -> None:
        is_queued = bool(self._queue)
        super().started(cell)
        self._unsent.discard(cell)
        if self._is_searched(cell):
            self._searches[_line(cell)].started(cell)
        variants = [replace(cell, variant=name) for name in self._plan.tasks[cell.task].variants if not cell.variant]
        followers = [] if is_queued else self._texts.get(self._plan.first_of_its_text(cell), [])
        self._queue += (other for other in (*followers, *variants) if other in self._unsent)

    def finished(self, cell: Cell, row: Row) -> None:
        super().finished(cell, row)
        if cell in self._controls.get(_line(cell), ()):
            self._controls[_line(cell)][cell] = row
            self._begin_after_its_controls(_line(cell))
        else:
            self._record(cell, row)

    def _record(self, cell: Cell, row: Row) -> None:
        line = _line(cell)
        if self._is_searched(cell):
            refused = row.status in ("too_long", "truncated") or row.skipped_by in ("window", "rate_limit")
            self._searches[line].finished(cell, row.score, refused, row.skipped_by == "size", is_withheld(row))
            self._awake[line] = None
        if line in self._settlings and self._is_measured(cell):
            self._settlings[line].record(cell, row)
            self._unsettled[line] = None
            if row.shared_text is not None:
                self._shared_rows.append(row)

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[str, SkippedBy]]:
        busy = {_line(cell) for cell in self._flying if not self._plan.is_added(cell)}
        busy |= {line for line, search in self._searches.items() if search.take()}
        busy |= self._lines.keys() - self._searches.keys()
        needless = (at for at in cells if _line(at) not in busy and at.context_length and not self._plan.is_added(at))
        return dict.fromkeys(needless, ("Not sent: the search found the effective length without it.", "search"))

    def _next(self) -> Cell | None:
        if self._queue:
            return self._queue[0]
        for line in list(self._awake):
            if cell := self._searches[line].take():
                return cell
            del self._awake[line]
        # The lines take turns, so that a cap leaves none far behind.
        busy = set(map(_line, self._flying))
        for line in [line for line in self._unsettled if line not in busy and not (busy and self._open_text)]:
            del self._unsettled[line]
            shared = sharing(self._shared_rows[-200:])
            self._queue += self._settlings[line].more(
                not shared or not shared.later_questions or bool(shared.cache_hits)
            )
            if self._queue:
                return self._queue[0]
        return None

    def _is_on_the_grid(self, cell: Cell) -> bool:
        return cell.variant is None and self._plan.records.is_compared(cell) and not self._plan.is_added(cell)

    def _is_measured(self, cell: Cell) -> bool:
        is_set_aside = (cell.subset, cell.task, cell.item) in self._aside
        return cell.variant is None and self._plan.records.is_compared(cell) and not is_set_aside

    def _is_searched(self, cell: Cell) -> bool:
        return self._is_measured(cell) and not self._plan.is_added(cell)


def _line(cell: Cell) -> Series:
    return cell.subset, cell.task
