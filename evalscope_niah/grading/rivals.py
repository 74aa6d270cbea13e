"""The other values of an answer's form that a free-text reply gives, which make the right one a guess."""

import re
from collections.abc import Sequence

from evalscope_niah.grading.terms import Text, same_form
from evalscope_niah.text import lexicon
from evalscope_niah.text.normalise import canonical, has_han

_EITHER = re.compile(r"\w or \w|或|还是")
_LISTED = re.compile(
    r"\W*(?:or(?: (?:maybe|perhaps|possibly|it|could|might|may|be|is))*"
    r"|(?:或者?|还|也(?=可能))(?:可能)?是?)\W*|[,、;/\n] ?",
    re.IGNORECASE,
)
_BETWEEN_ITEMS = re.compile(r"(?:[,;、|\n]|(?<!\d)/|\b(?:and|or)\b|或者?|和(?=.{2,4}\Z))(?!\d{3})")
_LIST_MARK = re.compile(r"\A\W*(?:\d{1,2}[.)]\s)?|\W+\Z")
_MOST_TOKENS_OF_AN_ITEM = {"latin": 3, "han": 6}
_TAKEN_BACK = re.compile(r"\W*(?:no\W+)?(?:wait|sorry|actually|i mean|不对|等等)\D{0,24}", re.IGNORECASE)


class Rivals:
    def __init__(self, reply: Text, answers: Sequence[str], known: Text, on_answer_line: bool) -> None:
        self._reply, self._known, self._on_answer_line = reply, known, on_answer_line
        self._right = {stem for answer in answers for stem in Text(answer).stems}
        numbers = [stem for stem in self._right if any(map(str.isdigit, stem))]
        self._has_numbers = bool(numbers)
        others = (at for at in reply.numbers() if reply.stems[at] not in self._right and not reply.is_denied(at))
        self._places = [at for at in others if any(same_form(reply.stems[at], right) for right in numbers)]
        self.is_a_list_of_guesses = self._lists_guesses()

    def _lists_guesses(self) -> bool:
        """Whether it is nothing but a list of like things, most of which are no part of any answer."""
        items = [item for part in _BETWEEN_ITEMS.split(self._reply.text) if (item := _LIST_MARK.sub("", part))]
        if len(items) < 3 or _is_an_address(items):
            return False
        # The first may follow the words that open the list, as in "It is Leeds, York or Bath".
        kinds = {_kind_of(item) for item in items[1:]}
        others = sum(map(self._is_no_answer, items))
        opens_alike = _kind_of(items[0]) in kinds or (len(items) > 3 and self._on_answer_line)
        return len(kinds) == 1 and None not in kinds and opens_alike and others > max(1, len(items) - others)

    def _is_no_answer(self, item: str) -> bool:
        stems = set(Text(item).stems) - lexicon.STOP_WORDS
        # 杭州 shares a character with 苏州, and is another town.
        may_share = len(stems) // 2 if has_han(item) else 0
        return bool(stems) and len(stems & self._right) <= may_share

    def values(self) -> list[str]:
        codes = re.findall(r"[0-9a-f]{6,}(?:-[0-9a-f]+){3,}", self._reply.text.lower())
        return [*map(canonical, codes), *(self._reply.stems[at] for at in self._places)]

    def cancel(self, first: int, last: int) -> bool:
        """Whether the answer at these tokens is one guess among several."""
        reply = self._reply
        if self.is_a_list_of_guesses:
            return True
        if self._on_answer_line and any(reply.stems[at] not in self._known.stems for at in self._places):
            return True
        before, after = reply.text[: reply.tokens[first].start], reply.text[reply.tokens[last].end :]
        for at in self._places:
            rival = reply.tokens[at]
            if _LISTED.fullmatch(before[rival.end :] if at < first else after[: rival.start - reply.tokens[last].end]):
                return True
            if at > last and _TAKEN_BACK.fullmatch(after[: rival.start - reply.tokens[last].end]):
                return True
        # Names have no form, so only a bare "this or that" shows that another one is a rival.
        is_bare = len(reply.tokens) <= last - first + (8 if self._on_answer_line or self._all_capitals() else 3)
        has_another = any(stem not in self._right | lexicon.STOP_WORDS for stem in reply.stems)
        is_choice = _EITHER.search(reply.text) and " ".join(reply.stems) not in " ".join(self._known.stems)
        return bool(is_bare and has_another and is_choice and not self._has_numbers and "or" not in self._right)

    def _all_capitals(self) -> bool:
        return not re.search(r"\b(?!or\b|either\b|was\b|is\b)[a-z]", self._reply.text)


def _kind_of(item: str) -> str | None:
    """None for a phrase that is too long to be an item, or has a label of its own."""
    text = Text(item)
    script = "han" if has_han(item) else "latin"
    if len(text.tokens) > _MOST_TOKENS_OF_AN_ITEM[script] or ": " in item:
        return None
    if script == "latin" and text.numbers():
        return "number"
    return "name" if item[0].isupper() else script


def _is_an_address(items: Sequence[str]) -> bool:
    """Such as "Bath, Somerset, England"."""
    first, *middle, last = (item.lower().replace(".", "").removeprefix("the ") in lexicon.REGIONS for item in items)
    return last and not first and sum(not is_region for is_region in middle) <= 1
