"""Any table of id, length and score."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.sources import ResolvedSource
from evalscope_niah.settings.values import token_count
from evalscope_niah.sources.tables.reading import TableOptions, read_table
from evalscope_niah.sources.tables.table import Names, Record, SourceTable, column_key
from evalscope_niah.store.imported.samples import CUT_OFF, Results, Sample

LENGTH_NAMES = ("context_length", "length", "token_count", "tokens", "num_tokens", "input_tokens", "prompt_tokens")
USUAL_NAMES = {
    "id": ("id", "sample_id", "question_id", "index", "idx"),
    "length": LENGTH_NAMES,
    "score": ("score", "accuracy", "acc", "correct", "is_correct", "grade"),
    "task": ("task",),
}
_EMPTY = ("", "nan", "null", "none", "n/a", "na", "-")
_NOTHING = (*_EMPTY, "error")
_VERDICTS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class NoSuchColumns(InputError):
    """The file may be something else than a table of results."""


def read_results_table(path: Path, columns: Mapping[str, str], benchmark: str) -> Results:
    if unknown := next((role for role in columns if role not in USUAL_NAMES), None):
        raise InputError(f"--columns: {unknown!r} is no role. {suggest(unknown, USUAL_NAMES)}")
    names = {column_key(name) for usual in (columns.values(), *USUAL_NAMES.values()) for name in usual}
    scores = {column_key(name) for name in ([columns["score"]] if "score" in columns else USUAL_NAMES["score"])}
    nested = read_table(str(path), "RUN", TableOptions.model_validate({}), ResolvedSource(), Names(names, scores))
    table = replace(nested, columns={}, records=[])
    for record in nested.records:
        table.add(record.place, _fields({nested.columns[key]: value for key, value in record.values.items()}))
    keys = {role: table.column(role, columns.get(role), usual, guess=True) for role, usual in USUAL_NAMES.items()}
    if lacking := [role for role in ("id", "length", "score") if keys[role] is None]:
        raise NoSuchColumns(
            f"As a table of results it has no column for the {' or the '.join(lacking)}. Its columns are "
            f"{table.listed_columns}. Name them, as in --columns id=index,length=token_count,score=score."
        )
    samples = [_sample(table, record, keys, benchmark) for record in table.records]
    used = ", ".join(f"{role}={table.columns[key]}" for role, key in keys.items() if key)
    notes = table.notes if columns else [*table.notes, f"The columns are read as {used}."]
    return Results(path, benchmark, path.name.partition(".")[0] or path.name, samples, notes[:10])


def _fields(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An inner field is named by its path, such as `usage.prompt_tokens`."""
    for name, value in values.items():
        yield f"{prefix}{name}", value
        if isinstance(value, Mapping):
            yield from _fields(value, f"{prefix}{name}.")


def _sample(table: SourceTable, record: Record, keys: Mapping[str, str | None], benchmark: str) -> Sample:
    identity, length, score, task = (table.text(record, keys[role]) for role in USUAL_NAMES)
    if not identity:
        raise table.fault(record, keys["id"], "the id is empty.")
    try:
        tokens = None if length.lower() in (*_NOTHING, "0") else token_count(length.removesuffix(".0"))
    except ValueError:
        raise table.fault(record, keys["length"], f"{length[:40]!r} is no length in tokens.") from None
    try:
        value = None if score.lower() in _NOTHING else _score(score.lower())
    except ValueError:
        raise table.fault(record, keys["score"], f"{score[:40]!r} is no score.") from None
    sample = Sample(record.place, identity.removesuffix(".0"), task or benchmark, tokens, value)

    def said(key: str) -> str:
        return str(record.values.get(key)).strip().lower()

    finishes = [said(key) for key in record.values if key.endswith(("finishreason", "stopreason"))]
    if said("error") not in (*_EMPTY, "false", "0") or said("status") in ("error", "failed"):
        return replace(sample, trouble="failed")
    if any(each in CUT_OFF for each in finishes) or said("truncated") == "true":
        return replace(sample, trouble="cut off")
    return sample


def _score(text: str) -> float:
    if text in _VERDICTS:
        return _VERDICTS[text]
    number = float(text.replace(",", ".").removesuffix("%"))
    if not math.isfinite(number):
        raise ValueError(text)
    return number / 100 if text.endswith("%") else number
