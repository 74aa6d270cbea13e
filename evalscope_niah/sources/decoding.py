"""A text file's bytes, however they were saved, as the same string."""

import codecs
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from evalscope_niah.core.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DOCUMENTS = {
    b"%PDF-": "a PDF file",
    b"\xd0\xcf\x11\xe0": "a Word or other Office file",
    b"PK\x03\x04": "a Word, Office or zip file",
    b"{\\rtf": "an RTF (Word) file",
}
_WIDE = ("utf-16-le", "utf-16-be")
_LEGACY = ("gb18030", "cp950", "cp1252")
_SAMPLE_BYTES = 400_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_FOREIGN_RUN = re.compile(r"[^\x00-\x7f]+")
_PUNCTUATION = r"[\xa0×÷‘’‚“”„–—…•€™‹›«»]*"
_WESTERN_RUN = re.compile(rf"{_PUNCTUATION}(?:[¡¿]?[À-ÿŒœŠšŽž]{{1,3}}|[\xa1-\xbf])?{_PUNCTUATION}")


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
    # A byte-order mark is certain, so it wins over a setting that was meant for other files of a folder.
    chosen = next((name for mark, name in _MARKS if data.startswith(mark)), encoding)
    if chosen is None:
        chosen = _detect(data, path, setting, warn)
    try:
        text = data.decode(chosen)
    except LookupError:
        raise InputError(f"{setting}: {chosen!r} is no known encoding. Try utf-8, gb18030, big5 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not valid {chosen}. Repair the file, or set {setting}.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _detect(data: bytes, path: Path, setting: str, warn: Callable[[str], None]) -> str:
    if b"\0" not in data and _is_utf8(data):
        return "utf-8"
    # The part that tells encodings apart may come after pages of plain ASCII.
    foreign = re.search(rb"[\x80-\xff]", data)
    start = max(0, foreign.start() - 100) if foreign and b"\0" not in data else 0
    sample = data[start - start % 2 :][:_SAMPLE_BYTES]
    readings = {name: _decode_sample(sample, name) for name in (_WIDE if b"\0" in data else _LEGACY + _WIDE)}
    fits = {name: _plausibility(text, name) for name, text in readings.items() if text}
    ranked = sorted(fits, key=lambda name: -fits[name])
    best = fits[ranked[0]] if ranked else 0.0
    rivals = [name for name in ranked if fits[name] > best - 0.1]
    if best >= 0.8 and len(rivals) == 1:
        return ranked[0]
    if b"\0" in data or len(_CONTROL.findall(sample.decode("latin-1"))) > len(sample) / 50:
        raise NotText(f"{path} is a binary file, not text. If it is text after all, set {setting}.")

    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=rivals if best >= 0.6 else None).best()
    guess = codecs.lookup(match.encoding).name if match else None
    if best >= 0.6 and guess in rivals:
        warn(f"The encoding of {path} is ambiguous. It was read as {guess}; set {setting} to decide.")
        return str(guess)
    hint = f" It may be {guess}." if guess else ""
    raise InputError(f"The encoding of {path} is ambiguous.{hint} Set {setting}, or save the file as UTF-8.")


def _is_utf8(data: bytes) -> bool:
    """Also true of UTF-8 with a few damaged bytes, so that the error can name their line."""
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        text = data.decode("utf-8", "replace")
        damaged = text.count("\ufffd")
        return len(text) - len(text.encode("ascii", "ignore")) > 10 * damaged
    return True


def _decode_sample(sample: bytes, encoding: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(sample, final=len(sample) < _SAMPLE_BYTES)
    except UnicodeDecodeError:
        return None


def _plausibility(text: str, encoding: str) -> float:
    """The share of the telling characters that real text in this encoding would hold.

    The detection library alone confuses GBK, Big5 and Windows-1252 on short files and on mostly ASCII ones.
    """
    if len(_CONTROL.findall(text)) > len(text) / 100:
        return 0.0
    usual = total = 0.0
    for run in _FOREIGN_RUN.finditer(text):
        size = len(run[0])
        total += size
        western = size < 20 and _WESTERN_RUN.fullmatch(run[0])
        if encoding == "cp1252":
            neighbours = text[max(0, run.start() - 1) : run.start()] + text[run.end() : run.end() + 1]
            if western:
                usual += size if size % 2 or any(map(str.isalpha, neighbours)) else size * 0.85
        elif western:
            usual += size
        else:
            inside_word = size == 1 and run[0].isalpha() and text[max(0, run.start() - 1) : run.start()].isalpha()
            usual += sum(_usual_in_chinese().get(character, 0.0) for character in run[0]) * (0.5 if inside_word else 1)
    if encoding in _WIDE:
        return (usual + len(text) - total) / len(text)
    return usual / total if total else 0.0


@cache
def _usual_in_chinese() -> dict[str, float]:
    """The frequent tiers of GB 2312 and Big5, common punctuation, and at less weight GB 2312's second tier."""
    tiers = (
        ("gb2312", 0xD8A1, 0xF7FE, 0.5),
        ("gb2312", 0xA3A1, 0xA3FE, 1.0),
        ("gb2312", 0xB0A1, 0xD7F9, 1.0),
        ("cp950", 0xA440, 0xC67E, 1.0),
    )
    weights = dict.fromkeys("　、。·‧—–─～…‘’“”〈〉《》「」『』【】︰℃", 1.0)
    for encoding, first, last, weight in tiers:
        for code in range(first, last + 1):
            character = code.to_bytes(2, "big").decode(encoding, "ignore")
            if len(character) == 1 and not character.isascii():
                weights[character] = weight
    return weights
