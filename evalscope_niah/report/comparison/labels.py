"""Names that tell the runs of a comparison apart."""

from collections.abc import Sequence
from pathlib import Path

from evalscope_niah.core.errors import InputError
from evalscope_niah.report.wording import model_label
from evalscope_niah.results.cells_file import CELLS_NAME, Run

_IDENTITY = ("kind", "build", "model_file", "quantisation", "window", "digest")


def labels_of(runs: Sequence[Run], given: Sequence[str] = ()) -> list[str]:
    """The given ones, else each run's own label, else what differs in the model and server, else its folder."""
    if given and len(given) != len(runs):
        raise InputError(f"--label: give it once for each of the {len(runs)} runs, in their order.")
    facts = [[run.model, *(_fact(run, name) for name in _IDENTITY)] for run in runs]
    telling: list[int] = []
    for index in range(len(_IDENTITY) + 1):
        if _kinds(facts, [*telling, index]) > _kinds(facts, telling):
            telling.append(index)
    derived = [", ".join(filter(None, (own[index] for index in telling))) for own in facts]
    names = list(given) or [
        str(run.info.settings.get("label") or name) for run, name in zip(runs, derived, strict=True)
    ]
    for fallback in (_folder, lambda run: str(run.path or "")):
        more = [" ".join(filter(None, (name, fallback(run)))) for name, run in zip(names, runs, strict=True)]
        if len(set(more)) > len(set(names)) or not all(names):
            names = [
                name if name and names.count(name) == 1 else other for name, other in zip(names, more, strict=True)
            ]
    # Only a run that is given twice is still not told apart.
    names = [name if name and names.count(name) == 1 else f"{name or 'run'} ({at})" for at, name in enumerate(names, 1)]
    return [model_label(name, run.info.simulated) for name, run in zip(names, runs, strict=True)]


def _fact(run: Run, name: str) -> str:
    value = getattr(run.info.server, name, None)
    return (
        "" if not value else f"window {value:,}" if name == "window" else str(value)[: 12 if name == "digest" else None]
    )


def _kinds(facts: list[list[str]], indices: list[int]) -> int:
    return len({tuple(own[index] for index in indices) for own in facts})


def _folder(run: Run) -> str:
    """A run's outputs folder is three levels above its cells file."""
    path = (run.path or Path()).resolve()
    if run.path is None or path.name != CELLS_NAME:
        return path.stem if run.path else ""
    return (path.parents[2] if path.parent.parent.name == "reports" else path.parent).name
