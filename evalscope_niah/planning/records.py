"""Which of the user's records are too long for which lengths, known before anything is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.notices import Notices
from evalscope_niah.prompts.builder import PromptBuilder
from evalscope_niah.prompts.sizing import SLACK
from evalscope_niah.store.scores import RecordKey
from evalscope_niah.tasks.base import Task, make_problem


@dataclass
class RecordFit:
    least_lengths: dict[RecordKey, int] = field(default_factory=dict)
    partial: set[RecordKey] = field(default_factory=set)
    """Records that miss a length which others fit. Lengths are compared without them."""
    never_asked: set[RecordKey] = field(default_factory=set)
    """Records that fit no length. Their controls would hold them whole, and have nothing to explain."""

    def too_long(self, cell: Cell) -> str | None:
        least = self.least_lengths.get(_record(cell), 0)
        if 0 < cell.context_length < least or _record(cell) in self.never_asked:
            return f"The record needs a length of {least:,} tokens, and is never cut."
        return None

    def is_compared(self, cell: Cell) -> bool:
        return _record(cell) not in self.partial and not self.too_long(cell)


def fit_records(
    tasks: Mapping[str, Task], cells: Sequence[Cell], builder: PromptBuilder, reserve: int, notices: Notices
) -> RecordFit:
    fit = RecordFit()
    lines: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        if cell.item is not None and cell.variant is None:
            lines.setdefault((cell.subset, cell.task), []).append(cell)
            if _record(cell) not in fit.least_lengths:
                bare = builder.bare(cell, make_problem(tasks[cell.task], cell))
                fit.least_lengths[_record(cell)] = bare.tokens + SLACK + reserve
    for (subset, task), line in lines.items():
        fitting = [cell for cell in line if not fit.too_long(cell)]
        fit.never_asked |= set(map(_record, line)) - set(map(_record, fitting))
        tested = {cell.context_length for cell in fitting}
        partial = {_record(cell) for cell in line if cell.context_length in tested and fit.too_long(cell)}
        fit.partial |= partial
        if partial:
            notices.warn(
                "records_too_long",
                f"{len(partial):,} of the {len(set(map(_record, line))):,} records of {task} ({subset}) are too long "
                f"for the shorter lengths, so lengths are compared without them. A shortest length of "
                f"{max(fit.least_lengths[record] for record in partial):,} would keep them all.",
                subset,
            )
    return fit


def _record(cell: Cell) -> RecordKey:
    return cell.subset, cell.task, cell.item
