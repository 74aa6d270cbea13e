"""A user's own Python files, and the functions in them that can be asked for by name."""

import ast
import os
import tokenize
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from evalscope_niah.core.errors import InputError

_LINES, _MOST_CHARACTERS = range(5, 26), 1200
_NOT_THE_USERS = ("node_modules", "site-packages", "__pycache__")


class Function(NamedTuple):
    name: str
    path: str
    start: int
    end: int
    """Lines from 0, with its decorators."""
    text: str


@dataclass
class Repository:
    files: dict[str, list[str]] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def read_repository(location: str) -> Repository:
    root, found = Path(location).expanduser(), Repository()
    if not root.exists():
        raise InputError(f"task_args.path: {location!r} does not exist. Give a folder of Python files.")
    # Shallow files come first, so that of a file and its copy under build/ the original is kept.
    seen = {""}
    for name, file in sorted(_python_files(root).items(), key=lambda pair: (pair[0].count("/"), pair[0])):
        try:
            with tokenize.open(file) as source, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(text := source.read())
        except (OSError, SyntaxError, ValueError):
            found.unreadable.append(name)
            continue
        if text.strip() in seen:
            continue
        seen.add(text.strip())
        found.files[name] = lines = text.split("\n")
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                start, end = min(each.lineno for each in (node, *node.decorator_list)) - 1, node.end_lineno or 0
                found.functions.append(Function(node.name, name, start, end, dedent("\n".join(lines[start:end]))))
    names = Counter(function.name for function in found.functions)
    found.functions = [
        each
        for each in found.functions
        if names[each.name] == 1 and each.end - each.start in _LINES and len(each.text) <= _MOST_CHARACTERS
    ]
    if not found.functions:
        raise InputError(
            f"task_args.path: {location!r} holds no Python function of {_LINES.start} to {_LINES[-1]} lines "
            "with a name of its own."
        )
    return found


def _python_files(root: Path) -> dict[str, Path]:
    files = {root.name: root} if root.is_file() else {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_THE_USERS]
        paths = (Path(folder, name) for name in names if name.endswith(".py") and not name.startswith("."))
        files |= {path.relative_to(root).as_posix(): path for path in paths}
    return files
