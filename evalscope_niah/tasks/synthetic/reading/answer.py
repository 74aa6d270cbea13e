"""Picks the statement that a reply stands by. It never looks at which value is right."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from evalscope_niah.grading.own_answer import own_answer
from evalscope_niah.tasks.synthetic.reading import cues
from evalscope_niah.tasks.synthetic.reading.folding import canonical, fold
from evalscope_niah.tasks.synthetic.reading.statements import Statement, clauses, statements

NOTHING = "(?!)"
_LIST_ITEM = re.compile(r"^-.+\n", re.MULTILINE)


@dataclass(frozen=True)
class Sought:
    """What an answer looks like. The patterns match folded text."""

    value: str
    """Any possible answer, right or wrong."""
    count: int = 1
    topic: str = NOTHING
    """What the question asks about, such as its key."""
    rival: str = NOTHING
    """What decoys are about."""
    given: str = NOTHING
    """What looks like a value but is none, such as a line number or the start of a chain."""
    stepwise: bool = False
    """Whether the working passes through other values on its way to the answer."""
    spell: Callable[[str], str] = canonical


@dataclass(frozen=True)
class Answer:
    values: list[str]
    """The final answer, without repeats."""
    mentions: list[str]
    """Every value in the reply."""
    declared: bool = False
    """Whether the reply calls it the answer."""
    list_items: int = 0
    """Finished lines of a list, whether or not they hold a possible answer."""
    labels: dict[str, str] = field(default_factory=dict)
    """The topic that the reply pairs a value with, where it does."""
    only_decoys: bool = True
    """Whether every value that the reply names is put down to a decoy."""
    goes_on: bool = False
    """Whether the reply went on to another question, so that more tokens would not change its answer."""


def read_answer(reply: str, question: str, sought: Sought) -> Answer:
    own = own_answer(reply, question)
    masked, values, topics = _mask(_without_echo(fold(own), fold(question)), sought)
    made = [s for s in statements(clauses(masked, values, topics)) if not cues.DENIED.search(s.items[0].text)]
    if not made:
        return Answer([], values, goes_on=own != reply)
    for statement in made:
        _drop_lone_rival(statement, sought.count)
    meant = [statement for statement in made if _is_declared(statement) or not _is_aside(statement)] or made
    final = _final(meant, sought, opens_reply=meant[0] is made[0] and not _has_words(masked.partition(cues.VALUE)[0]))
    items = [item for statement in _completed(final, meant, made, sought.count) for item in statement.items]
    labels = {
        value: topic
        for item in items
        if len(item.values) == len(item.topics)
        for value, topic in zip(item.values, item.topics, strict=True)
    }
    stated = list(dict.fromkeys(value for item in items for value in item.values))
    listed, only_decoys = len(_LIST_ITEM.findall(masked)), all(map(_is_about_a_rival, made))
    return Answer(stated, values, _is_declared(final), listed, labels, only_decoys, own != reply)


def _without_echo(reply: str, question: str) -> str:
    for sentence in re.findall(r"[^.?。]+[.?。]", question):
        # Small models start their echo a word or so late.
        for start in range(len(sentence) // 6 + 1):
            reply = reply.replace(sentence[start:].strip(), "\n")
    return reply


def _mask(text: str, sought: Sought) -> tuple[str, list[str], list[str]]:
    values: list[str] = []
    topics: list[str] = []

    def mask(match: re.Match[str]) -> str:
        if match.lastgroup == "topic":
            topics.append(canonical(match[0]))
            return cues.TOPIC
        if match.lastgroup == "value":
            values.append(sought.spell(match[0]))
            return cues.VALUE
        return cues.RIVAL

    text = re.sub(sought.given, "…", text)
    text = re.sub(f"(?!{sought.topic})(?:{sought.value})(?={cues.REJECTED})", "…", text)
    text = re.sub(f"(?P<topic>{sought.topic})|(?P<rival>{sought.rival})|(?P<value>{sought.value})", mask, text)
    text, closed = cues.CLOSING_TOKEN.subn(rf"\1{cues.VALUE}", text)
    return text, values + ["?"] * closed, topics


def _drop_lone_rival(statement: Statement, count: int) -> None:
    """One decoy beside the answer, under its own key, is a comparison. More of them are a listing."""
    kept = [item for item in statement.items if not item.about_a_rival]
    if len(kept) == len(statement.items) - 1 and len({value for item in kept for value in item.values}) == count:
        statement.items = kept


def _has_words(text: str) -> bool:
    return bool(cues.FILLER_WORDS.sub("", text))


def _is_declared(statement: Statement) -> bool:
    """As in "Answer: X", "So it is X." or "Wait, the code is X"."""
    if _is_supposed(statement):
        return False
    *before, rest = cues.ANSWER.split(statement.opening)
    if before and not _has_words(rest) and "?" not in statement.items[-1].ending:
        return True
    if _is_aside(statement):
        return False
    *before, rest = cues.CONCLUSION.split(statement.opening + statement.items[0].text.partition(cues.VALUE)[2])
    return bool(before and not _has_words(rest)) or bool(cues.CORRECTION.search(statement.opening))


def _is_supposed(statement: Statement) -> bool:
    """As in "I thought the answer is X" or "For that other key, the answer is X"."""
    since_the_last_turn = cues.TURN.split(statement.opening)[-1]
    framing = cues.ANSWER.split(since_the_last_turn)[0]
    about_a_rival = framing != since_the_last_turn and cues.RIVAL in framing and cues.TOPIC not in framing
    return about_a_rival or bool(cues.SUPPOSITION.search(since_the_last_turn))


def _is_about_a_rival(statement: Statement) -> bool:
    text = statement.opening + "".join(item.text for item in statement.items)
    return cues.RIVAL in text and cues.TOPIC not in text


def _is_aside(statement: Statement) -> bool:
    return (
        statement.subordinate
        or _is_supposed(statement)
        or "?" in statement.items[-1].ending
        or bool(cues.ASIDE.search(statement.items[0].text))
        or _is_about_a_rival(statement)
    )


def _fit(statement: Statement, sought: Sought) -> tuple[bool, int, bool]:
    """How much it looks like an answer: of the right size, on the question's topic, and without reservations."""
    parts = [*statement.lead, *statement.items, *statement.tail]
    topics = {topic for part in parts if not cues.ASIDE.search(part.text) for topic in part.topics}
    headings = [part for part in statement.lead if part.ending]
    reserved = any(cues.ASIDE.search(part.text) for part in (*headings, *statement.tail))
    return sought.stepwise or len(statement.values) == sought.count, len(topics), not reserved


