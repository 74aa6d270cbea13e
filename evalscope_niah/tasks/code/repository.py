"""A user's own source files, cut into excerpts, and the functions among them that can be asked for by name."""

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
from evalscope_niah.core.sources import FileFormat, ResolvedSource
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.sources.decoding import read_text
from evalscope_niah.tasks.code import braces
from evalscope_niah.tasks.code.copies import Function, read_copy

_LINES, _MOST_CHARACTERS = range(5, 26), 1200
_SUFFIXES = (".py", *braces.SUFFIXES)
_NOT_THE_USERS = ("node_modules", "site-packages", "__pycache__", "vendor", "dist")
_MINIFIED_LINE = 2000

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
    names: Counter[str] = field(default_factory=Counter)
    unreadable: list[str] = field(default_factory=list)


class _Source(NamedTuple):
    text: str
    functions: list[braces.FunctionSpan]
    """The outermost ones."""
    names: list[str]
    """Of all functions, nested ones and one-liners too."""


def read_repository(location: str, resolved: ResolvedSource | None = None) -> Repository:
    root, found = Path(location).expanduser(), Repository()
    if not root.exists():
        raise InputError(f"task_args.path: {location!r} does not exist. Give a folder of source files.")
    seen, names = set(), found.names
    resolved, paths = resolved or ResolvedSource(), _source_files(root)
    # Shallow files come first, so that of a file and its copy under build/ the original is kept.
    for file in resolved.files_among(sorted(paths, key=lambda file: (paths[file].count("/"), paths[file]))):
        path, file_format = paths[file], resolved.format_of(file)
        try:
            source = _read_braced(file, file_format) if path.endswith(braces.SUFFIXES) else _read_python(file)
        except (OSError, SyntaxError, ValueError) as error:
            found.unreadable.append(f"{path} ({error})")
            continue
        if source.text not in seen:
            seen.add(source.text)
            names.update(source.names)
            found.excerpts += (each for each in _excerpts(path, source) if each.text.strip())
    found.functions = [each for each in found.excerpts if names[each.name or ""] == 1 and _can_be_copied(each)]
    if not found.functions or len(found.excerpts) < 2:
        raise InputError(
            f"task_args.path: {location!r} holds no function of {_LINES.start} to {_LINES[-1]} lines with a name of "
            f"its own, beside other code. These files are read: {' '.join(_SUFFIXES)}; "
            f"but none in a hidden folder or in {', '.join(_NOT_THE_USERS)}."
            + "".join(f" Left out: {cause}." for cause in found.unreadable[:1])
        )
    return found


def _read_python(file: Path) -> _Source:
    with tokenize.open(file) as source, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text := source.read(), file.name)
    functions = []
    for node in _outermost(tree):
        lead = min(each.lineno for each in (node, *node.decorator_list))
        functions.append(braces.FunctionSpan(node.name, lead - 1, node.lineno - 1, node.end_lineno or 0))
    return _Source(text, functions, [node.name for node in ast.walk(tree) if isinstance(node, Definition)])


def _outermost(node: ast.AST) -> Iterator[Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _outermost(child)


def _read_braced(file: Path, found: FileFormat) -> _Source:
    try:
        lines = (text := read_text(file, None, "", lambda _: None, file=found)).split("\n")
    except InputError:
        raise ValueError("not readable as text") from None
    if max(map(len, lines)) > _MINIFIED_LINE:
        raise ValueError("minified or generated")
    functions = list(braces.spans(lines, file.name))
    return _Source(text, functions, list(braces.defined_names(lines, functions)))


def _excerpts(path: str, source: _Source) -> Iterator[Excerpt]:
    def text(start: int, end: int | None) -> str:
        return dedent("\n".join(lines[start:end])).strip("\n")

    lines, done = source.text.split("\n"), 0
    for name, lead, start, end in source.functions:
        yield Excerpt(path, text(done, lead))
        yield Excerpt(path, text(lead, end), name, text(start, end))
        done = end
    yield Excerpt(path, text(done, None))


def _can_be_copied(function: Excerpt) -> bool:
    """A function may hold text, such as a fence or a thinking tag, that would spoil the reading of a perfect copy."""
    path, text, name, code = function
    if code.count("\n") + 1 not in _LINES or len(code) > _MOST_CHARACTERS or len(text) > 2 * _MOST_CHARACTERS:
        return False
    copy = read_copy(without_thinking(text)[0], Function(path, name or "", code))
    return copy.given == copy.right


def _source_files(root: Path) -> dict[Path, str]:
    """Each with its name in a prompt."""
    files = {root: root.name} if root.is_file() else {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_THE_USERS]
        paths = (Path(folder, name) for name in names if name.endswith(_SUFFIXES) and not name.startswith("."))
        files |= {path: path.relative_to(root).as_posix() for path in paths}
    return files
