"""Keeps the host quiet when ours is the only benchmark, and its log free of keys."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from evalscope.config import TaskConfig
from tqdm import tqdm

from evalscope_niah.core.notices import logger
from evalscope_niah.host import internals
from evalscope_niah.host.names import NAME
from evalscope_niah.host.secrets import AS_TYPED, Secrets, expanded_values
from evalscope_niah.text.printable import printable


class _PlainLines(logging.Handler):
    """Our own lines and the host's warnings, with no time stamp, above the progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == logger.name or record.levelno >= logging.WARNING:
            lines = (printable(line, sys.stderr.encoding or "utf-8") for line in record.getMessage().splitlines())
            tqdm.write("\n".join(lines), sys.stderr)


class _WithoutKeys(logging.Filter):
    """Removes keys from log lines. The host logs a model's address, headers and body as it makes the client."""

    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self._secrets = secrets

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._secrets.removed_from_message(record.getMessage()), None
        return True


@contextmanager
def own_command(config: dict[str, Any]) -> Iterator[None]:
    host = logging.getLogger("evalscope")
    with ExitStack() as undo:
        undo.callback(AS_TYPED.reset, AS_TYPED.set(tuple(expanded_values(config))))
        if config.get("datasets", [NAME]) == [NAME] and not config.get("debug"):
            for handler in [each for each in host.handlers if type(each) is logging.StreamHandler]:
                host.removeHandler(handler)
                undo.callback(host.addHandler, handler)
            host.addHandler(plain := _PlainLines())
            undo.callback(host.removeHandler, plain)
        yield


@contextmanager
def arranged_for(config: TaskConfig) -> Iterator[None]:
    silence_request_lines()
    host = logging.getLogger("evalscope")
    with ExitStack() as undo:
        undo.callback(host.setLevel, host.level)
        # On a full disk every log line would print a traceback.
        undo.callback(setattr, logging, "raiseExceptions", logging.raiseExceptions)
        logging.raiseExceptions = False
        host.addFilter(without_keys := _WithoutKeys(Secrets(config)))
        undo.callback(host.removeFilter, without_keys)
        if is_alone(config):
            undo.enter_context(internals.without_progress_bars())
        yield


def is_alone(config: TaskConfig) -> bool:
    return bool(config.datasets == [NAME] and not config.debug)


def quieten(config: TaskConfig) -> None:
    """Lets the host log only warnings. Call it inside the run, since the host sets its level as that starts."""
    if is_alone(config):
        logging.getLogger("evalscope").setLevel(logging.WARNING)
        logger.setLevel(logging.INFO)


def silence_request_lines() -> None:
    """Stops the log line for each request. The host does so for httpx, but newer clients use httpx2."""
    logging.getLogger("httpx2").setLevel(logging.WARNING)
