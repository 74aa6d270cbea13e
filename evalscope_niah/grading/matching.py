"""Whether a reply holds an answer key's words close together, with no rival in the place of any."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.answer_key import AnswerKey
from evalscope_niah.grading.literal import holds, stands_alone
from evalscope_niah.grading.tokens import Token
from evalscope_niah.grading.words import Word, stem, usual_spelling

_REACH = 24
"""How many tokens may come between an answer's words, beyond its own length."""
_CLAUSE_ENDS = frozenset(".,;!?。\n")
_BEFORE_A_NOUN = lexicon.DETERMINERS | lexicon.COPULAS | lexicon.PREPOSITIONS
_NOT_NAMES = lexicon.TITLES | lexicon.FUNCTION_WORDS | lexicon.PREPOSITIONS | lexicon.COPULAS | lexicon.CLAUSE_OPENERS


class Setting(NamedTuple):
    known: set[str]
    """The tokens of the needle and the question."""
    owners: set[str]
    """The question's words that only this needle has: Alice, of "What are Alice's and Bob's codes?"."""
    strangers: set[str]
    """Those that only other needles have."""


class Reply:
    def __init__(self, text: str, tokens: Sequence[Token], setting: Setting) -> None:
        self._text, self._tokens, self._setting = text, tokens, setting

    def fits(self, key: AnswerKey) -> bool:
        if (
            len(key.required) > 1
            and key.required[-1][0].is_("code")
            and not key.optional
            and holds(self._tokens, key.phrase)
        ):
            return True  # Codes are often written without their hyphens.
        hits = sorted(
            (start, index)
            for index, slot in enumerate(key.required)
            for word in slot
            for start, end in self._places(word)
            if not self._has_rival(word, key, start, end) and not self._is_misattributed(start)
        )
        numbers = {index for index, slot in enumerate(key.required) if slot[0].is_("code")}
        span = _REACH + 2 * sum(len(slot[0].parts) for slot in key.required)
        window: Counter[int] = Counter()
        oldest = 0
        for position, index in hits:
            window[index] += 1
            while hits[oldest][0] < position - span:
                window -= Counter([hits[oldest][1]])
                oldest += 1
            if len(window) >= key.needed and numbers <= window.keys():
                return True
        return False

    @cached_property
    def _by_opening(self) -> dict[str, list[int]]:
        """Stemming is slow, so only the tokens that begin like a wanted word are stemmed."""
        places = defaultdict(list)
        for at, token in enumerate(self._tokens):
            places[usual_spelling(token.text)[:2]].append(at)
        return places

    def _texts(self, start: int, end: int) -> list[str]:
        return [token.text for token in self._tokens[max(start, 0) : end]]

    def _places(self, word: Word) -> Iterator[tuple[int, int]]:
        parts = word.parts
        if word.kind == "han" and len(parts) > 2 and parts[0] in lexicon.LIGHT_VERB_CHARACTERS:
            parts = parts[1:]
        elif word.kind == "han" and (word.is_("colour") or len(parts) > 2) and parts[-1] in "色市省县镇村茶":
            parts = parts[:-1]
        if word.kind == "word" and word.is_("name") and len(word.text) > 6 and word.text.isalpha():
            yield from ((at, at + 1) for at, token in enumerate(self._tokens) if _is_misspelling(token.text, word.text))
        for at in self._by_opening.get(parts[0][:2], ()):
            if tuple(map(stem, self._texts(at, at + len(parts)))) == parts:
                if word.kind != "han" or len(parts) > 1 or word.is_("colour", "name") or stands_alone(self._tokens, at):
                    yield at, at + len(parts)
            elif word.kind == "word" and stem("".join(self._texts(at, at + 2))) == parts[0]:  # "flower pot"
                yield at, at + 2
            elif (
                len(parts[0]) > 5 and word.text.endswith(("ed", "ing")) and stem(self._tokens[at].text)[:-2] == parts[0]
            ):
                yield at, at + 1  # The stemmer cuts "sacrificing" shorter than "sacrifice".

    def _has_rival(self, word: Word, key: AnswerKey, start: int, end: int) -> bool:
        """Whether the reply swaps a word beside this one: another unit, colour, year or part of a name."""
        known = self._setting.known
        near = [token for token in self._tokens[max(start - 3, 0) : end + 2] if token.text not in known]
        after = self._texts(end, end + 3)
        if word.kind == "number" and after[1:] and after[0] in ("or", "或") and after[1][:1].isdigit():
            return after[1] not in known
        around = self._texts(start - 5, end + 5)
        for dropped in key.optional:
            if dropped == word or abs(dropped.start - word.start) > 24 or dropped.parts[0] in map(stem, around):
                continue
            if dropped.text in lexicon.UNITS and word.kind == "number" and dropped.start >= word.end:
                unit = next((lexicon.UNITS[u] for n in (3, 2, 1) if (u := "".join(after[:n])) in lexicon.UNITS), None)
                swapped = unit not in (None, lexicon.UNITS[dropped.text]) and dropped.start <= word.end + 1
            elif dropped.is_("colour"):
                swapped = any(token.text in lexicon.COLOURS for token in near)
            elif dropped.is_("code"):
                swapped = any(token.kind == "number" and len(token.text) == len(dropped.text) for token in near)
            elif not dropped.capital and not dropped.is_("light", "soft") and 0 <= word.start - dropped.end <= 1:
                swapped = self._is_other_modifier(start - 1)
            else:
                beside = (
                    (start - 1, end)
                    if dropped.text in lexicon.PLACE_NOUNS
                    else (start - 1 if dropped.start < word.start else end,)
                )
                swapped = (
                    dropped.capital
                    and word.capital
                    and not dropped.is_("title")
                    and any(map(self._is_other_name, beside))
                )
            if swapped:
                return True
        return False

    def _is_other_modifier(self, at: int) -> bool:
        """Whether a word that the needle lacks describes the next one, as in "the dwarf sunflowers"."""
        if at < 0 or self._tokens[at].kind != "word" or self._tokens[at].text in self._setting.known:
            return False
        opener = self._tokens[at - 1] if at else None
        opens_phrase = not opener or opener.kind == "mark" or opener.text in _BEFORE_A_NOUN
        return opens_phrase and self._tokens[at].text not in _NOT_NAMES | lexicon.LIGHT_WORDS

    def _is_other_name(self, at: int) -> bool:
        if not 0 <= at < len(self._tokens):
            return False
        token = self._tokens[at]
        is_capital = token.kind == "word" and len(token.text) > 1 and self._text[token.start : token.end].istitle()
        return is_capital and token.text not in _NOT_NAMES and token.text not in self._setting.known

    def _is_misattributed(self, at: int) -> bool:
        """Whether the clause gives this answer to another needle's subject."""
        if not self._setting.strangers:
            return False
        clause = set()
        for side in (reversed(self._texts(at - _REACH, at)), self._texts(at, at + _REACH)):
            for text in side:
                if text in _CLAUSE_ENDS:
                    break
                clause.add(text)
        return bool(clause & self._setting.strangers) and not clause & self._setting.owners


def _is_misspelling(text: str, name: str) -> bool:
    """One vowel for another inside a name: "Delores" for "Dolores"."""
    if len(text) != len(name) or text[0] != name[0] or text[-1] != name[-1]:
        return False
    changes = [{typed, right} for typed, right in zip(text, name, strict=True) if typed != right]
    return len(changes) == 1 and changes[0] <= set("aeiouy")
