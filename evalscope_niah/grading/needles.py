"""Where no answer is given: whether a reply repeats something substantial that only the needle holds."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise

from evalscope_niah.grading.denial import opens_by_declining
from evalscope_niah.grading.reading import SENTENCE
from evalscope_niah.grading.rivals import CompetingValues
from evalscope_niah.grading.terms import Term, Text, may_be_a_name, same_form, terms_of
from evalscope_niah.text.lexicon import MEASURE_WORDS, MONTH_NAMES, UNITS
from evalscope_niah.text.normalise import has_han

_FEW_TERMS, _LEAST_SHARE = 3, 0.15
_GAP = 3
"""The most tokens between two terms that still make a phrase."""
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_CALENDAR = [set(Text(names).stems) - {"may"} for names in (_WEEKDAYS, " ".join(MONTH_NAMES))]
# In a reply of so few terms, such as "Zurich, 2011", any new name stands in for a missing one.
_BARE_TERMS = 3
# Between the parts of one value: a time, a date, a phone number.
_ONE_VALUE = re.compile(r"[-\d:/.() ]+")
_VALUE = r"((?:(?! and | but )[^,;，。]){1,30}?)"
_CHANGES = [
    re.compile(
        rf"\b(?:was|were|used to be) {_VALUE}[,;]? (?:and|but) (?:it |they )?(?:is|are) now {_VALUE}(?:[,;]|\.?\Z)"
    ),
    re.compile(rf"\b(?:changed|moved|slipped|switched|renamed|rose|fell) from {_VALUE} to {_VALUE}(?:[,;]|\.?\Z| in )"),
    re.compile(
        rf"(?:原来|原本|以前|之前)是{_VALUE}[,，;]\s*(?:现在|如今|后来)(?:是|改为|改成了?){_VALUE}(?:[,，。]|\Z)"
    ),
    re.compile(rf"从{_VALUE}(?:改|搬|换|变)[到成为]了?{_VALUE}(?:[,，。]|\Z)"),
]
_BEFORE_A_SOURCE = re.compile(r"(?:[Aa]ccording to|[Bb]ased on|根据) ?(?:[A-Z]\w* )*\Z")
_AFTER_A_SOURCE = re.compile(r"(?: [A-Z]\w*)*(?:'s)? (?:essay|article|text|says|writes|wrote|notes)|的文章")
_CLAUSE = re.compile(r"[^.,;。\n]+")


def own_terms(needle: str, question: str, needles: Sequence[str] = ()) -> list[Term]:
    """The needle's terms that neither the question nor another of the `needles` holds."""
    asked, elsewhere = Text(question), Text("\n".join(other for other in needles if other != needle))
    new = [term for term in terms_of(needle) if not asked.places(term)]
    return [term for term in new if not elsewhere.places(term)] or new


def is_distinctive(term: Term) -> bool:
    """Whether this one term is too unlikely to be a coincidence."""
    return term.is_name or (term.is_number and len(term.stems[0]) > 1)


def repeats(
    reply: Text, needle: str, question: str, needles: Sequence[str] = (), rivals: CompetingValues | None = None
) -> bool:
    """Whether the reply gives enough of what only this one of the `needles` holds, and swaps none of its facts."""
    others = [other for other in needles if other != needle]
    own = own_terms(needle, question, others)

    def counts(term: Term, at: int) -> bool:
        return not (reply.is_denied(at, len(term.stems)) or _misattributed(reply, at, needle, question, others))

    places = {term: [at for at in reply.places(term) if counts(term, at)] for term in own}
    given = [term for term in places if places[term]]
    missing = [term for term in places if not places[term]]
    if not given or _swaps_a_number(reply, needle, question, missing) or _swaps_a_day(reply, needle, missing):
        return False
    if _swaps_a_name(reply, needle, "\n".join([question, *others]), missing):
        return False
    if rivals and all(rivals.is_in_a_list(place) for term in given for place in places[term]):
        return False
    if rivals and any(
        all(rivals.cancel(place, place) for place in places[term]) for term in filter(is_distinctive, given)
    ):
        return False
    has_phrase = any(
        0 < abs(later - first) <= len(a.stems if later > first else b.stems) + _GAP
        for a, b in pairwise(own)
        for first in places[a][:20]
        for later in places[b][:20]
    )
    known = Text(f"{question}\n{needle}")
    says_nothing_else = all(known.places(term) for term in terms_of(reply.text[:2000]))
    if says_nothing_else or 2 * len(given) > len(places):
        return True
    # A long answer shares a few side words with almost any talk on its topic, such as advice on where to look.
    if len(places) > _FEW_TERMS and opens_by_declining(reply.text):
        return any(term.is_number and len(term.stems[0]) > 2 for term in given)
    return (has_phrase and len(given) >= _LEAST_SHARE * len(places)) or any(map(is_distinctive, given))


def _swaps_a_number(reply: Text, needle: str, question: str, missing: Sequence[Term]) -> bool:
    """Whether a number of the needle is missing, and a new one of the same form or unit stands in the reply."""
    source = Text(needle)
    known = {*source.stems, *Text(question).stems}
    for term in (term for term in missing if term.is_number):
        unit = source.stems[source.places(term)[0] + 1 :][:1]
        for position in reply.numbers():
            alike = same_form(reply.stems[position], term.stems[0]) or reply.stems[position + 1 : position + 2] == unit
            if alike and reply.stems[position] not in known and not _is_an_aside(reply, position, known):
                return True
    return False