def _final(meant: Sequence[Statement], sought: Sought, opens_reply: bool) -> Statement:
    best = meant[0]
    # A bare answer that opens the reply stands until a conclusion replaces it.
    stands = opens_reply and not best.items[0].wording and len(best.values) == sought.count
    declared, concluded, fit = _is_declared(best), bool(cues.CONCLUSION.search(best.opening)), _fit(best, sought)
    for position, later in enumerate(meant[1:], 1):
        later_fit, is_last = _fit(later, sought), later is meant[-1]
        # "So B is 5 too" in the middle of the working concludes a step, not the reply.
        may_conclude = later_fit[0] or is_last or _is_whole_answer(meant[position:], sought.count)
        concludes = may_conclude and bool(cues.CONCLUSION.search(later.opening))
        closes = is_last and not (later.lead or later.tail or later.items[0].wording)
        if may_conclude and _is_declared(later):
            replaces = True
        elif declared and (fit[0] or not later_fit[0]):
            replaces = False
        elif concludes or (closes and later_fit[0]):
            replaces = True
        else:
            replaces = not stands and (later_fit > fit or (later_fit == fit and (sought.stepwise or not concluded)))
        if replaces:
            best, fit, stands, declared, concluded = later, later_fit, False, _is_declared(later), concludes
    return best


def _is_whole_answer(closing: Sequence[Statement], count: int) -> bool:
    """As "Direct: A" and "Indirect: B, C" are, under a heading."""
    headed = any(part.ending for part in closing[0].lead)
    return headed and len({value for statement in closing for value in statement.values}) == count


def _completed(final: Statement, meant: list[Statement], made: list[Statement], count: int) -> list[Statement]:
    """An answer of several values may be spread over sentences that are phrased differently."""
    if len(final.values) >= count:
        return [final]
    onward = meant[next(position for position, statement in enumerate(meant) if statement is final) :]
    if cues.ANSWER.search(final.opening) or (cues.CONCLUSION.search(final.opening) and _is_whole_answer(onward, count)):
        return onward
    if len({value for statement in made for value in statement.values}) <= count:
        return made
    return onward if cues.CONCLUSION.search(final.opening) and len(onward) == 1 else meant
