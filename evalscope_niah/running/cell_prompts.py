"""A plan's cells as rows and prompts, in the tokens that the run is sized by."""

from dataclasses import dataclass

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import Prompt
from evalscope_niah.running import lifecycle
from evalscope_niah.running.allowance import Allowance
from evalscope_niah.running.yardstick import Yardstick


@dataclass(frozen=True)
class CellPrompts:
    plan: Plan
    yardstick: Yardstick
    allowance: Allowance

    def build(self, cell: Cell, reserved: int | None = None) -> tuple[Row, Prompt | None]:
        """A cell that cannot be brought to its length is skipped, and has no prompt. May raise `Failure`.

        `reserved` is for building a row's prompt again.
        """
        problem = self.plan.problem(cell)
        row = lifecycle.posed(self.plan, cell, problem)
        target = self.allowance.target(cell) if reserved is None else cell.context_length - reserved
        calibration = self.yardstick.calibration
        try:
            prompt = self.plan.builder.build(cell, problem, calibration.to_ours(cell, target), self.yardstick.counter)
        except DoesNotFit as error:
            return row.unscored("skipped", str(error), "size"), None
        tokens = calibration.to_servers(cell, prompt.tokens)
        return lifecycle.built(row, prompt, tokens, cell.context_length - target, self.max_tokens(cell, tokens)), prompt

    def max_tokens(self, cell: Cell, tokens: int) -> int:
        return self.allowance.max_tokens(cell, min(tokens, self.allowance.target(cell) or tokens))

    def tokens(self, cell: Cell) -> int:
        """At most, and known without building the haystack."""
        return self.plan.target(cell) or self.plan.builder.bare(cell, self.plan.problem(cell)).tokens
