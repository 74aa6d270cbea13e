"""What the page shows of each cell, once its square is chosen."""

from functools import cache
from pathlib import Path
from typing import Any

from evalscope_niah.core.messages import readable
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.report.render.html import place
from evalscope_niah.report.wording import shortened, table_value
from evalscope_niah.store.cells_file import CELLS_NAME
from evalscope_niah.tasks.optional import Explains, Explanation
from evalscope_niah.tasks.registry import built_in

MOST_CELLS = 50_000


def page_cells(run: Run, folder: Path) -> dict[str, Any]:
    """The cells as page.js reads them. Strings recur from cell to cell, so each is stored once and numbered."""
    texts: dict[str, int] = {"": 0}

    def text(value: str | None) -> int:
        return texts.setdefault(shortened(value or ""), len(texts))

    def cell(number: int, row: Row) -> list[Any]:
        judge, explained = row.judge, _explanation(row)
        grading = (f"The judge failed: {judge.error}" if judge.error else judge.reason) if judge else None
        if judge and judge.disagrees:
            grading = f"{grading or ''} (The rule disagrees: it gives {table_value(row.rule_score)}.)"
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


def _explanation(row: Row) -> Explanation:
    task = _explainer(row.task)
    return task.explain(row) if task and row.expected else Explanation("\n".join(row.expected))


@cache
def _explainer(name: str) -> Explains | None:
    task = built_in(name)
    return task if isinstance(task, Explains) else None


def _listed(values: dict[str, Any]) -> str:
    return " · ".join(f"{name}: {shortened(value)}" for name, value in values.items() if value is not None)
