"""The ways the plugin stops, each with a message that is meant for the user."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from types import TracebackType

_usual_hook = sys.excepthook


class InputError(ValueError):
    """A setting, file, key or address is wrong. The command line exits with 2."""


class DoesNotFit(InputError):
    """A cell's content cannot be brought to its length."""


class RunError(RuntimeError):
    """A run scored nothing. The command line exits with 1."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Ends a message about an unknown name: with the nearest known one, or else with all of them."""
    names = list(known)
    nearest = get_close_matches(word.lower(), names, n=1, cutoff=0.6)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Allowed: {', '.join(names)}." if names else "None is allowed here."


@contextmanager
def without_traceback() -> Iterator[None]:
    """If one of our errors ends a script or `evalscope eval`, only its message is printed. It can still be caught."""
    global _usual_hook
    try:
        yield
    except (InputError, RunError, KeyboardInterrupt):
        if sys.excepthook is not _print_briefly:
            _usual_hook, sys.excepthook = sys.excepthook, _print_briefly
        raise


def _print_briefly(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if isinstance(error, InputError | RunError):
        print(f"evalscope-niah: {error}", file=sys.stderr)
    elif not getattr(error, "reports_written", False):
        _usual_hook(kind, error, traceback)
