"""The words of an answering phrase that a reply cannot leave out."""

import re

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.phrases import WANTED, Phrase
from evalscope_niah.grading.words import Word

_UNGUESSABLE = 8
"""The bytes from which a noun speaks for its phrase: "sunflowers" does for "giant sunflowers", but "cheese" not."""


def gist(phrase: Phrase, kind: str, text: str, in_long_list: bool) -> list[Word]:
    words = phrase.words
    typed = [word for word in words if word.is_(*WANTED.get(kind, ()))]
    if phrase.quoted or (kind == "code" and not typed and words[0].kind == "word"):
        return words
    if kind == "code" and typed:
        return [word for word in words if word.kind == "number" or not word.is_("light", "date", "verb")]
    if kind == "when" and typed:
        dates = [word for word in typed if word.is_("date")]
        return [word for word in dates if not word.is_("year")] or dates or typed
    if kind == "why":
        core = [word for word in _after_of(words, text) if not word.is_("light")]
        return [word for word in core if word.kind != "han" or not word.is_("soft")] or core
    if typed and words[0].kind != "han":
        return typed
    if words[0].is_("number") and not words[0].is_("light") and any(word.text in lexicon.UNITS for word in words[1:3]):
        return [word for word in words if word.kind == "number"]
    if any(word.kind == "han" for word in words):
        may_be_half_a_name = kind in ("who", "name", "place")  # jieba often cuts a name in two.
        return typed if typed and not may_be_half_a_name else _of_chinese(words, kind, text)
    return _of_english(phrase, kind, text, in_long_list)


def _of_english(phrase: Phrase, kind: str, text: str, in_long_list: bool) -> list[Word]:
    first = phrase.words[0]
    core = [word for word in _after_of(phrase.words, text) if not word.is_("light")]
    if text.startswith("ing ", first.end - 3) or (
        text.startswith(" ", first.end)
        and (phrase.linked_by(("to",)) or (kind == "activity" and not phrase.linked_by(lexicon.PREPOSITIONS)))
    ):
        is_verb = not first.capital and not re.search(r"\b(?:an?|the) $", text[max(first.start - 5, 0) : first.start])
        core = [word for word in core if word != first or not is_verb] or core
    if len(core) > 2 and all(word.capital for word in core) and text[core[-2].end : core[-1].start] == " of ":
        core = core[:-1]  # "Hartmann & Sons of Bremen"
    core = _without_soft(core)
    if core and (core[-1].is_("name") or in_long_list or _is_unguessable(core[-1], text)):
        core = [
            word for word in core[:-1] if word.capital or word.is_("code") or not text.startswith(" ", word.end)
        ] + core[-1:]
    return core


def _of_chinese(words: list[Word], kind: str, text: str) -> list[Word]:
    """What describes a thing comes before it: an occasion, a clause that ends in 的, a person's profession."""
    if kind == "activity":
        occasion = [at + 1 for at, word in enumerate(words[:-1]) if word.is_("season")]
        words = words[max(occasion, default=0) :]
    core = [word for word in words if not word.is_("light")]
    if kind == "who" and core:
        person = [word for word in core if word.start >= core[-1].end - 3]
        if person and (person[0].is_("maybe_name") or len(person[0].text) == 1):
            return person
    elif (head := text.rfind("的", words[0].end, words[-1].end)) > 0:
        core = [word for word in core if word.start > head or (kind == "activity" and word.is_("name"))] or core
    core = _without_soft(core)
    if core and kind != "activity" and _is_unguessable(core[-1], text):
        return [word for word in core[:-1] if word.is_("name", "code") or len(word.text) == 1] + core[-1:]
    return core


def _is_unguessable(word: Word, text: str) -> bool:
    return len(text[word.start : word.end].encode()) >= _UNGUESSABLE


def _without_soft(words: list[Word]) -> list[Word]:
    return [
        word for word in words if not word.is_("soft", "season") and (word.is_("number") or not word.is_("date"))
    ] or words


def _after_of(words: list[Word], text: str) -> list[Word]:
    """The bees of "a swarm of bees", but all of "the Tower of London"."""
    if len(words) > 1 and text[words[0].end : words[1].start] == " of " and words[0].kind == "word":
        return words if words[0].capital or words[1].capital or words[0].is_("code") else words[1:]
    return words
