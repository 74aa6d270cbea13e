"""Accepts the spelling of EvalScope's own needle examples, which today's EvalScope refuses."""

import logging
from typing import Any

from evalscope_niah.host.names import BUILT_IN_NAME, NAME

logger = logging.getLogger("evalscope.niah")
_warned: set[str] = set()


def respell(values: dict[str, Any]) -> None:
    datasets = values.get("datasets")
    if not (isinstance(datasets, list | tuple) and (NAME in datasets or BUILT_IN_NAME in datasets)):
        return
    if values.get("eval_type") == "service":
        values["eval_type"] = "openai_api"
        _warn_once("eval_type='service' is now spelt eval_type='openai_api'.")
    if values.pop("judge_worker_num", None) is not None:
        _warn_once("judge_worker_num is ignored: eval_batch_size now sets the judge's concurrency too.")


def _warn_once(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        logger.warning(message)
