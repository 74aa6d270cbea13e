"""Data sets in the hubs' layout: from Hugging Face, from ModelScope, or in a local folder."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.sources import ResolvedSource
from evalscope_niah.sources import hubs
from evalscope_niah.sources.tables.json_records import table_from_objects
from evalscope_niah.sources.tables.table import SourceTable

TEXT_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_HUBS: dict[str, hubs.Hub] = {"modelscope": "ModelScope", "huggingface": "Hugging Face"}
_DATA_FILES = [f"*{suffix}" for suffix in (*TEXT_SUFFIXES, ".parquet", ".arrow", ".gz")]


def fetch(repo: str, hub: str, setting: str) -> Path:
    """The data set's folder: fresh from the first hub that has it, else from an earlier download."""
    order = _HUBS.values() if hub == "auto" else [_HUBS[hub]]
    try:
        return hubs.fresh_or_cached(order, repo, ["README.md", *_DATA_FILES], "dataset")
    except hubs.HubError as error:
        raise InputError(f"{setting}: {repo!r} is no file or folder here, and {error}.") from None


def read_data_set(
    source: str,
    folder: Path,
    config: str | None,
    split: str | None,
    usual: Sequence[str],
    resolved: ResolvedSource,
    read: Callable[[Path], SourceTable],
) -> SourceTable:
    """The named split, else the first `usual` one, else every split, told apart by a `split` column."""
    import datasets

    try:
        builder = datasets.load_dataset_builder(str(folder), config)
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
            parts = {file.name: read(file) for file in files[name]}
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


def parquet_rows(source: str, data: bytes) -> list[dict[str, Any]]:
    import datasets
    from pyarrow import BufferReader, parquet

    return _typed_rows(source, lambda: datasets.Dataset(parquet.read_table(BufferReader(data)), fingerprint="0"))


def _is_text(file: Path, resolved: ResolvedSource) -> bool:
    is_packed = file.suffix in PACKED_SUFFIXES and not resolved.first_format
    return (file.with_suffix("") if is_packed else file).suffix in TEXT_SUFFIXES


def _typed_rows(source: str, load: Callable[[], Any]) -> list[dict[str, Any]]:
    """Class numbers become their names."""
    try:
        rows = list(data := load())
    except Exception as error:
        raise InputError(f"{source} cannot be read: {error}") from None
    for column, feature in (data.features or {}).items():
        if names := getattr(feature, "names", None):
            for row in rows:
                row[column] = names[row[column]] if row[column] is not None and row[column] >= 0 else None
    return rows
