"""Gives each run a folder of its own, and keeps a second run out of a folder that is in use."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalscope.config import TaskConfig
from evalscope.utils import io_utils
from filelock import FileLock, Timeout

from evalscope_niah.core.errors import InputError
from evalscope_niah.host.current_run import CURRENT
from evalscope_niah.host.tracebacks import without_traceback
from evalscope_niah.report.output import file_name, fresh_folder


def claim_folder(set_up: Callable[[TaskConfig], Any], config: TaskConfig) -> Any:
    run = CURRENT.get()
    if run is None:
        return set_up(config)
    no_timestamp = config.no_timestamp
    if not (config.use_cache or no_timestamp):
        config.work_dir, config.no_timestamp = str(fresh_folder(config.work_dir, now=io_utils.current_time())), True
    try:
        outputs = set_up(config)
    finally:
        config.no_timestamp = no_timestamp
    # The system drops this lock when its process dies. Some network file systems have no locks.
    with suppress(NotImplementedError):
        try:
            run.held.enter_context(FileLock(Path(outputs.logs_dir, f"{file_name(config.model_id)}.lock"), timeout=0))
        except Timeout:
            message = f"{config.work_dir} is in use by another run. Wait for that to end, or give another folder."
            raise without_traceback(InputError(message)) from None
    return outputs
