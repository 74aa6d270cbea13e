"""Finds the functions in a reply, whatever prose and fences stand around them."""

import re
from textwrap import dedent

from evalscope_niah.tasks.code import braces

_FENCE = re.compile(r"```\w*[ \t]*$", re.MULTILINE)
# A definition goes on through deeper lines, and through a bracket that closes its signature.
_DEFINITION = re.compile(
    r"^(?P<indent>[ \t]*)(?:\S.*?[ :：])??(?P<code>(?:async )?def (?P<name>\w+).*"
    r"(?:(?:\n[ \t]*$)*\n(?P=indent)[ \t)].*)+)",
    re.MULTILINE,
)


def functions_in(reply: str, path: str) -> dict[str, str]:
    """Their names by their code, less decorators, blank lines and trailing spaces. `path` tells the language."""
    text = _FENCE.sub("", reply)
    if path.endswith(braces.SUFFIXES):
        lines = text.split("\n")
        return {tidied("\n".join(lines[span.start : span.end])): span.name for span in braces.spans(lines)}
    return {tidied(match["indent"] + match["code"]): match["name"] for match in _DEFINITION.finditer(text)}


def tidied(code: str) -> str:
    return dedent("\n".join(line.rstrip() for line in code.split("\n") if line.strip()))
