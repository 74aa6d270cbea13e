"""The other values of an answer's form that a free-text reply gives, which make the right one a guess."""

import re
from collections.abc import Sequence

from evalscope_niah.grading.lists import guessed_spans
from evalscope_niah.grading.terms import Text, same_form
from evalscope_niah.text import lexicon
from evalscope_niah.text.normalise import canonical

_EITHER = re.compile(r"\w or \w|或|还是")
_LISTED = re.compile(
    r"\W*(?:or(?: (?:maybe|perhaps|possibly|it|could|might|may|be|is))*"
    r"|(?:或者?|还|也(?=可能))(?:可能)?是?)\W*|[,、;/\n] ?",
    re.IGNORECASE,
)
_TAKEN_BACK = re.compile(r"\W*(?:no\W+)?(?:wait|sorry|actually|i mean|不对|等等)\D{0,24}", re.IGNORECASE)


class CompetingValues:
    def __init__(self, reply: Text, answers: Sequence[str], known: Text, on_answer_line: bool) -> None:
        self._reply, self._known, self._on_answer_line = reply, known, on_answer_line
        self._right = {stem for answer in answers for stem in Text(answer).stems}
        numbers = [stem for stem in self._right if any(map(str.isdigit, stem))]
        self._has_numbers = bool(numbers)
        others = (
            position
            for position in reply.numbers()
            if reply.stems[position] not in self._right and not reply.is_denied(position)
        )
        self._places = [
            position for position in others if any(same_form(reply.stems[position], right) for right in numbers)
        ]
        self._guesses = guessed_spans(reply.text, self._right, on_answer_line)

    def is_in_a_list(self, at: int) -> bool:
        """Whether the token stands in a list of guesses."""
        return any(start <= self._reply.tokens[at].start < end for start, end in self._guesses)

    def values(self) -> list[str]:
        codes = re.findall(r"[0-9a-f]{6,}(?:-[0-9a-f]+){3,}", self._reply.text.lower())
        return [*map(canonical, codes), *(self._reply.stems[position] for position in self._places)]

    def cancel(self, first: int, last: int) -> bool:
        """Whether the answer at these tokens is one guess among several."""
        reply = self._reply
        if self.is_in_a_list(first):
            return True
        if self._on_answer_line and any(reply.stems[position] not in self._known.stems for position in self._places):
            return True
        before, after = reply.text[: reply.tokens[first].start], reply.text[reply.tokens[last].end :]
        for position in self._places:
            rival = reply.tokens[position]
            if _LISTED.fullmatch(
                before[rival.end :] if position < first else after[: rival.start - reply.tokens[last].end]
            ):
                return True
            if position > last and _TAKEN_BACK.fullmatch(after[: rival.start - reply.tokens[last].end]):
                return True
        # Names have no form, so only a bare "this or that" shows that another one is a rival.
        is_bare = len(reply.tokens) <= last - first + (8 if self._on_answer_line or self._all_capitals() else 3)
        has_another = any(stem not in self._right | lexicon.STOP_WORDS for stem in reply.stems)
        is_choice = _EITHER.search(reply.text) and " ".join(reply.stems) not in " ".join(self._known.stems)
        return bool(is_bare and has_another and is_choice and not self._has_numbers and "or" not in self._right)

    def _all_capitals(self) -> bool:
        return not re.search(r"\b(?!or\b|either\b|was\b|is\b)[a-z]", self._reply.text)
