"""A row with the score that its task's rule gives its reply, and the name of its failure."""

from collections.abc import Sequence

from evalscope_niah.core.rows import CUT_REASONS, Needle, Row
from evalscope_niah.grading import GRADER_VERSION
from evalscope_niah.grading.garbage import is_garbage
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.tasks.base import Problem, Task
from evalscope_niah.tasks.failures import SentValues, name_failure


def scored_by_rule(task: Task, problem: Problem, row: Row, sent: SentValues) -> Row:
    """A row that is `cut_off` gets a score only if it is garbage."""
    reply = row.response or ""
    if row.status == "cut_off":
        if not is_garbage(reply):
            return row
        # It may be the end of the thinking, which the tag keeps from ever being read as an answer.
        row, grade = row.with_(response=f"<think>{reply}" if any(map(str.isalnum, reply)) else reply), Grade(0.0)
    else:
        grade = grade_reply(task, problem, row)
    if not 0 <= grade.score <= 1:
        raise ValueError(f"the task {task.name!r} gave the score {grade.score}, which is not from 0 to 1")
    failure = name_failure(task, problem, row, grade, sent) if grade.score < 1 else None
    if failure == "garbage":
        grade = Grade(0.0, details=grade.details, read_by=grade.read_by)
    elif is_cut_before_its_answer(row, grade):
        return row.unscored("cut_off", CUT_REASONS[row.cut_by])
    return row.with_(
        status="ok",
        reason=None,
        skipped_by=None,
        score=grade.score,
        scorer="rule",
        rule_score=grade.score,
        grader_version=GRADER_VERSION,
        read_by=grade.read_by,
        failure=failure,
        needles=marked(row.needles, grade.found, grade.score),
        details={**row.details, **grade.details},
    )


def grade_reply(task: Task, problem: Problem, row: Row) -> Grade:
    if row.tool_calls:
        return task.grade_calls(problem, row.tool_calls, row.response or "")
    return task.grade(problem, without_thinking(row.response or "")[0])


def is_cut(row: Row) -> bool:
    return row.finish_reason == "length" or row.cut_by is not None


def is_cut_before_its_answer(row: Row, grade: Grade) -> bool:
    """Whether a reply counts never depends on whether it is right."""
    return is_cut(row) and not grade.answered and not is_garbage(row.response or "")


def is_garbage_stored_as_cut_off(row: Row) -> bool:
    """Version 1 of the rule took garbage that ran up to `max_tokens` for a reply that was cut off."""
    return row.status == "cut_off" and is_garbage(row.response or "")


def marked(needles: Sequence[Needle], found: Sequence[bool], score: float) -> list[Needle]:
    flags = found if len(found) == len(needles) else [score == 1] * len(needles)
    return [needle.model_copy(update={"found": bool(flag)}) for needle, flag in zip(needles, flags, strict=True)]
