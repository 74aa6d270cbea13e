"""A user's own Python files, cut into excerpts, and the functions among them that can be asked for by name."""

import ast
import os
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from evalscope_niah.core.errors import InputError
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.tasks.code.copies import functions_in, tidied

_LINES, _MOST_CHARACTERS = range(5, 26), 1200
_NOT_THE_USERS = ("node_modules", "site-packages", "__pycache__")

Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Excerpt(NamedTuple):
    """A function, or what stands between two. The asked one must not be the only function that stands alone."""

    path: str
    text: str
    name: str | None = None
    code: str = ""
    """The function without its decorators."""


@dataclass
class Repository:
    excerpts: list[Excerpt] = field(default_factory=list)
    functions: list[Excerpt] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def read_repository(location: str) -> Repository:
    root, found = Path(location).expanduser(), Repository()
    if not root.exists():
        raise InputError(f"task_args.path: {location!r} does not exist. Give a folder of Python files.")
    seen, names = set(), Counter[str]()
    # Shallow files come first, so that of a file and its copy under build/ the original is kept.
    for path, file in sorted(_python_files(root).items(), key=lambda pair: (pair[0].count("/"), pair[0])):
        try:
            with tokenize.open(file) as source, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(text := source.read(), path)
        except (OSError, SyntaxError, ValueError) as error:
            found.unreadable.append(f"{path} ({error})")
            continue
        if text not in seen:
            seen.add(text)
            names.update(node.name for node in ast.walk(tree) if isinstance(node, Definition))
            found.excerpts += (each for each in _excerpts(path, text.split("\n"), tree) if each.text.strip())
    found.functions = [each for each in found.excerpts if names[each.name or ""] == 1 and _can_be_copied(each.code)]
    if not found.functions or len(found.excerpts) < 2:
        raise InputError(
            f"task_args.path: {location!r} holds no Python function of {_LINES.start} to {_LINES[-1]} lines "
            "with a name of its own, beside other code."
            + "".join(f" Not valid Python: {cause}." for cause in found.unreadable[:1])
        )
    return found


def _excerpts(path: str, lines: list[str], tree: ast.AST) -> Iterator[Excerpt]:
    def text(start: int, end: int | None) -> str:
        return dedent("\n".join(lines[start:end])).strip("\n")

    done = 0
    for node in _outermost(tree):
        start, end = min(each.lineno for each in (node, *node.decorator_list)) - 1, node.end_lineno or 0
        yield Excerpt(path, text(done, start))
        yield Excerpt(path, text(start, end), node.name, text(node.lineno - 1, end))
        done = end
    yield Excerpt(path, text(done, None))


def _outermost(node: ast.AST) -> Iterator[Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _outermost(child)


def _can_be_copied(code: str) -> bool:
    """A function may hold text, such as a fence or a thinking tag, that would spoil the reading of a perfect copy."""
    fits = code.count("\n") + 1 in _LINES and len(code) <= _MOST_CHARACTERS
    return fits and functions_in(without_thinking(code)[0]) == [tidied(code)]


def _python_files(root: Path) -> dict[str, Path]:
    files = {root.name: root} if root.is_file() else {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_THE_USERS]
        paths = (Path(folder, name) for name in names if name.endswith(".py") and not name.startswith("."))
        files |= {path.relative_to(root).as_posix(): path for path in paths}
    return files
