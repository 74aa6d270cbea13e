"""Finds the functions in a reply, whatever prose and fences stand around them."""

import re
from textwrap import dedent

_FENCE = re.compile(r"```\w*[ \t]*$", re.MULTILINE)
# A definition goes on through deeper lines, and through a bracket that closes its signature.
_DEFINITION = re.compile(
    r"^(?P<indent>[ \t]*)(?:\S.*?[ :：])??(?P<code>(?:async )?def \w.*"
    r"(?:(?:\n[ \t]*$)*\n(?P=indent)[ \t)].*)+)",
    re.MULTILINE,
)


def functions_in(reply: str) -> list[str]:
    """Each once, without its decorators, blank lines and trailing spaces."""
    found = _DEFINITION.finditer(_FENCE.sub("", reply))
    return list(dict.fromkeys(tidied(match["indent"] + match["code"]) for match in found))


def tidied(code: str) -> str:
    return dedent("\n".join(line.rstrip() for line in code.split("\n") if line.strip()))
