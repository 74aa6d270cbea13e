"""Brings the rule scores of several runs to one version of the grader, from their stored replies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.grading import GRADER_VERSION
from evalscope_niah.tasks.base import Problem, Task, make_problem
from evalscope_niah.tasks.optional import PosesFromRow
from evalscope_niah.tasks.registry import stored_task
from evalscope_niah.tasks.scoring import SentValues, has_outdated_score, scored_by_rule


def with_one_grader(runs: Sequence[Run]) -> list[Run]:
    """The runs, graded again in memory if their versions differ. Each such run gets a notice of what was done."""
    versions = {row.grader_version for run in runs for row in run.rows if row.is_scored and row.scorer != "judge"}
    return [_regraded(run) if len(versions) > 1 and stale_scores(run) else run for run in runs]


def _regraded(run: Run) -> Run:
    @cache
    def task_named(name: str) -> Task | InputError:
        try:
            return stored_task(name, run.info)
        except InputError as error:
            return error

    rows, done, causes, sent = [], 0, [], SentValues(run.rows)
    for row in run.rows:
        if _is_stale(row):
            task = task_named(row.task)
            if row.response is None:
                causes.append("The replies are not stored.")
            elif isinstance(task, InputError):
                causes.append(str(task))
            elif problem := _stored_problem(task, row):
                row, done = scored_by_rule(task, problem, row, sent), done + 1
            else:
                causes.append(f"The data or arguments of {row.task} no longer give the stored questions.")
        rows.append(row)
    notices = list(run.info.notices)
    if done:
        text = f"{run.path}: {done:,} replies were graded again, by version {GRADER_VERSION} of the rule."
        notices.append(Notice(code="regraded", text=text))
    if causes:
        text = (
            f"{run.path}: {len(causes):,} scores are from another version of the rule and could not be graded again, "
            f"so a difference may be the rule's and not the model's. {causes[0]}"
        )
        notices.append(Notice(code="not_regraded", text=text))
    return replace(run, rows=rows, info=run.info.model_copy(update={"notices": notices}))


def stale_scores(run: Run) -> int:
    """How many rule scores are of an older grader."""
    return sum(map(_is_stale, run.rows))


def _is_stale(row: Row) -> bool:
    """Whether it needs grading again. Embeddings are not at hand here, so their scores wait for a resume."""
    return has_outdated_score(row) and row.scorer != "semantic"


def _stored_problem(task: Task, row: Row) -> Problem | None:
    """The problem that the row answers, or None if the task no longer poses it."""
    if isinstance(task, PosesFromRow):
        return task.stored_problem(row)
    if (row.item or 0) >= (task.items or 1):
        return None
    problem = make_problem(task, row.cell)
    is_same = problem.question == row.question and list(problem.needles) == [needle.text for needle in row.needles]
    return problem if is_same else None
