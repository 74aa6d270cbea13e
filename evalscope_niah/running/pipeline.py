"""The one path of a cell: from its request to its outcome, its grade and the journal."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.messages import Request
from evalscope_niah.core.rows import Fault, Row, SkippedBy
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.running import lifecycle
from evalscope_niah.running.asker import Asker
from evalscope_niah.running.cell_prompts import CellPrompts
from evalscope_niah.running.faults import diagnose
from evalscope_niah.running.grader import Grader
from evalscope_niah.running.journal import Journal
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.outcomes import Outcome
from evalscope_niah.server.probes import Counts
from evalscope_niah.server.truncation import TruncationCheck
from evalscope_niah.tasks.scoring import grade_reply, is_cut


class Wave:
    """Requests that go out at the same moment, once all are built."""

    def __init__(self, size: int) -> None:
        self.ready, self.began = threading.Barrier(size), round(time.time(), 4)


@dataclass(frozen=True)
class Pipeline:
    prompts: CellPrompts
    asker: Asker
    truncation: TruncationCheck
    grader: Grader
    journal: Journal

    def run(self, cell: Cell, on_outcome: Callable[[Row, Failure | None], None], wave: Wave | None = None) -> Row:
        """`on_outcome` is called once the server is free. A row that comes back as planned is to be sent again."""
        row, failure = self._send(cell, wave)
        self.journal.put(cell, row)
        if counts := self._counts(cell, row):
            self.truncation.note((cell.subset, cell.task), counts)
        on_outcome(row, failure)
        return self.finish(cell, row) if row.stage == "answered" or row.status == "cut_off" else row

    def _send(self, cell: Cell, wave: Wave | None) -> tuple[Row, Failure | None]:
        """The prompt may be megabytes and a judge may be slow, so it does not outlive this."""
        allowance = self.prompts.allowance
        try:
            row, prompt = self.prompts.build(cell)
        except Failure as failure:
            reason = f"The server did not count the prompt. {failure}"
            return lifecycle.posed(self.prompts.plan, cell).unscored("error", reason), failure
        finally:
            if wave:
                wave.ready.wait()
        if prompt is None or self.asker.endpoint.given_up.is_set():
            return row, None
        self.grader.sent.add(row)
        budget = allowance.budget(cell)
        outcome = self.asker.ask(prompt.request, row.prompt_tokens or 0, row.max_tokens or budget, budget, bool(wave))
        ended_at = time.time()
        if outcome.failure and outcome.failure.kind == "unsent":
            return lifecycle.planned(self.prompts.plan, cell), None
        if cell.condition:
            row = row.with_(ended_at=round(ended_at, 4), wave=wave and wave.began)
            if fault := outcome.failure and self._fault(cell, outcome.failure, bool(wave)):
                return lifecycle.sent(row, outcome).with_(status="error", fault=fault), outcome.failure
        if self.asker.thinks:
            allowance.saw_thinking()
        if allowance.calls_for_another_try(cell, row, outcome) or self._gets_more_room(cell, row, outcome):
            self.asker.endpoint.pay(outcome.usage)
            return lifecycle.planned(self.prompts.plan, cell), None
        wants_a_call = self.prompts.plan.tasks[cell.task].answers_by_tool_call and not outcome.status
        if wants_a_call and (dropped := self.asker.drops_tools(prompt.request, outcome)):
            outcome = Outcome(status="error", reason=dropped, usage=outcome.usage, seconds=outcome.seconds)
        return lifecycle.sent(row, outcome), outcome.failure

    def _gets_more_room(self, cell: Cell, row: Row, outcome: Outcome) -> bool:
        """An audit's cell gets none, since its second request would no longer meet its condition."""
        replied, plan = lifecycle.sent(row, outcome), self.prompts.plan
        if cell.condition or not is_cut(replied) or is_garbage(replied.response or ""):
            return False
        if replied.status == "ungraded":
            lacks_its_answer = not grade_reply(plan.tasks[cell.task], plan.problem(cell), replied).answered
        else:
            lacks_its_answer = replied.status == "cut_off"
        return lacks_its_answer and self.prompts.allowance.make_room(cell, row)

    def _fault(self, cell: Cell, failure: Failure, under_load: bool) -> Fault | None:
        cold = self.journal.rows.get(replace(cell, condition="cold"))
        passed_cold = cold is not None and cold.response is not None and cell.condition != "cold"
        return diagnose(self.asker.endpoint, failure, under_load, passed_cold)

    def finish(self, cell: Cell, row: Row) -> Row:
        """Checks an answered row for truncation, and grades it."""
        try:
            cut = self._truncated(cell, row)
        except Failure:
            return row  # It looks truncated, and stays ungraded until a resume can ask.
        row = row.unscored("truncated", cut) if cut else self.grader.grade(cell, row)
        self.journal.put(cell, row)
        return row

    def regrade(self, cell: Cell, row: Row) -> Row:
        """For a reply that had a score, and so has been checked for truncation."""
        row = self.grader.grade(cell, row)
        self.journal.put(cell, row)
        return row

    def skip(self, cell: Cell, reason: str, by: SkippedBy) -> Row:
        row = lifecycle.posed(self.prompts.plan, cell).unscored("skipped", reason, by)
        self.journal.put(cell, row, durable=False)
        return row

    def _truncated(self, cell: Cell, row: Row) -> str | None:
        def request() -> Request:
            _, prompt = self.prompts.build(cell, row.reserved_tokens)
            assert prompt
            return prompt.request

        if not (counts := self._counts(cell, row)):
            return None
        return self.truncation.check(
            (cell.subset, cell.task), counts, row.usage.cached_tokens or 0, request, row.max_tokens
        )

    def _counts(self, cell: Cell, row: Row) -> Counts | None:
        if self.asker.endpoint.transport.local or not row.usage.input_tokens:
            return None
        return Counts(self.prompts.yardstick.calibration.to_ours(cell, row.prompt_tokens or 0), row.usage.input_tokens)
