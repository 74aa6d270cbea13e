"""A run's design: which cells it asks, in what order, and what it concludes. The plain one is a grid."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from evalscope_niah.analysis.effective import EffectiveLength
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.summary import DesignVerdict
from evalscope_niah.core.cell import Cell, Series
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Check
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import DesignName, Run, RunInfo
from evalscope_niah.core.states import State
from evalscope_niah.planning.cells import in_sending_order
from evalscope_niah.planning.description import describe_run
from evalscope_niah.planning.forecast import Extent
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import Plan, make_plan
from evalscope_niah.running.pipeline import Pipeline
from evalscope_niah.server.cache import TRIES_FOR_A_HIT


class Schedule:
    """Hands out a list of cells, short to long.

    A shared haystack has the server to itself: its questions go one by one, and the rest together once one was a hit.
    """

    def __init__(self, plan: Plan, cells: Iterable[Cell], server: ServerProfile) -> None:
        self._plan, self._server = plan, server
        self._queue: deque[Cell] = deque()
        self._flying: set[Cell] = set()
        self._open_haystack: Cell | None = None
        self._is_cached, self._replies = False, 0
        for haystack in grouped(in_sending_order(cells), plan.first_of_its_haystack).values():
            self._queue += haystack

    def peek(self) -> Cell | None:
        """The next cell. None once all are out, or while it must wait for a reply."""
        cell = self._next()
        if cell is None or not self._flying:
            return cell
        haystack = self._shared_haystack(cell)
        if haystack != self._open_haystack:
            return None
        if haystack and (self._server.has_cache_per_slot or not self._is_cached):
            return None
        return cell

    def started(self, cell: Cell) -> None:
        if self._queue and self._queue[0] == cell:
            self._queue.popleft()
        self._flying.add(cell)
        if (haystack := self._shared_haystack(cell)) != self._open_haystack:
            self._open_haystack, self._is_cached, self._replies = haystack, False, 0

    def finished(self, cell: Cell, row: Row) -> None:
        self._flying.discard(cell)
        if row.response is None or not self._open_haystack:
            return
        self._replies += 1
        server, has_tried_enough = self._server, self._replies >= TRIES_FOR_A_HIT
        can_be_cached = cell.context_length > server.cache.least_tokens
        if self._replies > 1 and row.usage.is_cache_hit:
            server.shows_cache_hits = True
        elif has_tried_enough and can_be_cached and server.shows_cache_hits is None:
            server.shows_cache_hits = False
        if row.usage.is_cache_hit or has_tried_enough or not can_be_cached or server.shows_cache_hits is False:
            self._is_cached = True

    def estimates(self) -> dict[Series, EffectiveLength]:
        """What a search has found so far."""
        return {}

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[State, str]]:
        """Gives a state and a reason to each of the cells that it would not have sent anyway."""
        return {}

    def _next(self) -> Cell | None:
        return self._queue[0] if self._queue else None

    def _shared_haystack(self, cell: Cell) -> Cell | None:
        haystack = self._plan.shared.of(cell)
        return self._plan.first_of_its_haystack(cell) if haystack and len(haystack.problems) > 1 else None


class Design:
    """A grid, which asks every cell once. A search and an audit override what they do otherwise."""

    name: DesignName = "grid"
    adds_cells = False
    """Whether it may go on beyond the planned cells."""
    pipeline = Pipeline

    def plan(self, job: Job) -> Plan:
        return make_plan(job)

    def describe(self, plan: Plan, folder: Path) -> RunInfo:
        """What the cells file records of the plan."""
        return describe_run(plan, self.name, folder)

    def extent(self, plan: Plan) -> Extent:
        return Extent()

    def fixed_concurrency(self, plan: Plan) -> int | None:
        """How many requests go at once whatever the load, where that is part of the test."""
        return None

    def to_send(self, plan: Plan, rows: Mapping[Cell, Row], missing: set[Cell]) -> set[Cell]:
        """Chooses the cells to send among the `rows` that a run starts from: at least the `missing` ones."""
        return missing

    def schedule(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> Schedule:
        return Schedule(plan, unsent, server)

    def verdict(self, run: Run, threshold: Threshold) -> DesignVerdict | None:
        """What it concludes in place of the effective lengths."""
        return None

    def checks(self, run: Run, threshold: Threshold, strict: bool) -> list[Check]:
        """The checks that it adds to a gate."""
        return []
