"""Cuts a needle into phrases, and ranks them by how well they answer a kind of question."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from evalscope_niah.grading import lexicon
from evalscope_niah.grading.question import Question
from evalscope_niah.grading.word_classes import LINKS
from evalscope_niah.grading.words import Word

SENTENCE_ENDS = (".", "。", "!", "?", ";")
WANTED = {
    "who": ("maybe_name",),
    "name": ("maybe_name",),
    "place": ("name",),
    "amount": ("number",),
    "when": ("date", "season"),
    **{kind: (kind,) for kind in ("year", "time", "colour", "code")},
}
"""Per kind of question, the word classes that answer it."""
_PRONOUNS = lexicon.words("it he she they i we you 他 她 它 他们")
_CLOSE = 1.5
_ASKS_THE_CHANGE = re.compile(
    r"\b(?:by|from|before|original|previous|earlier|grow|increase|rise|fall|drop|change|percent)"
)


@dataclass(eq=False)
class Phrase:
    first: int
    links: list[str]
    """The linking words and marks between the previous content word and this phrase."""
    quoted: bool
    words: list[Word] = field(default_factory=list)
    last: int = 0

    def linked_by(self, words: Collection[str]) -> bool:
        return any(link in words for link in self.links)

    def has(self, *classes: str) -> bool:
        return any(word.is_(*classes) for word in self.words)

    @property
    def is_empty(self) -> bool:
        """Such as "hidden" or "sit": the answer lies in the phrase that follows."""
        return all(word.is_("light", "verb") for word in self.words)


class Needle:
    """`new` are the words that the needle adds. Phrases are runs of them between links and given words."""

    def __init__(self, words: list[Word], new: Collection[Word], question: Question) -> None:
        self._words, self._question = words, question
        self._given = [at for at, word in enumerate(words) if word.is_("content") and word not in new]
        self._phrases: list[Phrase] = []
        links: list[str] = []
        is_open = quoted = False
        for at, word in enumerate(words):
            if word in new:
                if not is_open:
                    self._phrases.append(Phrase(at, links, quoted))
                self._phrases[-1].words.append(word)
                self._phrases[-1].last, links, is_open = at, [], True
            elif word.text == '"':
                quoted, is_open = not quoted and at > 0, False
            elif word.is_("content") and not quoted:
                links, is_open = [], False
            elif not quoted and (word.kind == "mark" or word.text in LINKS or word.text in lexicon.NEGATORS):
                links, is_open = [*links, word.text], False

    def answers(self, kind: str) -> list[list[Phrase]]:
        """The best answer, then any that fit almost as well: a wrong pick would fail every short, right reply."""
        fits = sorted(((self._fit(phrase, kind), phrase) for phrase in self._phrases), key=lambda pair: -pair[0])
        (highest, first), wanted = fits[0], WANTED.get(kind, ())
        best = self._extended(first, kind)
        close = [
            phrase
            for fit, phrase in fits[1:3]
            if fit > highest - _CLOSE and not phrase.is_empty and phrase.has(*wanted) == first.has(*wanted)
            if phrase not in best and not (phrase.has("year") and first.has("date"))
        ]
        return [best, *(self._extended(phrase, kind) for phrase in close)]

    def neighbours(self, phrase: Phrase) -> list[Word]:
        return self._words[phrase.last + 1 : phrase.last + 3]

    def _text(self, at: int) -> str:
        return self._words[at].text if 0 <= at < len(self._words) else ""

    def _fit(self, phrase: Phrase, kind: str) -> float:
        typed = phrase.has(*WANTED.get(kind, ()))
        score: float = 6 * typed + phrase.has("name", "code") - 5 * (phrase.is_empty and not typed)
        score -= 4 * (phrase.linked_by(lexicon.NEGATORS) and not self._question.is_negative)
        score -= 2 * phrase.linked_by(("that", "which", "who"))
        names_the_topic = phrase.linked_by(lexicon.NAMING) and (kind == "name" or phrase.first - 2 in self._given)
        if kind in ("name", "what", "who", "code"):
            score += 5 * (phrase.quoted or names_the_topic)
        if kind == "why":
            score += 8 * phrase.linked_by(lexicon.CAUSES) + 3 * phrase.linked_by(("by", "to", "after"))
        elif kind in ("where", "place"):
            score += 6 * phrase.linked_by(lexicon.PLACE_PREPOSITIONS) - 6 * phrase.has("date", "season")
        elif kind == "who":
            score += 3 * phrase.linked_by(("by", "由", "被")) - 6 * phrase.linked_by(
                lexicon.PLACE_PREPOSITIONS - {"to"}
            )
        elif kind == "amount":
            score -= 3 * phrase.has("date") + 3 * (not phrase.has("code"))
            # In "rose by 5% to 80" and "fell from 90 to 80", the amount is 80 unless the change is asked about.
            reaches_a_level = any(other.linked_by(("to",)) and other.has("number") for other in self._phrases)
            if reaches_a_level and not _ASKS_THE_CHANGE.search(self._question.text):
                score -= 6 * phrase.linked_by(("by", "from"))
        elif kind in ("what", "name") and phrase.linked_by(lexicon.PREPOSITIONS):
            score += 1 if phrase.linked_by(self._question.prepositions) else -1.5
        return score + self._fit_of_place(phrase)

    def _fit_of_place(self, phrase: Phrase) -> float:
        """Whether the phrase stands where the question's gap is."""
        question, given = self._question, self._given
        before = next((word.parts for word in reversed(self._words[: phrase.first]) if word.is_("content")), None)
        after = next((word.parts for word in self._words[phrase.last + 1 :] if word.is_("content")), None)
        distance = min((min(abs(at - phrase.first), abs(at - phrase.last)) for at in given), default=phrase.first)
        score = -0.25 * min(distance, 8) + 2.5 * (before == question.last) + 2.5 * (after == question.first)
        if given and given[0] < phrase.first:
            stated = [other for other in self._phrases if other.linked_by(lexicon.COPULAS) and given[0] < other.first]
            is_afterthought = any(other.first < phrase.first and not other.is_empty for other in stated)
            score += (2 if is_afterthought else 4) * (phrase in stated)
        elif given and self._text(phrase.last + 1) in lexicon.COPULAS:
            score += 4
        if phrase.linked_by(lexicon.PLACE_PREPOSITIONS) and given and given[0] < phrase.first < given[-1]:
            score -= 2  # It only says which one is meant: "the station on Bear Island is powered by ...".
        if phrase.linked_by(("by",)) and any(
            self._words[at].parts == question.first for at in given if at < phrase.first
        ):
            score += 5  # "What powers it?" is answered in the passive.
        follows, precedes = phrase.first - 1 in given, phrase.last + 1 in given
        if (follows and before in question.focus) or (precedes and after in question.focus):
            return score + 3
        if follows and phrase.words[0].is_("name", "code"):  # "reference XK-42"
            return score + 2
        return score - (precedes and after != question.first)

    def _touch(self, at: int) -> bool:
        between = self._words[self._phrases[at - 1].last + 1 : self._phrases[at].first]
        return not any(word.is_("content") for word in between)

    def _is_listed(self, at: int, best: int, kind: str) -> bool:
        """Whether the phrase continues a list, and does not open a clause."""
        phrase = self._phrases[at]
        if (
            not self._touch(at)
            or phrase.linked_by({*lexicon.COPULAS, *lexicon.CLAUSE_OPENERS, *SENTENCE_ENDS})
            or self._text(phrase.first - 1) in _PRONOUNS
            or (at > best and self._text(phrase.last + 1) in lexicon.COPULAS)
        ):
            return False
        if phrase.linked_by(lexicon.CONJUNCTIONS):
            first = phrase.words[0]
            opens_clause = first.kind == "word" and first.is_("verb", "light") and (phrase.is_empty or phrase.words[2:])
            return kind == "activity" or not (opens_clause or (kind in WANTED and not phrase.has(*WANTED[kind])))
        is_item = phrase.links == [","] and len(phrase.words) < 5 and at + 1 < len(self._phrases)
        return is_item and at < best + 12 and self._is_listed(at + 1, best, kind)

    def _extended(self, phrase: Phrase, kind: str) -> list[Phrase]:
        """With what belongs to it: the rest of a list, an activity's place, a reason's whole clause."""
        start = best = self._phrases.index(phrase)
        while start and self._is_listed(start, best, kind):
            start -= 1
        chosen = self._phrases[start : best + 1]
        for at, following in enumerate(self._phrases[best + 1 :], best + 1):
            explains = (
                kind == "why"
                and self._touch(at)
                and not following.linked_by({*SENTENCE_ENDS, ",", *lexicon.PREPOSITIONS})
            )
            if explains or self._is_listed(at, best, kind):
                chosen.append(following)
            elif not self._touch(at) or not set(following.links) <= lexicon.PREPOSITIONS:
                break
            elif chosen[-1].is_empty or kind == "activity" or (kind == "why" and _completes(chosen[-1], following)):
                chosen.append(following)
            else:
                break
        if kind == "activity":  # When to do it is not part of what to do.
            chosen = [part for part in chosen if not _is_occasion(part)] or chosen
        return chosen


def _completes(reason: Phrase, following: Phrase) -> bool:
    return len(reason.words) < 2 or following.has("unit")


def _is_occasion(phrase: Phrase) -> bool:
    last = next((word for word in reversed(phrase.words) if word.text not in ("里", "时", "时候")), phrase.words[-1])
    is_set_off = phrase.linked_by(lexicon.PREPOSITIONS) or last.kind == "han"
    return is_set_off and (last.is_("date", "season") or last.text in ("day", "days"))
