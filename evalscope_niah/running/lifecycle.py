"""A cell's life: planned, built, answered, and then scored or unscored. Each step gives a new row."""

from dataclasses import asdict

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Needle, Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import Prompt
from evalscope_niah.server.outcomes import Outcome
from evalscope_niah.tasks.base import Problem


def planned(plan: Plan, cell: Cell) -> Row:
    task, text = plan.tasks[cell.task], plan.texts.of(cell)
    return Row(
        model=plan.job.model_id,
        **asdict(cell),
        shared_text=text.number if text else None,
        sequential=plan.settings.search == "settle" or (plan.is_added(cell) and not cell.condition),
        confirmation=plan.is_added(cell) and bool(cell.condition),
        skill=task.skill,
        uses_depth=task.uses_depth,
        status="skipped",
        skipped_by="pending",
        reason="The run stopped before it had an answer.",
    )


def posed(plan: Plan, cell: Cell, problem: Problem | None = None) -> Row:
    problem = problem or plan.problem(cell)
    return planned(plan, cell).with_(
        question=problem.question,
        expected=list(problem.expected),
        chance=problem.chance,
        needles=[Needle(text=text) for text in problem.needles],
        details=dict(problem.details),
    )


def built(row: Row, prompt: Prompt, tokens: int, reserved: int, max_tokens: int) -> Row:
    placed = [needle.model_copy(update=asdict(at)) for needle, at in zip(row.needles, prompt.needles, strict=False)]
    return row.with_(
        prompt_tokens=tokens,
        reserved_tokens=reserved,
        max_tokens=max_tokens,
        prompt_sha256=prompt.request.sha256,
        recipe=prompt.recipe.to_json(),
        details={**row.details, **prompt.details},
        needles=placed or row.needles,
    )


def sent(row: Row, outcome: Outcome) -> Row:
    row = row.with_(
        response=outcome.response,
        tool_calls=list(outcome.tool_calls) or None,
        finish_reason=outcome.finish_reason,
        cut_by=outcome.cut_by,
        usage=outcome.usage,
        logprobs=outcome.logprobs,
        duration_seconds=round(outcome.seconds, 4),
        ttft_seconds=outcome.ttft_seconds and round(outcome.ttft_seconds, 4),
    )
    return row.unscored(outcome.status, outcome.reason) if outcome.status else answered(row)


def answered(row: Row) -> Row:
    """Also takes a scored row back, to be graded again."""
    return row.unscored("ungraded", "The run stopped before this reply was checked for truncation and graded.")
