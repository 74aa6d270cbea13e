"""Records with the place that each came from, so that every message can name it."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from rapidfuzz import fuzz

from evalscope_niah.core.errors import InputError, suggest
from evalscope_niah.core.sources import ResolvedSource
from evalscope_niah.sources.yaml_text import is_too_deep

T = TypeVar("T")
_FEW, _SMALL_SHARE, _SAME_TEXT = 3, 0.05, 90
_PASSAGE_TEXT = re.compile("text|sentence|content|passage", re.IGNORECASE)
_TEXT_FIELDS = ("text", "input_text")
_WRITTEN = re.compile(r"""\s*(\[\s*(["'\d\[\]{-]|array)|\{\s*["']).*(?<=[\]}])\s*""", re.DOTALL)
_PLAINLY_WRITTEN = re.compile(r"""\s*(\[\s*["'\d\]-]|\{\s*["'])""")
_LITERAL = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", re.DOTALL)


@lru_cache(maxsize=4096)
def column_key(name: object) -> str:
    """`Answer Index`, ` ANSWER_INDEX ` and `answerIndex` are one column."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


class Names(NamedTuple):
    """The keys of the columns to expect, by which the header, the delimiter, the sheet and the list are found."""

    all: Collection[str]
    leading: Collection[str] = ()
    """Those of the column that no record lacks."""


class Unusable(InputError):
    """A fault of one record, which says nothing of how the others are read."""


class Record(NamedTuple):
    place: str
    """Such as "row 7", counted as a spreadsheet does."""
    values: dict[str, Any]
    """By column key."""


@dataclass
class SourceTable:
    source: str
    columns: dict[str, str] = field(default_factory=dict)
    """From key to name, as the file spells it."""
    records: list[Record] = field(default_factory=list)
    doubled: set[str] = field(default_factory=set)
    """The keys of columns that occur twice, which is a fault only if they are used."""
    notes: list[str] = field(default_factory=list)
    resolved: ResolvedSource = field(default_factory=ResolvedSource)

    def add(self, place: str, values: Iterable[tuple[object, Any]]) -> None:
        record = Record(place, {})
        for name, value in values:
            key = column_key(name)
            self.columns.setdefault(key, str(name).strip())
            if key in record.values:
                self.doubled.add(key)
            record.values[key] = value
        self.records.append(record)

    def roles(self, find: Callable[[], dict[str, list[str]]]) -> dict[str, list[str]]:
        """By role, the keys of its columns: the recorded ones if they are still there, else what `find` gives."""
        keys = {role: list(map(column_key, names)) for role, names in self.resolved.columns.items()}
        if not keys or any(key not in self.columns for found in keys.values() for key in found):
            keys = find()
            self.resolved.columns = {role: [self.columns[key] for key in found] for role, found in keys.items()}
        return keys

    def column(self, role: str, named: str | None, usual: Sequence[str], guess: bool = False) -> str | None:
        """The column that the user named for a role, else the one with a usual name. `guess` takes the first."""
        if named is not None and column_key(named) not in self.columns:
            hint = suggest(named, self.columns.values())
            raise InputError(f"{self.source} has no column {named!r} for the {role}. {hint}")
        wanted = [named] if named else [name for name in usual if name not in self.resolved.ignored_columns]
        found = [key for key in dict.fromkeys(map(column_key, wanted)) if key in self.columns]
        if not self.resolved.literal and len(found) > 1:
            found = self._distinct(found)
            if len(found) > 1 and not guess:
                names = " and ".join(repr(self.columns[key]) for key in found)
                raise InputError(
                    f"{self.source}: {names} may each hold the {role}. Name one in task_args.columns.{role}."
                )
        key = next(iter(found), None)
        if key in self.doubled:
            raise InputError(f"{self.source} has two columns named {self.columns[key]!r}. Rename or remove one.")
        return key

    def _distinct(self, keys: Sequence[str]) -> list[str]:
        """The keys without those of empty columns and of copies of an earlier one."""
        cells = {key: [record.values.get(key) or None for record in self.records] for key in keys}
        filled = [key for key in keys if any(cells[key])]
        firsts = [key for at, key in enumerate(filled) if all(cells[key] != cells[other] for other in filled[:at])]
        return firsts or [keys[0]]

    @property
    def listed_columns(self) -> str:
        return ", ".join(repr(name[:40]) for name in list(self.columns.values())[:20])

    def lacks(self, role: str) -> InputError:
        return InputError(
            f"{self.source} has no {role} column. Its columns are {self.listed_columns}. "
            f"Name one in task_args.columns.{role}."
        )

    def fault(self, record: Record, key: str | None, problem: str, kind: type[InputError] = Unusable) -> InputError:
        column = f", column {self.columns[key]!r}" if key else ""
        return kind(f"{self.source}, {record.place}{column}: {problem}")

    def usable(self, read: Callable[[Record], T]) -> list[T]:
        """What `read` makes of each record. A few unusable ones are left out and named, and many stop the run."""
        kept, faults = [], []
        for record in self.records:
            try:
                kept.append((record, read(record)))
            except Unusable as fault:
                faults.append(str(fault))
        if len(faults) > min(len(self.records) / 3, max(_FEW, _SMALL_SHARE * len(self.records))):
            raise InputError(faults[0] + f" {len(faults):,} of the {len(self.records):,} records are unusable.")
        if faults:
            self.notes.insert(0, f"{len(faults):,} unusable record(s) are left out. {' '.join(faults[:_FEW])}")
        self.records = [record for record, _ in kept]
        return [value for _, value in kept]

    def text(self, record: Record, key: str | None) -> str:
        """A cell as trimmed text, empty where there is none."""
        return self._as_text(record, key, record.values.get(key) if key else None)

    def texts(self, record: Record, key: str | None) -> list[str]:
        """A cell that may hold several values: a list, or one written out as JSON or Python."""
        value = record.values.get(key) if key else None
        if not self.resolved.literal or (isinstance(value, str) and _PLAINLY_WRITTEN.match(value)):
            value = parsed(value)
        if isinstance(value, Mapping):  # A value with its aliases, the forms of SQuAD and ARC, or {"A": ..., "B": ...}.
            fields = {column_key(name): field for name, field in value.items()}
            if "value" in fields and not self.resolved.literal:
                value = [fields["value"], *(as_rows(fields.get("aliases")) or ())]
            else:
                value = list(value.values()) if text_of(value) is value else text_of(value)
        items = value if isinstance(value, list | tuple) else [value]
        return [self._as_text(record, key, text_of(item)) for item in items]

    def passages(self, record: Record, key: str | None) -> list[str]:
        """A cell of one text or of several, each of which may have a title and come as a list of sentences."""
        value, is_tidied = record.values.get(key) if key else None, not self.resolved.first_format

        def joined(part: Any, between: str) -> str:
            is_spoken = is_tidied and isinstance(part, Mapping) and "speaker" in part
            part = part if is_spoken else text_of(_as_passages(part) if is_tidied else part)
            titles = ("title", "speaker") if is_spoken else ("title",)
            if isinstance(part, Mapping):
                wanted = [name for name in part if _PASSAGE_TEXT.search(str(name)) or column_key(name) in titles]
                if is_tidied and not wanted and any(holds(inner, _TEXT_FIELDS) for inner in part.values()):
                    return "\n".join(joined(inner, "\n") for inner in part.values())  # A chat, session by session.
                part = [part[name] for name in wanted if not (is_tidied and _is_within_another(name, part))] or part
            if not isinstance(part, list | tuple):
                return self._as_text(record, key, part)
            return between.join(joined(inner, " ") for inner in part)

        rows = as_rows(value if self.resolved.literal else _as_passages(value))
        texts = [joined(passage, "\n") for passage in ([value] if rows is None else rows)]
        return list(dict.fromkeys(texts)) if is_tidied else texts

    def _as_text(self, record: Record, key: str | None, value: Any) -> str:
        if isinstance(value, Mapping | list | tuple | bytes):
            raise self.fault(record, key, f"expected text, not {str(value)[:60]}.")
        if isinstance(value, Unreadable):
            raise self.fault(record, key, value.reason)
        if value is None or value != value:
            return ""
        text = str(value).replace("\0", "").replace("\xa0", " ").replace("\r\n", "\n").strip()
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise self.fault(record, key, "the text holds half of a Unicode character.")
        return text


@dataclass(frozen=True)
class Unreadable:
    """A cell that is a fault only if its column is used."""

    reason: str


def _as_passages(value: Any) -> Any:
    """The list that a text spells out. A context may itself be a piece of JSON, which stays as it is."""
    if not (isinstance(value, str) and re.match(r"""\s*[\[{](?:[\s\[{(]|array)*["']""", value)):
        return value
    rows = as_rows(parsed(value)) or []
    has_texts = all(not isinstance(row, Mapping) or any(map(_PASSAGE_TEXT.search, map(str, row))) for row in rows)
    return rows if rows and has_texts else value


def _is_within_another(name: str, fields: Mapping[str, Any]) -> bool:
    """Whether a longer text field holds this one, as a page holds its quotation. A title never counts."""
    texts = {
        other: text for other, text in fields.items() if isinstance(text, str) and _PASSAGE_TEXT.search(str(other))
    }
    longer = [text for other, text in texts.items() if name in texts and (len(text), other) > (len(texts[name]), name)]
    return any(fuzz.partial_ratio(texts[name], text, processor=_squeezed) >= _SAME_TEXT for text in longer)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def holds(value: Any, keys: Collection[str]) -> bool:
    """Whether it lists objects that have one of these fields, at any depth."""
    inner = [item for item in as_rows(value) or () if isinstance(item, Mapping)]
    return any(column_key(name) in keys or holds(field, keys) for item in inner for name, field in item.items())


def parsed(value: Any) -> Any:
    """The list or object that a text spells out as JSON or Python. Any other value stays as it is."""
    if not isinstance(value, str) or not _WRITTEN.fullmatch(value):
        return value
    found = _from_text(value)
    return value if is_too_deep(found) else found


def _from_text(value: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(value, parse_float=str, parse_int=str)
    pieces = _LITERAL.split(value.strip())
    pieces[::2] = map(_as_python, pieces[::2])
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval("".join(pieces))
    return value


def text_of(value: Any) -> Any:
    return next((value[name] for name in _TEXT_FIELDS if name in value), value) if isinstance(value, Mapping) else value


def as_rows(value: Any) -> list[Any] | None:
    """A list's items. Data sets also store a list of objects as one object of equally long lists."""
    columns = list(value.values()) if isinstance(value, Mapping) else []
    if all(isinstance(column, list) for column in columns) and len({len(column) for column in columns}) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return list(value) if isinstance(value, list | tuple) else None


def _as_python(between_texts: str) -> str:
    """Mends NumPy's printing: array([...], dtype=object), and ['a' 'b'], which Python would read as 'ab'."""
    bare = re.sub(r"array(?=\()|,\s*dtype=\w+", "", between_texts)
    return re.sub(r"(?:^|(?<=[\]})]))\s+(?=[\[{(]|\Z)", ", ", bare)
