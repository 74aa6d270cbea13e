"""A run's rows while it lasts. Each is on disk before anything else is done with it."""

import threading
from pathlib import Path

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row, RunInfo
from evalscope_niah.store.cells_file import Run, encode_row, write_cells


class Journal:
    """The file always holds every cell of the plan, so a killed run never looks complete."""

    def __init__(self, path: Path, model: str, rows: dict[Cell, Row]) -> None:
        self.rows = rows
        self._model = model
        self._path = path
        self._lock = threading.Lock()

    def open(self, info: RunInfo) -> None:
        self.compact(info)
        self._file = self._path.open("ab", buffering=0)

    def put(self, cell: Cell, row: Row, durable: bool = True) -> None:
        """Rows that a resume would work out again need not be `durable`."""
        line = encode_row(row) if durable else b""
        with self._lock:
            if self._file.closed:
                return
            try:
                while line:
                    line = line[self._file.write(line) :]
            except OSError:
                self._file.close()  # Half a line can be left out only while it is the last.
                raise
            self.rows[cell] = row

    def seal(self) -> None:
        """Requests that are still out can no longer change a row."""
        with self._lock:
            self._file.close()

    def compact(self, info: RunInfo) -> Run:
        """Rewrites the file with one row a cell."""
        run = Run(self._model, list(self.rows.values()), info, self._path)
        write_cells(run, self._path)
        return run
