"""The rival values and lists in a free-text reply, which make its right answer one guess among several."""

import re
from collections.abc import Collection, Sequence

from evalscope_niah.grading.terms import Text, same_form
from evalscope_niah.text import lexicon
from evalscope_niah.text.normalise import canonical, has_han
from evalscope_niah.text.words import is_chinese_name, segment

_EITHER = re.compile(r"\w or \w|或|还是")
_LISTED = re.compile(
    r"\W*(?:or(?: (?:maybe|perhaps|possibly|it|could|might|may|be|is))*"
    r"|(?:或者?|还|也(?=可能))(?:可能)?是?)\W*|[,、;/\n] ?",
    re.IGNORECASE,
)
_TAKEN_BACK = re.compile(r"\W*(?:no\W+)?(?:wait|sorry|actually|i mean|不对|等等)\D{0,24}", re.IGNORECASE)
_SENTENCE = re.compile(r".+?(?:(?<=\w\w)[.!?](?=\s)|[。！？]|\n\n|\Z)", re.DOTALL)
_BETWEEN_ITEMS = re.compile(r"(?:[,;、|\n]|(?<!\d)/|\b(?:and|or)\b|或者?|还是|和(?=.{2,4}\Z))(?!\d{3})")
_AROUND_AN_ITEM = re.compile(
    r"\A\W*(?:\d{1,2}[.)]\s)?(?:(?:maybe|perhaps|possibly) )?|(?:\betc|\bso on|等等?)?\W*\Z", re.IGNORECASE
)
_CLOSING_NAME = re.compile(r"(?:\b[A-Z]\w+ )*\b[A-Z]\w+\Z")
_PART_OF_AN_ADDRESS = re.compile(r"\b(?:Street|Road|Avenue|Square|County|Province|District)\Z|[省区县路街]\Z")
_MOST_WORDS = 3


class CompetingValues:
    def __init__(self, reply: Text, answers: Sequence[str], known: Text, on_answer_line: bool) -> None:
        self._reply, self._known, self._on_answer_line = reply, known, on_answer_line
        self._right = {stem for answer in answers for stem in Text(answer).stems}
        numbers = [stem for stem in self._right if any(map(str.isdigit, stem))]
        self._has_numbers = bool(numbers)
        others = (at for at in reply.numbers() if reply.stems[at] not in self._right and not reply.is_denied(at))
        self._places = [at for at in others if any(same_form(reply.stems[at], right) for right in numbers)]
        self._guesses = _lists_of_guesses(reply.text, self._right, on_answer_line)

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
        start, end = reply.tokens[first].start, reply.tokens[last].end
        for position in self._places:
            rival = reply.tokens[position]
            between = reply.text[rival.end : start] if position < first else reply.text[end:][: rival.start - end]
            if _LISTED.fullmatch(between) or (position > last and _TAKEN_BACK.fullmatch(between)):
                return True
        # Names have no form, so only a bare "this or that" shows that another one is a rival.
        has_only_names = not re.search(r"\b(?!or\b|either\b|was\b|is\b)[a-z]", reply.text)
        is_bare = len(reply.tokens) <= last - first + (8 if self._on_answer_line or has_only_names else 3)
        has_another = any(stem not in self._right | lexicon.STOP_WORDS for stem in reply.stems)
        is_choice = _EITHER.search(reply.text) and " ".join(reply.stems) not in " ".join(self._known.stems)
        return bool(is_bare and has_another and is_choice and not self._has_numbers and "or" not in self._right)


def _lists_of_guesses(text: str, right: Collection[str], on_answer_line: bool) -> list[tuple[int, int]]:
    """The spans of the sentences that list three or more like things, most of which are no answer.

    `right` are the stems of the answers. Common words are often listed in passing, so they count only where the list
    is all that the reply says.
    """
    sentences = list(_SENTENCE.finditer(text))
    spans = []
    for sentence in sentences:
        items = [item for part in _BETWEEN_ITEMS.split(sentence[0]) if (item := _AROUND_AN_ITEM.sub("", part))]
        if len(items) < 3:
            continue
        kinds = set(map(_kind, items[1:]))
        if kinds == {"name"}:
            items[0] = _closing_name(items[0])
        elif len(sentences) > 1 and not on_answer_line:
            continue
        kinds.add(_kind(items[0]))
        wrong = sum(_is_no_answer(item, right) for item in items)
        if len(kinds) == 1 and None not in kinds and wrong > max(1, len(items) - wrong) and not _is_an_address(items):
            spans.append(sentence.span())
    return spans


def _kind(item: str) -> str | None:
    """What sort of item it is. None for a clause, a label with its value, or a word that describes the item before."""
    words = segment(item) if has_han(item) else item.split()
    if not words or len(words) > _MOST_WORDS or ": " in item or re.search(r"[a-z]{3}(?:ed|ly)\b", words[0]):
        return None
    if has_han(item):
        if len(words) > 2 or any(word in lexicon.STOP_WORDS for word in words):
            return None
        return "name" if is_chinese_name(item) else "chinese word"
    if Text(item).numbers():
        return "number"
    if words[0] in ("a", "an", "the"):
        return "word with an article"
    return "name" if item[0].isupper() else "word"


def _closing_name(opening: str) -> str:
    """The name that ends the opening words of a list, as in "It could be Leeds"."""
    if has_han(opening):
        return opening if _kind(opening) else segment(opening)[-1]
    found = _CLOSING_NAME.search(opening)
    return found[0] if found else ""


def _is_no_answer(item: str, right: Collection[str]) -> bool:
    stems = set(Text(item).stems) - lexicon.STOP_WORDS
    # 杭州 shares a character with 苏州, and is another town.
    may_share = len(stems) // 2 if has_han(item) else 0
    return bool(stems) and len(stems.intersection(right)) <= may_share


def _is_an_address(items: Sequence[str]) -> bool:
    """Whether the items are one or two places and what holds them, such as "Bath, Somerset, England"."""
    places = [item for item in items if not (_is_a_region(item) or _PART_OF_AN_ADDRESS.search(item))]
    return 0 < len(places) < min(3, len(items))


def _is_a_region(item: str) -> bool:
    words = item.lower().replace(".", "").split()
    return any(" ".join(words[start:]) in lexicon.REGIONS for start in range(len(words)))
