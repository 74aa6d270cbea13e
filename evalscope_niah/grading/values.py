"""Compares a reply with answers of a known form: codes, names from a list, numbers, choices or labels."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from string import ascii_uppercase
from typing import NamedTuple

from evalscope_niah.grading.denial import is_denied
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import SENTENCE, Reading, before_aside, has_a_whole_statement, opens_with_working
from evalscope_niah.text.normalise import canonical, normalise, without_digit_groups, without_markup

NOTHING = "(?!)"
_NOT_WORDING = re.compile(r"[\W\d_和与或]|\b(?:and|or)\b")
_CONCLUDES = re.compile(r"\b(?:answer|so|thus|therefore|hence|actually|wait)\b|答案|所以|因此|综上|其实", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^[1-9]\d?\.(?=\d{4})", re.MULTILINE)
_MOST_COMPARED_DECOYS = 2
_WORDS_OF_AN_OPEN_LINE = 8
_STORED_VALUES = 20
_CALLED_RIGHT = r"\b(?:answer|correct|best|right|choose|pick)\b|答案|(?<!不)正确|故选|应选|最[符合]"
_NO_NOUN = r"(?:is|or|and|because|as|since|seems|appears|fits|matches|with|for|which|here)\b"
_LATIN = "a-z0-9\u0370-\u052f"


@dataclass(frozen=True)
class AnswerPattern:
    """What an answer looks like. The patterns match normalised text, in any case."""

    value: str
    """Any possible answer, right or wrong."""
    count: int = 1
    topic: str = NOTHING
    """What the question asks about, such as its keys."""
    decoy_topic: str = NOTHING
    given: str = NOTHING
    """What looks like a value but is none, such as the start of a chain."""
    stepwise: bool = False
    """Whether the working passes through other values on its way to the answer."""
    spell: Callable[[str], str] = canonical


class Stated(NamedTuple):
    values: list[str]
    topics: dict[str, str]
    """The topic that the reply pairs a value with, where it does."""
    mentions: list[str]
    """Every value in the reply."""
    answered: bool
    """False where more tokens might still have brought the answer."""


class _Mention(NamedTuple):
    kind: str
    text: str


@dataclass
class _Statement:
    mentions: list[_Mention]
    wording: str
    """Empty for bare values, and equal for the items of a list."""
    conclusive: bool
    """Whether it is bare, draws a conclusion, or names the question's topic."""
    corrects: bool = False
    """Whether it is bare or draws a conclusion."""

    @property
    def values(self) -> list[str]:
        return list(dict.fromkeys(text for kind, text in self.mentions if kind == "value"))


def whole(pattern: str) -> str:
    """Matches only whole words and numbers: 17 is not in 170 or 17.5. `\\b` would fail next to Chinese."""
    return rf"(?<![a-z\d])(?<!\d\.)(?:{pattern})(?![a-z\d]|\.\d)"


def one_of(texts: Iterable[str]) -> str:
    """A pattern for these very words, however their parts are joined. A longer one wins over one that it holds."""
    spelt = []
    for text in sorted(filter(None, map(normalise, texts)), key=len, reverse=True):
        pattern = "[ -]?".join(map(re.escape, text.split("-")))
        spelt.append(whole(pattern) if text.isascii() else pattern)
    return "|".join(spelt) or NOTHING


