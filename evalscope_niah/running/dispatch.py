"""Keeps the server busy with the schedule's cells until they are done, or the run must stop."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.running.limits import Limits
from evalscope_niah.running.pipeline import Pipeline, Wave
from evalscope_niah.running.schedules.queue import Schedule
from evalscope_niah.server.failures import Failure

_UNGRADED_PER_SLOT = 4
_IDLE_SECONDS = 0.8


class Dispatcher:
    """Only the calling thread schedules. Each cell runs in a daemon thread, so Ctrl-C never waits for a server."""

    def __init__(self, pipeline: Pipeline, limits: Limits, batch: int) -> None:
        self._pipeline, self._limits, self._batch = pipeline, limits, batch
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._sending = self._open = 0

    def each(self, step: Callable[[Cell, Row], Row], cells: Iterable[Cell]) -> None:
        """Takes the cells' stored rows through a later step of the pipeline."""
        for cell in cells:
            while self._open >= self._batch:
                self._wait()
            self._spawn(partial(step, cell, self._pipeline.journal.rows[cell]), lambda row: None)
        while self._open:
            self._wait()

    def send(self, schedule: Schedule, on_done: Callable[[Cell], None]) -> None:
        again: deque[Cell] = deque()

        def done(cell: Cell, row: Row) -> None:
            if row.stage == "planned":
                return again.append(cell)
            schedule.finished(cell, row)
            on_done(cell)

        while True:
            admitted = []
            while self._has_room() and (cell := again[0] if again else schedule.peek()):
                tokens = self._pipeline.prompts.tokens(cell)
                ruled_out = self._limits.rules_out(cell, tokens)
                if not (ruled_out or self._limits.admit(cell, tokens, self._pipeline.prompts.max_tokens(cell, tokens))):
                    break
                if again:
                    again.popleft()
                else:
                    schedule.started(cell)
                if ruled_out:
                    done(cell, self._pipeline.skip(cell, *ruled_out))
                else:
                    self._sending += 1
                    admitted.append(cell)
            together = [cell for cell in admitted if cell.condition == "concurrent"]
            wave = Wave(len(together)) if together else None
            for cell in admitted:
                work = partial(
                    self._pipeline.run, cell, partial(self._report, cell), wave if cell in together else None
                )
                self._spawn(work, partial(done, cell))
            if not self._open:
                return
            self._wait()

    def _has_room(self) -> bool:
        has_slot = self._sending < self._limits.slots and self._open < self._batch * (1 + _UNGRADED_PER_SLOT)
        return has_slot and self._limits.fault is None

    def _report(self, cell: Cell, row: Row, failure: Failure | None) -> None:
        def record() -> None:
            self._sending -= 1
            self._limits.record(cell, row, failure)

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
        try:
            event = self._events.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            return
        event()
