"""Where results go, and how text gets there unharmed."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError


def fresh_folder(kind: str) -> Path:
    """A folder that does not exist yet, beside EvalScope's runs."""
    name = f"{kind}_{time.strftime('%Y%m%d_%H%M%S')}"
    folders = (Path("outputs", f"{name}_{number}" if number else name) for number in count())
    return next(folder for folder in folders if not folder.exists())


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


def printable(text: str, encoding: str) -> str:
    """Without control codes, which a terminal would obey, and with escapes for what it cannot encode."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", " ", text)
    return text.encode(encoding, "backslashreplace").decode(encoding)
