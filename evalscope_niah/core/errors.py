"""The ways the plugin stops, each with a message that is meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A setting, file, key or address is wrong. The command line exits with 2."""


class DoesNotFit(InputError):
    """A cell's content cannot be brought to its length."""


class RunError(RuntimeError):
    """A run scored nothing. The command line exits with 1."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, else all of them."""
    names = list(known)
    nearest = get_close_matches(word.lower(), names, n=1, cutoff=0.6)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Allowed: {', '.join(names)}." if names else "None is allowed here."
