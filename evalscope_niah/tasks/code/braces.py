"""Finds the functions of languages with braces by their layout, in a file and in a reply alike.

A parser library would cut files differently from one release to the next, and a recipe must rebuild the same bytes.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

SUFFIXES = (
    ".c", ".cc", ".cpp", ".cs", ".cu", ".dart", ".go", ".h", ".hpp", ".java",
    ".js", ".jsx", ".kt", ".mjs", ".php", ".rs", ".scala", ".swift", ".ts", ".tsx",
)  # fmt: skip
# A name before its type parameters and bracket, or one to which a function is assigned.
_NAME = re.compile(
    r"(?<![\w$.@\]])(?!(?:func|function|pub|async)\b)([A-Za-z_$][\w$]*)"
    r"(?:(?:<(?:[^<>()]|<[^<>()]*>)*>|\[[^()]+\])?\s*\("
    r"|(?:: (?!.*\b(?:const|let|var) )[^=()]+)? = (?:async )?(?:function\b|\((?=[^()]*(?:$|\).*=>))))"
)
# What stands before the bracket of a comment, a statement, a call or a type, but not of a function.
_NO_FUNCTION = re.compile(
    r"^\s*[/*#}@]|[\"'`=]|<[^>]*$|\b(?:if|else|for|foreach|while|switch|when|match|case|try|catch|using|lock|synchronized"
    r"|return|class|record|interface|object|impl)\s|\b(?:if|for|foreach|while|switch|catch|using|lock)$"
)
_GOES_ON = re.compile(r"[\s){>]|where\b|\}.*[{(]\s*$")


class Span(NamedTuple):
    name: str
    start: int
    end: int
    is_closed: bool


def spans(lines: Sequence[str]) -> Iterator[Span]:
    """The outermost functions of several lines. A body is indented, and ends in a brace below the signature."""
    start = 0
    while start < len(lines):
        end = start + 1
        if name := name_in(lines[start]):
            indent = lines[start].removesuffix(lines[start].lstrip())
            while end < len(lines) and (not lines[end].strip() or _goes_on(lines[end], indent)):
                end += 1
            is_closed = end < len(lines) and lines[end].rstrip(" \t;,") == indent + "}"
            if end > start + 1 and any(re.search(r"\{\s*(/[/*].*)?$", line) for line in lines[start:end]):
                yield Span(name, start, end + is_closed, is_closed)
            else:
                end = start + 1
        start = end


def name_in(line: str) -> str | None:
    """Of the function that the line may begin."""
    found = None if line.rstrip().endswith((":", "：", ".", "。")) else _NAME.search(line)
    return found[1] if found and not _NO_FUNCTION.search(line[: found.end(1)]) else None


def _goes_on(line: str, indent: str) -> bool:
    return line.startswith(indent) and bool(_GOES_ON.match(line, len(indent)))
