"""The design of a run with a `baseline`: it sends that run's cells, and stops once it is surely worse."""

from collections import deque
from collections.abc import Collection, Iterable

from evalscope_niah.analysis.decision import Rules, is_surely_worse
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import DesignName, Run
from evalscope_niah.core.spec import diff, list_changes, reworded
from evalscope_niah.core.states import State
from evalscope_niah.planning.baseline import following_its_baseline
from evalscope_niah.planning.description import spec_of
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import Plan, make_plan
from evalscope_niah.running.design import Design, Schedule

_FIRST_LOOK, _GROWTH = 10, 1.25
"""Each look may raise a false alarm, so one comes only when the cells have grown by a quarter."""


class Replay(Design):
    name: DesignName = "replay"

    def plan(self, job: Job) -> Plan:
        return with_its_baselines_test(make_plan(following_its_baseline(job)))

    def schedule(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> Schedule:
        return ReplaySchedule(plan, unsent, done, server)


def with_its_baselines_test(plan: Plan) -> Plan:
    """Raises `InputError` if the plan's prompts would not pair with its baseline's, before any is paid for."""
    changes = diff(plan.job.baseline.info.spec, spec_of(plan)) if plan.job.baseline else []
    if names := reworded(changes):
        raise InputError(f"baseline: it asked {names} in an older wording, whose scores differ. Run it again.")
    if unlike := [each for each in changes if each.kind == "prompt" or each.field == "task"]:
        raise InputError(f"baseline: its test is another. Leave these out, or give its own: {list_changes(unlike)}.")
    if others := [each for each in changes if each.field == "generation_config" or each.kind == "grading"]:
        plan.notices.warn("unlike_baseline", f"The baseline had other settings: {list_changes(others)}.")
    return plan


class ReplaySchedule(Schedule):
    """Sends the controls, and then seed after seed, so that a fault at any length shows early."""

    def __init__(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> None:
        assert plan.job.baseline
        self._baseline, self._done = plan.job.baseline, dict(done)
        self._asked = {row.cell for row in self._baseline.rows if row.was_sent}
        super().__init__(plan, [cell for cell in unsent if cell in self._asked], server)
        self._queue = deque(sorted(self._queue, key=lambda cell: cell.seed if cell.context_length else -1))
        self._rules = Rules(Threshold.of(self._baseline), max_drop=plan.settings.max_drop)
        self._grid_cells = sum(bool(cell.context_length) for cell in done)
        self._next_look, self._has_stopped = max(_FIRST_LOOK, _GROWTH * self._grid_cells), False
        # Whoever resumes a run that was surely worse wants the rest of it.
        self._may_stop = not (done and self._is_surely_worse())

    def finished(self, cell: Cell, row: Row) -> None:
        super().finished(cell, row)
        self._done[cell] = row
        self._grid_cells += bool(cell.context_length)
        if self._may_stop and self._queue and self._grid_cells >= self._next_look:
            self._next_look = _GROWTH * self._grid_cells
            if self._is_surely_worse():
                self._has_stopped = True
                self._queue.clear()

    def passed_over(self, cells: Iterable[Cell]) -> dict[Cell, tuple[State, str]]:
        reasons = {}
        for cell in cells:
            if cell not in self._asked:
                reasons[cell] = State.NOT_NEEDED, "Not sent: the baseline did not ask it."
            elif self._has_stopped and cell not in self._flying:
                reasons[cell] = State.SURELY_WORSE, "Not sent: the run was surely worse than its baseline by then."
        return reasons

    def _is_surely_worse(self) -> bool:
        so_far = Run(self._plan.job.model_id, list(self._done.values()))
        return is_surely_worse(self._baseline, so_far, self._rules)
