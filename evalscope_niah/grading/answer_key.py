"""Which words of a needle, or of a given answer, a reply must hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.gist import gist
from evalscope_niah.grading.phrases import SENTENCE_ENDS, Needle
from evalscope_niah.grading.question import Question
from evalscope_niah.grading.tokens import normalise
from evalscope_niah.grading.word_classes import classify
from evalscope_niah.grading.words import Word, split_words, stem

Slot = tuple[Word, ...]
"""Words of which any one will do, such as a first and a last name."""


@dataclass(frozen=True)
class AnswerKey:
    required: tuple[Slot, ...]
    needed: int
    """How many of `required` must be there. Numbers always must."""
    optional: tuple[Word, ...]
    """A reply may drop these, but not put a rival in their place."""
    phrase: str


def keys_of_answer(answer: str, question: Question) -> list[AnswerKey]:
    """All of a given answer counts, unless it is a sentence that restates the question."""
    text = normalise(answer).strip()
    words = classify(text)
    content = [word for word in words if word.is_("content")]
    new = [word for word in content if not question.has(word)]
    is_sentence = text.endswith(SENTENCE_ENDS) or any(word.text in lexicon.COPULAS for word in words)
    if new and len(new) < len(content) and is_sentence:
        return keys_of_needle(answer, question)
    if not new:  # It is one of the question's own alternatives, or a word that only a literal match can find.
        return []
    if "who" in question.kinds and 1 < len(new) < 4 and all(word.capital for word in words):
        return [_key(text, [(new[-1],)], content)]
    required = [word for word in new if not word.is_("unit", "title")] or new
    if len(required) > 3:
        required = [word for word in required if not word.is_("light")] or required
    return [_key(text, _slots(required, text), content, loose=len(required) > 6)]


def keys_of_needle(needle: str, question: Question, others: Sequence[str] = ()) -> list[AnswerKey]:
    """Any one of these keys shows that the needle was found. What all `others` share with it shows nothing."""
    text = normalise(needle).strip()
    words = classify(text)
    elsewhere = [{word.parts for word in split_words(normalise(other))} for other in others]
    new = [word for word in words if word.is_("content") and not question.has(word)]
    new = [word for word in new if not (elsewhere and all(word.parts in other for other in elsewhere))] or new
    if not new:
        return []
    parsed = Needle(words, set(new), question)
    keys = []
    for answers in islice(product(*map(parsed.answers, question.kinds)), 4):
        slots: list[Slot] = []
        chosen: list[Word] = []
        for kind, phrases in zip(question.kinds, answers, strict=True):
            for phrase in phrases:
                core = gist(phrase, kind, text, in_long_list=len(phrases) > 2 and kind != "activity")
                is_full_name = kind == "who" and 1 < len(core) < 4 and all(word.capital for word in core)
                slots += [(core[-1], core[0])] if is_full_name else _slots(core, text)
            chosen += [word for phrase in phrases for word in phrase.words]
        if not slots or any(all(slot[0].parts in other for slot in slots) for other in elsewhere):
            slots = _slots(chosen, text)
        elif elsewhere:  # A first name that another needle has too does not tell them apart.
            slots = [tuple(w for w in slot if not any(w.parts in o for o in elsewhere)) or slot for slot in slots]
        chosen += [word for word in parsed.neighbours(answers[0][-1]) if word.is_("year")]
        keys.append(_key(text, slots, chosen, loose="why" in question.kinds))
    return keys


def _key(text: str, slots: list[Slot], chosen: list[Word], loose: bool = False) -> AnswerKey:
    required = tuple({slot[0].parts: slot for slot in slots}.values())
    spare = len(required) * 2 // 5 if loose else len(required) // 5
    words = [word for slot in slots for word in slot]
    shown = words + [word for word in chosen if word.is_("unit", "name")]
    phrase = text[min(word.start for word in shown) : max(word.end for word in shown)]
    optional = tuple(word for word in chosen if (word,) not in slots)
    return AnswerKey(required, len(required) - spare, optional, phrase)


def _slots(words: Sequence[Word], text: str) -> list[Slot]:
    return [(word, *_other_spellings(word, text)) for word in words]


def _other_spellings(word: Word, text: str) -> list[Word]:
    """9:45 pm is also 21:45, and 3月 is the March of a date in digits."""
    hour, colon, minutes = word.text.partition(":")
    if word.kind != "number" or not hour.isdigit() or len(hour) > 2 or not 0 < int(hour) <= 12:
        return []
    before, after = text[: word.start], text[word.end :].lower().lstrip()
    if after.startswith("月"):
        spelling = stem(lexicon.MONTH_NAMES[int(hour) - 1])
    elif after.startswith(("pm", "p.m")) or before.endswith(("下午", "晚上")):
        spelling = f"{int(hour) % 12 + 12}{colon}{minutes}"
    else:
        return []
    return [replace(word, text=spelling, parts=(spelling,))]
