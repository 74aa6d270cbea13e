"""The one path of a cell: from its request to its outcome, its grade and the journal."""

from collections.abc import Callable
from dataclasses import dataclass

from evalscope_niah.backends.endpoint import Endpoint
from evalscope_niah.backends.failures import Failure
from evalscope_niah.backends.probes import Counts
from evalscope_niah.backends.truncation import TruncationCheck
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.messages import Request
from evalscope_niah.core.rows import Row
from evalscope_niah.running import lifecycle
from evalscope_niah.running.cell_prompts import CellPrompts
from evalscope_niah.running.grader import Grader
from evalscope_niah.running.journal import Journal


@dataclass(frozen=True)
class Pipeline:
    prompts: CellPrompts
    endpoint: Endpoint
    truncation: TruncationCheck
    grader: Grader
    journal: Journal

    def run(self, cell: Cell, on_outcome: Callable[[Row, Failure | None], None]) -> Row:
        """`on_outcome` is called once the server is free for the next cell."""
        row, prompt = self.prompts.build(cell)
        failure = None
        if prompt and not self.endpoint.given_up.is_set():
            self.grader.sent.add(row)
            outcome = self.endpoint.ask(prompt.request)
            row, failure = lifecycle.sent(row, outcome), outcome.failure
        del prompt  # It may be megabytes, and a judge may be slow.
        self.journal.put(cell, row)
        on_outcome(row, failure)
        return self.finish(cell, row) if row.stage == "answered" or row.status == "cut_off" else row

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

    def skip(self, cell: Cell, reason: str) -> Row:
        row = self.prompts.posed(cell).unscored("skipped", reason, "window")
        self.journal.put(cell, row, durable=False)
        return row

    def _truncated(self, cell: Cell, row: Row) -> str | None:
        def request() -> Request:
            _, prompt = self.prompts.build(cell)
            assert prompt
            return prompt.request

        if self.endpoint.local or not row.usage.input_tokens:
            return None
        counts = Counts(self.prompts.calibration.to_ours(cell, row.prompt_tokens or 0), row.usage.input_tokens)
        return self.truncation.check((cell.subset, cell.task), counts, getattr(row.usage, "cached_tokens", 0), request)
