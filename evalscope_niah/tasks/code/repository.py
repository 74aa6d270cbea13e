"""A user's own source files, cut into excerpts, and the functions among them that can be asked for by name."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import FunctionSpan, ResolvedSource
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.sources.decoding import decode, read_bytes
from evalscope_niah.store import older_cuts
from evalscope_niah.tasks.code.copies import Function, read_copy

# Each tree-sitter grammar is a package, so none is downloaded.
_BY_GRAMMAR = {
    "python": ".py", "c": ".c", "cpp": ".cc .cpp .cxx .h .hh .hpp", "cuda": ".cu", "c_sharp": ".cs", "dart": ".dart",
    "go": ".go", "java": ".java", "javascript": ".js .cjs .mjs .jsx", "kotlin": ".kt .kts", "php:php": ".php",
    "rust": ".rs", "scala": ".scala", "swift": ".swift", "typescript:typescript": ".ts .mts", "typescript:tsx": ".tsx",
}  # fmt: skip
_GRAMMARS = {suffix: grammar for grammar, suffixes in _BY_GRAMMAR.items() for suffix in suffixes.split()}
_FUNCTIONS = {
    "function_definition", "function_declaration", "function_item", "generator_function_declaration",
    "method_declaration", "method_definition", "constructor_declaration", "local_function_statement",
}  # fmt: skip
_UNNAMED = {"arrow_function", "function_expression"}
_AROUND = {
    "decorated_definition", "export_statement", "template_declaration", "lexical_declaration", "variable_declaration",
}  # fmt: skip
_ABOVE = ("comment", "attribute_item", "annotation", "decorator")
_LINES, _MOST_CHARACTERS = range(5, 26), 1200
_SUFFIXES = tuple(_GRAMMARS)
_NOT_THE_USERS = ("node_modules", "site-packages", "__pycache__", "vendor", "dist")
_MINIFIED_LINE = 2000


def functions_in(text: str, suffix: str) -> tuple[list[FunctionSpan], list[str]]:
    """The outermost functions that have their lines to themselves, and a name for each definition of any kind."""
    data, spans, names = text.encode(), list[FunctionSpan](), []
    tree, lines = Parser(_language(_GRAMMARS[suffix])).parse(data), data.split(b"\n")
    for node in _walk(tree.root_node):
        if node.is_error and suffix == ".py":  # Python has no macros to explain it, so the file is broken.
            raise ValueError(f"it cannot be parsed at line {node.start_point[0] + 1}")
        if node.is_error:  # A definition may hide there. Over-matching is safe: a name seen twice is not asked.
            names += [(each.text or b"").decode() for each in node.children if each.type.endswith("identifier")]
        if (name := _name_of(node)) is None:
            continue
        names.append((name.text or b"").decode())
        first = last = node
        if node.type == "function_body" and node.prev_named_sibling:  # Dart has no node for the whole function.
            first = node.prev_named_sibling
        while first.parent and first.parent.type in _AROUND:
            first = last = first.parent
        before = lines[first.start_point[0]][: first.start_point[1]]
        after = lines[last.end_point[0]][last.end_point[1] :]
        while suffix != ".py" and _is_right_above(first.prev_named_sibling, first, lines):
            first = first.prev_named_sibling or first
        is_outermost = not spans or spans[-1].end <= first.start_point[0]
        if is_outermost and not (node.has_error or before.strip() or re.split(b"//|#", after)[0].strip(b" \t;,")):
            spans.append(FunctionSpan(names[-1], first.start_point[0], name.start_point[0], last.end_point[0] + 1))
    return spans, names


@cache
def _language(grammar: str) -> Language:
    package, _, dialect = grammar.partition(":")
    return Language(getattr(import_module(f"tree_sitter_{package}"), f"language_{dialect}".rstrip("_"))())


def _walk(root: Node) -> Iterator[Node]:
    left = [root]
    while left:
        yield (node := left.pop())
        left += reversed(node.named_children)


def _name_of(node: Node) -> Node | None:
    """The name of the function that the node defines or assigns, if it does."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    signature = node.prev_named_sibling if node.type == "function_body" else None
    if signature and signature.type.endswith("_signature"):
        node = signature.named_children[-1] if signature.type == "method_signature" else signature
    elif node.type not in _FUNCTIONS and not (value and value.type in _UNNAMED):
        return None
    while node.named_children:
        fields = (node.child_by_field_name(field) for field in ("declarator", "name", "left", "key", "property"))
        node = next(filter(None, fields), node.named_children[-1])
    return node if node.type.endswith(("identifier", "name")) else None


def _is_right_above(other: Node | None, node: Node, lines: list[bytes]) -> bool:
    if other is None or not other.type.endswith(_ABOVE) or other.end_point[0] < node.start_point[0] - 1:
        return False
    return not lines[other.start_point[0]][: other.start_point[1]].strip()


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
    """Whether it has a fitting size, and no fence or thinking tag in it spoils the reading of a perfect copy."""
    path, text, name, code = function
    if code.count("\n") + 1 not in _LINES or len(code) > _MOST_CHARACTERS or len(text) > 2 * _MOST_CHARACTERS:
        return False
    copy = read_copy(without_thinking(text)[0], Function(path, name or "", code))
    return copy.given == copy.right


def _source_files(root: Path) -> dict[Path, str]:
    """Each source file with the name that it has in a prompt."""
    files = {root: root.name} if root.is_file() else {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_THE_USERS]
        paths = (Path(folder, name) for name in names if name.endswith(_SUFFIXES) and not name.startswith("."))
        files |= {path: path.relative_to(root).as_posix() for path in paths}
    return files
