"""Under `evalscope eval` or a script, a refusal should end the output with its message, not with a traceback."""

import sys
from types import TracebackType
from typing import TypeVar

from evalscope_niah.core.errors import InputError, RunError

Error = TypeVar("Error", bound=BaseException)

_usual_hook = sys.excepthook


def without_traceback(error: Error) -> Error:
    """The error is still raised, so that a program can catch it."""
    global _usual_hook
    if sys.excepthook is not _print_briefly:
        _usual_hook, sys.excepthook = sys.excepthook, _print_briefly
    return error


def _print_briefly(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if isinstance(error, InputError | RunError):
        print(f"evalscope-niah: {error}", file=sys.stderr)
    elif not getattr(error, "reports_written", False):
        _usual_hook(kind, error, traceback)
