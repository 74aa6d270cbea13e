"""Lists and objects in a cell, also where an export has written them out as JSON, Python or NumPy prints them."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evalscope_niah.sources.nesting import is_too_deep

_TEXT_FIELDS = ("text", "input_text")
_WRITTEN = re.compile(r"""\s*(\[\s*(["'\d\[\]{-]|array)|\{\s*["']).*(?<=[\]}])\s*""", re.DOTALL)
_LITERAL = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", re.DOTALL)


def parsed(value: Any) -> Any:
    """Any other value stays as it is."""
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
    """NumPy prints ['a' 'b'], which Python would read as the one string 'ab', and array([...], dtype=object)."""
    bare = re.sub(r"array(?=\()|,\s*dtype=\w+", "", between_texts)
    return re.sub(r"(?:^|(?<=[\]})]))\s+(?=[\[{(]|\Z)", ", ", bare)
