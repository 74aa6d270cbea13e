"""The report page: one file that needs no network, with its charts."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evalscope_niah.analysis.figures import ScoreSummary
from evalscope_niah.analysis.summary import Summary
from evalscope_niah.analysis.weak_spots import DepthScore
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State
from evalscope_niah.report import sentences, tables, wording
from evalscope_niah.report.notices import advice, all_notices
from evalscope_niah.report.score_grid import ScoreGrid, colours
from evalscope_niah.report.summary_file import settings_in_force
from evalscope_niah.report.wording import depth_label, length_labels
from evalscope_niah.stats.intervals import Estimate
from evalscope_niah.store.cells_file import CELLS_NAME
from evalscope_niah.store.scores import on_grid

MOST_CELLS = 50_000
MOST_ROWS = 2000
MOST_CHARACTERS = 6000
RANGES = {"context_lengths": "context_lengths_", "document_depth_percents": "document_depth_percent_"}
"""Each explicit list, and how the settings of the range that it replaces begin."""
LEFT, RIGHT, TOP, BOTTOM = 38, 470, 10, 180
MOST_LABELS = 8


def write_page(run: Run, summary: Summary, path: Path) -> Path:
    by_subset = grouped(run.rows, lambda row: row.subset)
    subsets = {name: _views(rows, summary.subsets[name].part.pooled_tasks) for name, rows in by_subset.items()}
    html = (
        templates()
        .get_template("page.html")
        .render(
            summary=summary,
            subsets=subsets,
            notices=all_notices(summary),
            advice=advice(summary),
            used={
                **{name: getattr(summary.info, name) for name in ("tokenizer", "haystacks", "judge")},
                "scorers": summary.scorers,
                "server": wording.server_identity(summary.info.server),
            },
            settings=_shown(settings_in_force(summary), run),
            cells=_embedded(_cells(run, path.parent)),
        )
    )
    path.write_bytes(html.encode("utf-8", "backslashreplace"))
    return path


@cache
def templates() -> Environment:
    pages = Environment(
        loader=PackageLoader("evalscope_niah.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals.update(
        sentences=sentences,
        wording=wording,
        tables=tables,
        colours=colours,
        states=[state for state in State if state.meaning.hatch],
        hatch_tile=_hatch_tile,
        curve_chart=curve_chart,
        depth_chart=depth_chart,
        most_rows=MOST_ROWS,
    )
    pages.filters.update(value=wording.table_value, setting=_setting)
    pages.globals["parts"] = pages.get_template("parts.html").module
    return pages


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


def _shown(settings: dict[str, Any], run: Run) -> dict[str, Any]:
    """Those that had an effect."""
    # A merge drops a list on which its runs differ, so an absent list has replaced its range too.
    unused = [start for name, start in RANGES.items() if settings.get(name, True)]
    if run.info.task_settings:
        settings = {**settings, "task_args": None}
        settings |= {
            f"{task}: {name}": value
            for task, arguments in run.info.task_settings.items()
            for name, value in arguments.items()
        }
    depths = sorted({row.depth_percent for row in on_grid(run.rows) if row.uses_depth})
    if not depths:
        unused.append("document_depth")
    elif (run.info.spec.document_depth_percents or depths) != depths:
        settings, unused = {**settings, "document_depth_percents": depths}, [*unused, "document_depth_percent_"]
    if run.info.spec.task and not run.info.haystacks:
        unused += ["haystack", "shuffle_sentences"]
    return {name: value for name, value in settings.items() if value is not None and not name.startswith(tuple(unused))}


def _views(rows: Sequence[Row], pooled_tasks: Sequence[str]) -> dict[str, Any]:
    tasks = grouped(rows, lambda row: row.report_label)
    return {
        "grid": ScoreGrid.of([row for row in rows if row.report_label in pooled_tasks]),
        "tasks": {task: ScoreGrid.of(task_rows) for task, task_rows in tasks.items()} if len(tasks) > 1 else {},
        "has_controls": any(row.context_length == 0 for row in rows),
    }


def _cells(run: Run, folder: Path) -> dict[str, Any]:
    """What the page shows of each cell. Texts recur from cell to cell, so each is stored once and given by number."""
    texts: dict[str, int] = {"": 0}

    def text(value: str | None) -> int:
        return texts.setdefault(shortened(value or ""), len(texts))

    def cell(number: int, row: Row) -> list[Any]:
        judge = row.judge
        grading = (f"The judge failed: {judge.error}" if judge.error else judge.reason) if judge else None
        if judge and judge.disagrees:
            grading = f"{grading or ''} (The rule disagrees: it gives {wording.table_value(row.rule_score)}.)"
        facts = {"seed": row.seed, "record": row.item, "repeat": row.repeat or None, "scorer": row.scorer}
        facts |= {"failure": row.failure, "read by": row.read_by}
        facts |= {"prompt tokens": row.prompt_tokens, "finish reason": row.finish_reason}
        return [
            *(
                number,
                row.item,
                row.context_length,
                row.depth_percent,
                row.score,
                row.uses_depth,
                row.recipe is not None,
            ),
            *map(
                text,
                (
                    row.subset,
                    row.report_label,
                    row.variant,
                    row.state.meaning.label,
                    row.reason,
                    row.question,
                ),
            ),
            *map(text, ("\n".join(row.expected), row.response, grading, _listed(facts), _listed(row.details))),
            [[text(n.before), text(n.text), text(n.after), n.depth_percent, n.found] for n in row.needles],
        ]

    # The lowest scores are the ones that people look up.
    chosen = sorted(enumerate(run.rows), key=lambda pair: (not pair[1].was_sent, pair[1].score or 0))
    rows = [cell(number, row) for number, row in chosen[:MOST_CELLS]]
    return {"file": cells_file(run, folder), "rows": rows, "texts": list(texts), "all": len(run.rows)}


def cells_file(run: Run, folder: Path) -> str:
    """Relative to the page, so that the folder can be moved or shared."""
    if run.path is None:
        return CELLS_NAME
    try:
        return Path(os.path.relpath(run.path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On another drive.
        return run.path.resolve().as_posix()


def shortened(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} more characters are in the cells file]\n{text[-half:]}"


def _listed(values: dict[str, Any]) -> str:
    return " · ".join(f"{name}: {_setting(value)}" for name, value in values.items() if value is not None)


def _setting(value: Any) -> str:
    return shortened(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _embedded(value: Any) -> Markup:
    """JSON in which no text can end the script element that holds it."""
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


@dataclass(frozen=True)
class Point:
    x: float
    label: str
    entry: Estimate
    mean: float | None = None
    """Of the cells there, where the entry is fitted."""


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    base: Point | None = None
    holds: tuple[float, float, float] | None = None
    """Where the effective length's range starts, its estimate, and where the range ends."""

    @staticmethod
    def y(score: float) -> float:
        return round(BOTTOM - score * (BOTTOM - TOP), 1)

    @property
    def ticks(self) -> list[Point]:
        points = [self.base, *self.points] if self.base else self.points
        return points[:: math.ceil(len(points) / MOST_LABELS) or 1]

    @property
    def stretches(self) -> list[list[Point]]:
        """Runs of scored points. No line is drawn across a length that has no score."""
        runs = groupby(self.points, lambda point: point.entry.score is not None)
        return [list(points) for scored, points in runs if scored]

    def path(self, points: Sequence[Point], key: str) -> str:
        return " ".join(f"{point.x},{self.y(getattr(point.entry, key))}" for point in points)


