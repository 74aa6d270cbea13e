"""What the plugin does around EvalScope's own functions. Each hook is given the original as its first argument.

A run that includes this benchmark gets a folder of its own, ends with its verdict, and saves no key.
"""

import errno
import json
import shlex
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from evalscope.config import TaskConfig
from evalscope.utils import io_utils

from evalscope_niah.core.errors import InputError, without_traceback
from evalscope_niah.core.notices import logger
from evalscope_niah.core.spelling import is_command, setting
from evalscope_niah.host import console
from evalscope_niah.host.names import BUILT_IN_NAME, NAME
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.report.output import fresh_folder, holding
from evalscope_niah.settings.config_file import has_masked_keys, read_config
from evalscope_niah.store.cells_file import CELLS_NAME

_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO)
_warn_once = cache(logger.warning)


@dataclass
class CurrentRun:
    """What the hooks into one of the host's runs share, since the host passes them nothing of ours."""

    config: TaskConfig
    held: ExitStack = field(default_factory=ExitStack)
    """Locks that are kept until the run ends."""
    last: list[Callable[[], None]] = field(default_factory=list)
    """Done after the host's own tables, and after the other benchmarks of the run."""
    cells: int = 0


CURRENT: ContextVar[CurrentRun | None] = ContextVar("current_run", default=None)
"""Set during a run that includes this benchmark."""


@without_traceback()
def run_with_us(run_single_task: Callable[[TaskConfig], Any], task_cfg: TaskConfig) -> Any:
    if NAME not in task_cfg.datasets:
        return run_single_task(task_cfg)
    run = CurrentRun(task_cfg)
    token = CURRENT.set(run)
    with console.arranged_for(task_cfg), run.held:
        try:
            return run_single_task(task_cfg)
        except OSError as error:
            if error.errno not in _CANNOT_WRITE:
                raise
            hint = resume_hint(task_cfg)
            advice = f"The replies so far are kept. {hint}" if hint else "Give another work_dir."
            message = f"{error.filename or task_cfg.work_dir}: {error.strerror}. {advice}"
            raise InputError(message) from error
        finally:
            CURRENT.reset(token)
            for action in run.last:
                action()


def at_the_end(action: Callable[[], None]) -> None:
    if run := CURRENT.get():
        run.last.append(action)
    else:
        action()


def respell(values: dict[str, Any]) -> None:
    """Accepts the spelling of EvalScope's own needle examples, which today's EvalScope refuses."""
    datasets = values.get("datasets")
    if not (isinstance(datasets, list | tuple) and (NAME in datasets or BUILT_IN_NAME in datasets)):
        return
    if values.get("eval_type") == "service":
        values["eval_type"] = "openai_api"
        _warn_once("eval_type='service' is now spelt eval_type='openai_api'.")
    if values.pop("judge_worker_num", None) is not None:
        _warn_once("judge_worker_num is ignored: eval_batch_size now sets the judge's concurrency too.")


def export_masked(to_dict: Callable[[TaskConfig], dict[str, Any]], config: TaskConfig) -> Any:
    """Masks the keys of the config that a run saves."""
    return Secrets(config).config_to_save(to_dict(config)) if CURRENT.get() else to_dict(config)


def show_masked(show: Callable[[TaskConfig], str], config: TaskConfig) -> str:
    """Masks the keys of a printed config. A dry run prints it with no run around it."""
    if NAME not in config.datasets:
        return show(config)
    return json.dumps(Secrets(config).config_to_save(config.to_dict()), indent=4, default=str, ensure_ascii=False)


@without_traceback()
def keep_our_text(read: Callable[[str], Any], path: str) -> Any:
    """In our block of a config, an answer such as 0451 stays as it was typed. We read first, as we have limits."""
    if NAME.encode() not in Path(path).read_bytes():
        return read(path)
    ours = read_config(path).get("dataset_args")
    config = read(path)
    if isinstance(ours, dict) and NAME in ours:
        config["dataset_args"][NAME] = ours[NAME]
    return config


def count_our_cells(count: Callable[[TaskConfig], int | None], config: TaskConfig) -> int | None:
    """Gives the progress tracker our count of cells, where the host would take the built-in's."""
    run = CURRENT.get()
    if run is None:
        return count(config)
    others = [name for name in config.datasets if name != NAME]
    theirs = count(config.model_copy(update={"datasets": others})) if others else 0
    return None if theirs is None else theirs + run.cells


def claim_folder(set_up: Callable[[TaskConfig], Any], config: TaskConfig) -> Any:
    """Gives the run a folder of its own, or finds the one that it resumes, and locks it against other runs."""
    run = CURRENT.get()
    if run is None:
        return set_up(config)
    no_timestamp = config.no_timestamp
    if config.use_cache:
        config.use_cache = _run_folder_in(config.use_cache)
    if not (config.use_cache or no_timestamp):
        config.work_dir, config.no_timestamp = str(fresh_folder(config.work_dir, now=io_utils.current_time())), True
    try:
        outputs = set_up(config)
    finally:
        config.no_timestamp = no_timestamp
    run.held.enter_context(holding(Path(config.work_dir), config.model_id))
    return outputs


def _run_folder_in(given: str) -> str:
    """The folder itself, or the one run inside it, as `--work-dir` leaves it."""
    runs = sorted(path.parent.parent for path in Path(given).glob("*/configs/task_config.yaml"))
    if not runs or Path(given, "configs").is_dir():
        return given
    if len(runs) > 1:
        listed = ", ".join(map(str, runs[-5:]))
        raise InputError(f"use_cache: {given} holds {len(runs)} runs. Name one, such as: {listed}")
    return str(runs[0])


def check_resume(check: Callable[..., Any], previous: Any, identity: Any, rerun_review: bool) -> Any:
    """The host's fingerprints decide for the other benchmarks of a run. For ours, the stored spec has decided."""
    run = CURRENT.get()
    if run is None:
        return check(previous, identity, rerun_review)
    folder, model = Path(run.config.work_dir), run.config.model_id
    # A run that was killed before its first cell has left nothing to mix with.
    has_other_replies = any([*folder.glob(f"predictions/*/{NAME}_*"), *folder.glob(f"reports/*/{CELLS_NAME}")])
    if not (_cells(run.config).is_file() or rerun_review or (previous and not has_other_replies)):
        message = f"use_cache: {folder} holds no earlier run of {model} by this plugin. Check the folder and the model."
        raise InputError(message)
    others = {name: each for name, each in identity.benchmarks.items() if name != NAME}
    return check(previous, identity.model_copy(update={"benchmarks": others}), rerun_review)


def resume_hint(config: TaskConfig, raised_cap: Mapping[str, float] | None = None) -> str | None:
    """Says how to resume the run. None where there is nothing to resume."""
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
    return f"To resume: {command}  (keys come from the environment), or add {shlex.join(flags)} to your own command."


def _cells(config: TaskConfig) -> Path:
    return Path(config.work_dir, "reports", config.model_id, CELLS_NAME)
