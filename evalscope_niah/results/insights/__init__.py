"""What the `cases` and `many_shot` tasks show beyond a score by length, from their rows alone."""

from collections.abc import Sequence
from typing import Any

from evalscope_niah.results.insights.cases import case_insights
from evalscope_niah.results.insights.many_shot import many_shot_insights
from evalscope_niah.results.rows import Row


def insights(rows: Sequence[Row]) -> dict[str, Any]:
    """Figures, `lines` and `tables` for the rows of one subset and task, variants included."""
    describe = {"cases": case_insights, "many_shot": many_shot_insights}.get(rows[0].task) if rows else None
    return describe(rows) if describe and any(row.score is not None for row in rows) else {}
