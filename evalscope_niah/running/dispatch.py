"""Keeps the server busy with the schedule's cells until they are done, or something stops the run."""

import queue
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.core.spending import Party
from evalscope_niah.core.states import State
from evalscope_niah.planning.forecast import judge_size, verdicts_on
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.design import Schedule
from evalscope_niah.running.pipeline import Pipeline
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.ledger import Amount, Size, Stopped
from evalscope_niah.server.probes import ONE_LINE
from evalscope_niah.server.window import ContextWindow

_UNGRADED_PER_SLOT = 4
_FAILURES_BEFORE_A_CHECK = 3


class Admission:
    """What keeps a cell from being sent: the window, a rate limit, a cap, or a server that is down."""

    def __init__(self, plan: Plan, endpoint: Endpoint, window: ContextWindow) -> None:
        self.fault: Failure | None = None
        """Set where the server stopped answering, or never did."""
        self._plan, self._endpoint, self._ledger, self._window = plan, endpoint, endpoint.ledger, window
        self._promised: dict[tuple[Cell, Party], Amount] = {}
        self._failures = 0
        self._over_rate_limit: int | None = None

    @property
    def slots(self) -> int:
        """How many cells may be at the server."""
        if self.fault or self._ledger.has_refused:
            return 0
        return 1 if self._ledger.sends_one_first else self._endpoint.concurrency.limit

    def rules_out(self, cell: Cell) -> tuple[State, str] | None:
        if reason := self._window.rules_out(cell):
            return State.OVER_WINDOW, reason
        if (refused := self._over_rate_limit) and cell.context_length > refused:
            return State.OVER_RATE_LIMIT, f"The rate limit allowed no request of {refused:,} tokens."
        return None

    def admit(self, cell: Cell) -> bool:
        """Whether the caps have room for its request and its grading, beside those of the cells that are open.

        The ledger checks each request too. This keeps the cells in order, and buys no reply that cannot be graded.
        """
        tokens = self._plan.most_tokens(cell)
        model = self._ledger.worst_case("model", Size(tokens, self._window.max_tokens(cell, tokens), cell.subset))
        judge = Amount.total([self._ledger.worst_case("judge", judge_size(self._plan))] * verdicts_on(self._plan, cell))
        if not self._ledger.has_room(Amount.total([model, judge, *self._promised.values()])):
            return False
        self._promised[cell, "model"], self._promised[cell, "judge"] = model, judge
        return True

    def replied(self, cell: Cell, row: Row, failure: Failure | None) -> None:
        del self._promised[cell, "model"]
        self._window.record(cell, row)
        if row.response is not None:
            self._failures = 0
        elif failure is None or self.fault:
            return
        elif row.state is State.SERVER_DIED or failure.kind == "other_model":
            self._give_up(failure)
        elif failure.kind == "over_rate_limit":
            self._over_rate_limit = min(cell.context_length, self._over_rate_limit or cell.context_length)
        elif row.state in (State.ERROR, State.BAD_SETUP) and failure.kind != "replay":
            self._check_server(failure)

    def finished(self, cell: Cell) -> None:
        self._promised.pop((cell, "judge"), None)

    def _check_server(self, failure: Failure) -> None:
        """Tells cells that fail from a server that is down, which would fail every remaining cell."""
        self._failures += 1
        never_answered = not self._endpoint.has_answered
        if never_answered and (failure.kind == "unreachable" or failure.http_status == 401):
            self._give_up(failure)
        elif never_answered or self._failures >= _FAILURES_BEFORE_A_CHECK:
            self._failures = 0
            try:
                with suppress(Stopped):
                    self._endpoint.attempt(self._endpoint.one_line, ONE_LINE)
            except Failure as again:
                is_rate_limit = again.http_status == 429 and again.kind != "access"
                if again.kind != "cut_off" and not is_rate_limit:
                    self._give_up(again)

    def _give_up(self, fault: Failure) -> None:
        self.fault = fault
        self._endpoint.given_up.set()


class Dispatcher:
    """Only the calling thread schedules. Each cell runs in a daemon thread, so Ctrl-C never waits for a server."""

    def __init__(self, pipeline: Pipeline, admission: Admission, batch: int) -> None:
        self._pipeline, self._admission, self._batch = pipeline, admission, batch
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._at_server = self._open = 0

    def finish(self, cells: Iterable[Cell]) -> None:
        """Checks and grades the replies that an earlier attempt stored."""
        for cell in cells:
            while self._open >= self._batch:
                self._wait()
            self._spawn(partial(self._pipeline.finish, cell, self._pipeline.journal.rows[cell]), lambda row: None)
        while self._open:
            self._wait()

    def send(self, schedule: Schedule, on_done: Callable[[Cell], None], tick: Callable[[], None]) -> bool:
        """Sends the schedule's cells, and says whether it came to its end. `tick` is called at least once a second."""
        unsent: list[Cell] = []

        def done(cell: Cell, row: Row) -> None:
            self._admission.finished(cell)
            if row.state is State.PENDING:
                unsent.append(cell)
            else:
                schedule.finished(cell, row)
                on_done(cell)

        while True:
            admitted = []
            while self._has_room() and (cell := schedule.peek()):
                if ruled_out := self._admission.rules_out(cell):
                    schedule.started(cell)
                    row = self._pipeline.plan.unsent_row(cell, *ruled_out)
                    self._pipeline.journal.put(cell, row, durable=False)
                    done(cell, row)
                elif self._admission.admit(cell):
                    schedule.started(cell)
                    self._at_server += 1
                    admitted.append(cell)
                else:
                    break
            self._pipeline.starting(admitted)
            for cell in admitted:
                self._spawn(partial(self._pipeline.run, cell, partial(self._report_reply, cell)), partial(done, cell))
            if not self._open:
                return not (unsent or schedule.peek())
            tick()
            self._wait()

    def _has_room(self) -> bool:
        return self._at_server < self._admission.slots and self._open < self._batch * (1 + _UNGRADED_PER_SLOT)

    def _report_reply(self, cell: Cell, row: Row, failure: Failure | None) -> None:
        def record() -> None:
            self._at_server -= 1
            self._admission.replied(cell, row, failure)

        self._events.put(record)

    def _spawn(self, work: Callable[[], Row], then: Callable[[Row], None]) -> None:
        def close(result: Row | BaseException) -> None:
            if isinstance(result, BaseException):
                raise result
            self._open -= 1
            then(result)

        def guarded() -> None:
            try:
                self._events.put(partial(close, work()))
            except BaseException as error:
                self._events.put(partial(close, error))

        self._open += 1
        threading.Thread(target=guarded, daemon=True).start()

    def _wait(self) -> None:
        """Handles one event. On Windows, only a wait that times out lets Ctrl-C through."""
        with suppress(queue.Empty):
            self._events.get(timeout=1)()
