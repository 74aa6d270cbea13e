"""Standard output and error that outlive their reader, so that a closed pipe never changes an exit code."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any


class _Unbreakable:
    """Writes to nowhere once its reader has gone."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "_Unbreakable":
        return _Unbreakable(self._stream.buffer)

    def write(self, data: str | bytes) -> int:
        with self._dropping_the_pipe():
            self._stream.write(data)
        return len(data)

    def flush(self) -> None:
        with self._dropping_the_pipe():
            self._stream.flush()

    @contextmanager
    def _dropping_the_pipe(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def ignoring_closed_pipes() -> Iterator[None]:
    output: Any = _Unbreakable(sys.stdout)
    errors: Any = _Unbreakable(sys.stderr)
    with redirect_stdout(output), redirect_stderr(errors):
        try:
            yield
        finally:
            # Python's own flush at exit would fail, and exit with 120.
            output.flush()
            errors.flush()
