"""A row with the score that its task's rule gives its reply."""

from collections.abc import Sequence

from evalscope_niah.core.rows import Needle, Row
from evalscope_niah.grading import GRADER_VERSION
from evalscope_niah.tasks.base import Problem, Task


def scored_by_rule(task: Task, problem: Problem, row: Row) -> Row:
    grade = task.grade(problem, row.response or "")
    if not 0 <= grade.score <= 1:
        raise ValueError(f"the task {task.name!r} gave the score {grade.score}, which is not from 0 to 1")
    if not grade.answered and row.finish_reason == "length":
        return row.unscored("cut_off", "The output budget ran out before the final answer. Raise max_tokens.")
    return row.with_(
        status="ok",
        reason=None,
        skipped_by=None,
        score=grade.score,
        scorer="rule",
        rule_score=grade.score,
        grader_version=GRADER_VERSION,
        needles=marked(row.needles, grade.found, grade.score),
        details={**row.details, **grade.details},
    )


def marked(needles: Sequence[Needle], found: Sequence[bool], score: float) -> list[Needle]:
    flags = found if len(found) == len(needles) else [score == 1] * len(needles)
    return [needle.model_copy(update={"found": bool(flag)}) for needle, flag in zip(needles, flags, strict=True)]
