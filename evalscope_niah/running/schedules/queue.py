"""Hands out a fixed list of cells, short to long."""

from collections import deque
from collections.abc import Iterable

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row, SkippedBy
from evalscope_niah.planning.cells import in_sending_order
from evalscope_niah.planning.plan import Plan


class Schedule:
    """A queue. A shared text has the server to itself: one question goes alone, and the rest once it is cached."""

    def __init__(self, plan: Plan, cells: Iterable[Cell], one_by_one: bool) -> None:
        """`one_by_one` is for servers with a cache for each slot, where questions at once would each fill their own."""
        self._plan, self._one_by_one = plan, one_by_one
        self._queue: deque[Cell] = deque()
        self._flying: set[Cell] = set()
        self._open_text: Cell | None = None
        self._is_cached = False
        for own in grouped(in_sending_order(cells), plan.first_of_its_text).values():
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

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[str, SkippedBy]]:
        """Of the cells that a run has left, those that it would not have sent anyway, each with the reason."""
        return {}

    def _next(self) -> Cell | None:
        return self._queue[0] if self._queue else None

    def _shared_text(self, cell: Cell) -> Cell | None:
        text = self._plan.texts.of(cell)
        return self._plan.first_of_its_text(cell) if text and len(text.problems) > 1 else None
