"""An audit's cells: a few depths at each length, each under every condition."""

from collections.abc import Sequence
from dataclasses import replace

from evalscope_niah.core.cell import CONDITIONS, Cell
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings

_LEAST_DEPTHS = 4
_CHEAP_LENGTH, _CHEAP_LADDER = 4000, 40_000


def with_audit_grid(settings: Settings) -> Settings:
    """Enough cells at a length to fill whole waves, unless the user has chosen."""
    at_once = settings.concurrency
    if not settings.depths_chosen:
        depths = min(101, at_once * -(-_LEAST_DEPTHS // at_once))
        settings = settings.model_copy(update={"document_depth_percent_intervals": depths})
    if "seeds" in settings.model_fields_set:
        return settings
    return settings.model_copy(update={"seeds": list(range(max(2, _seeds_for_a_wave(settings))))})


def under_conditions(cells: Sequence[Cell], settings: Settings, seeds_chosen: bool) -> list[Cell]:
    """On a long ladder only the short lengths get a second seed."""
    is_cheap = seeds_chosen or max(axes.lengths(settings)) <= _CHEAP_LADDER
    seeds = _seeds_for_a_wave(settings)
    kept = (cell for cell in cells if is_cheap or cell.context_length <= _CHEAP_LENGTH or cell.seed < seeds)
    return [replace(cell, condition=name) for cell in kept if cell.variant is None for name in CONDITIONS]


def _seeds_for_a_wave(settings: Settings) -> int:
    return -(-settings.concurrency // len(axes.depths(settings)))
