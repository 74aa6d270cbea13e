"""The audit as a run's design. Its cells are a few depths at each length, each under every condition."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.summary import DesignVerdict
from evalscope_niah.audit import sentences
from evalscope_niah.audit.baseline import rows_to_keep
from evalscope_niah.audit.sending import AuditPipeline, AuditSchedule, confirming_rounds
from evalscope_niah.audit.verdict import audit_of
from evalscope_niah.core.cell import AFTER_COLD, Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Check
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run, RunInfo
from evalscope_niah.core.states import State
from evalscope_niah.planning.baseline import following_its_baseline
from evalscope_niah.planning.forecast import Extent
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import Plan, make_plan
from evalscope_niah.running.design import Design, Schedule
from evalscope_niah.running.replay import with_its_baselines_test
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings

_LEAST_DEPTHS = 4
_CHEAP_LENGTH, _CHEAP_LADDER = 4000, 40_000


class AuditDesign(Design):
    name = "audit"
    adds_cells = True
    pipeline = AuditPipeline

    def plan(self, job: Job) -> Plan:
        if not job.served:
            raise InputError("audit: it tests a server, so give --api-url.")
        if job.dataset_args.get("subset_list") is None:
            job = replace(job, dataset_args={**job.dataset_args, "subset_list": ["english"]})
        job = following_its_baseline(job)
        settings = job.settings if job.baseline else _with_audit_grid(job.settings)
        # A cold request must meet no other cell's haystack in the cache.
        plan = with_its_baselines_test(make_plan(job, settings.model_copy(update={"unique_prompts": True}), _ladder))
        added = [cell for cell in plan.cells if cell.condition and plan.is_added(cell)]
        grid = list(dict.fromkeys(replace(cell, condition=None) for cell in plan.cells if not plan.is_added(cell)))
        return replace(plan, cells=_under_conditions(grid, plan.settings, job) + added)

    def describe(self, plan: Plan, folder: Path) -> RunInfo:
        baseline = plan.job.baseline
        return super().describe(plan, folder).model_copy(update={"baseline_rows": baseline and rows_to_keep(baseline)})

    def extent(self, plan: Plan) -> Extent:
        lengths = grouped(plan.cells, lambda cell: cell.context_length).values()
        return Extent([cell for planned in lengths for cells in confirming_rounds(plan, planned) for cell in cells])

    def fixed_concurrency(self, plan: Plan) -> int:
        return plan.settings.concurrency

    def to_send(self, plan: Plan, rows: Mapping[Cell, Row], missing: set[Cell]) -> set[Cell]:
        """Also the cold requests of the missing cells that follow one, since those need its haystack in the cache."""
        for row in rows.values():
            if row.state is State.SERVER_DIED:
                request = f"a {row.condition} request of {row.context_length:,} tokens"
                plan.notices.warn("earlier_crash", f"Before a resume, the server died on {request}.", lasting=True)
        colds = {replace(cell, condition="cold") for cell in missing if cell.condition in AFTER_COLD}
        return missing | {cell for cell in colds if cell in rows and rows[cell].state is not State.UNGRADED}

    def schedule(self, plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: ServerProfile) -> Schedule:
        return AuditSchedule(plan, unsent, done, server)

    def verdict(self, run: Run, threshold: Threshold) -> DesignVerdict | None:
        audit = audit_of(run, threshold)
        return sentences.verdict(audit) if audit else None

    def checks(self, run: Run, threshold: Threshold, strict: bool) -> list[Check]:
        audit = audit_of(run, threshold)
        return sentences.checks(audit, strict) if audit else []


def _ladder(settings: Settings, window: int | None) -> list[int]:
    """Lengths that quadruple. A long one just under the top is left out: it would double the cost for little."""
    low, top = axes.ladder_ends(settings, window)
    rungs = [low, *(1000 * 4**power for power in range(8) if 1000 * 4**power > low)]
    return [*(rung for rung in rungs if rung * (1.5 if rung <= 16_000 else 3) < top), top]


def _with_audit_grid(settings: Settings) -> Settings:
    """Enough cells at a length to fill whole waves, unless the user has chosen."""
    at_once = settings.concurrency
    if not settings.depths_chosen:
        depths = min(101, at_once * math.ceil(_LEAST_DEPTHS / at_once))
        settings = settings.model_copy(update={"document_depth_percent_intervals": depths})
    if "seeds" in settings.model_fields_set:
        return settings
    return settings.model_copy(update={"seeds": list(range(max(2, _seeds_for_a_wave(settings))))})


def _under_conditions(cells: Sequence[Cell], settings: Settings, job: Job) -> list[Cell]:
    """Each cell once for each condition. On a long ladder only the short lengths get a second seed."""
    is_cheap = "seeds" in job.settings.model_fields_set or max(axes.lengths(settings)) <= _CHEAP_LADDER
    seeds = _seeds_for_a_wave(settings)
    kept = (cell for cell in cells if is_cheap or cell.context_length <= _CHEAP_LENGTH or cell.seed < seeds)
    return [replace(cell, condition=name) for cell in kept if cell.variant is None for name in job.conditions]


def _seeds_for_a_wave(settings: Settings) -> int:
    return math.ceil(settings.concurrency / len(axes.depths(settings)))
