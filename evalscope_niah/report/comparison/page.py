"""The comparison's page: one file with no script, that needs no network."""

import base64
import shlex
from pathlib import Path

from evalscope_niah.report import decision
from evalscope_niah.report.comparison import view as shared
from evalscope_niah.report.page import cells_file, shortened, templates

Pictures = dict[tuple[int, str], Path]
"""By run and subset: the curves for the baseline, and a difference map for each other run."""
MOST_FLIPS = 500


def write_page(view: shared.View, pictures: Pictures, path: Path) -> Path:
    files = [cells_file(run, path.parent) for run in view.runs]

    def command(index: int, row: int) -> str:
        file = f"./{files[index]}" if files[index].startswith("-") else files[index]
        return shlex.join(["evalscope-niah", "reconstruct", file, "--row", str(row)])

    html = (
        templates()
        .get_template("comparison.html")
        .render(
            view=view,
            shared=shared,
            decision=decision,
            pictures={key: base64.b64encode(file.read_bytes()).decode() for key, file in pictures.items()},
            command=command,
            shortened=shortened,
            most_flips=MOST_FLIPS,
        )
    )
    path.write_bytes(html.encode("utf-8", "backslashreplace"))
    return path
