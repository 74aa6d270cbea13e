"""Compares a reply with answers that may be given in any wording. It knows no synonyms."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from operator import attrgetter

from evalscope_niah.grading.amounts import more_exact
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.needles import is_distinctive, repeats
from evalscope_niah.grading.reading import Reading, before_aside, has_a_whole_statement, opens_with_working
from evalscope_niah.grading.rivals import CompetingValues
from evalscope_niah.grading.terms import Term, Text, terms_of
from evalscope_niah.text import lexicon, numerals
from evalscope_niah.text.normalise import has_han, without_markup
from evalscope_niah.text.words import segment

_YES_OR_NO = dict.fromkeys(["yes", "true", "是", "是的", "对", "可以"], True) | dict.fromkeys(
    ["no", "false", "否", "不是", "不", "不可以"], False
)
_VERDICT = re.compile(
    r"(?:^|[.,:\n。] ?|is |是)(yes|true|no|false|是的|不是|不?可以|[是对否不])的?(?=[.,;:!。\n]| ?[(—–]| -|$)"
    r"|\A(yes\b|no(?= (?:it|they|he|she|you|we|there|the|this|that)\b)|不?可以(?![看确得知推说]))",
    re.IGNORECASE,
)
_UNDECIDED = re.compile(r"whether|mention|specif|unclear|not say|是否|提[到及]|确定", re.IGNORECASE)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s|[。\n]")
_LEFT_OPEN = re.compile(r"(?:\b(?:is|are|was|were)|[:是为])\s*\Z")
_STATES_A_RESULT = re.compile(r"\A(?:It|That|This)(?: is| was|'s) |answer is|\A是|答案是")
_NEARBY = 24
_OPENING = 500
_LAST_SENTENCES = 3


def grade_text(
    reading: Reading, question: str, answers: Sequence[Sequence[str]], source: str = "", needles: Sequence[str] = ()
) -> Grade:
    """The share of the facts for which the reply gives one of the accepted answers.

    The facts come from a `source` text, or each from one of the `needles`. A needle that has no answers is found by
    the words that only it holds.
    """
    known = Text("\n".join([question, *(needles or [source])]))
    accepted = [text for fact, texts in enumerate(answers) for text in texts or needles[fact : fact + 1]]
    answered = _has_answered(reading, question, accepted)
    asks_for_a_number = not needles and len(answers) == 1 and all(map(_is_only_numbers, answers[0]))

    def grade(reply: Text) -> Grade:
        if asks_for_a_number and not reading.lines:
            reply = _conclusion(reply, question)
        exact = [[number for text in texts for number in more_exact(reply, text, question)] for texts in answers]
        rivals = CompetingValues(reply, [*accepted, *chain(*exact)], known, bool(reading.lines))
        found = []
        for fact, texts in enumerate(answers):
            if needles and not texts:
                found.append(repeats(reply, needles[fact], question, needles, rivals))
            else:
                found.append(any(_gives(reply, text, question, rivals) for text in [*texts, *exact[fact]]))
        return Grade(sum(found) / len(found), found, answered, read_by=reading.read_by, wrong=rivals.values())

    return max((grade(Text(text)) for text in _passages(reading, len(answers))), key=attrgetter("score"))


def _passages(reading: Reading, facts: int) -> list[str]:
    """The parts of the reply to grade, of which the best counts. One leaves out an aside and its other values."""
    if not reading.lines:
        return [reading.whole]
    if facts > 1:
        return list(dict.fromkeys(["\n".join(reading.lines), "\n".join(reading.sections)]))
    return list(dict.fromkeys([reading.lines[-1], before_aside(reading.lines[-1])]))


def _is_only_numbers(answer: str) -> bool:
    text = Text(answer)
    return len(text.numbers()) == len(text.stems)


def _has_answered(reading: Reading, question: str, answers: Sequence[str]) -> bool:
    """Whether the reply has come to an answer, right or wrong. Free text has no form, so its course must show that."""
    if reading.moved_on:
        return True
    if reading.lines:
        return _says_something(reading.sections[-1], question, answers)
    if not opens_with_working(reading.whole):
        return _says_something(reading.whole, question, answers)
    # Working has come to its result where a later, finished sentence states one or takes up the question.
    topic = terms_of(question)
    later = _BETWEEN_SENTENCES.split(reading.whole)[1:-1]
    return any(
        _STATES_A_RESULT.search(sentence) or 2 * sum(bool(Text(sentence).places(term)) for term in topic) > len(topic)
        for sentence in later
        if not opens_with_working(sentence)
    )


def _says_something(text: str, question: str, answers: Sequence[str]) -> bool:
    """Whether it adds to the question and a preamble. A last clause that ends in "is" or half a number does not."""
    *finished, last = _BETWEEN_SENTENCES.split(text[:_OPENING])
    digits = re.search(r"\d+\Z", last)
    longest = max((len(number) for answer in answers for number in re.findall(r"\d+", answer)), default=0)
    if _LEFT_OPEN.search(last) or (digits and len(digits[0]) < longest):
        last = ""
    said, asked = "\n".join([*finished, last]), Text(question)
    new = [term for term in terms_of(said) if not asked.places(term) and term.text.lower() not in lexicon.PREAMBLE]
    is_finished = bool(finished) or has_a_whole_statement(last)
    return len(new) > 1 or any(map(is_distinctive, new)) or bool(new and is_finished)


def _conclusion(reply: Text, question: str) -> Text:
    """The last sentence that restates the question with a number, since working passes through many others."""
    topic = terms_of(question)
    for sentence in map(Text, reversed(_BETWEEN_SENTENCES.split(reply.text)[-_LAST_SENTENCES:])):
        if topic and all(map(sentence.places, topic)) and any(token.kind == "number" for token in sentence.tokens):
            return sentence
    return reply


def states(text: str, answer: str) -> bool:
    """Whether the text holds the answer as it is written, between word and number boundaries."""
    if Text(answer).stems:
        return bool(_literal_places(Text(text), answer))
    return bool(answer.strip()) and answer.strip() in text


def _gives(reply: Text, answer: str, question: str, rivals: CompetingValues) -> bool:
    plain = without_markup(answer).casefold().strip(" .。!")
    if plain in _YES_OR_NO:
        return _yes_or_no(reply, question) == _YES_OR_NO[plain]
    stems = Text(answer).stems
    if not stems:
        return bool(plain) and plain in reply.text
    # "In millions" in the question makes 16525 and 16,525 million one amount.
    scales = [scale for scale in numerals.AMOUNT_SCALES if scale in question.lower()]
    rescaled = [answer.replace(scale, "") if scale in answer else f"{answer} {scale}" for scale in scales]
    spans = [span for text in [answer, *rescaled] for span in _literal_places(reply, text)]
    spans = spans or _loose_places(reply, answer, question)
    # An answer that is a whole sentence says more than was asked, so it is graded as a needle is.
    if not spans and answer.rstrip().endswith((".", "。")) and len(stems) > 4:
        return repeats(reply, answer, question, rivals=rivals)
    negative = any(stem in lexicon.NEGATIONS for stem in stems)
    return any(
        (negative or not reply.is_denied(first, last - first + 1)) and not rivals.cancel(first, last)
        for first, last in spans
    )


def _literal_places(reply: Text, answer: str) -> list[tuple[int, int]]:
    """The first and last token of each place that spells the answer. `XK-42` is also `XK42`, but `1,5` is not `15`."""
    wanted = [token.text for token in Text(answer).tokens]
    joined, spans = "".join(wanted), []
    regroups = not any(a[-1].isdigit() and b[0].isdigit() and min(len(a), len(b)) < 3 for a, b in pairwise(wanted))
    texts = [token.text for token in reply.tokens]
    for first in (index for index, text in enumerate(texts) if text and joined.startswith(text)):
        for last in range(first, min(len(texts), first + len(wanted) + 2)):
            given = texts[first : last + 1]
            if given == wanted or (regroups and not joined.isdigit() and "".join(given) == joined):
                spans.append((first, last))
    return [span for span in spans if len(joined) > 1 or _stands_alone(reply, span[0])]


def _stands_alone(reply: Text, at: int) -> bool:
    """Whether one character is a word there: A is not the article, and 茶 is a word in 喝茶 but 无 is none in 无法."""
    token = reply.tokens[at]
    if token.kind != "han":
        return not re.match(r"a \w|[AI] (?!is\b)[a-z]|I'", reply.text[token.start :]) or token.kind == "number"
    words = segment(reply.text[max(0, token.start - 4) : token.end + 4])
    return any(re.fullmatch(f"[吃喝看养小只是]?{token.text}[色子儿]?", word) for word in words)


def _loose_places(reply: Text, answer: str, question: str) -> list[tuple[int, int]]:
    """The first and last token of each place where the answer's terms stand close, in any order and inflection."""
    asked, terms = Text(question), terms_of(re.sub(r"(?<=\w) ?\(.*?\)", "", answer))
    new = list(dict.fromkeys(term for term in terms if not asked.places(term)))
    if not new or (len(new[0].stems) == len(new) == 1 and has_han(new[0].text)):
        return []
    # A number may go without its unit, but not with another.
    units = {term.stems[0] for before, term in pairwise(terms) if before.is_number and _is_unit(term)}
    new = [term for term in new if term.stems[0] not in units]
    needed = len(new) - len(new) // 4
    if len(new) in (2, 3) and re.search(r"\bwho", question, re.IGNORECASE) and all(t.text[0].isupper() for t in new):
        return _surname_places(reply, new)
    hits = sorted(
        (at, term) for term in new for at in reply.places(term) if not _has_other_unit(reply, at, term, units)
    )
    spans = []
    for start, (first, _) in enumerate(hits):
        near = {
            term: position
            for position, term in reversed(hits[start : start + 200])
            if position <= first + _NEARBY + 2 * len(new)
        }
        if len(near) >= needed and all(term in near for term in new if term.is_number):
            spans.append((first, max(near.values())))
    return spans


