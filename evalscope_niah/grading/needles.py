"""Where no answer is given: whether a reply repeats something substantial that only the needle holds."""

import re
from collections.abc import Sequence
from itertools import pairwise

from evalscope_niah.grading.rivals import Rivals
from evalscope_niah.grading.terms import Term, Text, same_form, terms_of
from evalscope_niah.text.lexicon import MONTH_NAMES

_GAP = 3
"""The most tokens between two terms that still make a phrase."""
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。\n]|\Z)", re.DOTALL)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_CALENDAR = [set(Text(names).stems) - {"may"} for names in (_WEEKDAYS, " ".join(MONTH_NAMES))]
_CLAUSE = re.compile(r"[^.,;。\n]+")


def own_terms(needle: str, question: str, others: Sequence[str] = ()) -> list[Term]:
    """The needle's terms that neither the question nor another needle holds."""
    asked, elsewhere = Text(question), Text("\n".join(others))
    new = [term for term in terms_of(needle) if not asked.places(term)]
    return [term for term in new if not elsewhere.places(term)] or new


def is_distinctive(term: Term) -> bool:
    """Whether this one term is too unlikely to be a coincidence."""
    return term.is_name or (term.is_number and len(term.stems[0]) > 1)


def repeats(reply: Text, needle: str, question: str, others: Sequence[str] = (), rivals: Rivals | None = None) -> bool:
    own = own_terms(needle, question, others)
    places = {
        term: [
            at
            for at in reply.places(term)
            if not (reply.is_denied(at, len(term.stems)) or _misattributed(reply, at, needle, question, others))
        ]
        for term in own
    }
    given = [term for term in places if places[term]]
    missing = [term for term in places if not places[term]]
    if not given or _swaps_a_number(reply, needle, question, missing) or _swaps_a_day(reply, needle, missing):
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
    return has_phrase or any(map(is_distinctive, given)) or 2 * len(given) > len(places) or says_nothing_else


def _swaps_a_number(reply: Text, needle: str, question: str, missing: Sequence[Term]) -> bool:
    """The needle's year with a wrong amount is wrong. A swapped number has the same form, or the same unit."""
    source = Text(needle)
    known = {*source.stems, *Text(question).stems}
    for term in (term for term in missing if term.is_number):
        unit = source.stems[source.places(term)[0] + 1 :][:1]
        for at in reply.numbers():
            alike = same_form(reply.stems[at], term.stems[0]) or reply.stems[at + 1 : at + 2] == unit
            if alike and reply.stems[at] not in known and not _is_an_aside(reply, at, known):
                return True
    return False


def _is_an_aside(reply: Text, at: int, known: set[str]) -> bool:
    """Whether the token's sentence is about something else than the needle and the question."""
    sentence = next(match[0] for match in _SENTENCE.finditer(reply.text) if match.end() > reply.tokens[at].start)
    words = [term for term in terms_of(sentence) if not term.is_number]
    return len(words) > 2 and not any(known.issuperset(term.stems) for term in words)


def _swaps_a_day(reply: Text, needle: str, missing: Sequence[Term]) -> bool:
    """Weekdays and months are few, so another one in the place of the needle's is plainly wrong."""
    others = set(reply.stems) - set(Text(needle).stems)
    return any(term.stems[0] in names and others & names for term in missing for names in _CALENDAR)


def _misattributed(reply: Text, at: int, needle: str, question: str, others: Sequence[str]) -> bool:
    """Whether the clause is about another needle's subject, as in "Alice: 926" where that is Bob's code."""
    if not others:
        return False
    ours, theirs = ({term.stems for term in terms_of(text)} for text in (needle, "\n".join(others)))
    start = reply.tokens[at].start
    clause = Text(next((match[0] for match in _CLAUSE.finditer(reply.text) if match.end() > start), ""))
    named = {term.stems for term in terms_of(question) if clause.places(term)}
    subjects = {term.stems for term in terms_of(question)} & (ours - theirs)
    return bool(subjects and named & (theirs - ours) and not named & subjects)
