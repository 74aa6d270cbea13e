"""Which words of a needle answer the question.

The needle is cut into phrases at the question's own words, prepositions and clause ends. The phrase that best fits
the kind of question is the answer, together with the phrases that "and" ties to it.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from evalscope_niah.scoring import lexicon
from evalscope_niah.scoring.question import Question
from evalscope_niah.scoring.tokens import normalise
from evalscope_niah.scoring.words import Word, split_words, stem

_LIGHT = {stem(word) for word in lexicon.LIGHT_WORDS | lexicon.TITLES}
_LINKS = lexicon.COPULAS | lexicon.NAMING | lexicon.CONJUNCTIONS | lexicon.PREPOSITIONS | lexicon.CLAUSE_OPENERS
_DATES = lexicon.MONTHS | lexicon.WEEKDAYS
_SENTENCE_ENDS = (".", "。", "!", "?", ";")


@dataclass(frozen=True)
class AnswerKey:
    required: tuple[Word, ...]
    optional: tuple[Word, ...] = ()
    """The answer's other words. A reply may drop them, but not put a rival in their place."""
    needed: int = 0
    """How many of `required` must be there."""
    phrase: str = ""


@dataclass
class _Phrase:
    first: int
    links: list[str]
    """The linking words and marks between the previous content word and this phrase."""
    words: list[Word] = field(default_factory=list)
    last: int = 0

    def linked_by(self, words: Collection[str]) -> bool:
        return any(link in words for link in self.links)


def is_content(word: Word) -> bool:
    if word.kind == "mark":
        return False
    if word.capital and word.start > 2 and word.text in ("may", "a", "will", "us", "it", "who"):
        return True
    return word.text not in _LINKS and word.text not in lexicon.FUNCTION_WORDS and word.text not in lexicon.NEGATORS


def key_of_answer(answer: str, question: Question) -> AnswerKey:
    """For an answer that the user gave, all of which counts unless it is a sentence that restates the question."""
    text = normalise(answer).strip()
    words = split_words(text)
    content = [word for word in words if is_content(word)]
    new = [word for word in content if not question.has(word)]
    is_sentence = text.endswith(_SENTENCE_ENDS) or any(word.text in lexicon.COPULAS for word in words)
    if new and len(new) < len(content) and is_sentence:
        return key_of_needle(answer, question)
    required = [word for word in new if not _is_unit(word, words) and word.text not in lexicon.TITLES] or content
    if len(required) > 3:
        required = [word for word in required if not _is_light(word, text)] or required
    return _key(text, required, content, loose=len(required) > 6)


def key_of_needle(needle: str, question: Question, others: Sequence[str] = ()) -> AnswerKey:
    text = normalise(needle).strip()
    words = split_words(text)
    elsewhere = [{word.parts for word in split_words(normalise(other))} for other in others]
    content = [word for word in words if is_content(word)]
    new = [word for word in content if not question.has(word)]
    new = [word for word in new if not (elsewhere and all(word.parts in other for other in elsewhere))] or new
    if not new:
        return _key(text, [], [])
    given = [at for at, word in enumerate(words) if is_content(word) and word not in new]
    phrases = _phrases(words, set(new))
    required: list[Word] = []
    chosen: list[Word] = []
    for kind in question.kinds:
        best = max(phrases, key=lambda phrase: _fit(phrase, kind, words, given, question, text))
        for phrase in _extended(best, phrases, kind, words, text):
            chosen += phrase.words
            required += _core(phrase, kind, words, text, question)
        chosen += [word for word in words[best.last + 1 : best.last + 3] if word.kind == "number"]
    if not required or any({word.parts for word in required} <= other for other in elsewhere):
        required = [word for word in chosen if word in new]
    return _key(text, required, chosen, loose="why" in question.kinds)


def _key(text: str, required: list[Word], chosen: list[Word], loose: bool = False) -> AnswerKey:
    unique = tuple({word.parts: word for word in required}.values())
    spare = len(unique) * 2 // 5 if loose else len(unique) // 5
    phrase = text[min(word.start for word in required) : max(word.end for word in required)] if required else text
    optional = tuple(word for word in chosen if word not in required)
    if len(unique) == 1 and unique[0].kind == "number":
        phrase = text[unique[0].start : max([unique[0].end, *(word.end for word in optional[:1])])]
    return AnswerKey(unique, optional, len(unique) - spare, phrase)


