"""Lets a run end with its verdict, and keeps the host quiet when ours is the only benchmark."""

import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from evalscope.config import TaskConfig

from evalscope_niah.core.errors import InputError
from evalscope_niah.host import internals
from evalscope_niah.host.names import NAME
from evalscope_niah.host.tracebacks import without_traceback

# The host's own message shows two digests.
_NOT_THE_SAME_RUN = (
    "use_cache: EvalScope sees a change in api_url, generation_config, limit, seed or the judge, or finds no earlier "
    "run there. If the stored answers still hold, add --rerun-review (rerun_review) to keep and regrade them."
)
_run = threading.local()


def end_with_the_verdict(run_single_task: Callable[[TaskConfig], Any], task_cfg: TaskConfig) -> Any:
    if NAME not in task_cfg.datasets:
        return run_single_task(task_cfg)
    silence_request_lines()
    host = logging.getLogger("evalscope")
    level, _run.last = host.level, []
    try:
        with internals.without_progress_bars() if is_alone(task_cfg) else nullcontext():
            return run_single_task(task_cfg)
    finally:
        host.setLevel(level)
        last, _run.last = _run.last, None
        for action in last:
            action()


def is_alone(config: TaskConfig) -> bool:
    return bool(config.datasets == [NAME] and not config.debug)


def quieten(config: TaskConfig) -> None:
    """To be called inside the run, since the host sets its logger's level as a run starts."""
    if is_alone(config) and getattr(_run, "last", None) is not None:
        logging.getLogger("evalscope").setLevel(logging.WARNING)
        logging.getLogger("evalscope.niah").setLevel(logging.INFO)


def explain_refused_resume(check: Callable[..., Any], previous: Any, identity: Any, rerun_review: bool) -> Any:
    if NAME in identity.benchmarks:
        try:
            check(previous, identity.model_copy(update={"benchmarks": {NAME: identity.benchmarks[NAME]}}), rerun_review)
        except ValueError:
            raise without_traceback(InputError(_NOT_THE_SAME_RUN)) from None
    return check(previous, identity, rerun_review)


def silence_request_lines() -> None:
    """The host does so for httpx, but newer clients use httpx2."""
    logging.getLogger("httpx2").setLevel(logging.WARNING)


def at_the_end(action: Callable[[], None]) -> None:
    """After the host's own tables, and after the other benchmarks of the run."""
    if getattr(_run, "last", None) is None:
        action()
    else:
        _run.last.append(action)
