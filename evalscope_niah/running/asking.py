"""Takes one cell from its prompt to its score."""

import time
from dataclasses import asdict

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import Prompt
from evalscope_niah.running.calibration import Calibration
from evalscope_niah.running.grading import Grader, unscored
from evalscope_niah.running.journal import blank_row
from evalscope_niah.running.server import Failure, Reply, Server
from evalscope_niah.running.truncation import TruncationWatch
from evalscope_niah.tasks.base import Problem

_THINKING_KEPT = 2000
_UNCHECKED = "Answered, but not yet checked for truncation or graded."


class Asker:
    def __init__(
        self, plan: Plan, server: Server, calibration: Calibration, watch: TruncationWatch | None, grader: Grader
    ) -> None:
        self._plan = plan
        self._server = server
        self._calibration = calibration
        self._watch = watch
        self._grader = grader

    def prepare(self, cell: Cell) -> tuple[Row, Prompt | None]:
        problem = self._plan.problem(cell)
        row = blank_row(self._plan, cell, problem)
        try:
            prompt, details = self._build(cell, problem)
        except DoesNotFit as error:
            unscored(row, "skipped", str(error), "size")
            return row, None
        row.prompt_tokens = self._calibration.to_servers(cell, prompt.tokens)
        row.prompt_sha256, row.recipe = prompt.messages.sha256, asdict(prompt.recipe)
        row.details.update(details)
        for needle, placed in zip(row.needles, prompt.needles, strict=False):
            needle.depth_percent, needle.before, needle.after = placed.depth_percent, placed.before, placed.after
        return row, prompt

    def send(self, row: Row, prompt: Prompt) -> Reply | Failure:
        """An answered row stays pending, with its response, until `score` has had it."""
        started = time.monotonic()
        try:
            reply = self._server.send(prompt.messages)
        except Failure as failure:
            unscored(row, failure.cause if failure.cause in ("too_long", "filtered") else "error", str(failure))
            row.duration_seconds = round(time.monotonic() - started, 4)
            return failure
        answer, tagged = without_thinking(reply.text)
        row.response, row.finish_reason = answer, reply.finish_reason
        row.usage, row.duration_seconds = reply.usage, round(reply.seconds, 4)
        row.reason = _UNCHECKED
        if reply.finish_reason == "content_filter":
            unscored(row, "filtered", "A content filter blocked the reply.")
        elif reply.finish_reason == "error" or not (
            reply.text or reply.thought or reply.finish_reason or self._server.local
        ):
            row.response = None
            unscored(row, "error", "The server broke off its reply.")
        elif not answer and (tagged or reply.thought or reply.finish_reason == "length"):
            row.response = reply.text[-_THINKING_KEPT:]
            unscored(row, "cut_off", "The output budget ran out before an answer. Raise max_tokens.")
        return reply

    def score(self, cell: Cell, row: Row) -> None:
        if self._watch and (row.reason == _UNCHECKED or row.status == "cut_off"):
            ours = self._calibration.to_ours(cell, row.prompt_tokens or 0)
            try:
                reason = self._watch.check(row, ours, lambda: self._build(cell, self._plan.problem(cell))[0].messages)
            except Failure:
                return  # It looks truncated, and stays ungraded until a resume can ask.
            if reason:
                return unscored(row, "truncated", reason)
        if row.status != "cut_off":
            self._grader.grade(cell, row)

    def _build(self, cell: Cell, problem: Problem) -> tuple[Prompt, dict[str, object]]:
        return self._plan.builder.build(cell, problem, self._calibration.to_ours(cell, self._plan.target(cell)))
