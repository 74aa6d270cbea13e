"""The one way in: a path, a hub id or inline records become a table."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from evalscope_niah.core.cell import Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import ResolvedSource
from evalscope_niah.sources.decoding import decode, read_bytes
from evalscope_niah.sources.tables import hub
from evalscope_niah.sources.tables.archives import unpacked
from evalscope_niah.sources.tables.delimited import read_delimited
from evalscope_niah.sources.tables.json_records import read_json, table_from_objects, table_from_value
from evalscope_niah.sources.tables.table import Names, SourceTable
from evalscope_niah.sources.tables.workbook import read_workbook
from evalscope_niah.sources.yaml_text import load_yaml

Source = str | list[dict[str, Any]]
_SUFFIXES = (
    *hub.TEXT_SUFFIXES,
    *hub.PACKED_SUFFIXES,
    ".ndjson",
    ".yaml",
    ".yml",
    ".txt",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".parquet",
)


class TableOptions(BaseModel):
    """How to read a task's data, where the data does not show it."""

    encoding: str | None = Field(None, description="A text file's encoding. Detected by default.")
    delimiter: str | None = Field(None, min_length=1, max_length=1, description="Between cells. Detected by default.")
    sheet: str | None = Field(None, coerce_numbers_to_str=True, description="The sheet of a workbook with several.")
    hub: Literal["auto", "modelscope", "huggingface"] = Field("auto", description="Where a data set's id is looked up.")
    config: str | None = Field(None, description="The configuration of a hub data set that has several.")
    language: Language | None = Field(None, description="The language of the prompts' wording. Detected by default.")

    @field_validator("delimiter", mode="before")
    @classmethod
    def _tab(cls, value: Any) -> Any:
        return "\t" if value in ("tab", "\\t") else value


def read_table(
    source: Source,
    setting: str,
    options: TableOptions,
    resolved: ResolvedSource,
    known: Names,
    split: str | None = None,
    usual_splits: Sequence[str] = ("test", "validation"),
) -> SourceTable:
    if not isinstance(source, str):
        table = table_from_objects(setting, source)
    elif (path := Path(source).expanduser()).is_file():
        table = _read_file(path, options, resolved, known)
    elif path.is_dir() or is_hub_id(source):
        folder = path if path.is_dir() else hub.fetch(source, options.hub, setting)
        table = hub.read_data_set(
            source,
            folder,
            options.config,
            split,
            usual_splits,
            resolved,
            lambda file: _read_file(file, options, resolved, known),
        )
    else:
        raise InputError(f"{setting}: {source!r} does not exist (looked for {path.absolute()}).")
    if not table.records:
        raise InputError(f"{table.source} holds no records. It needs a header and at least one row below it.")
    table.resolved = resolved
    return table


def is_hub_id(source: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)) and not source.lower().endswith(_SUFFIXES)


def _read_file(path: Path, options: TableOptions, resolved: ResolvedSource, known: Names) -> SourceTable:
    data, found = read_bytes(path), resolved.format_of(path)
    name, data = unpacked(str(path), data)
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(name, data, options.sheet, known.all, found)
    if data.startswith(b"PAR1"):
        return table_from_objects(name, hub.parquet_rows(name, data))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old-style or encrypted Excel file. Save it as xlsx, CSV or JSON Lines.")
    warnings: list[str] = []
    text, suffix = decode(data, name, options.encoding, "task_args.encoding", warnings.append, found), Path(name).suffix
    if fenced := re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, re.DOTALL):  # As copied from a chat.
        text = fenced[1]
    if suffix.lower() in (".yaml", ".yml"):
        table = table_from_value(name, load_yaml(text, Path(name), text_under=None), known)
    elif suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        table = read_json(name, text, known)
    else:
        table = read_delimited(name, text, options.delimiter, known.all, found)
    table.notes += warnings
    return table


def portable(source: Source, folder: Path) -> str:
    """A name for the data that holds from any working folder. Inline records are saved under `folder`."""
    if isinstance(source, str):
        path = Path(source).expanduser()
        return str(path.resolve()) if path.exists() else source
    text = json.dumps(source, ensure_ascii=False, default=str)
    path = folder / f"records_{digest([text])[:12]}.json"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return str(path.resolve())


def digest(values: Iterable[object]) -> str:
    found = hashlib.sha256()
    for value in values:
        found.update(json.dumps(value).encode())
    return found.hexdigest()
