"""Lists a run's cells, spreads a `limit` over them, and puts them in sending order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.settings.model import MAX_CELLS
from evalscope_niah.tasks.base import Task

_GOLDEN = 0.6180339887498949


def list_cells(
    subsets: Sequence[Language],
    tasks: Mapping[str, Task],
    lengths: Sequence[int],
    depths: Mapping[str, Sequence[float]],
    seeds: Sequence[int],
    limit: int | float | None,
    repeats: int,
) -> list[Cell]:
    sizes = {name: len(lengths) * len(depths[name]) * len(seeds) * (task.items or 1) for name, task in tasks.items()}
    whole = sum(sizes.values())
    wanted = whole if limit is None else max(1, int(whole * limit)) if isinstance(limit, float) else min(limit, whole)
    shares = _share_out(wanted, sizes)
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
    return [replace(cell, repeat=repeat) if repeat else cell for cell in cells for repeat in range(repeats)]


def still_planned(added: Iterable[Cell], cells: Iterable[Cell], seeds: Sequence[int]) -> list[Cell]:
    """Of the cells that an earlier attempt added, those on this grid that have not become its own."""
    places = {(cell.subset, cell.task, cell.context_length) for cell in cells}
    return [at for at in added if at.seed not in seeds and (at.subset, at.task, at.context_length) in places]


def in_sending_order(cells: Iterable[Cell]) -> list[Cell]:
    """Short to long. Cells on one haystack are neighbours, deepest needle first: its prefix then serves the rest."""
    return sorted(cells, key=lambda cell: (cell.context_length, cell.subset, cell.seed, cell.task, -cell.depth_percent))


def _share_out(wanted: int, sizes: Mapping[str, int]) -> dict[str, int]:
    """Equal shares, but none above its task's size."""
    shares: dict[str, int] = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        shares[name] = min(sizes[name], -(-wanted // (len(sizes) - len(shares))))
        wanted -= shares[name]
    return shares


def _spread(
    count: int, lengths: Sequence[int], depths: Sequence[float], seeds: Sequence[int], items: int | None
) -> Iterator[tuple[int, float, int, int | None]]:
    """`count` places, even over the lengths. Depths shift from one length to the next; records stay the same."""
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
