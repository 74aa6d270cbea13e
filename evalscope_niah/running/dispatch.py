"""Keeps the server busy with the schedule's cells until they are done, or the run must stop."""

import queue
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.asking import Asker
from evalscope_niah.running.budget import Budget
from evalscope_niah.running.grading import unscored
from evalscope_niah.running.journal import Journal, blank_row
from evalscope_niah.running.probes import Prober
from evalscope_niah.running.schedule import GridSchedule
from evalscope_niah.running.server import Failure, Reply, Server
from evalscope_niah.running.window import Window

_FAILURES_BEFORE_A_CHECK = 3
_UNGRADED_PER_SLOT = 4
_IDLE_SECONDS = 0.8


@dataclass(frozen=True)
class Listeners:
    on_reply: Callable[[Reply], None]
    on_done: Callable[[Cell], None]
    on_idle: Callable[[], None]
    """Called while the run only waits for the server."""


class Dispatcher:
    """Only the calling thread schedules. Each cell runs in a daemon thread, so Ctrl-C never waits for a server."""

    def __init__(
        self,
        plan: Plan,
        server: Server,
        asker: Asker,
        prober: Prober,
        journal: Journal,
        budget: Budget,
        window: Window,
        batch: int,
        listeners: Listeners,
    ) -> None:
        self.fault: Failure | None = None
        """Set where the server stopped answering, or never did."""
        self.capped = False
        self._plan, self._server, self._asker, self._prober = plan, server, asker, prober
        self._journal, self._budget, self._window, self._batch = journal, budget, window, batch
        self._listeners = listeners
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._graders = threading.Semaphore(batch)
        self._sending = self._open = self._failures = 0
        self._schedule: GridSchedule | None = None

    def grade(self, cells: Iterable[Cell]) -> None:
        """Scores stored answers, with no request to the model."""
        for cell in cells:
            while self._open >= self._batch:
                self._wait()
            self._spawn(partial(self._score, cell, self._journal.rows[cell].model_copy(deep=True)))
        while self._open:
            self._wait()

    def send(self, schedule: GridSchedule) -> None:
        self._schedule = schedule
        while True:
            while self.fault is None and self._has_room() and (cell := schedule.peek()) and self._start(schedule, cell):
                pass
            if self._server.is_silent():
                self.fault = Failure("It accepts connections, but has answered no request at all", connected=False)
                self._server.given_up.set()
                return
            if not self._open:
                return
            self._wait()

    def _has_room(self) -> bool:
        return self._sending < self._batch and self._open < self._batch * (1 + _UNGRADED_PER_SLOT)

    def _start(self, schedule: GridSchedule, cell: Cell) -> bool:
        if reason := self._window.rules_out(cell):
            row = blank_row(self._plan, cell, self._plan.problem(cell))
            unscored(row, "skipped", reason, "window")
            schedule.started(cell)
            self._journal.put(cell, row, durable=False)
            schedule.finished(cell, row)
            self._listeners.on_done(cell)
            return True
        tokens = self._plan.target(cell) or self._plan.builder.bare(cell, self._plan.problem(cell)).tokens
        held = self._budget.hold(cell.subset, tokens)
        self.capped = held is None
        if held is None:
            return False
        schedule.started(cell)
        self._sending += 1
        self._spawn(partial(self._ask, cell, held))
        return True

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self._events.put(partial(_raise, error))

        self._open += 1
        threading.Thread(target=guarded, daemon=True).start()

    def _wait(self) -> None:
        try:
            event = self._events.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            event = self._listeners.on_idle
        event()

    def _ask(self, cell: Cell, held: float) -> None:
        row, prompt = self._asker.prepare(cell)
        outcome: Reply | Failure | None = None
        if prompt is not None and not self._server.given_up.is_set():
            outcome = self._asker.send(row, prompt)
        del prompt
        self._journal.put(cell, row)
        self._events.put(partial(self._answered, cell, row, held, outcome))
        if row.awaits_grading or row.status == "cut_off":
            self._score(cell, row.model_copy(deep=True))
        else:
            self._events.put(partial(self._done, cell, row))

    def _score(self, cell: Cell, row: Row) -> None:
        with self._graders:
            self._asker.score(cell, row)
        self._journal.put(cell, row)
        self._events.put(partial(self._done, cell, row))

    def _answered(self, cell: Cell, row: Row, held: float, outcome: Reply | Failure | None) -> None:
        self._sending -= 1
        self._budget.pay_for(row, held)
        if isinstance(outcome, Reply):
            self._failures = 0
            self._window.accept(cell)
            self._listeners.on_reply(outcome)
        elif row.status == "too_long":
            self._window.refuse(cell)
        elif outcome and row.status == "error" and self.fault is None:
            self._check_server(outcome)

    def _check_server(self, failure: Failure) -> None:
        """Tells cells that fail from a server that is down, which would fail every remaining cell."""
        self._failures += 1
        if not self._server.has_answered and (failure.cause == "unreachable" or failure.http_status == 401):
            self.fault = failure
        elif self._failures >= _FAILURES_BEFORE_A_CHECK or not self._server.has_answered:
            self._failures = 0
            self.fault = self._prober.fault()
        if self.fault:
            self._server.given_up.set()

    def _done(self, cell: Cell, row: Row) -> None:
        self._open -= 1
        if self._schedule:
            self._schedule.finished(cell, row)
            self._listeners.on_done(cell)


def _raise(error: BaseException) -> None:
    raise error
