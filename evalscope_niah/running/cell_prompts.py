"""A plan's cells as rows and prompts, in the server's tokens where the run is calibrated."""

from dataclasses import dataclass

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import Prompt
from evalscope_niah.running import lifecycle
from evalscope_niah.running.calibration import Calibration


@dataclass(frozen=True)
class CellPrompts:
    plan: Plan
    calibration: Calibration

    def planned(self, cell: Cell) -> Row:
        return lifecycle.planned(self.plan.job.model_id, self.plan.tasks[cell.task], cell)

    def posed(self, cell: Cell) -> Row:
        return lifecycle.posed(self.planned(cell), self.plan.problem(cell))

    def build(self, cell: Cell) -> tuple[Row, Prompt | None]:
        """A cell that cannot be brought to its length is skipped, and has no prompt."""
        problem = self.plan.problem(cell)
        row = lifecycle.posed(self.planned(cell), problem)
        try:
            prompt = self.plan.builder.build(cell, problem, self.calibration.to_ours(cell, self.plan.target(cell)))
        except DoesNotFit as error:
            return row.unscored("skipped", str(error), "size"), None
        return lifecycle.built(row, prompt, self.calibration.to_servers(cell, prompt.tokens)), prompt

    def tokens(self, cell: Cell) -> int:
        """At most, and known without building the haystack."""
        return self.plan.target(cell) or self.plan.builder.bare(cell, self.plan.problem(cell)).tokens
