"""Lets a run end with its verdict, and keeps the host's output short when ours is the only benchmark."""

import logging
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import evalscope.run
from evalscope.config import TaskConfig
from tqdm import tqdm

from evalscope_niah.core.errors import InputError
from evalscope_niah.host.names import NAME
from evalscope_niah.host.tracebacks import without_traceback
from evalscope_niah.memory import old_objects_set_aside

# The host's own message shows two digests.
_NOT_THE_SAME_RUN = (
    "use_cache: EvalScope sees a change in api_url, generation_config, limit, seed or the judge, or finds no earlier "
    "run there. If the stored answers still hold, add --rerun-review (rerun_review) to keep and regrade them."
)
_run = threading.local()


def end_runs_with_the_verdict() -> None:
    run_single_task = getattr(evalscope.run, "run_single_task", None)
    if run_single_task is None:
        return

    @wraps(run_single_task)
    def run(task_cfg: TaskConfig) -> Any:
        if NAME not in task_cfg.datasets:
            return run_single_task(task_cfg)
        logger = logging.getLogger("evalscope")
        _run.last, _run.table, _run.alone = [], None, task_cfg.datasets == [NAME] and not task_cfg.debug
        logger.addFilter(_shorten)
        silence_request_lines()
        try:
            with old_objects_set_aside():
                return run_single_task(task_cfg)
        except ValueError as error:
            about_ours = f"for {NAME}:" in str(error) or task_cfg.datasets == [NAME]
            if not (about_ours and str(error).startswith(("Cannot reuse cache", "Cached evaluation identity"))):
                raise
            raise without_traceback(InputError(_NOT_THE_SAME_RUN)) from None
        finally:
            logger.removeFilter(_shorten)
            last, _run.last, _run.alone = _run.last, None, False
            for action in last:
                action()

    evalscope.run.run_single_task = run


def silence_request_lines() -> None:
    """The host does so for httpx, but newer clients use httpx2."""
    logging.getLogger("httpx2").setLevel(logging.WARNING)


def at_the_end(action: Callable[[], None]) -> None:
    """After the host's own tables, and after the other benchmarks of the run."""
    if getattr(_run, "last", None) is None:
        action()
    else:
        _run.last.append(action)


def show_table(table: str) -> None:
    """In place of the host's, which takes two lines per length and subset."""
    _run.table = table


def hide_the_benchmark_bar() -> None:
    """The host's bar counts benchmarks, which says nothing when there is one."""
    for bar in list(getattr(tqdm, "_instances", ())):
        if getattr(_run, "alone", False) and getattr(bar, "desc", "").startswith("Running[eval]"):
            bar.clear()
            bar.disable = True


def _shorten(record: logging.LogRecord) -> bool:
    if not getattr(_run, "alone", False):
        return True
    # The config is in configs/task_config.yaml, which the line before names.
    if isinstance(record.msg, TaskConfig) or str(record.msg).startswith("Running[eval]"):
        return False
    if str(record.msg).startswith("Overall report table") and _run.table:
        record.msg, record.args = f"Overall report table:\n{_run.table}", None
    return True
