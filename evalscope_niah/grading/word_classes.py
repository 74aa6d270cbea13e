"""What each word of a needle is, as far as word lists, capitals and endings can tell."""

import re
from dataclasses import replace
from functools import cache

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.words import Word, part_of_speech, split_words, stem

LINKS = lexicon.COPULAS | lexicon.NAMING | lexicon.CONJUNCTIONS | lexicon.PREPOSITIONS | lexicon.CLAUSE_OPENERS
_GRAMMAR = LINKS | lexicon.FUNCTION_WORDS | lexicon.NEGATORS
_ALSO_NAMES = lexicon.words("may will a us it who")
_DAYS = lexicon.MONTHS | lexicon.WEEKDAYS
_MODIFIER = re.compile(r"[a-z]{3,}(?:ful|ous|less|proof|able|est)$")
_VERB = re.compile(r"[a-z]{2,}(?:[^e]ed|[^lfir]ly)$")
_CLOCK = re.compile(r" ?(?:[ap]\.?m\b|o'clock|点|时)", re.IGNORECASE)


def classify(text: str) -> list[Word]:
    """The words of normalised text. Only those of the class `content` can be part of an answer.

    `light` ones carry little meaning, and `soft` ones describe another word. The rest say what a word can answer.
    """
    words = split_words(text)
    blank = Word("", (), "mark", False, 0, 0)
    return [
        replace(word, classes=frozenset(_classes(word, before, after, text)))
        for before, word, after in zip([blank, *words], words, [*words[1:], blank], strict=False)
    ]


def _classes(word: Word, before: Word, after: Word, text: str) -> set[str]:
    opens = before.text in ("", ".", "!", "?", "\n", '"')
    if word.kind == "mark" or (word.text in _GRAMMAR and not (word.capital and not opens and word.text in _ALSO_NAMES)):
        return set()
    if word.kind == "number":
        tests = _of_number(word, before, after, text)
    else:
        tests = _of_chinese(word, before, after) if word.kind == "han" else _of_english(word, before, after, opens)
        tests["unit"] = before.kind == "number" and (tests.get("unit", False) or word.text in lexicon.UNITS)
        tests["colour"] = word.text.removesuffix("色") in lexicon.COLOURS
        tests["title"] = word.text in lexicon.TITLES
        tests["light"] |= tests["title"] or tests["unit"]
        tests["soft"] |= tests["colour"] and not tests["name"]
    if text.startswith("-", word.end) and _VERB.match(after.text) and not word.capital:  # "three-legged"
        tests["soft"] = True
    return {"content", *(name for name, holds in tests.items() if holds)}


def _of_number(word: Word, before: Word, after: Word, text: str) -> dict[str, bool]:
    article = text[word.start : word.end].lower() in ("one", "一")
    year = bool(re.fullmatch(r"1\d{3}|20\d\d", text[word.start : word.end])) or (
        after.text == "年" and len(word.text) == 4
    )
    time = ":" in word.text or bool(_CLOCK.match(text, word.end))
    dated = before.text in lexicon.MONTHS or after.text in lexicon.MONTHS or after.text[:1] in tuple("月日号")
    return {
        "number": True,
        "code": not article,
        "light": article,
        "year": year,
        "time": time,
        "date": year or time or dated,
    }


def _of_english(word: Word, before: Word, after: Word, opens: bool) -> dict[str, bool]:
    capital = word.capital and word.text not in _DAYS and word.text not in lexicon.TITLES
    light = word.parts[0] in _light_stems() or (after.text == "of" and word.text.removesuffix("s") in lexicon.PORTIONS)
    if word.text in lexicon.LIGHT_VERBS and after.kind == "mark" and before.kind == "word":  # "a chess set"
        light = before.text in _GRAMMAR - lexicon.DETERMINERS
    describes = word.text in lexicon.ADJECTIVES or bool(_MODIFIER.match(word.text))
    takes_object = after.text in lexicon.DETERMINERS and before.text not in lexicon.DETERMINERS
    verb = not word.capital and (takes_object or bool(_VERB.match(word.text)) or word.text in lexicon.IRREGULAR_VERBS)
    return {
        "name": capital and not opens,
        "maybe_name": capital and not (opens and light),
        "light": light and not (capital and not opens),
        "verb": verb,
        "soft": verb or word.text in lexicon.PLACE_NOUNS or (describes and not capital and after.kind == "word"),
        "date": word.text in _DAYS,
        "season": word.text in lexicon.TIMES,
        "code": any(map(str.isdigit, word.text)),
    }


def _of_chinese(word: Word, before: Word, after: Word) -> dict[str, bool]:
    tag = part_of_speech(word.text)
    verb = tag == "v" or word.text in tuple(lexicon.LIGHT_VERB_CHARACTERS)
    has_object = len(word.text) > 2 and word.text[0] in lexicon.LIGHT_VERB_CHARACTERS  # 放风筝
    name = word.text not in lexicon.TIMES and (tag.startswith(("nr", "ns", "nt")) or (not tag and not has_object))
    return {
        "name": name,
        "maybe_name": name or not before.text or after.text in lexicon.TITLES,
        "unit": len(word.text) == 1 and (tag in ("m", "q") or word.text in "岁层楼人"),
        "light": word.text in lexicon.LIGHT_WORDS
        or tag in ("d", "f", "p", "q", "r", "u")
        or (verb and len(word.text) == 1)
        or (len(word.text) == 2 and word.text[0] == "一"),
        "verb": verb and not has_object,
        "soft": (verb and not has_object) or tag in ("a", "ad", "s", "t", "z") or word.text in lexicon.TIMES,
        "date": bool(re.fullmatch("周[一二三四五六日天]", word.text)),
        "season": word.text in lexicon.TIMES,
    }


@cache
def _light_stems() -> frozenset[str]:
    return frozenset(map(stem, lexicon.LIGHT_WORDS))
