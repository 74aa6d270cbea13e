"""Records with the place that each came from, so that every message can name it."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from evalscope_niah.core.errors import InputError, suggest


@lru_cache(maxsize=4096)
def column_key(name: object) -> str:
    """`Answer Index`, ` ANSWER_INDEX ` and `answerIndex` are one column."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


class Record(NamedTuple):
    place: str
    """Such as "row 7", counted as a spreadsheet does."""
    values: dict[str, Any]
    """By column key."""


@dataclass
class Table:
    source: str
    columns: dict[str, str] = field(default_factory=dict)
    """From key to name, as the file spells it."""
    records: list[Record] = field(default_factory=list)
    doubled: set[str] = field(default_factory=set)
    """The keys of columns that occur twice, which is a fault only if they are used."""
    notes: list[str] = field(default_factory=list)

    def add(self, place: str, values: Iterable[tuple[object, Any]]) -> None:
        record = Record(place, {})
        for name, value in values:
            key = column_key(name)
            self.columns.setdefault(key, str(name).strip())
            if key in record.values:
                self.doubled.add(key)
            record.values[key] = value
        self.records.append(record)

    def column(self, role: str, named: str | None, usual: Sequence[str]) -> str | None:
        """The column that the user named for a role, else the first with a usual name."""
        if named is not None and column_key(named) not in self.columns:
            hint = suggest(named, self.columns.values())
            raise InputError(f"{self.source} has no column {named!r} for the {role}. {hint}")
        key = next((key for key in map(column_key, [named] if named else usual) if key in self.columns), None)
        if key in self.doubled:
            raise InputError(f"{self.source} has two columns named {self.columns[key]!r}. Rename or remove one.")
        return key

    @property
    def listed_columns(self) -> str:
        return ", ".join(repr(name[:40]) for name in list(self.columns.values())[:20])

    def lacks(self, role: str) -> InputError:
        return InputError(
            f"{self.source} has no {role} column. Its columns are {self.listed_columns}. "
            f"Name one in task_args.columns.{role}."
        )

    def fault(self, record: Record, key: str | None, problem: str) -> InputError:
        column = f", column {self.columns[key]!r}" if key else ""
        return InputError(f"{self.source}, {record.place}{column}: {problem}")

    def text(self, record: Record, key: str | None) -> str:
        """A cell as trimmed text, empty where there is none."""
        return self._as_text(record, key, record.values.get(key) if key else None)

    def texts(self, record: Record, key: str | None) -> list[str]:
        """A cell that may hold several values: a list, or one written out as JSON or Python."""
        value = record.values.get(key) if key else None
        if isinstance(value, str):
            value = _written_list(value.strip())
        if isinstance(value, Mapping):  # The forms of SQuAD and ARC, or {"A": ..., "B": ...}.
            value = value["text"] if "text" in value else list(value.values())
        items = value if isinstance(value, list | tuple) else [value]
        return [self._as_text(record, key, v.get("text", v) if isinstance(v, Mapping) else v) for v in items]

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


def _written_list(text: str) -> Any:
    if not re.match(r"""\[\s*["'\d\]-]|\{\s*["']""", text) or text[-1] not in "]}":
        return text
    try:
        return json.loads(text, parse_float=str, parse_int=str)
    except ValueError:
        pass
    # NumPy prints ['a' 'b'], which Python would read as the one string 'ab'.
    if re.fullmatch(r"""\[(?:'[^'\\]*'|"[^"\\]*")(?:\s+(?:'[^'\\]*'|"[^"\\]*"))+\]""", text):
        return [item[1:-1] for item in re.findall(r"""'[^']*'|"[^"]*\"""", text)]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
