"""Sorts the rows that an earlier attempt left by what each still needs. A new run is the case with none."""

from dataclasses import dataclass, field, replace

from evalscope_niah.core.cell import AFTER_COLD, Cell
from evalscope_niah.core.rows import Row, RunInfo, Usage
from evalscope_niah.grading import GRADER_VERSION
from evalscope_niah.planning.job import max_tokens_in
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running import lifecycle
from evalscope_niah.store.cells_file import Run
from evalscope_niah.tasks.scoring import is_garbage_stored_as_cut_off


@dataclass
class Backlog:
    rows: dict[Cell, Row] = field(default_factory=dict)
    unsent: list[Cell] = field(default_factory=list)
    answered: list[Cell] = field(default_factory=list)
    """Still to be checked for truncation, and graded."""
    outdated: list[Cell] = field(default_factory=list)
    """Only to be graded again."""
    replaced_usage: Usage = field(default_factory=Usage)
    """Of the attempts that will be sent again."""


def backlog(plan: Plan, earlier: Run, now: RunInfo, grade_again: bool) -> Backlog:
    left = Backlog()
    stored = {row.cell: row for row in earlier.rows}
    grade_all = grade_again or earlier.info.grading not in ({}, now.grading)

    def is_stale(cell: Cell, row: Row) -> bool:
        # The requests that follow a cold one need its text in the cache again.
        later = [stored.get(replace(cell, condition=name), row) for name in AFTER_COLD if cell.condition == "cold"]
        rows = [row, *(at for at in later if at.stage != "answered")]
        return any(_must_be_sent(at, plan.max_tokens[cell.task], earlier.info, now) for at in rows)

    for cell in plan.cells:
        row = stored.get(cell) or lifecycle.planned(plan, cell)
        row = row.with_(sequential=True) if plan.settings.search == "settle" else row
        stale = is_stale(cell, row)
        if row.stage == "answered" and row.judge:  # It has been to the judge, so it was checked for truncation.
            left.outdated.append(cell)
        elif row.stage == "answered":
            left.answered.append(cell)
        elif row.stage == "scored" and not stale and (grade_all or _score_is_outdated(row)):
            # The old score goes now, so that a resume which is stopped half-way leaves no mixture.
            row = lifecycle.answered(row)
            left.outdated.append(cell)
        elif is_garbage_stored_as_cut_off(row):
            left.outdated.append(cell)
        elif stale:
            left.replaced_usage = left.replaced_usage.plus(row.usage)
            if reason := plan.records.too_long(cell):
                row = lifecycle.posed(plan, cell).unscored("skipped", reason, "size")
            else:
                row = _to_be_sent(plan, cell, row)
                left.unsent.append(cell)
        left.rows[cell] = row
    if again := sum(stored[cell].status != "ungraded" for cell in left.outdated):
        plan.notices.warn("regraded", f"{again:,} stored replies are graded again, so scores may change.")
    return left


def _to_be_sent(plan: Plan, cell: Cell, row: Row) -> Row:
    """An audit's fault stays on record until its cell has been asked again."""
    if row.fault == "died":
        request = f"a {row.condition} request of {row.context_length:,} tokens"
        plan.notices.warn("earlier_crash", f"Before a resume, the server died on {request}.")
    return row if row.fault else lifecycle.planned(plan, cell)


def _score_is_outdated(row: Row) -> bool:
    return row.scorer in ("rule", "semantic") and (row.grader_version or 1) != GRADER_VERSION


def _must_be_sent(row: Row, max_tokens: int, earlier: RunInfo, now: RunInfo) -> bool:
    """Missing and failed cells. A refusal or a cut reply stands until its cause has changed."""
    new_window = now.window is not None and now.window != earlier.window
    new_limit = max_tokens_in(earlier.request) != max_tokens_in(now.request)
    if row.status == "ok":
        old_limit = row.max_tokens or max_tokens_in(earlier.request) or row.usage.output_tokens or 0
        missed_at_the_limit = row.finish_reason == "length" and row.score != 1 and row.failure != "garbage"
        return missed_at_the_limit and new_limit and max_tokens > old_limit
    if row.status == "too_long":
        # Release 0.1 did not confirm a refusal, and made no room for the answer.
        return new_window or new_limit or row.max_tokens is None
    if row.status == "cut_off":
        # Another release may have dropped an answer for being wrong, and did not ask again with more room.
        return new_limit or (new_window and row.cut_by == "window") or earlier.plugin_version != now.plugin_version
    if row.status == "truncated":
        return new_window
    return row.status in ("error", "skipped") and row.skipped_by != "size" and row.fault != "shed"
