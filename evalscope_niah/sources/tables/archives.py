"""The table inside a compressed file."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import PurePath
from typing import Any

from evalscope_niah.core.errors import InputError

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_MOST_BYTES = 500_000_000
_BESIDE_THE_DATA = ("__macosx/", ".", "readme", "licen")


def unpacked(name: str, data: bytes) -> tuple[str, bytes]:
    """Its name and its bytes. Any other file, and a workbook, comes back as it is."""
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
