"""The order in which cells are handed out."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.cells import in_sending_order
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.search import Search


class GridSchedule:
    def __init__(self, unsent: Collection[Cell]) -> None:
        self._queue = deque(in_sending_order(list(unsent)))

    def peek(self) -> Cell | None:
        return self._queue[0] if self._queue else None

    def started(self, cell: Cell) -> None:
        self._queue.popleft()

    def finished(self, cell: Cell, row: Row) -> None:
        pass


class SearchSchedule(GridSchedule):
    """One search per subset and task. Controls are all sent, and a cell's variants follow it."""

    def __init__(self, plan: Plan, unsent: Collection[Cell]) -> None:
        super().__init__([cell for cell in unsent if not cell.context_length])
        lines: dict[tuple[str, str], list[Cell]] = {}
        for cell in plan.cells:
            if cell.variant is None and plan.records.is_compared(cell):
                lines.setdefault((cell.subset, cell.task), []).append(cell)
        relative = plan.settings.threshold_mode == "relative"
        self._searches = {line: Search(cells, plan.settings.threshold, relative) for line, cells in lines.items()}
        self._awake = dict.fromkeys(self._searches)
        self._plan = plan
        self._unsent = set(unsent)

    def peek(self) -> Cell | None:
        if self._queue:
            return self._queue[0]
        for line in list(self._awake):
            if cell := self._searches[line].take():
                return cell
            del self._awake[line]
        return None

    def started(self, cell: Cell) -> None:
        if cell.variant is not None:
            return super().started(cell)
        self._searches[cell.subset, cell.task].started(cell)
        variants = (replace(cell, variant=variant) for variant in self._plan.tasks[cell.task].variants)
        self._queue.extend(variant for variant in variants if variant in self._unsent)

    def finished(self, cell: Cell, row: Row) -> None:
        if cell.variant is None:
            refused = row.status in ("too_long", "truncated") or row.skipped_by in ("window", "rate_limit")
            self._searches[cell.subset, cell.task].finished(cell, row.score, refused, row.skipped_by == "size")
            self._awake[cell.subset, cell.task] = None


def make_schedule(plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row]) -> GridSchedule:
    if plan.settings.search == "grid":
        return GridSchedule(unsent)
    schedule = SearchSchedule(plan, unsent)
    for cell, row in done.items():
        if cell.variant is None and plan.records.is_compared(cell):
            schedule.started(cell)
            schedule.finished(cell, row)
    return schedule
