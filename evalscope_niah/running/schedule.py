"""The order in which cells are handed out."""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from evalscope_niah.analysis.accounting import sharing
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.cells import in_sending_order
from evalscope_niah.planning.plan import Plan
from evalscope_niah.results.selection import grouped
from evalscope_niah.running.search import Search
from evalscope_niah.running.settling import Settling

Line = tuple[str, str]
"""A subset and a task."""


class Schedule:
    """A queue. A shared text has the server to itself: one question goes alone, and the rest once it is cached."""

    def __init__(self, plan: Plan, cells: Iterable[Cell], one_by_one: bool) -> None:
        """`one_by_one` is for servers with a cache for each slot, where questions at once would each fill their own."""
        self._plan, self._one_by_one = plan, one_by_one
        self._queue: deque[Cell] = deque()
        self._flying: set[Cell] = set()
        self._open_text: Cell | None = None
        self._is_cached = False
        for own in grouped(in_sending_order(cells), plan.text_of).values():
            self._queue += own

    def peek(self) -> Cell | None:
        cell = self._next()
        if cell is None or not self._flying:
            return cell
        text = self._shared_text(cell)
        return cell if text == self._open_text and (not text or (self._is_cached and not self._one_by_one)) else None

    def started(self, cell: Cell) -> None:
        if self._queue and self._queue[0] == cell:
            self._queue.popleft()
        self._flying.add(cell)
        if (text := self._shared_text(cell)) != self._open_text:
            self._open_text, self._is_cached = text, False

    def finished(self, cell: Cell, row: Row) -> None:
        self._flying.discard(cell)
        self._is_cached |= row.response is not None

    def may_want(self) -> Callable[[Cell], bool]:
        """For a run that has stopped: whether it might still have sent a cell."""
        return lambda cell: True

    def _next(self) -> Cell | None:
        return self._queue[0] if self._queue else None

    def _shared_text(self, cell: Cell) -> Cell | None:
        text = self._plan.texts.text_of(cell)
        return self._plan.text_of(cell) if text and len(text.problems) > 1 else None


class SearchSchedule(Schedule):
    """One search per subset and task. Controls are all sent. A cell's variants follow it, as does its shared text."""

    def __init__(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], one_by_one: bool) -> None:
        super().__init__(plan, [cell for cell in unsent if not cell.context_length or plan.is_added(cell)], one_by_one)
        searched = [cell for cell in plan.cells if self._is_searched(cell)]
        threshold = Threshold(plan.settings.threshold, plan.settings.threshold_mode)
        lines = grouped(searched, _line)
        self._searches = {line: Search(cells, threshold.value, threshold.relative) for line, cells in lines.items()}
        settles = plan.settings.search == "settle"
        self._settlings = {line: Settling(plan, cells, threshold) for line, cells in lines.items() if settles}
        self._texts = grouped((cell for cell in searched if plan.texts.text_of(cell)), plan.text_of)
        self._awake, self._unsettled = dict.fromkeys(self._searches), dict.fromkeys(self._settlings)
        self._unsent = set(unsent)
        self._shared_rows: list[Row] = []
        for cell, row in done.items():
            if self._is_searched(cell):
                self._searches[_line(cell)].started(cell)
            self.finished(cell, row)

    def started(self, cell: Cell) -> None:
        is_queued = bool(self._queue)
        super().started(cell)
        self._unsent.discard(cell)
        if self._is_searched(cell):
            self._searches[_line(cell)].started(cell)
        variants = [replace(cell, variant=name) for name in self._plan.tasks[cell.task].variants if not cell.variant]
        followers = [] if is_queued else self._texts.get(self._plan.text_of(cell), [])
        self._queue += (other for other in (*followers, *variants) if other in self._unsent)

    def finished(self, cell: Cell, row: Row) -> None:
        super().finished(cell, row)
        line = _line(cell)
        if self._is_searched(cell):
            refused = row.status in ("too_long", "truncated") or row.skipped_by in ("window", "rate_limit")
            self._searches[line].finished(cell, row.score, refused, row.skipped_by == "size")
            self._awake[line] = None
        if line in self._settlings and cell.variant is None and self._plan.records.is_compared(cell):
            self._settlings[line].record(cell, row)
            self._unsettled[line] = None
            if row.shared_text is not None:
                self._shared_rows.append(row)

    def may_want(self) -> Callable[[Cell], bool]:
        busy = {_line(cell) for cell in self._flying if not self._plan.is_added(cell)}
        busy |= {line for line, search in self._searches.items() if search.take()}
        return lambda cell: _line(cell) in busy or not cell.context_length or self._plan.is_added(cell)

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

    def _is_searched(self, cell: Cell) -> bool:
        return cell.variant is None and self._plan.records.is_compared(cell) and not self._plan.is_added(cell)


def make_schedule(plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], one_by_one: bool) -> Schedule:
    if plan.settings.search == "grid":
        return Schedule(plan, unsent, one_by_one)
    return SearchSchedule(plan, unsent, done, one_by_one)


def _line(cell: Cell) -> Line:
    return cell.subset, cell.task
