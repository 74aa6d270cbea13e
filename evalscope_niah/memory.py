"""Keeps a run's memory and collection time down."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def release_freed_memory() -> None:
    """glibc keeps what was freed, such as the 100 MB that parsing a large tokenizer takes, until it is asked."""
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def old_objects_set_aside() -> Iterator[None]:
    """Spares every collection the million objects of EvalScope's imports, which would take a tenth of a run's time."""
    ours = not gc.get_freeze_count()
    if ours:
        gc.freeze()
    try:
        yield
    finally:
        if ours:
            gc.unfreeze()
