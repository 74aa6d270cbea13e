"""Where results go, and how text gets there unharmed."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError


def fresh_folder(parent: str | Path = "outputs", prefix: str = "", now: datetime | None = None) -> Path:
    """Makes a folder that is named by the time. Of two runs in one second, one takes the next second's name."""
    moment = now or datetime.now()
    Path(parent).mkdir(parents=True, exist_ok=True)
    while True:
        folder = Path(parent, f"{prefix}{moment:%Y%m%d_%H%M%S}")
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        moment += timedelta(seconds=1)


@contextmanager
def holding(outputs: Path, model_id: str) -> Iterator[None]:
    """Keeps other writers out of a run's folder. The system drops the lock when its process dies."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        try:
            held.enter_context(FileLock(outputs / "logs" / f"{file_name(model_id)}.lock", timeout=0))
        except Timeout:
            raise InputError(
                f"{outputs} is in use by another run. Wait for that to end, or give another folder."
            ) from None
        except NotImplementedError:  # Some network file systems have no locks.
            pass
        yield


def file_name(*names: str) -> str:
    """Names such as "module:Class" made safe for any file system."""
    return "_".join(re.sub(r"[^\w.-]", "_", name)[:80] for name in names)


@contextmanager
def writing() -> Iterator[None]:
    """For a command whose user chose the place."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}. Name another place.") from error


def write_json(value: Any, path: Path) -> Path:
    path.write_bytes(json.dumps(value, ensure_ascii=False, indent=2).encode("utf-8", "backslashreplace") + b"\n")
    return path
