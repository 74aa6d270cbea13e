"""What a plan will send and cost."""

from typing import Any

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import SLACK
from evalscope_niah.running.budget import ASSUMED_OUTPUT_TOKENS, cost_of

# From this length on, half the slack is under 0.5% of the prompt.
_COUNTED_BELOW = 2000


def forecast(plan: Plan) -> dict[str, Any]:
    counts = [tokens for cell in plan.cells if (tokens := _tokens(plan, cell))]
    input_tokens = sum(counts)
    output_tokens = len(counts) * (plan.job.max_tokens or ASSUMED_OUTPUT_TOKENS)
    low, high = (cost_of(plan.settings, input_tokens, output) for output in (0, output_tokens))
    grid = [cell for cell in plan.cells if cell.variant is None]
    return {
        "model": plan.job.model_id,
        "subsets": plan.subsets,
        "tasks": list(plan.tasks),
        "context_lengths": sorted({cell.context_length for cell in grid}),
        "depth_percents": sorted({cell.depth_percent for cell in grid}),
        "seeds": sorted({cell.seed for cell in grid}),
        "cells": len(plan.cells),
        "cells_that_do_not_fit": len(plan.cells) - len(counts),
        "input_tokens": input_tokens,
        "output_tokens_at_most": output_tokens,
        "max_tokens": plan.job.max_tokens,
        "cost_usd": None if low is None else {"low": low, "high": high},
        "max_cost_usd": plan.settings.max_cost_usd,
        "search": plan.settings.search,
        "scorer": plan.scorer,
        "tokenizer": plan.builder.tokenizer.name,
        "notes": plan.notices.notes,
    }


def _tokens(plan: Plan, cell: Cell) -> int:
    target = plan.target(cell)
    if plan.records.too_long(cell):
        return 0
    if target >= _COUNTED_BELOW and not plan.tasks[cell.task].items:
        return target - SLACK // 2
    problem = plan.problem(cell)
    if target >= _COUNTED_BELOW and problem.layout != "fitted":
        return target - SLACK // 2
    try:
        return plan.builder.build(cell, problem, target)[0].tokens
    except DoesNotFit:
        return 0
