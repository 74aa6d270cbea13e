"""Lists a run's cells, spreads a `limit` over them, and finds the records that are too long for a length."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from evalscope_niah.core.cell import Cell, Language, base_cells
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.rows import Row
from evalscope_niah.prompts.builder import PromptBuilder
from evalscope_niah.prompts.sizing import SLACK
from evalscope_niah.settings.model import MAX_CELLS
from evalscope_niah.store.scores import RecordKey
from evalscope_niah.tasks.base import Task, make_problem
from evalscope_niah.tasks.optional import has_base

_GOLDEN = 0.6180339887498949


def list_cells(
    subsets: Sequence[Language],
    tasks: Mapping[str, Task],
    lengths: Sequence[int],
    depths: Mapping[str, Sequence[float]],
    seeds: Sequence[int],
    limit: int | float | None,
    repeats: int,
    with_bases: bool,
) -> list[Cell]:
    sizes = {name: len(lengths) * len(depths[name]) * len(seeds) * (task.items or 1) for name, task in tasks.items()}
    whole = sum(sizes.values())
    if isinstance(limit, float):
        limit = max(1, int(whole * limit))
    shares = _share_out(whole if limit is None else limit, sizes)
    total = len(subsets) * repeats * sum(shares[name] * (1 + len(task.variants)) for name, task in tasks.items())
    if total > MAX_CELLS:
        raise InputError(
            f"The settings make {total:,} cells (subsets x tasks x lengths x depths x seeds x records x repeats). "
            f"The limit is {MAX_CELLS:,}: ask for fewer, or set limit."
        )
    cells: list[Cell] = []
    for name, task in tasks.items():
        places = list(_spread(shares[name], lengths, depths[name], seeds, task.items))
        for subset in subsets:
            grid = [Cell(subset, name, *place) for place in places]
            cells += grid + [replace(cell, variant=variant) for cell in grid for variant in task.variants]
            asked = dict.fromkeys((cell.seed, cell.item) for cell in grid)
            cells += [Cell(subset, name, 0, 0, *pair, control) for pair in asked for control in task.controls]
            if with_bases and has_base(task):
                cells += base_cells(subset, name)
    return [replace(cell, repeat=repeat) if repeat else cell for cell in cells for repeat in range(repeats)]


def still_planned(earlier: Iterable[Row], cells: Iterable[Cell], seeds: Sequence[int]) -> list[Cell]:
    """The cells that an earlier attempt added beyond its grid, if this grid has their lengths and lacks their seeds."""
    places = {(*cell.series, cell.context_length) for cell in cells}
    added = (row.cell for row in earlier if row.sequential or row.confirmation)
    return [cell for cell in added if is_added(cell, seeds) and (*cell.series, cell.context_length) in places]


def is_added(cell: Cell, seeds: Sequence[int]) -> bool:
    """Whether a design added it beyond the plan. A base starts at seed 0, so that it stays when the seeds grow."""
    return cell.seed > 0 if cell.is_base else cell.seed not in seeds


def in_sending_order(cells: Iterable[Cell]) -> list[Cell]:
    """Sorts cells from short to long. On one haystack the deepest needle goes first, so its prefix serves the rest."""
    return sorted(cells, key=lambda cell: (cell.context_length, cell.subset, cell.seed, cell.task, -cell.depth_percent))


def _share_out(wanted: int, sizes: Mapping[str, int]) -> dict[str, int]:
    """Divides a number of cells equally among the tasks, but gives none more than it has."""
    shares: dict[str, int] = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        shares[name] = min(sizes[name], -(-wanted // (len(sizes) - len(shares))))
        wanted -= shares[name]
    return shares


def _spread(
    count: int, lengths: Sequence[int], depths: Sequence[float], seeds: Sequence[int], items: int | None
) -> Iterator[tuple[int, float, int, int | None]]:
    """Picks `count` places, even over the lengths. Depths shift from one length to the next; records stay the same."""
    each, extra = divmod(count, len(lengths))
    with_extra = {round(step * (len(lengths) - 1) / max(1, extra - 1)) for step in range(extra)}
    draws = len(seeds) * (items or 1)
    most = each + bool(extra)
    used = 0
    for position, length in enumerate(lengths):
        picks = each + (position in with_extra)
        phase = (0.5 + used * _GOLDEN) % 1
        used += bool(picks)
        for pick in range(picks):
            if most <= draws:
                band = min(picks, len(depths))
                draw, depth = pick * draws // most, int((pick % band + phase) * len(depths) / band)
            else:
                draw, depth = pick % draws, int((pick // draws + phase) * len(depths) / -(-picks // draws))
            item, seed = divmod(draw, len(seeds))
            yield length, depths[depth], seeds[seed], item if items else None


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
    of_records = [cell for cell in cells if cell.item is not None and cell.variant is None]
    for record, (cell, *_) in grouped(of_records, _record).items():
        fit.least_lengths[record] = builder.bare(cell, make_problem(tasks[cell.task], cell)).tokens + SLACK + reserve
    for (subset, task), series in grouped(of_records, lambda cell: cell.series).items():
        fitting = [cell for cell in series if not fit.too_long(cell)]
        fit.never_asked |= set(map(_record, series)) - set(map(_record, fitting))
        tested = {cell.context_length for cell in fitting}
        partial = {_record(cell) for cell in series if cell.context_length in tested and fit.too_long(cell)}
        fit.partial |= partial
        if partial:
            notices.warn(
                "records_too_long",
                f"{len(partial):,} of the {len(set(map(_record, series))):,} records of {task} ({subset}) are too long "
                f"for the shorter lengths, so lengths are compared without them. A shortest length of "
                f"{max(fit.least_lengths[record] for record in partial):,} would keep them all.",
                subset,
            )
    return fit


def _record(cell: Cell) -> RecordKey:
    return cell.subset, cell.task, cell.item
