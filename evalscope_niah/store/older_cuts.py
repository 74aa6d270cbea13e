"""How format 1 cut a user's source files into functions. It recorded no cuts, so its recipes need this unchanged."""

import ast
import re
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from evalscope_niah.core.sources import FunctionSpan

_WITH_A_KEYWORD = (".go", ".kt", ".kts", ".php", ".rs", ".scala", ".swift")
_LONGEST_LINE = 300
# A receiver or type parameters may stand between the keyword and the name.
_AFTER_A_KEYWORD = re.compile(r"\b(?:func|fun|fn|def|function) (?:\([^()]*\) |<[^()]*> )?(?:\S+\.)?&?(\w+)\s*[(<\[]")
# A name before its type parameters and bracket, or one to which a function is assigned.
_BEFORE_A_BRACKET = re.compile(
    r"(?<![\w$.@])(?!(?:[fF]unction|async|public|private|protected|internal|static|__\w+__)\b)([A-Za-z_$][\w$]*)"
    r"(?:(?:<(?:[^<>()]|<[^<>()]*>)*>)?\s*\("
    r"|(?:: [^=()]+)? = (?:async )?(?:function\b|\w+ =>|\((?=[^()]*(?:$|\).*=>))))"
)
_COMMENT_OR_STATEMENT = re.compile(
    r"[/*#]|(?:\} *)?(?:if|else|for|foreach|while|switch|when|match|case|try|catch|return)\b"
    r"|(?:using|lock|synchronized) *\("
)
# Before the name of a call or a type, but not of a function.
_NO_DEFINITION = re.compile(r"[\"'`=]|<[^>]*$|\b(?:class|record|interface) |\bstruct \w+$")
_GOES_ON = re.compile(r"[\s){>]|where\b|\}.*[{(]\s*$")


Definition = ast.FunctionDef | ast.AsyncFunctionDef


def cut_python(file: Path) -> tuple[str, list[FunctionSpan], list[str]]:
    """Its text, its outermost functions, and the names of all."""
    with tokenize.open(file) as source, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text := source.read(), file.name)
    functions = []
    for node in _outermost(tree):
        lead = min(each.lineno for each in (node, *node.decorator_list))
        functions.append(FunctionSpan(node.name, lead - 1, node.lineno - 1, node.end_lineno or 0))
    return text, functions, [node.name for node in ast.walk(tree) if isinstance(node, Definition)]


def cut_braced(text: str, path: str) -> tuple[list[FunctionSpan], list[str]]:
    functions = list(_spans(lines := text.split("\n"), path))
    return functions, list(_defined_names(lines, functions))


def _outermost(node: ast.AST) -> Iterator[Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _outermost(child)


def _spans(lines: Sequence[str], path: str) -> Iterator[FunctionSpan]:
    """The outermost functions whose body is indented, and ends in a lone brace below the signature."""
    start = 0
    while start < len(lines):
        name = _name_in(lines[start].strip(), path)
        if name and (end := _end(lines, start)):
            lead = start
            while lead and lines[lead - 1].strip() and not lines[lead - 1].rstrip(" \t;,").endswith(("{", "}")):
                lead -= 1
            yield FunctionSpan(name, lead, start, end)
            start = end
        else:
            start += 1


def _defined_names(lines: Sequence[str], functions: Sequence[FunctionSpan]) -> Iterator[str]:
    """Once for each line that may define a function. Matching too many is safe, as a name seen twice is not asked."""
    named = {span.start: span.name for span in functions}
    for index, (line, following) in enumerate(pairwise(map(str.strip, [*lines, ""]))):
        opens = "{" in line or line.count("(") > line.count(")") or following.startswith(("{", "throws"))
        if index in named:
            yield named[index]
        elif opens and not _COMMENT_OR_STATEMENT.match(line):
            yield from set(re.findall(r"([\w$]+)(?:<[^()]*>)? ?(?:\(|[=:] (?:async|function|\(|\w+ =>))", line))


def _name_in(line: str, path: str) -> str | None:
    if len(line) > _LONGEST_LINE or _COMMENT_OR_STATEMENT.match(line) or _GOES_ON.match(line):
        return None
    if path.endswith(_WITH_A_KEYWORD):
        found = _AFTER_A_KEYWORD.search(line)
        return found[1] if found and not re.search('["=]', line[: found.start()]) else None
    found = _BEFORE_A_BRACKET.search(line)
    return found[1] if found and not _NO_DEFINITION.search(line[: found.end(1)]) else None


def _end(lines: Sequence[str], start: int) -> int | None:
    indent = lines[start].removesuffix(lines[start].lstrip())
    for index in range(start + 1, len(lines)):
        if lines[index].strip() and not (lines[index].startswith(indent) and _GOES_ON.match(lines[index], len(indent))):
            return index + 1 if lines[index].rstrip(" \t;,") == indent + "}" else None
    return None
