"""A text file's bytes, however they were saved, as the same string."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import chardet

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import FileFormat

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "cp1252")
_WITH_A_MARK = ("UTF-8-SIG", "UTF-16", "UTF-32")
_MOST_DAMAGE = 0.01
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


def read_text(
    path: Path,
    encoding: str | None,
    setting: str,
    warn: Callable[[str], None],
    mend: bool = False,
    file: FileFormat | None = None,
) -> str:
    """The file's text with no byte-order mark and with \\n line ends. `setting` names the option for `encoding`.

    `mend` leaves out a few damaged bytes, which a haystack can spare and an answer cannot. `file` has the encoding that
    was found before, or is told the one that is found now.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    for start, kind in _DOCUMENTS.items():
        if data.startswith(start):
            raise IsDocument(f"{path} is {kind}, not plain text. Save it as .txt first.")
    recorded = file.encoding if file else None
    found = recorded or _detect(data)
    is_wide = re.search(r"utf.?(16|32)", f"{found} {encoding}", re.IGNORECASE)
    if mend and not is_wide and (mended := _mended(data, encoding or recorded)) != data:
        warn(f"{path}: {len(data) - len(mended):,} damaged bytes are left out, and their lines may be garbled.")
        data, found = mended, recorded or _detect(mended)
    # A byte-order mark is certain, so it wins over a setting that was meant for other files of a folder.
    chosen = found if found in _WITH_A_MARK else encoding or found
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
    if file:
        file.encoding = chosen
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _detect(data: bytes) -> str | None:
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=ENCODINGS, no_match_encoding="utf-8")
    return found["encoding"]


def _mended(data: bytes, encoding: str | None) -> bytes:
    """Without its NULs and half characters, if they are few and the rest is clearly text."""
    allowed, without_nuls = max(2, _MOST_DAMAGE * len(data)), data.replace(b"\0", b"")
    # An interrupted download is padded with NULs.
    if not encoding and data.rstrip(b"\0").count(0) > allowed:
        return data
    for candidate in [encoding] if encoding else ["utf-8", "gb18030", "big5"]:
        with suppress(LookupError):
            kept = without_nuls.decode(candidate, "ignore").encode(candidate)
            if kept == without_nuls:
                return kept
            # In Windows-1252, every accent looks like damage. Here, whole characters far outnumber broken ones.
            lost, whole = len(without_nuls) - len(kept), len(kept) - len(kept.decode("ascii", "ignore"))
            clear = encoding or (
                whole > (2 if candidate == "utf-8" else 20) * lost
                and (_detect(kept) or "").lower().startswith(candidate)
            )
            if 0 < lost <= allowed and clear:
                return kept
    return without_nuls
