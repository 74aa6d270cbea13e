"""Whether an earlier attempt was the same test, and what each of its rows still needs. A new run has no such rows."""

from dataclasses import dataclass, field

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.spec import Spec, diff, list_changes, reworded
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.states import State
from evalscope_niah.planning.description import spec_of
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.design import Design
from evalscope_niah.server.dialect import max_tokens_in
from evalscope_niah.server.outcomes import NOT_YET_GRADED
from evalscope_niah.tasks.scoring import has_outdated_score

_MAY_GROW = ("context_lengths", "seeds")


def require_same_test(plan: Plan, grade_again: bool) -> None:
    """Raises `InputError` unless the plan only adds to the earlier run, so that two tests are never mixed."""
    earlier = plan.job.earlier
    changes = [change for change in diff(earlier.info.spec, spec_of(plan)) if change.kind != "grading"]
    changes = [each for each in changes if not (each.field in _MAY_GROW and set(each.before) <= set(each.after))]
    refusal = f"use_cache: the run in {earlier.path and earlier.path.parent} cannot be resumed, since"
    if names := reworded(changes):
        raise InputError(f"{refusal} it asked {names} in an older wording, whose scores differ. Start a new run.")
    if of_the_test := [change for change in changes if change.kind != "setup"]:
        listed = list_changes(of_the_test, " changed")
        raise InputError(f"{refusal} the test has changed. Restore these, or start a new run: {listed}.")
    planned = set(plan.cells)
    if any(row.was_sent and row.cell not in planned for row in earlier.rows):
        raise InputError(f"{refusal} limit or the grid changed, and would leave out cells that were answered.")
    if changes and not grade_again:
        raise InputError(
            f"{refusal} {' and '.join(change.name for change in changes)} changed. If the stored replies still hold, "
            f"add {setting('rerun_review')} to keep them and grade them again."
        )


@dataclass
class Backlog:
    rows: dict[Cell, Row] = field(default_factory=dict)
    unsent: list[Cell] = field(default_factory=list)
    ungraded: list[Cell] = field(default_factory=list)
    regraded: int = 0
    """How many of the ungraded had a score."""


def backlog(plan: Plan, design: Design, spec: Spec, new_window: bool, grade_again: bool) -> Backlog:
    """Sorts the plan's cells into those that are done, those to send and those to grade."""
    earlier = plan.job.earlier
    old_limit = max_tokens_in(earlier.info.request)
    changed = {"window": new_window, "max_tokens": old_limit != plan.job.max_tokens}
    grade_again |= any(change.kind == "grading" for change in diff(earlier.info.spec, spec))

    def is_missing(row: Row) -> bool:
        """A refusal or a cut reply stands until its cause has changed."""
        meaning = row.state.meaning
        if row.is_scored:
            had = row.max_tokens or old_limit or row.usage.output_tokens or 0
            return row.was_cut and changed["max_tokens"] and plan.budgets.by_task[row.task] > had
        if meaning.on_resume == "keep":
            return row.must_be_resent or any(changed[cause] for cause in meaning.sent_again_after)
        return meaning.on_resume != "grade"

    stored = {row.cell: row for row in earlier.rows}
    rows = {cell: stored.get(cell) or plan.row(cell) for cell in plan.cells}
    to_send = design.to_send(plan, rows, {cell for cell, row in rows.items() if is_missing(row)})
    left = Backlog()
    for cell, row in rows.items():
        if cell in to_send and (reason := plan.records.too_long(cell)):
            row = plan.unsent_row(cell, State.DOES_NOT_FIT, reason)
        elif cell in to_send:
            left.unsent.append(cell)
            if not row.is_servers_fault:  # That stays on record until the cell is asked again.
                row = plan.row(cell)
        elif row.is_scored and (grade_again or has_outdated_score(row)):
            # The old score goes now, so that a resume which is stopped half-way leaves no mixture.
            row = row.unscored(State.UNGRADED, NOT_YET_GRADED).with_(rule_score=row.rule_score or 0.0)
            left.regraded += 1
        if row.state is State.UNGRADED:
            left.ungraded.append(cell)
        left.rows[cell] = row.with_(sequential=True) if plan.settings.search == "settle" else row
    if left.regraded:
        plan.notices.warn("regraded", f"{left.regraded:,} stored replies are graded again, so scores may change.")
    return left


def can_go_on(run: Run) -> bool:
    """Whether a resume has something to do."""
    if run.info.stopped_by_cap:
        return True
    return any(row.state.meaning.on_resume in ("send", "grade") for row in run.rows)
