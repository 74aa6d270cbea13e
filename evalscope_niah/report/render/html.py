"""Blocks as a page: one file that needs no network."""

import base64
import json
import os
import shlex
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evalscope_niah.core.messages import readable
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State
from evalscope_niah.report import wording
from evalscope_niah.report.blocks import Block
from evalscope_niah.report.score_grid import colours
from evalscope_niah.store.cells_file import CELLS_NAME
from evalscope_niah.tasks.optional import Explains, Explanation
from evalscope_niah.tasks.registry import built_in

MOST_CELLS = 50_000


def write_page(path: Path, title: str, blocks: Sequence[Block], run: Run | None = None) -> Path:
    """Writes the page, with the cells of the `run`, which a heatmap's square or a record's row opens."""
    from evalscope_niah.report.render import curves

    cells = run and _page_cells(run, path.parent)
    # No text in it can then end the script element that holds it.
    embedded = json.dumps(cells, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    html = _template().render(
        title=title, blocks=blocks, cells=Markup(embedded), curves=curves, place=lambda file: place(file, path.parent)
    )
    path.write_bytes(html.encode("utf-8", "backslashreplace"))
    return path


def place(file: Path, folder: Path) -> tuple[str, str]:
    """A file as a command names it, and its path from the page's folder. Neither shows the machine's own folders."""
    file = file.resolve() if file.is_absolute() else file
    try:
        from_page = Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On another drive.
        from_page = file.resolve().as_posix()
    if file.is_relative_to(Path.cwd()):
        file = file.relative_to(Path.cwd())
    typed = from_page if file.is_absolute() else file.as_posix()
    return shlex.quote(f"./{typed}" if typed.startswith("-") else typed), from_page


@cache
def _template() -> Any:
    pages = Environment(
        loader=PackageLoader("evalscope_niah.report.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    tiles = {state.name.lower(): _hatch_tile(state) for state in State if state.meaning.hatch}
    pages.globals.update(wording=wording, colours=colours, tiles=tiles)
    pages.filters.update(
        value=wording.table_value,
        kind=lambda block: type(block).__name__,
        quoted=shlex.quote,
        base64=lambda path: base64.b64encode(path.read_bytes()).decode(),
    )
    return pages.get_template("page.html")


def _hatch_tile(state: State) -> tuple[int, str, str]:
    """The size and SVG path of a tile that looks like the heatmap's hatching, and the sign that stands in on paper."""
    hatch = state.meaning.hatch
    size = 15 - 2 * len(hatch)
    half = size / 2
    rising, falling = f"M0 {size}L{size} 0", f"M0 0L{size} {size}"
    level, upright = f"M0 {half}H{size}", f"M{half} 0V{size}"
    paths = {"/": rising, "\\": falling, "x": rising + falling, "-": level, "|": upright, "+": level + upright}
    paths |= {".": "M3 3h1v1h-1z", "o": "M3 3h3v3h-3z", "O": "M2 2h6v6h-6z"}
    return size, paths[hatch[0]], hatch.replace("\\", "╲")[:3]


def _page_cells(run: Run, folder: Path) -> dict[str, Any]:
    """The cells as page.js reads them. Strings recur from cell to cell, so each is stored once and numbered."""
    texts: dict[str, int] = {"": 0}

    def text(value: str | None) -> int:
        return texts.setdefault(wording.shortened(value or ""), len(texts))

    def cell(number: int, row: Row) -> list[Any]:
        judge, task = row.judge, _explainer(row.task)
        explained = task.explain(row) if task and row.expected else Explanation("\n".join(row.expected))
        grading = (f"The judge failed: {judge.error}" if judge.error else judge.reason) if judge else None
        if judge and judge.disagrees:
            grading = f"{grading or ''} (The rule disagrees: it gives {wording.table_value(row.rule_score)}.)"
        facts = {"seed": row.seed, "record": row.item, "repeat": row.repeat or None, "scorer": row.scorer}
        facts |= {"failure": row.failure, "read by": row.read_by}
        facts |= {"prompt tokens": row.prompt_tokens, "cached tokens": row.usage.cached_tokens}
        facts |= {"finish reason": row.finish_reason}
        needles = [
            [*(text(readable(piece)) for piece in (each.before, each.text, each.after)), each.depth_percent, each.found]
            for each in row.needles
        ]
        return [
            *(number, row.item, row.context_length, row.depth_percent, row.score, row.uses_depth, bool(row.recipe)),
            *map(text, (row.subset, row.report_label, row.variant, row.state.meaning.label, row.reason, row.question)),
            *map(text, (*explained, row.response, grading, _listed(facts), _listed(row.details))),
            needles,
        ]

    # The lowest scores are the ones that people look up.
    chosen = sorted(enumerate(run.rows), key=lambda pair: (not pair[1].was_sent, pair[1].score or 0))
    rows = [cell(number, row) for number, row in chosen[:MOST_CELLS]]
    file = place(run.path or folder / CELLS_NAME, folder)
    return {"file": file, "rows": rows, "texts": list(texts), "all": len(run.rows)}


@cache
def _explainer(name: str) -> Explains | None:
    task = built_in(name)
    return task if isinstance(task, Explains) else None


def _listed(values: dict[str, Any]) -> str:
    return " · ".join(f"{name}: {wording.shortened(value)}" for name, value in values.items() if value is not None)
