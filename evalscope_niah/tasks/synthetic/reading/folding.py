"""Removes the differences that do not matter: case, width, Markdown, LaTeX and thousands separators."""

import re
import unicodedata

from evalscope_niah.grading.tokens import simplified

_GROUPED_NUMBER = re.compile(
    r"(?<![0-9A-Za-z])(?:\d{1,3}(?:(?:[,\u2009\u202f]|\{,\}|\\,|，(?=[０-９]))\d{3})+|\d \d{3} \d{3})(?!\d)"
)
_LIST_NUMBER = re.compile(r"^[ \t]*[1-9]\d?[.)、]", re.MULTILINE)
_ANSWER_HEADING = re.compile(r"^#* *((?:final )?answer|(?:最终)?答案) *$", re.MULTILINE)
_MARKUP = re.compile(r"\\[a-z]+|\\[()\[\]]|[*_`$\\{}\u200b\ue000-\ue002]")
_PUNCTUATION = str.maketrans("‐‒–−“”「」‘’", '----""""\'\'')


def fold(text: str) -> str:
    text = _GROUPED_NUMBER.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    text = simplified(unicodedata.normalize("NFKC", text)).casefold().translate(_PUNCTUATION)
    text = _MARKUP.sub("", text.replace("\\boxed", " answer: "))
    return _LIST_NUMBER.sub("-", _ANSWER_HEADING.sub(r"\1:", text))


def canonical(value: str) -> str:
    """One spelling for `Amber-Falcon` and `amber falcon`, or for a UUID with and without hyphens."""
    return re.sub(r"[\s的-]|\.0+$", "", fold(value))


def whole(pattern: str) -> str:
    """Matches only whole words and numbers: 17 is not in 170 or 17.5. `\\b` would fail next to Chinese."""
    return rf"(?<![a-z\d])(?<!\d\.)(?:{pattern})(?![a-z\d]|\.\d)"
