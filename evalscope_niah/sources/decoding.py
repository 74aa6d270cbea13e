"""A text file's bytes, however they were saved, as the same string."""

import re
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path

import chardet

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import FileFormat

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "cp1252")
_WITH_A_MARK = ("UTF-8-SIG", "UTF-16", "UTF-32")
_MOST_DAMAGE, _SAMPLE, _UNSURE = 0.01, 2000, 0.2
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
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


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def decode(
    data: bytes,
    name: str | Path,
    encoding: str | None,
    setting: str,
    warn: Callable[[str], None],
    file: FileFormat | None = None,
    mend: bool = False,
) -> str:
    """The text with no byte-order mark and with \\n line ends. `setting` names the option for `encoding`.

    `file` has the encoding that was found before, or is told the one that is found now. `mend` leaves out a few
    damaged bytes, which a haystack can spare and an answer cannot.
    """
    for start, kind in _DOCUMENTS.items():
        if data.startswith(start):
            raise IsDocument(f"{name} is {kind}, not plain text. Save it as .txt first.")
    found = (file and file.encoding) or _detect(data)
    # A byte-order mark is certain, so it wins over a setting that was meant for other files of a folder.
    chosen = found if found in _WITH_A_MARK else encoding or found
    if chosen is None:
        raise NotText(f"{name} is a binary file, not text. If it is text after all, set {setting}.")
    try:
        kept = data.replace(b"\0", b"") if mend and len("ab".encode(chosen)) == len("a".encode(chosen)) + 1 else data
        marked = kept.decode(chosen, "replace")
        text = kept.decode(chosen, "ignore") if "\ufffd" in marked else marked
        broken = len(marked) - len(text)
        if broken > (max(2, _MOST_DAMAGE * len(data)) if mend else 0):
            data.decode(chosen)
    except LookupError:
        raise InputError(f"{setting}: {chosen!r} is no known encoding. Try utf-8, gb18030, big5 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not valid {chosen}. Repair the file, or set {setting}.") from None
    if damaged := broken + len(data) - len(kept):
        warn(f"{name}: {damaged:,} damaged bytes are left out, and their lines may be garbled.")
    if not (encoding or data.isascii() or chosen.lower().startswith("utf")):
        warn(f"{name} is not UTF-8, and was read as {chosen}. If that is wrong, set {setting}.")
    if file:
        file.encoding = chosen
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _detect(data: bytes) -> str | None:
    """The encoding. One damaged byte rules one out, so a second sample is tried where the first leaves a doubt."""
    guess = _guess(_sample(data, 0))
    if guess[0] < _UNSURE:
        guess = max(guess, _guess(_sample(data, data.find(b"\n", len(data) // 2) + 1)), key=itemgetter(0))
    return guess[1]


def _guess(data: bytes) -> tuple[float, str | None]:
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=ENCODINGS, no_match_encoding="utf-8")
    return found["confidence"], found["encoding"]


def _sample(data: bytes, start: int) -> bytes:
    """Bytes from shortly before the next one that is not ASCII, aligned to a character of UTF-16 and UTF-32."""
    found = _NOT_ASCII.search(data, start)
    if found is None:
        return _sample(data, 0) if start else data[:_SAMPLE]
    start = max(start, (found.start() - _SAMPLE // 10) // 4 * 4)
    return data[start : start + _SAMPLE].partition(bytes(8))[0]  # An interrupted download is padded with NULs.
