"""Which folder a resume goes on in, the host's check of that folder, and the command that resumes a run."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from evalscope.config import TaskConfig

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.spelling import is_command, setting
from evalscope_niah.host.current_run import CURRENT
from evalscope_niah.host.names import NAME
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.host.tracebacks import without_traceback
from evalscope_niah.settings.config_file import has_masked_keys
from evalscope_niah.store.cells_file import CELLS_NAME


def run_folder_in(given: str) -> str:
    """The folder itself, or the one run inside it, as `--work-dir` leaves it."""
    runs = sorted(path.parent.parent for path in Path(given).glob("*/configs/task_config.yaml"))
    if not runs or Path(given, "configs").is_dir():
        return given
    if len(runs) > 1:
        listed = ", ".join(map(str, runs[-5:]))
        raise without_traceback(InputError(f"use_cache: {given} holds {len(runs)} runs. Name one, such as: {listed}"))
    return str(runs[0])


def check_resume(check: Callable[..., Any], previous: Any, identity: Any, rerun_review: bool) -> Any:
    """The host's fingerprints decide for the other benchmarks of a run. For ours, the stored spec has decided."""
    run = CURRENT.get()
    if run is None:
        return check(previous, identity, rerun_review)
    folder, model = Path(run.config.work_dir), run.config.model_id
    # A run that was killed before its first cell has left nothing to mix with.
    has_other_answers = any([*folder.glob(f"predictions/*/{NAME}_*"), *folder.glob(f"reports/*/{CELLS_NAME}")])
    if not (_cells(run.config).is_file() or rerun_review or (previous and not has_other_answers)):
        message = f"use_cache: {folder} holds no earlier run of {model} by this plugin. Check the folder and the model."
        raise without_traceback(InputError(message))
    others = {name: each for name, each in identity.benchmarks.items() if name != NAME}
    return check(previous, identity.model_copy(update={"benchmarks": others}), rerun_review)


def resume_hint(config: TaskConfig, raised_cap: Mapping[str, float] | None = None) -> str | None:
    """None where there is nothing to resume."""
    if not _cells(config).is_file():
        return None
    raised = {"use_cache": config.work_dir} | {name: f"{value:.12g}" for name, value in (raised_cap or {}).items()}
    if not is_command():
        return f"To resume, run it again with {' and '.join(setting(*pair) for pair in raised.items())}"
    flags = [word for name, value in raised.items() for word in (setting(name), value)]
    if has_masked_keys(Secrets(config).config_to_save(config.to_dict())):
        return f"To resume, repeat your command with {shlex.join(flags)}"
    saved = str(Path(config.work_dir, "configs", "task_config.yaml"))
    is_audit = ((config.dataset_args.get(NAME) or {}).get("extra_params") or {}).get("audit")
    command = shlex.join(["evalscope-niah", "audit" if is_audit else "run", saved, *flags])
    return f"To resume: {command}  (keys come from the environment), or add --use-cache to your own command."


def _cells(config: TaskConfig) -> Path:
    return Path(config.work_dir, "reports", config.model_id, CELLS_NAME)
