"""A sweep's folder: a subfolder for each run, named by its values, and the file with the ranking."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from evalscope_niah.core.run import Run
from evalscope_niah.settings.keys import masked
from evalscope_niah.store.cells_file import CELLS_NAME

RANKING_NAME = "sweep.json"
_DIGEST_NAME = "sweep_values.sha256"
_LONGEST_VALUE = 40


def folder_for(values: Mapping[str, Any], root: Path) -> Path:
    """A run's folder, made if it is new. Its name may be cut short or masked, so a resume finds it by a digest."""
    digest = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:10]
    known = [file.parent for file in root.glob(f"*/{_DIGEST_NAME}") if file.read_text().strip() == digest]
    for folder in (*known, root / digest):  # Earlier releases' sweeps have the digest as the name.
        if folder.is_dir():
            return folder
    name = ",".join(f"{key}={_in_a_name(value)}" for key, value in masked(dict(values), "").items())[:120]
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    folder = next(root / name for name in names if not (root / name).exists())
    folder.mkdir(parents=True)
    (folder / _DIGEST_NAME).write_text(digest)
    return folder


def _in_a_name(value: Any) -> str:
    text = re.sub(r"^https?://", "", value) if isinstance(value, str) else json.dumps(value)
    return re.sub(r"[^\w.+-]+", "_", text).strip("_.")[:_LONGEST_VALUE]


def runs_of_sweep(folder: Path) -> list[Path]:
    """The runs, best first, of a sweep's folder or of the `--work-dir` that holds just that. Else none."""
    if not _is_a_sweep(folder):
        inside = [each for each in folder.glob("*") if each.is_dir()]
        return runs_of_sweep(inside[0]) if len(inside) == 1 and _is_a_sweep(inside[0]) else []
    ranked = []
    # The ranking only gives their order, and may not be written yet.
    with suppress(OSError, ValueError, LookupError, TypeError):
        ranked = [Path(run["folder"]).name for run in json.loads((folder / RANKING_NAME).read_bytes())["runs"]]
    found = sorted({cells.parents[2].name for cells in folder.glob(f"*/reports/*/{CELLS_NAME}")})
    return [folder / name for name in dict.fromkeys([*ranked, *found]) if name in found]


def is_of_a_sweep(run: Run) -> bool:
    parents = run.path.resolve().parents if run.path else ()
    return len(parents) > 3 and _is_a_sweep(parents[3])


def _is_a_sweep(folder: Path) -> bool:
    return (folder / RANKING_NAME).is_file() or any(folder.glob(f"*/{_DIGEST_NAME}"))
