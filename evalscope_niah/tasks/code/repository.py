"""A user's own source files, cut into excerpts, and the functions among them that can be asked for by name."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import FunctionSpan, ResolvedSource
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.sources.decoding import decode, read_bytes
from evalscope_niah.store import older_cuts
from evalscope_niah.tasks.code.copies import Function, read_copy
from evalscope_niah.tasks.code.parsing import GRAMMARS, functions_in

_LINES, _MOST_CHARACTERS = range(5, 26), 1200
_SUFFIXES = tuple(GRAMMARS)
_NOT_THE_USERS = ("node_modules", "site-packages", "__pycache__", "vendor", "dist")
_MINIFIED_LINE = 2000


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


def read_repository(location: str, resolved: ResolvedSource | None = None) -> Repository:
    root, found = Path(location).expanduser(), Repository()
    if not root.exists():
        raise InputError(f"task_args.path: {location!r} does not exist. Give a folder of source files.")
    seen, names = set(), Counter[str]()
    resolved, paths = resolved or ResolvedSource(), _source_files(root)
    # Shallow files come first, so that of a file and its copy under build/ the original is kept.
    for file in resolved.files_among(sorted(paths, key=lambda file: (paths[file].count("/"), paths[file]))):
        try:
            text, functions, defined = _read(file, resolved)
        except (OSError, SyntaxError, ValueError) as error:
            found.unreadable.append(f"{paths[file]} ({error})")
            continue
        if text not in seen:
            seen.add(text)
            names.update(defined)
            found.excerpts += (each for each in _excerpts(paths[file], text, functions) if each.text.strip())
    found.functions = [each for each in found.excerpts if names[each.name or ""] == 1 and _can_be_copied(each)]
    if not found.functions or len(found.excerpts) < 2:
        raise InputError(
            f"task_args.path: {location!r} holds no function of {_LINES.start} to {_LINES[-1]} lines with a name of "
            f"its own, beside other code. These files are read: {' '.join(_SUFFIXES)}; "
            f"but none in a hidden folder or in {', '.join(_NOT_THE_USERS)}."
            + "".join(f" Left out: {cause}." for cause in found.unreadable[:1])
        )
    return found


def _read(file: Path, resolved: ResolvedSource) -> tuple[str, list[FunctionSpan], list[str]]:
    """Its text, its outermost functions, and the names of all. Raises `ValueError` for a file to leave out."""
    found = resolved.format_of(file)
    if resolved.first_format and file.suffix == ".py":
        return older_cuts.cut_python(file)
    try:
        text = decode(read_bytes(file), file, None, "", lambda _: None, found)
    except InputError:
        raise ValueError("not readable as text") from None
    if max(map(len, text.split("\n"))) > _MINIFIED_LINE:
        raise ValueError("minified or generated")
    functions, names = (
        older_cuts.cut_braced(text, file.name) if resolved.first_format else functions_in(text, file.suffix)
    )
    if found.functions is None:
        found.functions = functions
    return text, found.functions, names


def _excerpts(path: str, source: str, functions: list[FunctionSpan]) -> Iterator[Excerpt]:
    def text(start: int, end: int | None) -> str:
        return dedent("\n".join(lines[start:end])).strip("\n")

    lines, done = source.split("\n"), 0
    for name, lead, start, end in functions:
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
