"""Runs of simulated models, built row by row without a server."""

import hashlib
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from evalscope_niah import designs
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.report.summary_file import summary_json
from evalscope_niah.store.cells_file import CELLS_NAME, write_cells
from evalscope_niah.store.migration import migrated_row, migrated_run

LENGTHS = tuple(range(1000, 11000, 1000))
DEPTHS = tuple(range(0, 100, 10))
Outcome = float | str | dict[str, Any]


def make_row(length: int, depth: float, outcome: Outcome, **fields: Any) -> Row:
    """`outcome` is a score, a status, a cause of skipping, or the row's fields."""
    if outcome in ("search", "budget", "window", "size", "pending"):
        outcome = {"status": "skipped", "skipped_by": outcome}
    elif isinstance(outcome, str):
        outcome = {"status": outcome}
    elif not isinstance(outcome, dict):
        outcome = {"score": float(outcome)}
    record = {
        "subset": "english",
        "context_length": length,
        "depth_percent": depth,
        "status": "ok",
        **fields,
        **outcome,
    }
    if record["status"] != "skipped":
        record.setdefault(
            "prompt_sha256", hashlib.sha256(f"{length} {depth} {record.get('seed')}".encode()).hexdigest()
        )
    if record["status"] == "ok":
        usage = {"input_tokens": length, "output_tokens": 10}
        record = {"scorer": "rule", "prompt_tokens": length, "usage": usage, **record}
    return migrated_row(record)


def make_rows(
    outcome: Callable[[int, float], Outcome],
    lengths: Sequence[int] = LENGTHS,
    depths: Sequence[float] = DEPTHS,
    **fields: Any,
) -> list[Row]:
    return [make_row(length, depth, outcome(length, depth), **fields) for length in lengths for depth in depths]


def make_run(*rows: list[Row], model: str = "model", **info: Any) -> Run:
    """`info` is the run's entry in a file that has no spec."""
    return migrated_run(model, [row.model_copy(update={"model": model}) for part in rows for row in part], info)


def noisy(rng: random.Random, chance: Callable[[int], float]) -> Callable[[int, float], float]:
    """A model that finds the needle with a chance that depends on the length."""
    return lambda length, _: float(rng.random() < chance(length))


def save(run: Run, folder: Path) -> Path:
    run.path = folder / CELLS_NAME
    write_cells(run, run.path)
    return run.path


def summary_of(run: Run, *options: Any) -> dict[str, Any]:
    """As the summary file holds it."""
    return summary_json(designs.summary_of(run, *options))


def question_run(outcome: Callable[[int], Callable[[int, float], Outcome]], alone: Callable[[int], float]) -> Run:
    """Six questions, each with its two controls."""
    rows = []
    for item in range(6):
        own = {"task": "cases", "item": item, "question": f"Question {item}?", "response": f"reply to {item}"}
        rows += make_rows(outcome(item), LENGTHS[:3], [0, 50, 100], **own)
        rows.append(make_row(0, 0, alone(item), variant="context_only", needles=[{"text": "Its context."}], **own))
        rows.append(make_row(0, 0, 0, variant="no_context", **own))
    return make_run(rows)
