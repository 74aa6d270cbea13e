"""Finds the lists of guesses in a free-text reply: three or more like things, most of which are no answer."""

import re
from collections.abc import Collection, Sequence

from evalscope_niah.grading.terms import Text
from evalscope_niah.text import lexicon
from evalscope_niah.text.normalise import has_han
from evalscope_niah.text.words import is_chinese_name, segment

_SENTENCE = re.compile(r".+?(?:(?<=\w\w)[.!?](?=\s)|[。！？]|\n\n|\Z)", re.DOTALL)
_BETWEEN_ITEMS = re.compile(r"(?:[,;、|\n]|(?<!\d)/|\b(?:and|or)\b|或者?|还是|和(?=.{2,4}\Z))(?!\d{3})")
_AROUND_AN_ITEM = re.compile(
    r"\A\W*(?:\d{1,2}[.)]\s)?(?:(?:maybe|perhaps|possibly) )?|(?:\betc|\bso on|等等?)?\W*\Z", re.IGNORECASE
)
_CLOSING_NAME = re.compile(r"(?:\b[A-Z]\w+ )*\b[A-Z]\w+\Z")
_PART_OF_AN_ADDRESS = re.compile(r"\b(?:Street|Road|Avenue|Square|County|Province|District)\Z|[省区县路街]\Z")
_MOST_WORDS = 3


def guessed_spans(text: str, right: Collection[str], on_answer_line: bool) -> list[tuple[int, int]]:
    """Where they stand. `right` are the stems of the answers.

    Common words are often listed in passing, so they count only where the list is all that the answer says.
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
    """None for what is no item: a clause, a label with its value, or a word that describes the item before."""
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
    """The first item follows the words that open the list, as in "It could be Leeds"."""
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
    """Such as "Bath, Somerset, England": one or two places, and what holds them."""
    places = [item for item in items if not (_is_a_region(item) or _PART_OF_AN_ADDRESS.search(item))]
    return 0 < len(places) < min(3, len(items))


def _is_a_region(item: str) -> bool:
    words = item.lower().replace(".", "").split()
    return any(" ".join(words[start:]) in lexicon.REGIONS for start in range(len(words)))
