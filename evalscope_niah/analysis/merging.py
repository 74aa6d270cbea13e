"""Several runs of one model as one run."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, count
from typing import Any

from evalscope_niah.analysis.pairing import differing, listed, prompt_settings, scoring_notes, traits
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row, RunInfo, Usage
from evalscope_niah.store.cells_file import Run
from evalscope_niah.store.scores import on_grid
from evalscope_niah.tasks.registry import built_in

_MOST_PLACES = 12
VIEW_SETTINGS = ("threshold", "threshold_mode", "show_score")


def merge(runs: Sequence[Run]) -> Run:
    """A cell that several runs hold counts once, and a score beats a status. Scores that disagree become repeats."""
    notes = []
    for first, second in combinations(runs, 2):
        if differences := _differences(first, second):
            raise InputError(
                f"{first.path} and {second.path} cannot be merged, as they differ in: {listed(differences)}. "
                "Use `evalscope-niah compare --unpaired` to set them side by side."
            )
        notes += scoring_notes(first, second)
    rows, disputed, shared = [], [], 0
    every = [row.with_(model=runs[0].model) for run in runs for row in run.rows]
    for own in grouped(every, lambda row: row.key[:-1]).values():
        kept, extra = [], []
        for twins in grouped(own, lambda row: row.repeat).values():
            best, *others = sorted(twins, key=_worth, reverse=True)
            scored = [row for row in others if row.status == "ok"]
            shared += bool(scored)
            kept.append(best)
            if any(row.score != best.score for row in scored):
                disputed.append(best)
                extra += scored
        free = count(max(row.repeat for row in kept) + 1)
        rows += [*kept, *(row.with_(repeat=next(free)) for row in extra)]
    if doubled := len(every) - len(rows):
        notes.append(f"Merging left out {doubled:,} of the rows, whose cells another run holds too.")
    info = _merged_info([run.info for run in runs], notes)
    if disputed:
        info.notices.append(_disagreement(disputed, shared))
    return Run(runs[0].model, rows, info)


def _disagreement(disputed: list[Row], shared: int) -> Notice:
    places = sorted(Counter((row.subset, row.task, row.context_length) for row in disputed).items())
    named = [f"{cells:,} at {length:,} tokens in {subset}, {task}" for (subset, task, length), cells in places]
    where = "; ".join(named[:_MOST_PLACES]) + f"; and at {len(named) - _MOST_PLACES:,} more" * (
        len(named) > _MOST_PLACES
    )
    text = (
        f"The merged runs disagree on {len(disputed):,} of the {shared:,} cells that they share, and each of these "
        f"counts as its mean: {where}. If the builds differ, use `evalscope-niah compare`."
    )
    return Notice(code="runs_disagree", text=text, substitution="means of runs that disagree")


def _worth(row: Row) -> tuple[bool, bool, float, str]:
    """The last two only make the choice independent of the runs' order."""
    return row.status == "ok", row.status != "skipped", row.score or 0, f"{row.status} {row.skipped_by} {row.response}"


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
        "probe_usage": Usage.total([info.probe_usage for info in infos]),
        "judge_probe_usage": Usage.total([info.judge_probe_usage for info in infos]),
    }
    return first.model_copy(update=changes)
