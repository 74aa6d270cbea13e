"""Finds the copy of a function in a reply, whatever prose and fences stand around it."""

import re
from collections.abc import Mapping, Sequence
from textwrap import dedent
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from evalscope_niah.core.sources import FunctionSpan

_FENCE = re.compile(r"```\w*[ \t]*$", re.MULTILINE)
# A definition goes on through deeper lines, and through a bracket that closes its signature.
_DEFINITION = re.compile(
    r"^(?P<indent>[ \t]*)(?:\S.*?[ :：])??(?P<code>(?:async )?def (?P<name>\w+).*"
    r"(?:(?:\n[ \t]*$)*\n(?P=indent)[ \t)].*)+)",
    re.MULTILINE,
)
_NEAR_NAME, _MOST_STARTS = 2, 20


class Function(NamedTuple):
    path: str
    name: str
    code: str


class Copy(NamedTuple):
    """Both sides' lines, without decorators, blank lines and spaces that mean nothing."""

    right: list[str]
    given: list[str]
    """Those of the asked function and of every other that the reply gives. Empty if it lacks the asked one."""
    instead: list[str]
    """The names of the functions that a reply gives in its place."""
    has_ended: bool


def read_copy(reply: str, asked: Function, known: Mapping[str, Function] | None = None) -> Copy:
    """The copy of the `asked` function in a reply. `known` are the repository's functions by their `signature_of`."""
    text = _FENCE.sub("", re.sub(r"\r\n?", "\n", reply))
    return _in_python(text, asked) if asked.path.endswith(".py") else _with_braces(text, asked, known or {})


def signature_of(function: Function) -> str:
    return _bare(function.code.split("\n"))[0]


def _in_python(text: str, asked: Function) -> Copy:
    def tidied(code: str) -> str:
        return dedent("\n".join(line.expandtabs(4).rstrip() for line in code.split("\n") if line.strip()))

    names = {tidied(match["indent"] + match["code"]): match["name"] for match in _DEFINITION.finditer(text)}
    right, given, defined = tidied(asked.code).split("\n"), "\n".join(names).split("\n"), list(names.values())
    if asked.name not in defined and not (defined and Levenshtein.distance(defined[0], asked.name) <= _NEAR_NAME):
        return Copy(right, [], defined, bool(defined))
    return Copy(right, given, [], len(given) > len(right) or given[-1] == right[-1])


def _with_braces(text: str, asked: Function, known: Mapping[str, Function]) -> Copy:
    """The stretch of the reply that is most like the function, since layout means nothing in these languages."""
    right, lines = _closed(_bare(asked.code.split("\n"))), _bare(text.split("\n"))
    others = [
        FunctionSpan(other.name, index, index, index + len(_bare(other.code.split("\n"))))
        for index, line in enumerate(lines)
        if (other := known.get(line)) and other.name != asked.name
    ]
    starts = [
        index
        for index, line in enumerate(lines)
        if (asked.name in re.findall(r"[\w$]+", line) or Levenshtein.distance(line, right[0]) <= _NEAR_NAME)
        and not any(span.start <= index < span.end for span in others)
    ]
    at, given = _best_matching_span(lines, starts[:_MOST_STARTS], right)
    end = at + len(given)
    inside = [span for span in others if at < span.start < end]
    # Words that name the asked function may stand above another.
    is_another = given[:1] != right[:1] and any(end <= span.end for span in inside)
    if is_another or "{" not in "".join(given):
        return Copy(right, [], [span.name for span in others], bool(others))
    surplus = [line for span in others if span not in inside for line in lines[span.start : span.end]]
    return Copy(right, given + surplus, [], len(lines) - at >= len(right))


def _best_matching_span(lines: list[str], starts: list[int], right: list[str]) -> tuple[int, list[str]]:
    """Its start and its lines, without any words before the signature."""
    stretches = (
        (start, _closed([lines[start][max(0, lines[start].find(right[0])) :], *lines[start + 1 : start + size]]))
        for start in starts
        for size in range(1, 2 * len(right))
    )
    return min(stretches, key=lambda each: Levenshtein.distance(each[1], right), default=(0, []))


def _bare(lines: Sequence[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if line.strip()]


def _closed(lines: list[str]) -> list[str]:
    """The lines without what follows the last brace, such as a comma or a closing tag."""
    return [*lines[:-1], "}"] if lines[-1].startswith("}") else lines