def has_other_number(reply: str, answer: str, question: str) -> bool:
    """Whether the reply lacks one of the answer's numbers, and gives one that neither it nor the question holds."""
    given, right, asked = (
        {text.stems[position] for position in text.numbers()} for text in map(Text, (reply, answer, question))
    )
    return bool(right - given - asked) and bool(given - right - asked)


def _swaps_a_name(reply: Text, needle: str, elsewhere: str, missing: Sequence[Term]) -> bool:
    """Whether a name of the needle is missing, and a new one stands in its place or among the needle's facts."""
    # A needle's first word may be a plain noun, as in "Researchers moved to Geneva".
    lacking = [term for term in missing if may_be_a_name(term) and (term.is_name or not term.text.endswith("s"))]
    if not lacking:
        return False
    source, known = Text(needle), Text(f"{needle}\n{elsewhere}")
    terms = [term for term in terms_of(reply.text[:2000]) if f"{term.text}:" not in reply.text]  # Without labels.
    slots = [_neighbours(source, position, old) for old in lacking for position in source.places(old)]
    # "Lopez" for "Maria Lopez" has shortened a name, and not lost it.
    given = {term.stems[0] for term in terms_of(needle) if term.is_name and reply.places(term)}
    is_lost = any(not given & {stem for _, stem in slot} for slot in slots)
    for new in (term for term in terms if not known.places(term) and not term.is_number):
        for position in reply.places(new):
            if reply.is_denied(position, len(new.stems)) or _names_a_source(reply, position, new):
                continue
            around = _neighbours(reply, position, new)
            if len(around) == 2 and around in slots and not has_han(new.text):
                return True
            if not may_be_a_name(new):
                continue
            is_a_title = any(side == "after" and stem in given for side, stem in around)
            among_facts = new.is_name and any(source.places(term) for term in terms_of(reply.around(position, _CLAUSE)))
            stands_in = is_lost and not is_a_title and (among_facts or len(terms) <= _BARE_TERMS)
            if stands_in or any(around & slot for slot in slots):
                return True
    return False


def _names_a_source(reply: Text, at: int, name: Term) -> bool:
    start, end = reply.tokens[at].start, reply.tokens[at + len(name.stems) - 1].end
    return bool(
        _BEFORE_A_SOURCE.search(reply.text[max(0, start - 60) : start]) or _AFTER_A_SOURCE.match(reply.text, end)
    )


def _neighbours(text: Text, at: int, term: Term) -> set[tuple[str, str]]:
    """The token before a term and the one after it."""
    before, after = text.stems[max(0, at - 1) : at], text.stems[at + len(term.stems) :][:1]
    return {*(("before", stem) for stem in before), *(("after", stem) for stem in after)}


def rival_values(needle: str, question: str, needles: Sequence[str] = ()) -> list[str]:
    """Two values of one form in the needle, such as an old and a new code, of which only one can be the answer."""
    source, asked = Text(needle), Text(question)
    for change in filter(None, (pattern.search(needle.strip()) for pattern in _CHANGES)):
        if all(any(not asked.places(term) for term in terms_of(value)) for value in change.groups()):
            return list(change.groups())
    numbers = {term.stems[0]: term for term in own_terms(needle, question, needles) if term.is_number}
    telling = [term for term in numbers.values() if is_distinctive(term)]
    for first, second in combinations(telling, 2):
        places = sorted(source.places(term)[0] for term in (first, second))
        between = source.text[source.tokens[places[0]].end : source.tokens[places[1]].start]
        if _ONE_VALUE.fullmatch(between) or not same_form(first.stems[0], second.stems[0]):
            continue
        if len({_unit_after(source, position) for position in places} - {None}) < 2:
            return [first.text, second.text]
    return []


def _unit_after(text: Text, at: int) -> str | None:
    following = [token.text for token in text.tokens[at + 1 : at + 2]]
    return next((word for word in following if word in UNITS or word in MEASURE_WORDS or word in "年月日号点分"), None)


def _is_an_aside(reply: Text, at: int, known: set[str]) -> bool:
    """Whether the token's sentence is about something else than the needle and the question."""
    words = [term for term in terms_of(reply.around(at, SENTENCE)) if not term.is_number]
    return len(words) > 2 and not any(known.issuperset(term.stems) for term in words)


def _swaps_a_day(reply: Text, needle: str, missing: Sequence[Term]) -> bool:
    """Whether the reply gives another weekday or month in place of the needle's."""
    others = set(reply.stems) - set(Text(needle).stems)
    return any(term.stems[0] in names and others & names for term in missing for names in _CALENDAR)


def _misattributed(reply: Text, at: int, needle: str, question: str, others: Sequence[str]) -> bool:
    """Whether the clause is about another needle's subject, as in "Alice: 926" where that is Bob's code."""
    if not others:
        return False
    ours, theirs = ({term.stems for term in terms_of(text)} for text in (needle, "\n".join(others)))
    clause = Text(reply.around(at, _CLAUSE))
    named = {term.stems for term in terms_of(question) if clause.places(term)}
    subjects = {term.stems for term in terms_of(question)} & (ours - theirs)
    return bool(subjects and named & (theirs - ours) and not named & subjects)
