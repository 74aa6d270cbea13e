"""Gives each run a folder of its own, and keeps a second run out of a folder that is in use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalscope.config import TaskConfig
from evalscope.utils import io_utils

from evalscope_niah.core.errors import InputError
from evalscope_niah.host.current_run import CURRENT
from evalscope_niah.host.tracebacks import without_traceback
from evalscope_niah.report.output import fresh_folder, holding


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
    try:
        run.held.enter_context(holding(Path(config.work_dir), config.model_id))
    except InputError as error:
        raise without_traceback(error) from None
    return outputs
