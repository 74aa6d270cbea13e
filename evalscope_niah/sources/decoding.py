"""A text file's bytes, however they were saved, as the same string."""

from collections.abc import Callable
from pathlib import Path

import chardet

from evalscope_niah.core.errors import InputError

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "cp1252")
_WITH_A_MARK = ("UTF-8-SIG", "UTF-16", "UTF-32")
_DOCUMENTS = {
    b"%PDF-": "a PDF file",
    b"\xd0\xcf\x11\xe0": "a Word or other Office file",
    b"PK\x03\x04": "a Word, Office or zip file",
    b"{\\rtf": "an RTF (Word) file",
}


class NotText(InputError):
    """The file is binary."""


class IsDocument(NotText):
    """The file holds text, but in a format such as PDF."""


def read_text(path: Path, encoding: str | None, setting: str, warn: Callable[[str], None]) -> str:
    """The file's text with no byte-order mark and with \\n line ends. `setting` names the option for `encoding`."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    for start, kind in _DOCUMENTS.items():
        if data.startswith(start):
            raise IsDocument(f"{path} is {kind}, not plain text. Save it as .txt first.")
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=ENCODINGS, no_match_encoding="utf-8")
    # A byte-order mark is certain, so it wins over a setting that was meant for other files of a folder.
    chosen = found["encoding"] if found["encoding"] in _WITH_A_MARK else encoding or found["encoding"]
    if chosen is None:
        raise NotText(f"{path} is a binary file, not text. If it is text after all, set {setting}.")
    if not (encoding or data.isascii() or chosen.lower().startswith("utf")):
        warn(f"{path} is not UTF-8, and was read as {chosen}. If that is wrong, set {setting}.")
    try:
        text = data.decode(chosen)
    except LookupError:
        raise InputError(f"{setting}: {chosen!r} is no known encoding. Try utf-8, gb18030, big5 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not valid {chosen}. Repair the file, or set {setting}.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
