"""How an audit's cells go out: in what order, which of them at once, and what it makes of a request that fails."""

import math
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice, pairwise

from evalscope_niah.audit.findings import MOST_CELLS, suspicions
from evalscope_niah.core.cell import AFTER_COLD, Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.messages import Request
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import State
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.design import Schedule
from evalscope_niah.running.pipeline import Pipeline
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.ledger import Stopped
from evalscope_niah.server.probes import ONE_LINE
from evalscope_niah.tasks.base import Problem

_ORDER = ("cold", *AFTER_COLD, "partial")
"""`partial` has a tag of its own, and so may push the cold request's haystack out of the cache."""


class AuditSchedule(Schedule):
    """Each cell alone or in its wave, and after each length the cells that test its suspicions."""

    def __init__(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> None:
        super().__init__(plan, [], server)
        self._rows = dict(done)
        self._crashes: dict[str | None, int] = {}
        self._steps = self._climb(grouped(unsent, lambda cell: cell.context_length))

    def peek(self) -> Cell | None:
        while not (self._queue or self._flying) and (step := next(self._steps, None)):
            self._queue += (cell for cell in step if not self._is_beyond_a_crash(cell))
        return self._next()

    def finished(self, cell: Cell, row: Row) -> None:
        super().finished(cell, row)
        self._rows[cell] = row
        if row.state is State.SERVER_FAILED:
            crashes = (
                each for each in suspicions(list(self._rows.values())) if each.test == "crash" and each.is_confirmed
            )
            self._crashes = {crash.condition: crash.bad[0].row.context_length for crash in crashes}

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[State, str]]:
        unsent = State.AFTER_CRASH, "Not sent: the server fails here."
        return {cell: unsent for cell in cells if self._is_beyond_a_crash(cell)}

    def _is_beyond_a_crash(self, cell: Cell) -> bool:
        return any(cell.context_length >= self._crashes.get(name, math.inf) for name in ("cold", cell.condition))

    def _climb(self, unsent: dict[int, list[Cell]]) -> Iterator[list[Cell]]:
        for length, planned in sorted(grouped(self._plan.cells, lambda cell: cell.context_length).items()):
            yield from self._in_steps(unsent.get(length, []))
            yield from self._confirm(length, planned)

    def _confirm(self, length: int, planned: list[Cell]) -> Iterator[list[Cell]]:
        for cells in confirming_rounds(self._plan, planned):
            doubted = {each.condition for each in suspicions(list(self._rows.values())) if each.is_open_at(length)}
            if not doubted:
                return
            yield from self._in_steps([cell for cell in cells if cell.condition in ("cold", *doubted)])

    def _in_steps(self, cells: list[Cell]) -> Iterator[list[Cell]]:
        """A haystack's requests follow one another, the cold one first. Waves come last, as they may crash a server."""
        alone = [cell for cell in cells if cell.condition != "concurrent"]
        for haystack in grouped(alone, lambda cell: replace(cell, condition=None)).values():
            yield from ([cell] for cell in sorted(haystack, key=lambda cell: _ORDER.index(cell.condition)))
        together = sorted((cell for cell in cells if cell.condition == "concurrent"), key=lambda cell: cell.repeat)
        size = self._plan.settings.concurrency
        # A last request that would go alone takes one from the wave before it.
        starts = [min(start, len(together) - 2) if start else 0 for start in range(0, len(together), size)]
        yield from (together[start:stop] for start, stop in pairwise([*starts, len(together)]) if start < stop)


class _Wave:
    """Requests that go out at the same moment, once all are built."""

    def __init__(self, size: int) -> None:
        self.ready, self.began = threading.Barrier(size), round(time.time(), 4)


