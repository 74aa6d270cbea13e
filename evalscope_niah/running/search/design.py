"""`search: bisect` and `search: settle`, and the schedule that hands out the cells which they ask for."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from operator import attrgetter

from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.cell import Cell, Series
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import CONTEXT_ONLY, Row
from evalscope_niah.core.run import DesignName
from evalscope_niah.core.states import State
from evalscope_niah.planning.forecast import Extent
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import Plan, make_plan
from evalscope_niah.running.design import Design, Schedule
from evalscope_niah.running.search.bisecting import Search
from evalscope_niah.running.search.settling import Settling
from evalscope_niah.store.scores import RecordKey, set_aside
from evalscope_niah.tasks.optional import Fitted

DEFAULT_TOKEN_CAP = 10_000_000
_PROMPTS_TO_SETTLE = 100


class Bisect(Design):
    name: DesignName = "bisect"

    def plan(self, job: Job) -> Plan:
        plan = make_plan(job, job.settings.model_copy(update={"search": self.name}))
        if job.settings.search != self.name:
            plan.notices.warn("limited", "limit allows no further seeds, so the search only bisects.")
        for task in plan.tasks.values():
            if isinstance(task, Fitted):  # More room holds more of its items.
                text = f"The search stops at the first length that fails, but {task.name} often gains with length."
                plan.notices.warn("search_unsuited", f"{text} Use grid.")
        return plan

    def extent(self, plan: Plan) -> Extent:
        return Extent(default_token_cap=DEFAULT_TOKEN_CAP)

    def schedule(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> Schedule:
        return SearchSchedule(plan, unsent, done, server)


class Settle(Bisect):
    name = "settle"
    adds_cells = True

    def extent(self, plan: Plan) -> Extent:
        """At short lengths the full cap would buy thousands of requests, for a score that no number of them settles."""
        grid = [cell for cell in plan.cells if not plan.is_added(cell)]
        enough = _PROMPTS_TO_SETTLE * max(map(plan.target, grid)) * len(plan.subsets) * len(plan.tasks)
        cap = min(DEFAULT_TOKEN_CAP, max(enough, sum(map(plan.most_tokens, grid))))
        return Extent(is_open_ended=True, default_token_cap=cap)


class SearchSchedule(Schedule):
    """One search per subset and task. Controls are all sent. A cell's variants follow it, as does its shared text."""

    def __init__(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> None:
        super().__init__(plan, [cell for cell in unsent if not cell.context_length or plan.is_added(cell)], server)
        self._threshold = Threshold(plan.settings.threshold, plan.settings.threshold_mode)
        self._series = grouped(filter(self._is_on_the_grid, plan.cells), attrgetter("series"))
        controls = grouped((cell for cell in plan.cells if cell.variant == CONTEXT_ONLY), attrgetter("series"))
        self._controls: dict[Series, dict[Cell, Row | None]] = {
            series: dict.fromkeys(controls.get(series, ())) for series in self._series
        }
        self._aside: set[RecordKey] = set()
        self._searches: dict[Series, Search] = {}
        self._settlings: dict[Series, Settling] = {}
        self._texts: dict[Cell, list[Cell]] = {}
        self._awake: dict[Series, None] = {}
        self._unsettled: dict[Series, None] = {}
        self._unsent, self._done = set(unsent), done
        for series, rows in self._controls.items():
            rows.update({cell: done[cell] for cell in rows if cell in done})
            self._begin_after_its_controls(series)

    def _begin_after_its_controls(self, series: Series) -> None:
        """They tell which questions the verdict sets aside, and the search must judge by the same ones."""
        controls = [row for row in self._controls[series].values() if row]
        if len(controls) < len(self._controls[series]):
            return
        self._aside |= set_aside(controls)
        cells = list(filter(self._is_searched, self._series[series]))
        self._searches[series] = Search(cells, self._threshold.value, self._threshold.relative)
        self._awake[series] = None
        if self._plan.settings.search == "settle" and cells:
            self._settlings[series] = Settling(self._plan, cells, self._threshold)
            self._unsettled[series] = None
        self._texts |= grouped(filter(self._plan.texts.of, cells), self._plan.first_of_its_text)
        for cell, row in self._done.items():
            if cell.series == series and cell.variant is None:
                if self._is_searched(cell):
                    self._searches[series].started(cell)
                self._record(cell, row)

    def started(self, cell: Cell) -> None:
        is_queued = bool(self._queue)
        super().started(cell)
        self._unsent.discard(cell)
        if self._is_searched(cell):
            self._searches[cell.series].started(cell)
        variants = [replace(cell, variant=name) for name in self._plan.tasks[cell.task].variants if not cell.variant]
        followers = [] if is_queued else self._texts.get(self._plan.first_of_its_text(cell), [])
        self._queue += (other for other in (*followers, *variants) if other in self._unsent)

    def finished(self, cell: Cell, row: Row) -> None:
        super().finished(cell, row)
        if cell in self._controls.get(cell.series, ()):
            self._controls[cell.series][cell] = row
            self._begin_after_its_controls(cell.series)
        else:
            self._record(cell, row)

    def _record(self, cell: Cell, row: Row) -> None:
        series = cell.series
        if self._is_searched(cell):
            refused = row.counts_as == "window"
            self._searches[series].finished(cell, row.score, refused, row.counts_as == "size", row.has_unscored_reply)
            self._awake[series] = None
        if series in self._settlings and self._is_measured(cell):
            self._settlings[series].record(cell, row)
            self._unsettled[series] = None

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[State, str]]:
        busy = {cell.series for cell in self._flying if not self._plan.is_added(cell)}
        busy |= {series for series, search in self._searches.items() if search.take()}
        busy |= self._series.keys() - self._searches.keys()
        needless = (cell for cell in cells if cell.series not in busy and cell.context_length)
        needless = (cell for cell in needless if not self._plan.is_added(cell))
        return dict.fromkeys(
            needless, (State.NOT_NEEDED, "Not sent: the search found the effective length without it.")
        )

    def _next(self) -> Cell | None:
        if self._queue:
            return self._queue[0]
        for series in list(self._awake):
            if cell := self._searches[series].take():
                return cell
            del self._awake[series]
        # The series take turns, so that a cap leaves none far behind.
        busy = {cell.series for cell in self._flying}
        for series in [series for series in self._unsettled if series not in busy and not (busy and self._open_text)]:
            del self._unsettled[series]
            self._queue += self._settlings[series].more(cache_serves=self._server.shows_cache_hits is not False)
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
