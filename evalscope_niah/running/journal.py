"""A run's rows while it lasts. Each is on disk before anything else is done with it."""

import threading
from dataclasses import astuple
from pathlib import Path

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Needle, Row, RunInfo
from evalscope_niah.planning.plan import Plan
from evalscope_niah.results.cells_file import Run, encode_row, write_cells
from evalscope_niah.tasks.base import Problem


def blank_row(plan: Plan, cell: Cell, problem: Problem | None = None) -> Row:
    task = plan.tasks[cell.task]
    row = Row(
        model=plan.job.model_id,
        **{name: getattr(cell, name) for name in cell.__slots__},
        skill=task.skill,
        uses_depth=task.uses_depth,
        status="skipped",
        skipped_by="pending",
        reason="The run stopped before it had an answer.",
    )
    if problem is not None:
        row.question, row.expected, row.chance = problem.question, list(problem.expected), problem.chance
        row.needles = [Needle(text=text) for text in problem.needles]
        row.details = dict(problem.details)
    return row


class Journal:
    """The file always holds every cell of the plan, so a killed run never looks complete."""

    def __init__(self, plan: Plan, path: Path, info: RunInfo, earlier: Run | None) -> None:
        stored = {row.key: row for row in earlier.rows} if earlier else {}
        self.rows = {cell: stored.get(astuple(cell)) or blank_row(plan, cell) for cell in plan.cells}
        self.info = info
        self._model = plan.job.model_id
        self._path = path
        self._lock = threading.Lock()

    def open(self) -> None:
        self.compact()
        self._file = self._path.open("ab", buffering=0)

    def put(self, cell: Cell, row: Row, durable: bool = True) -> None:
        """Rows that a resume would work out again need not be `durable`."""
        line = encode_row(row) if durable else b""
        with self._lock:
            if not self._file.closed:
                self._file.write(line)
                self.rows[cell] = row.model_copy(deep=row.status == "skipped")

    def seal(self) -> None:
        """Requests that are still out can no longer change a row."""
        with self._lock:
            self._file.close()

    def compact(self) -> Run:
        """Rewrites the file with one row a cell."""
        run = Run(self._model, list(self.rows.values()), self.info, self._path)
        write_cells(run, self._path)
        return run
