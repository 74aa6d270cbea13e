"""Free text as the terms by which it is compared: stems, numbers by their value, and Chinese words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from evalscope_niah.grading.denial import is_denied
from evalscope_niah.text import lexicon
from evalscope_niah.text.normalise import has_han, without_markup
from evalscope_niah.text.words import Token, is_chinese_name, split_words, stem, tokenise

_NO_NAMES = {*lexicon.MONTH_NAMES, *lexicon.UNITS, *lexicon.OPENERS, *lexicon.ABBREVIATIONS}


class Term(NamedTuple):
    stems: tuple[str, ...]
    """One for an English word or a number, and one a character for a Chinese word."""
    text: str
    is_name: bool

    @property
    def is_number(self) -> bool:
        """Also true of a code with digits."""
        return len(self.stems) == 1 and any(map(str.isdigit, self.stems[0]))


class Text:
    """A text in which terms are looked up."""

    def __init__(self, text: str) -> None:
        self.text = without_markup(text)
        self.tokens = [token for token in _with_months(tokenise(self.text)) if token.kind != "mark"]
        self.stems = [stem(token.text) for token in self.tokens]
        self._places = defaultdict(list)
        for position, each in enumerate(self.stems):
            self._places[each].append(position)

    def places(self, term: Term) -> list[int]:
        size = len(term.stems)
        return [at for at in self._places.get(term.stems[0], ()) if tuple(self.stems[at : at + size]) == term.stems]

    def around(self, at: int, unit: re.Pattern[str]) -> str:
        """The sentence or other `unit` that holds this token."""
        return next((match[0] for match in unit.finditer(self.text) if match.end() > self.tokens[at].start), "")

    def is_denied(self, at: int, size: int = 1) -> bool:
        return is_denied(self.text, self.tokens[at].start, self.tokens[at + size - 1].end)

    def numbers(self) -> list[int]:
        return [position for position, each in enumerate(self.stems) if any(map(str.isdigit, each))]


@lru_cache(maxsize=4096)
def terms_of(text: str) -> tuple[Term, ...]:
    """The text's terms in order, without stop words."""
    plain = without_markup(text)
    words = list(split_words(plain))
    kept = {token.start: token for token in _with_months([token for word in words for token in word])}
    found = []
    for word in words:
        if tokens := [kept[token.start] for token in word if token.start in kept and token.kind != "mark"]:
            written = plain[tokens[0].start : tokens[-1].end]
            opens = bool(re.search(r"(?:\A|[.!?:\n\"])\s*\Z", plain[: tokens[0].start][-8:]))
            is_name = len(written) > 1 and (written.isupper() or (written[0].isupper() and not opens))
            if is_name or "".join(token.text for token in tokens) not in lexicon.STOP_WORDS:
                found.append(Term(tuple(stem(token.text) for token in tokens), written, is_name))
    return tuple(found)


def may_be_a_name(term: Term) -> bool:
    """Whether it could be a name. Unlike `is_name`, it takes Chinese names and the first word of a sentence."""
    if term.is_number or term.text.lower() in _NO_NAMES:
        return False
    if has_han(term.text):
        return is_chinese_name(term.text)
    return term.is_name or (term.text.istitle() and not term.text.endswith(("ing", "ed", "ly")))


def _with_months(tokens: list[Token]) -> Iterator[Token]:
    """The tokens with 2月 turned into February, so that dates compare across their spellings."""
    months = {str(number): name for number, name in enumerate(lexicon.MONTH_NAMES, 1)}
    texts = ["", *(token.text for token in tokens), ""]
    for before, token, after in zip(texts, tokens, texts[2:], strict=False):
        if after == "月" and token.text.lstrip("0") in months:
            yield Token(months[token.text.lstrip("0")], "word", token.start, token.end)
        elif before == "月" and token.kind == "number":
            yield token._replace(text=token.text.lstrip("0"))
        elif not (token.text == "月" and before.lstrip("0") in months):
            yield token


def same_form(first: str, second: str) -> bool:
    """Whether one of two numbers or codes could stand in the other's place."""
    shapes = [re.sub(r"\d", "0", re.sub("[a-z]", "0" if len(text) > 7 else "a", text)) for text in (first, second)]
    return shapes[0] == shapes[1] or (min(map(len, shapes)) > 3 and shapes[0] in (shapes[1][1:], shapes[1] + "0"))
