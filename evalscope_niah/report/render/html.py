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

from evalscope_niah.core.states import State
from evalscope_niah.report import wording
from evalscope_niah.report.blocks import Block
from evalscope_niah.report.score_grid import colours


def write_page(path: Path, title: str, blocks: Sequence[Block], cells: dict[str, Any] | None = None) -> Path:
    """`cells` are what a heatmap's square or a record's row opens."""
    from evalscope_niah.report.render import curves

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
