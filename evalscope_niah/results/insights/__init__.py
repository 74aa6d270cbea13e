"""What the `cases` and `many_shot` tasks show beyond a score by length, from their rows alone."""

from collections.abc import Sequence
from typing import Any

from evalscope_niah.core.rows import Row
from evalscope_niah.tasks.cases.insights import case_insights
from evalscope_niah.tasks.many_shot.insights import many_shot_insights


def insights(rows: Sequence[Row]) -> dict[str, Any]:
    """Figures, `lines` and `tables` for the rows of one subset and task, variants included."""
    describe = {"cases": case_insights, "many_shot": many_shot_insights}.get(rows[0].task) if rows else None
    return describe(rows) if describe and any(row.score is not None for row in rows) else {}