def curve_chart(part: ScoreSummary) -> Chart:
    """A task's base, and its curve at the lengths that have a score."""
    lengths = [0] * bool(part.base) + [point.context_length for point in part.curve]
    points = _chart([*filter(None, [part.base]), *part.curve], length_labels(lengths)).points
    means = {entry.context_length: entry.score for entry in part.by_length}
    points = [replace(point, mean=means.get(tokens)) for tokens, point in zip(lengths, points, strict=True)]

    def x(tokens: int) -> float:
        return max((point.x for at, point in zip(lengths, points, strict=True) if 0 < at <= tokens), default=LEFT)

    found = part.effective_length
    holds = (x(found.low), x(found.tokens), x(found.high)) if found.tokens and not part.judge_fault else None
    return Chart(points[1:], points[0], holds) if part.base else Chart(points, None, holds)


def depth_chart(entries: Sequence[DepthScore]) -> Chart:
    return _chart(entries, [depth_label(entry.depth_percent) for entry in entries])


def _chart(entries: Sequence[Estimate], labels: Sequence[str]) -> Chart:
    step = (RIGHT - LEFT) / max(len(entries), 1)
    return Chart([Point(round(LEFT + (i + 0.5) * step, 1), labels[i], entry) for i, entry in enumerate(entries)])
