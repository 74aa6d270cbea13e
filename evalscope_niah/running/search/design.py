"""`search: bisect` and `search: settle`, and the schedule that hands out the cells which they ask for."""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import replace
from operator import attrgetter

from evalscope_niah.analysis.curve import Curve
from evalscope_niah.analysis.effective import EffectiveLength, of_curve
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.cell import CONTEXT_ONLY, Cell, Series
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import DesignName
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.states import State
from evalscope_niah.planning.forecast import Extent
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import Plan, make_plan
from evalscope_niah.running.design import Design, Schedule
from evalscope_niah.running.search.choosing import Choice
from evalscope_niah.running.search.series import Search
from evalscope_niah.store.scores import RecordKey, is_base, set_aside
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
                plan.notices.warn("search_unsuited", f"{text} Use {setting('search', 'grid')}.")
        return plan

    def extent(self, plan: Plan) -> Extent:
        return Extent(default_token_cap=DEFAULT_TOKEN_CAP)

    def schedule(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> Schedule:
        return SearchSchedule(plan, unsent, done, server)


class Settle(Bisect):
    name = "settle"
    adds_cells = True

    def extent(self, plan: Plan) -> Extent:
        """Lowers the cap at short lengths, where the full one would buy thousands of requests that settle nothing."""
        grid = [cell for cell in plan.cells if not plan.is_added(cell)]
        enough = _PROMPTS_TO_SETTLE * max(map(plan.target, grid)) * len(plan.subsets) * len(plan.tasks)
        cap = min(DEFAULT_TOKEN_CAP, max(enough, sum(map(plan.most_tokens, grid))))
        return Extent(is_open_ended=True, default_token_cap=cap)


class SearchSchedule(Schedule):
    """Breadth first: all bases and controls, then each task's first look at each length, and only then the rest."""

    def __init__(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> None:
        super().__init__(plan, [cell for cell in unsent if not cell.context_length or plan.is_added(cell)], server)
        self._unsent, self._done = set(unsent), dict(done)
        self._series = grouped((cell for cell in plan.cells if not plan.is_added(cell)), attrgetter("series"))
        self._aside: set[RecordKey] = set()
        self._searches: dict[Series, Search] = {}
        self._with_news = set(self._series)
        self._threshold = Threshold(plan.settings.threshold, plan.settings.threshold_mode)
        for series in self._series:
            self._end_a_looping_base(series)

    def started(self, cell: Cell) -> None:
        super().started(cell)
        self._unsent.discard(cell)

    def finished(self, cell: Cell, row: Row) -> None:
        super().finished(cell, row)
        self._done[cell] = row
        self._with_news.add(cell.series)
        if cell.is_base:
            self._end_a_looping_base(cell.series)
        if cell.series in self._searches:
            self._record(cell, row)

    def estimates(self) -> dict[Series, EffectiveLength]:
        self._review(self._with_news - self._busy())
        return {series: of_curve(self._searches[series].curve) for series in self._series if series in self._searches}

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[State, str]]:
        """The cells that the search did not need. A stopped one still lacks the lengths it had not reached."""
        wanted = {*self._flying, *(cell for cell in self._queue if cell.variant or cell.repeat)}
        self._review(set(self._with_news))  # Also those with cells in the queue, as a resume would.
        reasons: dict[Cell, str] = {}
        for cell in cells:
            search = self._searches.get(cell.series)
            is_control = not (cell.context_length or cell.is_base)
            if search is None or cell in wanted or is_control or self._plan.is_added(cell):
                continue
            if search.curve.is_beyond_the_model:
                reasons[cell] = "Not sent: the task is beyond the model, even with no haystack."
            elif search.choice is None:
                reasons[cell] = "Not sent: the search found the effective length without it."
            elif search.curve.is_sequential and any(each.tokens == cell.context_length for each in search.curve.scored):
                reasons[cell] = "Not sent: the run stopped, and the search has other replies at this length."
        return {cell: (State.NOT_NEEDED, reason) for cell, reason in reasons.items()}

    def _next(self) -> Cell | None:
        if not (self._queue or (self._flying and self._open_haystack)):
            busy = self._busy()
            self._review(self._with_news - busy)
            ready = [self._searches[series] for series in self._series if series in self._searches.keys() - busy]
            choices = [(search, search.choice) for search in ready if search.choice]
            if choices:
                search, choice = min(choices, key=lambda pair: _urgency(*pair))
                for cell in search.take(choice):
                    self._queue += (cell, *self._followers(cell))
        return super()._next()

    def _end_a_looping_base(self, series: Series) -> None:
        """Drops the rest of a base that the model cannot do and loops on. One such reply may cost more than a base."""
        rows = [row for cell, row in self._done.items() if cell.is_base and cell.series == series]
        if any(row.finish_reason == "length" for row in rows) and Curve.of(rows, self._threshold).is_beyond_the_model:
            self._queue = deque(cell for cell in self._queue if not (cell.is_base and cell.series == series))

    def _busy(self) -> set[Series]:
        return {cell.series for cell in (*self._flying, *self._queue)}

    def _followers(self, cell: Cell) -> list[Cell]:
        """The cell's repeats and variants that are still to be sent."""
        variants = (cell.variant, *self._plan.tasks[cell.task].variants)
        others = (replace(cell, variant=v, repeat=n) for v in variants for n in range(self._plan.job.repeats))
        return [other for other in others if other != cell and other in self._unsent]

    def _review(self, changed: set[Series]) -> None:
        for series in changed:
            if series not in self._searches:
                self._begin(series)
            self._searches[series].review()
        self._with_news -= changed

    def _begin(self, series: Series) -> None:
        """Starts a series' search. Its controls come first, as they tell which questions the verdict sets aside."""
        done = {cell: row for cell, row in self._done.items() if cell.series == series}
        self._aside |= set_aside(done.values())
        self._searches[series] = Search(self._plan, list(filter(self._counts, self._series[series])), self._server)
        for cell, row in done.items():
            self._record(cell, row)

    def _record(self, cell: Cell, row: Row) -> None:
        if self._counts(cell) and (cell.variant is None or is_base(row)):
            self._searches[cell.series].record(cell, row)

    def _counts(self, cell: Cell) -> bool:
        is_set_aside = (cell.subset, cell.task, cell.item) in self._aside
        return cell.variant in (None, CONTEXT_ONLY) and self._plan.records.is_compared(cell) and not is_set_aside


def _urgency(search: Search, choice: Choice) -> tuple[bool, float]:
    """Short first looks go first, and then the task that has cost least, so that a cap leaves none far behind."""
    return not choice.is_first_look, choice.length.tokens if choice.is_first_look else search.cost
