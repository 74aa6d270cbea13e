"""Around a run that includes this benchmark: it gets a folder of its own, ends with its verdict, and saves no key."""

import errno
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalscope.config import TaskConfig
from evalscope.utils import io_utils

from evalscope_niah.core.errors import InputError
from evalscope_niah.host import console
from evalscope_niah.host.current_run import CURRENT, CurrentRun
from evalscope_niah.host.names import NAME
from evalscope_niah.host.resuming import resume_hint, run_folder_in
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.host.tracebacks import without_traceback
from evalscope_niah.report.output import fresh_folder, holding
from evalscope_niah.settings.config_file import read_config

_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO)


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
            advice = f"The answers so far are kept. {hint}" if hint else "Give another work_dir."
            message = f"{error.filename or task_cfg.work_dir}: {error.strerror}. {advice}"
            raise without_traceback(InputError(message)) from error
        finally:
            CURRENT.reset(token)
            for action in run.last:
                action()


def at_the_end(action: Callable[[], None]) -> None:
    if run := CURRENT.get():
        run.last.append(action)
    else:
        action()


def export_masked(to_dict: Callable[[TaskConfig], dict[str, Any]], config: TaskConfig) -> Any:
    return Secrets(config).config_to_save(to_dict(config)) if CURRENT.get() else to_dict(config)


def show_masked(show: Callable[[TaskConfig], str], config: TaskConfig) -> str:
    """A dry run prints the config with no run around it."""
    if NAME not in config.datasets:
        return show(config)
    return json.dumps(Secrets(config).config_to_save(config.to_dict()), indent=4, default=str, ensure_ascii=False)


def keep_our_text(read: Callable[[str], Any], path: str) -> Any:
    """In our block of a config, an answer such as 0451 stays as it was typed. We read first, as we have limits."""
    if NAME.encode() not in Path(path).read_bytes():
        return read(path)
    try:
        ours = read_config(path).get("dataset_args")
    except InputError as error:
        raise without_traceback(error) from None
    config = read(path)
    if isinstance(ours, dict) and NAME in ours:
        config["dataset_args"][NAME] = ours[NAME]
    return config


def count_our_cells(count: Callable[[TaskConfig], int | None], config: TaskConfig) -> int | None:
    """For the progress tracker. The host would take the built-in's count."""
    run = CURRENT.get()
    if run is None:
        return count(config)
    others = [name for name in config.datasets if name != NAME]
    theirs = count(config.model_copy(update={"datasets": others})) if others else 0
    return None if theirs is None else theirs + run.cells


def claim_folder(set_up: Callable[[TaskConfig], Any], config: TaskConfig) -> Any:
    run = CURRENT.get()
    if run is None:
        return set_up(config)
    no_timestamp = config.no_timestamp
    if config.use_cache:
        config.use_cache = run_folder_in(config.use_cache)
    if not (config.use_cache or no_timestamp):
        config.work_dir, config.no_timestamp = str(fresh_folder(config.work_dir, now=io_utils.current_time())), True
    try:
        outputs = set_up(config)
    finally:
        config.no_timestamp = no_timestamp
    try:
        run.held.enter_context(holding(Path(config.work_dir), config.model_id))
    except InputError as error:
        raise without_traceback(error) from None
    return outputs
