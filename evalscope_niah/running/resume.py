"""Sorts the rows that an earlier attempt left by what each still needs. A new run is the case with none."""

from dataclasses import astuple, dataclass, field

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row, RunInfo, Usage
from evalscope_niah.grading import GRADER_VERSION
from evalscope_niah.results.cells_file import Run
from evalscope_niah.running import lifecycle
from evalscope_niah.running.cell_prompts import CellPrompts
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


def backlog(prompts: CellPrompts, earlier: Run, now: RunInfo, grade_again: bool) -> Backlog:
    plan, left = prompts.plan, Backlog()
    stored = {row.key: row for row in earlier.rows}
    grade_all = grade_again or earlier.info.grading not in ({}, now.grading)
    for cell in plan.cells:
        row = stored.get(astuple(cell)) or prompts.planned(cell)
        if row.stage == "answered":
            left.answered.append(cell)
        elif row.stage == "scored" and (grade_all or _score_is_outdated(row)):
            # The old score goes now, so that a resume which is stopped half-way leaves no mixture.
            row = lifecycle.answered(row)
            left.outdated.append(cell)
        elif is_garbage_stored_as_cut_off(row):
            left.outdated.append(cell)
        elif _must_be_sent(row, earlier.info, now):
            left.replaced_usage = left.replaced_usage.plus(row.usage)
            if reason := plan.records.too_long(cell):
                row = prompts.posed(cell).unscored("skipped", reason, "size")
            else:
                row = prompts.planned(cell)
                left.unsent.append(cell)
        left.rows[cell] = row
    if left.outdated:
        plan.notices.warn("regraded", f"{len(left.outdated):,} stored replies are graded again, so scores may change.")
    return left


def _score_is_outdated(row: Row) -> bool:
    if row.scorer == "rule" and (row.grader_version or 1) != GRADER_VERSION:
        return True
    return bool(row.judge and row.judge.error)


def _must_be_sent(row: Row, earlier: RunInfo, now: RunInfo) -> bool:
    """Missing and failed cells. A refusal or a cut reply stands until its cause has changed."""
    if row.status in ("too_long", "truncated") and now.window and now.window != earlier.window:
        return True
    if row.status in ("too_long", "cut_off"):
        return any(
            earlier.request.get(name) != now.request.get(name) for name in ("max_tokens", "max_completion_tokens")
        )
    return row.status in ("error", "skipped") and row.skipped_by != "size"
