"""The runs and tasks that a command line names, and what the runs are then called."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.run import Run
from evalscope_niah.report.wording import model_label
from evalscope_niah.settings import values
from evalscope_niah.store.sweeps import runs_of_sweep
from evalscope_niah.tasks.registry import expand

_IDENTITY = ("model_file", "quantisation", "answers_as", "kind", "build")


def runs_in(typed: str) -> list[str]:
    """The runs of a sweep's folder, or else the one that was typed."""
    return [str(folder) for folder in runs_of_sweep(Path(typed).expanduser())] or [typed]


def require_new_file(csv: Path | None, places: Sequence[str], runs: Sequence[Run]) -> None:
    read = [*(Path(place).expanduser() for place in places), *(run.path for run in runs if run.path)]
    if csv and csv.resolve() in (path.resolve() for path in read):
        raise InputError(f"--csv {csv} would overwrite the cells file or table that is read.")


def with_tasks(runs: Sequence[Run], given: str | None) -> list[Run]:
    """The runs with only the tasks of `--task`. The first must have them all, and each other at least one."""
    if given is None:
        return list(runs)
    names = expand(values.as_list(given)) or [given]
    for run in runs:
        present = list(dict.fromkeys(row.task for row in run.rows))
        unknown = [name for name in names if name not in present]
        if unknown and (run is runs[0] or unknown == names):
            raise InputError(f"--task: {run.path} has no task {unknown[0]!r}. It has {', '.join(present)}.")
    return [replace(run, rows=[row for row in run.rows if row.task in names]) for run in runs]


def labels_of(runs: Sequence[Run], places: Sequence[str], given: Sequence[str] = ()) -> list[str]:
    """The given ones, else each run's own label, else what tells the models and servers apart, else the typed paths."""
    if given and len(given) != len(runs):
        raise InputError(f"--label: give it once for each of the {len(runs)} runs, in their order.")
    paths, told = _paths(places), _told_apart(runs)
    if not all(told) or len(set(told)) < len(told):
        # A time says nothing, so there the model's name comes too.
        told = [
            f"{name} {path}".strip() if re.search(r"\d{8}_\d{6}$", path) else path
            for name, path in zip(told, paths, strict=True)
        ]
    names = list(given) or [str(run.info.settings.get("label") or name) for run, name in zip(runs, told, strict=True)]
    for more in (paths, [f"({number + 1})" for number in range(len(runs))]):
        names = [
            name if names.count(name) == 1 or name == extra else f"{name} {extra}"
            for name, extra in zip(names, more, strict=True)
        ]
    return [model_label(name, run.info.simulated) for name, run in zip(names, runs, strict=True)]


def _paths(places: Sequence[str]) -> list[str]:
    """The typed paths. Absolute ones lose the folder that they share, which is the machine's own."""
    paths = [Path(place) for place in places]
    if all(path.is_absolute() and path.anchor == paths[0].anchor for path in paths):
        shared = os.path.commonpath([path.parent for path in paths])
        paths = [path.relative_to(shared) for path in paths]
    return [path.as_posix() for path in paths]


def _told_apart(runs: Sequence[Run]) -> list[str]:
    """Names from the runs' models and servers. A fact is taken only if it tells more of them apart."""
    names = [""] * len(runs)
    columns = [[getattr(run.info.server, name) or "" for run in runs] for name in _IDENTITY]
    for facts in ([run.model for run in runs], *columns):
        longer = [", ".join(filter(None, pair)) for pair in zip(names, facts, strict=True)]
        if len(set(longer)) > len(set(names)):
            names = longer
    return names