class AuditPipeline(Pipeline):
    """A concurrent cell waits for its wave, and is not retried. A failed request is put down to load or to a fault."""

    def prepare(self, first: Cell) -> None:
        """Makes sure of one reply first. A server is blamed only if it has worked, and timed only once it is loaded."""
        super().prepare(first)
        self.session.endpoint.takes_empty_replies = True  # One that is right when cold is then a finding.
        if not self.session.endpoint.has_answered:
            self.session.probe(self.session.endpoint.one_line, ONE_LINE.tokens)

    def starting(self, cells: Sequence[Cell]) -> None:
        if together := [cell for cell in cells if cell.condition == "concurrent"]:
            # The schedule lets one wave out at a time.
            self._wave, self._unbuilt = _Wave(len(together)), set(together)

    def _build(self, cell: Cell, problem: Problem) -> tuple[Row, Request]:
        try:
            return super()._build(cell, problem)
        finally:
            if cell.condition == "concurrent" and cell in self._unbuilt:
                self._unbuilt.remove(cell)
                self._wave.ready.wait()

    def _send(self, cell: Cell, row: Row, request: Request, once: bool = False) -> tuple[Row, Failure | None]:
        in_wave = cell.condition == "concurrent"
        if cell.condition == "partial":
            with suppress(Failure):  # The cell's own request then shows the failure, or that nothing was cached.
                self.session.probe(request.first_half(), self.plan.sent_ahead(cell))
        row, failure = super()._send(cell, row, request, once=in_wave)
        row = row.with_(ended_at=round(time.time(), 4), wave=self._wave.began if in_wave else None)
        return row.with_(state=self._diagnose(cell, failure) or row.state) if failure else row, failure

    def _is_asked_again(self, cell: Cell, problem: Problem, row: Row, failure: Failure | None) -> bool:
        """A cut reply gets no more room, since its second request would no longer meet its condition."""
        return not row.is_servers_fault and self.window.observe(cell, row, failure)

    def cut_too_soon(self) -> list[Cell]:
        return []

    def _diagnose(self, cell: Cell, failure: Failure) -> State | None:
        """The state of a failure that is due to load or to a fault. None for one that any run would know."""
        if not _is_the_servers(failure):
            if failure.http_status == 429 and failure.kind in ("transient", "overloaded"):
                return State.LOAD_REJECTED
            cold = self.journal.rows.get(replace(cell, condition="cold"))
            passed_cold = cold is not None and cold.response is not None and cell.condition != "cold"
            return State.SERVER_FAILED if failure.kind == "rejected" and passed_cold else None
        if self._has_died():
            return State.SERVER_DIED
        is_full = failure.kind in ("overloaded", "too_long") or failure.http_status == 504
        if failure.http_status in (503, 529) or (cell.condition == "concurrent" and is_full):
            return State.LOAD_REJECTED
        return None if failure.kind in ("timeout", "too_long") else State.SERVER_FAILED

    def _has_died(self) -> bool:
        endpoint = self.session.endpoint
        try:
            endpoint.send(endpoint.one_line, ONE_LINE)
        except Stopped:
            return endpoint.given_up.is_set()
        except Failure as failure:
            return _is_the_servers(failure) or endpoint.given_up.is_set()
        return False


def _is_the_servers(failure: Failure) -> bool:
    kinds = ("transient", "unreachable", "timeout", "overloaded", "too_long")
    return failure.kind in kinds and not failure.is_client_error


def confirming_rounds(plan: Plan, planned: Sequence[Cell]) -> Iterator[list[Cell]]:
    """The further cells of one length, round by round. Their haystacks are new, as a weak model would fail alike."""
    pattern = list(dict.fromkeys(replace(cell, seed=0, repeat=0) for cell in planned))
    seeds = count(1 + max(*plan.settings.seeds, *(cell.seed for cell in planned)))
    asked = sum(cell.condition == "cold" for cell in planned)
    per_seed = sum(cell.condition == "cold" for cell in pattern)
    at_a_time = math.ceil(plan.settings.concurrency / per_seed)
    for _ in range(asked, max(MOST_CELLS, asked + 2 * per_seed * at_a_time), per_seed * at_a_time):
        yield [replace(cell, seed=seed) for seed in islice(seeds, at_a_time) for cell in pattern]