def _surname_places(reply: Text, name: Sequence[Term]) -> list[tuple[int, int]]:
    """Where the person's last name stands, unless another first name is before it."""
    own = {term.stems[0] for term in name}

    def has_other_first_name(at: int) -> bool:
        before = reply.text[: reply.tokens[at].start]
        return bool(re.search(r"\b[A-Z][a-z]+ \Z", before)) and not own & set(reply.stems[max(0, at - 2) : at])

    return [(position, position) for position in reply.places(name[-1]) if not has_other_first_name(position)]


def _is_unit(term: Term) -> bool:
    return term.text.lower() in lexicon.UNITS or term.text in lexicon.MEASURE_WORDS or term.text == "%"


def _has_other_unit(reply: Text, at: int, term: Term, units: set[str]) -> bool:
    following = "".join(reply.stems[at + 1 : at + 2])
    return bool(units) and term.is_number and following in lexicon.UNITS and following not in units


def _yes_or_no(reply: Text, question: str) -> bool | None:
    """The reply's first yes or no that stands by itself. Else, if it restates the question, whether it affirms that."""
    if verdict := _VERDICT.search(reply.text.replace('"', "")):
        return _YES_OR_NO[(verdict[1] or verdict[2]).lower()]
    places = [reply.places(term) for term in terms_of(question) if term.text not in ("是否", "能否")]
    if not places or not all(places) or _UNDECIDED.search(reply.text):
        return None
    return not any(stem in lexicon.NEGATIONS for stem in reply.stems[: max(positions[0] for positions in places)])
