"""Reading and writing a cells file.

While a run lasts the file is a journal: a cell's later row replaces its earlier one. What the run has spent is then in
a file beside it, since that is written before each request, and a probe has no row.
"""

import json
import logging
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import SCHEMA_VERSION, Row, RowKey
from evalscope_niah.core.run import Run, RunInfo
from evalscope_niah.core.spending import Spent
from evalscope_niah.store.migration import migrated_row, migrated_run

CELLS_NAME = "needle_haystack_cells.jsonl"
LEDGER_NAME = "needle_haystack_ledger.jsonl"

logger = logging.getLogger("evalscope.niah")


def find_cells(place: str | Path) -> Path:
    """The cells file that an outputs folder, a reports folder or a file path stands for."""
    path = Path(place).expanduser()
    if path.is_file():
        return path
    if not path.is_dir():
        raise InputError(f"{place} does not exist. Give an outputs folder, a model's reports folder or a cells file.")
    found = cells_files_in(path)
    if not found:
        raise InputError(f"{place} holds no {CELLS_NAME}.")
    if len(found) > 1:
        listed = ", ".join(str(file.parent) for file in found[-5:])
        raise InputError(f"{place} holds {len(found)} runs. Name one, such as: {listed}")
    return found[0]


def cells_files_in(folder: Path) -> list[Path]:
    """The cells files at the first level below the folder that has any."""
    for pattern in ("", "*/", "reports/*/", "*/reports/*/"):
        if found := sorted(folder.glob(pattern + CELLS_NAME)):
            return found
    return []


def open_run(place: str | Path) -> Run:
    run = read_cells(find_cells(place))
    if not run.rows:
        raise InputError(f"{run.path} holds no cells.")
    return run


def read_cells(path: Path) -> Run:
    rows: dict[RowKey, Row] = {}
    header: dict[str, Any] = {}
    broken: int | None = None
    with path.open(encoding=_encoding(path), errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            if broken:
                raise InputError(f"{path}, line {broken}: not JSON. Is this a cells file?")
            try:
                record = _loads(line)
            except (ValueError, RecursionError):
                broken = number
                continue
            row, stored = _parse(record, f"{path}, line {number}")
            rows[row.key] = row
            header = stored or header
    if broken:
        logger.warning("%s ends in a half-written line, which is left out.", path)
    model = next((row.model for row in rows.values() if row.model), path.resolve().parent.name)
    try:
        run = migrated_run(model, list(rows.values()), header, path)
    except (ValidationError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: its entry `run` is damaged: {' '.join(str(error).split())[:200]}") from None
    if path.name == CELLS_NAME and (spent := _last_in_ledger(path.parent)):
        run.info = run.info.model_copy(update={"spent": spent})
    return run


def spent_in(folder: Path) -> Spent:
    """What the run in a model's reports folder has spent, even if it was killed before its first row."""
    if (folder / CELLS_NAME).is_file():
        return read_cells(folder / CELLS_NAME).info.spent
    return _last_in_ledger(folder) or Spent()


def _last_in_ledger(folder: Path) -> Spent | None:
    """The ledger's last whole line, which holds the totals so far."""
    path = folder / LEDGER_NAME
    for line in reversed(path.read_bytes().splitlines()) if path.is_file() else ():
        with suppress(ValidationError):
            return Spent.model_validate_json(line)
    return None


def write_cells(run: Run, path: Path) -> None:
    _replace(path, (_encode_row(row, None if index else run.info) for index, row in enumerate(run.rows)))


def _replace(path: Path, lines: Iterable[bytes]) -> None:
    """Writes the file in one step, so that a crash leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(lines)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def store_settings(path: Path, changes: dict[str, Any]) -> None:
    """Changes the run's settings in its file, and leaves all else as it was written."""
    with path.open(encoding=_encoding(path), errors="surrogateescape", newline="") as file:
        lines = [line for line in file if line.strip()]
    holders = [number for number, line in enumerate(lines) if '"run"' in line and _has_run_entry(line)] or [0]
    record = json.loads(lines[holders[-1]])
    info = record["run"] = record.get("run") or {}
    info["settings"] = {**info.get("settings", {}), **changes}
    encoded = [line.encode("utf-8", "surrogateescape") for line in lines]
    encoded[holders[-1]] = _encode(record)
    _replace(path, encoded)


def _has_run_entry(line: str) -> bool:
    try:
        return bool(json.loads(line).get("run"))
    except ValueError:  # A half-written last line.
        return False


def _encode_row(row: Row, info: RunInfo | None = None) -> bytes:
    record = row.model_dump()
    if info is not None:
        record["run"] = {**info.model_dump(), "sizing": info.server.sizing}
    return _encode(record)


def _encode(record: dict[str, Any]) -> bytes:
    line = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    # Many readers of JSON Lines also break lines at these.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line.encode("utf-8", "backslashreplace") + b"\n"


def _loads(line: str) -> Any:
    try:
        return from_json(line)  # It is faster, and holds each short string once.
    except ValueError:
        return json.loads(line)  # It also takes half a surrogate pair.


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        return "utf-16" if file.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"


def _parse(record: Any, place: str) -> tuple[Row, Any]:
    if not isinstance(record, dict):
        raise InputError(f"{place}: a row must be a JSON object. Is this a cells file?")
    version = record.get("schema_version", SCHEMA_VERSION)
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise InputError(f"{place}: schema_version {version} is from a newer evalscope-niah. Upgrade to read it.")
    try:
        stored = record.pop("run", None)
        return migrated_row(record), stored
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{place}: {'.'.join(map(str, first['loc'])) or 'row'}: {first['msg']}.") from None


class Journal:
    """A run's rows while it lasts. The file always holds every cell, so a killed run never looks complete."""

    def __init__(self, path: Path, model: str, rows: dict[Cell, Row], info: Callable[[], RunInfo]) -> None:
        self.rows = rows
        self._path, self._model, self._info = path, model, info
        self._lock = threading.Lock()

    def open(self) -> None:
        self._learnt = _learnt(self.compact().info)
        self._file = self._path.open("ab", buffering=0)

    def put(self, cell: Cell, row: Row, durable: bool = True) -> None:
        """Sets a cell's row. One that a resume would work out again need not be `durable`, and is not written yet."""
        with self._lock:
            if self._file.closed:
                return
            if durable:
                self._append(row)
            self.rows[cell] = row

    def seal(self) -> None:
        """Closes the file, so that requests that are still out can no longer change a row."""
        with self._lock:
            self._file.close()

    def compact(self) -> Run:
        """Rewrites the file with one row a cell."""
        run = Run(self._model, list(self.rows.values()), self._info(), self._path)
        write_cells(run, self._path)
        return run

    def _append(self, row: Row) -> None:
        """Writes a row, with the run's entry if the run has learnt something that a kill would lose."""
        info = self._info()
        learnt = _learnt(info)
        line = _encode_row(row, None if learnt == self._learnt else info)
        self._learnt = learnt
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError:
            self._file.close()  # Half a line can be left out only while it is the last.
            raise


def _learnt(info: RunInfo) -> dict[str, Any]:
    return info.model_dump(include={"server", "notices"})