def _phrases(words: list[Word], new: set[Word]) -> list[_Phrase]:
    phrases: list[_Phrase] = []
    links: list[str] = []
    is_open = False
    for at, word in enumerate(words):
        if word in new:
            if not is_open:
                phrases.append(_Phrase(at, links))
            phrases[-1].words.append(word)
            phrases[-1].last, links, is_open = at, [], True
        elif is_content(word):
            links, is_open = [], False
        elif word.kind == "mark" or word.text in _LINKS or word.text in lexicon.NEGATORS:
            links, is_open = [*links, word.text], False
    return phrases


def _fit(phrase: _Phrase, kind: str, words: list[Word], given: list[int], question: Question, text: str) -> float:
    """How likely the phrase is to be the answer."""
    before = [word for word in words[: phrase.first] if is_content(word)][-1:]
    after = [word for word in words[phrase.last + 1 :] if is_content(word)][:1]
    following = words[phrase.last + 1].text if phrase.last + 1 < len(words) else ""
    distance = min((min(abs(at - phrase.first), abs(at - phrase.last)) for at in given), default=phrase.first)
    score = -0.2 * distance + 6 * any(_is_of_kind(word, kind, words, text) for word in phrase.words)
    if all(_is_light(word, text) for word in phrase.words):
        score -= 4
    if phrase.linked_by(lexicon.COPULAS) and any(at < phrase.first for at in given):
        score += 3
    elif following in lexicon.COPULAS and any(at > phrase.last for at in given):
        score += 0 if any(at < phrase.first for at in given) else 3
    if phrase.linked_by(lexicon.NAMING) or (phrase.links[-1:] == ['"'] and following == '"'):
        score += 5 if kind in ("name", "what", "who", "code") else 0
    if phrase.linked_by(lexicon.NEGATORS):
        score -= 4
    if any(word.parts in question.focus for word in before + after) and distance == 1:
        score += 2.5
    if any(word.parts == question.last for word in before):
        score += 2
    if any(word.parts == question.first for word in after):
        score += 2
    if kind == "why":
        score += 8 * phrase.linked_by(lexicon.CAUSES) + 3 * phrase.linked_by(("by", "to", "after"))
    elif kind == "where":
        dated = any(_is_of_kind(word, "when", words, text) for word in phrase.words[-1:])
        score += 6 * phrase.linked_by(lexicon.PLACE_PREPOSITIONS) - 4 * dated
    elif kind == "who":
        score += 3 * phrase.linked_by(("by", "由", "被")) - 3 * phrase.linked_by(lexicon.PLACE_PREPOSITIONS - {"to"})
    elif kind in ("what", "name") and phrase.linked_by(lexicon.PREPOSITIONS):
        score += 1 if phrase.linked_by(question.prepositions) else -1.5
    return score + 0.5 * any(_is_name(word) or word.kind == "number" for word in phrase.words)


def _extended(best: _Phrase, phrases: list[_Phrase], kind: str, words: list[Word], text: str) -> list[_Phrase]:
    """The best phrase and those that belong with it: the rest of a list, an activity's place, a reason's clause."""

    def touches(left: _Phrase, right: _Phrase) -> bool:
        return not any(is_content(word) for word in words[left.last + 1 : right.first])

    def listed(at: int) -> bool:
        """Whether phrase `at` continues a list, and does not open a clause."""
        phrase = phrases[at]
        following = words[phrase.last + 1].text if phrase.last + 1 < len(words) else ""
        opens_clause = phrase.linked_by(lexicon.COPULAS | lexicon.CLAUSE_OPENERS) or (
            following in lexicon.COPULAS and at > phrases.index(best)
        )
        subject = words[phrase.first - 1].text in ("it", "he", "she", "they", "i", "we", "you", "他", "她", "它")
        if not touches(phrases[at - 1], phrase) or opens_clause or subject or phrase.linked_by(_SENTENCE_ENDS):
            return False
        if phrase.linked_by(lexicon.CONJUNCTIONS):
            return kind == "activity" or not _is_verb(phrase.words[0])
        return phrase.links == [","] and len(phrase.words) < 4 and at + 1 < len(phrases) and listed(at + 1)

    start = phrases.index(best)
    while start and listed(start):
        start -= 1
    chosen = phrases[start : phrases.index(best) + 1]
    for at in range(phrases.index(best) + 1, len(phrases)):
        phrase = phrases[at]
        if listed(at) or (kind == "why" and not phrase.linked_by((*_SENTENCE_ENDS, ","))):
            chosen.append(phrase)
        elif not touches(phrases[at - 1], phrase) or not set(phrase.links) <= lexicon.PREPOSITIONS:
            break
        elif all(_is_light(word, text) for word in chosen[-1].words):
            chosen.append(phrase)
        elif kind != "activity":
            break
        elif not any(_is_of_kind(word, "when", words, text) or word.text == "day" for word in phrase.words):
            chosen.append(phrase)
    return chosen


