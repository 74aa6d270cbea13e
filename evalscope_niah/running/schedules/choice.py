"""The schedule that a plan calls for."""

from collections.abc import Collection

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.schedules.auditing import AuditSchedule
from evalscope_niah.running.schedules.queue import Schedule
from evalscope_niah.running.schedules.searching import SearchSchedule

_CACHE_PER_SLOT = ("llama.cpp", "Ollama")


def make_schedule(plan: Plan, unsent: Collection[Cell], done: dict[Cell, Row], server: str | None = None) -> Schedule:
    if plan.settings.audit:
        return AuditSchedule(plan, unsent, done)
    if plan.settings.search == "grid":
        return Schedule(plan, unsent, server in _CACHE_PER_SLOT)
    return SearchSchedule(plan, unsent, done, server in _CACHE_PER_SLOT)
