"""Several runs of one model as one run."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import Any

from evalscope_niah.analysis.pairing import differing, listed, prompt_settings, scoring_notes, traits
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row, RowKey, RunInfo, Usage
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import on_grid
from evalscope_niah.tasks.registry import built_in

VIEW_SETTINGS = ("threshold", "threshold_mode", "show_score")


def merge(runs: Sequence[Run]) -> Run:
    """A cell that several runs hold counts once: the first row that has a score, else the first that was sent."""
    notes = []
    for first, second in combinations(runs, 2):
        if differences := _differences(first, second):
            raise InputError(
                f"{first.path} and {second.path} cannot be merged, as they differ in: {listed(differences)}. "
                "Use `evalscope-niah compare` to set them side by side."
            )
        notes += scoring_notes(first, second)
    rows: dict[RowKey, Row] = {}
    for row in (row for run in runs for row in run.rows):
        if row.key not in rows or _worth(row) > _worth(rows[row.key]):
            rows[row.key] = row.with_(model=runs[0].model)
    if doubled := sum(len(run.rows) for run in runs) - len(rows):
        notes.append(f"Merging left out {doubled:,} of the rows, whose cells another run holds too.")
    return Run(runs[0].model, list(rows.values()), _merged_info([run.info for run in runs], notes))


def _worth(row: Row) -> tuple[bool, bool]:
    return row.status == "ok", row.status != "skipped"


def _differences(first: Run, second: Run) -> dict[str, str]:
    found = differing(_run_traits(first), _run_traits(second))
    old, new = _task_traits(first), _task_traits(second)
    for task in old.keys() & new.keys():
        found |= differing(old[task], new[task])
    rows = {row.key: row for row in first.rows}
    for row in second.rows:
        if row.key in rows:
            found |= differing(traits(rows[row.key]), traits(row))
    return found


def _run_traits(run: Run) -> dict[str, Any]:
    known = {"model": run.model, "simulated": run.info.simulated, **prompt_settings(run)}
    if "generation_config" in run.info.identity:
        known["generation_config"] = run.info.identity["generation_config"]
    return known


def _task_traits(run: Run) -> dict[tuple[str, str, int | None], dict[str, Any]]:
    """What stays the same over lengths and seeds: for most tasks, not the needles or the question."""
    known: dict[tuple[str, str, int | None], dict[str, Any]] = {}
    for row in on_grid(run.rows):
        if row.status != "skipped" and (place := (row.subset, row.task, row.item)) not in known:
            task = built_in(row.task)
            drawn = () if task and task.fixed_needles else ("needles", "question")
            known[place] = {name: value for name, value in traits(row).items() if name not in drawn}
    return known


def _merged_info(infos: Sequence[RunInfo], notes: list[str]) -> RunInfo:
    first = infos[0]

    def common(field: str) -> dict[str, Any]:
        entries = getattr(first, field).items()
        return {
            name: value for name, value in entries if all(getattr(info, field).get(name) == value for info in infos)
        }

    view = {name: first.settings[name] for name in VIEW_SETTINGS if name in first.settings}
    merging = [Notice(code="merged", text=text) for text in notes if all(text not in info.notes for info in infos)]
    changes = {
        "merged_runs": len(infos),
        "settings": common("settings") | view,
        "identity": common("identity"),
        "haystacks": {subset: name for info in infos for subset, name in info.haystacks.items()},
        "notices": list(dict.fromkeys([*(notice for info in infos for notice in info.notices), *merging])),
        "probe_usage": reduce(Usage.plus, (info.probe_usage for info in infos)),
        "judge_probe_usage": reduce(Usage.plus, (info.judge_probe_usage for info in infos)),
    }
    return first.model_copy(update=changes)
