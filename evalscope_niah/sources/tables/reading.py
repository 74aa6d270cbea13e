"""The one way in: a file, an archive, a data set or inline records become a table."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from evalscope_niah.core.cell import Language
from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.sources import ResolvedSource
from evalscope_niah.sources import hubs
from evalscope_niah.sources.decoding import decode, read_bytes
from evalscope_niah.sources.tables.json_records import read_json, table_from_objects, table_from_value
from evalscope_niah.sources.tables.sheets import read_delimited, read_workbook
from evalscope_niah.sources.tables.table import Names, SourceTable
from evalscope_niah.sources.yaml_text import load_yaml

Source = str | list[dict[str, Any]]
_TEXT_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_OTHER_SUFFIXES = (".ndjson", ".yaml", ".yml", ".txt", ".xlsx", ".xlsm", ".xls", ".parquet")
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_MOST_BYTES = 500_000_000
_BESIDE_THE_DATA = ("__macosx/", ".", "readme", "licen")
_HUBS: dict[str, hubs.Hub] = {"modelscope": "ModelScope", "huggingface": "Hugging Face"}
_DATA_FILES = [f"*{suffix}" for suffix in (*_TEXT_SUFFIXES, ".parquet", ".arrow", ".gz")]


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
    elif path.is_dir() or _is_hub_id(source):
        folder = path if path.is_dir() else _fetch(source, options.hub, setting)
        table = _read_data_set(source, folder, options, resolved, known, split, usual_splits)
    else:
        raise InputError(f"{setting}: {source!r} does not exist (looked for {path.absolute()}).")
    if not table.records:
        raise InputError(f"{table.source} holds no records. It needs a header and at least one row below it.")
    table.resolved = resolved
    return table


def _is_hub_id(source: str) -> bool:
    is_a_file = source.lower().endswith(_TEXT_SUFFIXES + _PACKED_SUFFIXES + _OTHER_SUFFIXES)
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)) and not is_a_file


def _read_file(path: Path, options: TableOptions, resolved: ResolvedSource, known: Names) -> SourceTable:
    data, found = read_bytes(path), resolved.format_of(path)
    name, data = _unpacked(str(path), data)
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(name, data, options.sheet, known.all, found)
    if data.startswith(b"PAR1"):
        return table_from_objects(name, _parquet_rows(name, data))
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


def _unpacked(name: str, data: bytes) -> tuple[str, bytes]:
    """The name and bytes of the table in a compressed file. A workbook or any other file comes back as it is."""
    try:
        for signature, opener in _OPENERS.items():
            if data.startswith(signature):
                name, data = str(PurePath(name).with_suffix("")), opener(io.BytesIO(data)).read(_MOST_BYTES + 1)
                _require_within_the_limit(name, len(data))
        if (archive := _zip(name, data)) and "[Content_Types].xml" not in archive.namelist():
            tables = list(filter(_is_data, archive.namelist()))
            if len(tables) != 1:
                raise InputError(f"{name} should hold one table, and has {tables[:5]}. Unpack the one to read.")
            name, data = f"{name}/{tables[0]}", archive.read(tables[0])
            _zip(name, data)  # It may be a workbook, which is packed again.
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is not an xlsx workbook or an archive that can be opened ({error}).") from None
    return name, data


def _is_data(part: str) -> bool:
    return not part.endswith("/") and not any(
        each.lower().startswith(_BESIDE_THE_DATA) for each in (part, PurePath(part).name)
    )


def _zip(name: str, data: bytes) -> zipfile.ZipFile | None:
    if not data.startswith(b"PK\x03\x04"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    _require_within_the_limit(name, sum(part.file_size for part in archive.infolist()))
    return archive


def _require_within_the_limit(name: str, size: int) -> None:
    if size > _MOST_BYTES:
        raise InputError(f"{name} unpacks to more than {_MOST_BYTES // 10**6} MB, which is the limit.")


def _fetch(repo: str, hub: str, setting: str) -> Path:
    """The data set's folder: fresh from the first hub that has it, else from an earlier download."""
    order = _HUBS.values() if hub == "auto" else [_HUBS[hub]]
    try:
        return hubs.fresh_or_cached(order, repo, ["README.md", *_DATA_FILES], "dataset")
    except hubs.HubError as error:
        raise InputError(f"{setting}: {repo!r} is no file or folder here, and {error}.") from None


def _read_data_set(
    source: str,
    folder: Path,
    options: TableOptions,
    resolved: ResolvedSource,
    known: Names,
    split: str | None,
    usual: Sequence[str],
) -> SourceTable:
    """The named split, else the first `usual` one, else every split, told apart by a `split` column."""
    import datasets

    try:
        builder = datasets.load_dataset_builder(str(folder), options.config)
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{source} cannot be loaded (task_args.config picks a configuration): {cause}") from None
    files = {str(name): [Path(file) for file in paths] for name, paths in builder.config.data_files.items()}
    if split is not None and split not in files:
        raise InputError(f"{source} has no split {split!r}. {suggest(split, files)}")
    splits = [split] if split else [name for name in usual if name in files][:1] or list(files)
    table = SourceTable(source)
    for name in splits:
        # `datasets` would guess the types in a text file, and turn 007 into 7 and NA into nothing.
        if all(_is_text(file, resolved) for file in files[name]):
            parts = {file.name: _read_file(file, options, resolved, known) for file in files[name]}
        else:
            parts = {name: table_from_objects(source, _typed_rows(source, partial(builder.as_streaming_dataset, name)))}
        for origin, part in parts.items():
            for record in part.records:
                marked = [("split", name)] if len(splits) > 1 and "split" not in record.values else []
                named = [(part.columns[key], value) for key, value in record.values.items()]
                table.add(f"{origin}, {record.place}", named + marked)
            table.doubled |= part.doubled
            table.notes += part.notes
    return table


def _parquet_rows(source: str, data: bytes) -> list[dict[str, Any]]:
    import datasets
    from pyarrow import BufferReader, parquet

    return _typed_rows(source, lambda: datasets.Dataset(parquet.read_table(BufferReader(data)), fingerprint="0"))


def _is_text(file: Path, resolved: ResolvedSource) -> bool:
    is_packed = file.suffix in _PACKED_SUFFIXES and not resolved.first_format
    return (file.with_suffix("") if is_packed else file).suffix in _TEXT_SUFFIXES


def _typed_rows(source: str, load: Callable[[], Any]) -> list[dict[str, Any]]:
    """The rows of the data set that `load` gives, with class numbers turned into their names."""
    try:
        rows = list(data := load())
    except Exception as error:
        raise InputError(f"{source} cannot be read: {error}") from None
    for column, feature in (data.features or {}).items():
        if names := getattr(feature, "names", None):
            for row in rows:
                row[column] = names[row[column]] if row[column] is not None and row[column] >= 0 else None
    return rows