def stated_values(reading: Reading, form: AnswerPattern) -> Stated:
    """The values that the reply gives as its answer. It never looks at which value is right."""
    statements = _statements(reading.whole, form)
    everything = [text for statement in statements for text in statement.values]
    if reading.lines:
        lines = [_on_answer_line(*passage, form) for passage in zip(reading.lines, reading.sections, strict=True)]
        # Several values may each get a line of their own.
        final = lines[-1] if len(lines[-1].values) >= form.count or form.count == 1 else _joined(lines)
        last = reading.sections[-1]
        is_closed = has_a_whole_statement(last) or len(last.split()) > _WORDS_OF_AN_OPEN_LINE
        # The rest of several values may still follow below, unless words have come in their place.
        ends_in_words = not _statements(last.rpartition("\n")[2], form) and len(last.split("\n")[-1].split()) > 3
        answered = len(final.values) >= form.count or (is_closed and (form.count == 1 or ends_in_words))
    else:
        final = _final_statement(statements, form)
        # A value may be only a step of the working, or one of a listing that has yet to reach the right key.
        is_on_the_way = form.stepwise or any(mention.kind == "decoy" for mention in final.mentions)
        is_on_the_way |= opens_with_working(reading.whole) or len(set(everything)) > form.count
        answered = len(set(everything)) >= form.count and (final.conclusive or not is_on_the_way)
    return Stated(final.values, _topics(final.mentions), everything, answered or reading.moved_on)


def _on_answer_line(line: str, section: str, form: AnswerPattern) -> _Statement:
    """The shortest part of an answer that holds enough values, since an explanation after it names others."""
    paragraphs = accumulate(f"{text}\n" for text in section.split("\n\n")[: form.count + 1])
    for text in [before_aside(line), line, *(paragraphs if form.count > 1 else ())]:
        statements = _statements(text, form)
        if form.count == 1 and "\n" not in text:
            statements[1:] = [later for later in statements[1:] if later.corrects]
        if len((found := _joined(statements)).values) >= form.count:
            break
    return found


def grade_values(reading: Reading, form: AnswerPattern, expected: Sequence[str], topics: Sequence[str] = ()) -> Grade:
    """The share of the expected values that were given, each for its own topic. Each value too many cancels one."""
    stated = stated_values(reading, form)
    right = [form.spell(value) for value in expected]
    owners = zip(right, map(canonical, topics), strict=False)
    swapped = [value for value, owner in owners if stated.topics.get(value, owner) != owner]
    found = [value in stated.values and value not in swapped for value in right]
    surplus = max(0, len(stated.values) - len(right))
    return Grade(
        max(0, sum(found) - surplus) / len(right),
        found,
        stated.answered,
        {"stated": stated.values[:_STORED_VALUES]},
        reading.read_by,
        [value for value in stated.values if value not in right or value in swapped],
    )


def _statements(text: str, form: AnswerPattern) -> list[_Statement]:
    """The sentences that hold a value. Neighbours that are worded alike are one statement: a list."""
    kinds = {"topic": form.topic, "given": form.given, "decoy": form.decoy_topic, "value": form.value}
    pattern = re.compile("|".join(f"(?P<{kind}>{part})" for kind, part in kinds.items()), re.IGNORECASE)
    found: list[_Statement] = []
    under_a_heading = False
    for sentence in SENTENCE.findall(_LIST_NUMBER.sub("", without_digit_groups(text))):
        mentions = [
            _Mention(str(match.lastgroup), (form.spell if match.lastgroup == "value" else canonical)(match[0]))
            for match in pattern.finditer(sentence)
            if match.lastgroup != "given" and not (match.lastgroup == "value" and is_denied(sentence, *match.span()))
        ]
        wording = _NOT_WORDING.sub("", pattern.sub(" ", sentence).casefold())
        named = any(kind == "topic" for kind, _ in mentions)
        is_a_step = form.stepwise and "=" in sentence
        is_bare = not (wording or is_a_step)
        corrects = is_bare or bool(_CONCLUDES.search(sentence))
        conclusive = corrects or named or under_a_heading
        statement = _Statement(mentions, sentence if is_a_step else wording, conclusive, corrects)
        if statement.values:
            found.append(statement)
        if sentence.strip():
            under_a_heading = named and sentence.rstrip().endswith(":")
    return [_joined(list(alike)) for _, alike in groupby(found, lambda statement: statement.wording)]


def _joined(statements: Sequence[_Statement]) -> _Statement:
    mentions = [mention for statement in statements for mention in statement.mentions]
    conclusive = any(statement.conclusive for statement in statements)
    return _Statement(mentions, "", conclusive, any(statement.corrects for statement in statements))