def _core(phrase: _Phrase, kind: str, words: list[Word], text: str, question: Question) -> list[Word]:
    """The words of a phrase that a reply cannot leave out."""
    typed = [word for word in phrase.words if _is_of_kind(word, kind, words, text)]
    if typed and kind in ("who", "name"):
        return typed[-1:] if kind == "who" else typed
    if typed and kind == "when":
        return [word for word in typed if word.text not in lexicon.TIMES] or typed
    if typed and kind != "code":
        return typed
    if phrase.links[-1:] == ['"'] or kind == "code":
        return phrase.words
    core = [word for word in phrase.words if not _is_light(word, text) and not _is_unit(word, words)]
    if "的" in text[phrase.words[0].start : phrase.words[-1].end] and kind not in ("who", "why"):
        head = text.rindex("的", 0, phrase.words[-1].end)
        described = kind == "activity" and any(_is_verb(word) and word.end <= head for word in phrase.words)
        core = core if described else [word for word in core if word.start > head] or core
    is_led_by_verb = kind == "activity" and not phrase.linked_by(lexicon.PREPOSITIONS - {"to"})
    if is_led_by_verb and len(core) > 1 and core[0] == phrase.words[0] and core[0].kind == "word":
        core = core if core[0].capital else core[1:]
    plain = [word for word in core if _is_name(word) or not (is_colour(word) or _is_verb(word))]
    return plain or core


def _is_of_kind(word: Word, kind: str, words: list[Word], text: str) -> bool:
    number = word.kind == "number"
    if kind in ("who", "name"):
        return word.capital and word.text not in lexicon.TITLES | _DATES and (word.start > 0 or not _is_light(word, ""))
    if kind == "year":
        return number and len(word.text) == 4
    if kind == "time":
        return number and (":" in word.text or bool(re.match(r" ?([ap]\.?m|o'clock|点|时)", text[word.end :], re.I)))
    if kind == "when":
        weekday = word.text.startswith(("星期", "周", "礼拜")) and len(word.text) < 4
        return (number and not _is_light(word, text)) or weekday or word.text in _DATES or word.text in lexicon.TIMES
    if kind == "code":
        return any(character.isdigit() for character in word.text) and not _is_light(word, text)
    return number if kind == "amount" else kind == "colour" and is_colour(word)


def is_colour(word: Word) -> bool:
    return word.text.removesuffix("色") in lexicon.COLOURS


def _is_name(word: Word) -> bool:
    return word.capital and word.start > 0


def _is_verb(word: Word) -> bool:
    if word.kind == "han":
        return word.text in lexicon.LIGHT_VERB_CHARACTERS
    return not word.capital and len(word.text) > 4 and word.text.endswith(("ed", "ly")) and word.text[-3] not in "elf"


def _is_light(word: Word, text: str) -> bool:
    if word.kind == "number":
        return text[word.start : word.end].lower() in ("one", "一")
    if word.kind == "han":
        return word.text in _LIGHT or _is_verb(word)
    return word.text in lexicon.TITLES or (word.parts[0] in _LIGHT and not _is_name(word))


def _is_unit(word: Word, words: list[Word]) -> bool:
    at = words.index(word)
    return (
        at > 0
        and words[at - 1].kind == "number"
        and (word.text in lexicon.UNITS or (len(word.text) == 1 != word.capital and word.kind == "han"))
    )