def _final_statement(statements: list[_Statement], form: AnswerPattern) -> _Statement:
    """The last statement with enough values, a conclusive one if there is any. Else all statements together."""
    statements = [each for each in map(_without_compared_decoys, statements) if each.values] or statements
    complete = [statement for statement in statements if len(statement.values) >= form.count]
    conclusive = [statement for statement in complete if statement.conclusive]
    return (conclusive or complete or [_joined(statements)])[-1]


def _without_compared_decoys(statement: _Statement) -> _Statement:
    """The statement without a value or two that it gives for decoys, to compare. More of them are a listing."""
    kept, about_a_decoy = [], False
    for mention in statement.mentions:
        if mention.kind != "value" or not about_a_decoy:
            kept.append(mention)
        about_a_decoy = mention.kind == "decoy"
    is_listing = len(statement.mentions) - len(kept) > _MOST_COMPARED_DECOYS
    return statement if is_listing else _Statement(kept, statement.wording, statement.conclusive)


def _topics(mentions: Sequence[_Mention]) -> dict[str, str]:
    """The topic of each value: paired in order if they are as many, else the one topic that stands before it."""
    values, topics = ([text for kind, text in mentions if kind == wanted] for wanted in ("value", "topic"))
    if len(values) == len(topics):
        return dict(zip(values, topics, strict=True))
    runs = [(kind, [text for _, text in run]) for kind, run in groupby(mentions, lambda mention: mention.kind)]
    return {
        value: before[-1]
        for (kind_before, before), (kind, run) in pairwise(runs)
        if (kind_before, kind) == ("topic", "value") and (len(before) == 1 or len(run) == 1)
        for value in run
    }


def choice_form(reading: Reading, choices: Sequence[str]) -> AnswerPattern:
    """The form of a multiple-choice answer: a letter, or a choice's text if the reply gives no letter."""
    letters = ascii_uppercase[: len(choices)]
    by_text = {canonical(without_markup(text)): letter for letter, text in zip(letters, choices, strict=True)}
    # The article and the pronoun come before a word. A small letter counts only where it stands alone.
    capital = rf"(?<![a-z\d])(?-i:(?![AI](?: (?!{_NO_NOUN})[a-z]|'))[{letters}])(?![a-z\d]|-[a-z])"
    letter = rf"{capital}|(?:(?<=\A)|(?<=\A\())[{letters}](?=\)|\W*\Z)"
    texts = one_of(text for text in map(without_markup, choices) if not re.fullmatch("[A-Za-z]", text))
    form = AnswerPattern(letter, topic=_CALLED_RIGHT, given=texts, stepwise=True, spell=str.upper)
    if stated_values(reading, form).values:
        return form
    return replace(form, value=texts, given=NOTHING, spell=lambda text: by_text.get(canonical(text), text))


def label_key(label: str) -> str:
    """A label's plain spelling. `Card arrival` and `card_arrival` are one label, while `A+` and `A-` are two."""
    text = re.sub(r"(?<=\w)-(?=[^\W\d])|[\s_]+", " ", without_markup(label).casefold()).strip()
    return text.strip(" ?!.。\"'") or text or label.strip()


def label_form(labels: Iterable[str]) -> AnswerPattern:
    by_key = {label_key(label): label for label in labels}
    # The longest comes first, so that a label never matches inside a longer one.
    pattern = "|".join(map(_label_pattern, sorted(by_key, key=len, reverse=True)))
    return AnswerPattern(pattern, spell=lambda text: by_key.get(label_key(text), text))


def _label_pattern(key: str) -> str:
    body = r"[\s_-]".join(map(re.escape, key.split(" ")))
    if len(key) == 1 and key.isascii():  # The label A is not the article.
        body = f"(?-i:{re.escape(key.upper())})"
    opening = rf"(?<![{_LATIN}_-])(?<!\d\.)" if re.match(f"[{_LATIN}]", key) else ""
    closing = rf"(?![{_LATIN}_+]|-[{_LATIN}]|\.\d)" if re.match(f"[{_LATIN}]", key[-1]) else ""
    return opening + body + closing
