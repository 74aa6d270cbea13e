"""Groups the values that a reply names into statements. A list is one statement, however it is laid out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evalscope_niah.tasks.synthetic.reading import cues


@dataclass
class Clause:
    text: str
    values: list[str]
    topics: list[str]
    sentence: int
    ending: str
    """What closes the sentence, on its last clause."""

    def __post_init__(self) -> None:
        self.wording = cues.FILLER_WORDS.sub("", self.text)
        """Empty for a bare list item, and equal for items that are phrased alike."""

    @property
    def about_a_rival(self) -> bool:
        return cues.RIVAL in self.text and cues.TOPIC not in self.text


@dataclass
class Statement:
    lead: list[Clause]
    """The clauses without values that introduce it."""
    items: list[Clause]
    subordinate: bool
    tail: list[Clause] = field(default_factory=list)

    @property
    def values(self) -> list[str]:
        return list(dict.fromkeys(value for item in self.items for value in item.values))

    @property
    def opening(self) -> str:
        """Its text up to the first value."""
        return " ".join(clause.text for clause in (*self.lead, self.items[0])).partition(cues.VALUE)[0]


def clauses(masked: str, values: list[str], topics: list[str]) -> Iterator[Clause]:
    """Splits a masked reply, and hands each clause what its masks stand for."""
    next_value, next_topic = iter(values).__next__, iter(topics).__next__
    masked = cues.TIGHT_LIST.sub(lambda items: cues.LIST_JOINT.sub("、", items[0]), masked)
    pieces = re.split(f"({cues.SENTENCE_END.pattern})", masked)
    for number, (sentence, ending) in enumerate(zip(pieces[::2], [*pieces[1::2], ""], strict=True)):
        texts = [text for text in cues.CLAUSE_START.split(sentence) if text.strip()]
        for position, text in enumerate(texts, 1):
            yield Clause(
                text,
                [next_value() for _ in range(text.count(cues.VALUE))],
                [next_topic() for _ in range(text.count(cues.TOPIC))],
                number,
                ending if position == len(texts) else "",
            )


def statements(parts: Iterator[Clause]) -> list[Statement]:
    found: list[Statement] = []
    between: list[Clause] = []
    for clause in parts:
        if not clause.values:
            between.append(clause)
            continue
        lead = [other for other in between if other.sentence == clause.sentence]
        if between and not lead and _introduces(between[-1], clause):
            lead = [other for other in between if other.sentence == between[-1].sentence]
        if found and _continues(found[-1], between, lead, clause):
            found[-1].items.append(clause)
        else:
            same_sentence = bool(found) and found[-1].items[-1].sentence == clause.sentence
            if found and not same_sentence:
                found[-1].tail = _rest_of_sentence(found[-1], between)
            subordinate = same_sentence and any(cues.SUBORDINATE.match(part.text) for part in (*lead, clause))
            found.append(Statement(lead, [clause], subordinate))
        between = []
    if found:
        found[-1].tail = _rest_of_sentence(found[-1], between)
    return found


def _rest_of_sentence(statement: Statement, following: list[Clause]) -> list[Clause]:
    return [clause for clause in following if clause.sentence == statement.items[-1].sentence]


def _introduces(heading: Clause, clause: Clause) -> bool:
    return heading.text.rstrip().endswith(":") or (not clause.wording and not heading.ending.strip())


def _continues(statement: Statement, between: list[Clause], lead: list[Clause], clause: Clause) -> bool:
    last = statement.items[-1]
    if statement.subordinate and last.sentence != clause.sentence:
        return False
    if cues.DENIED.search(last.text) or cues.DENIED.search(clause.text):
        return False
    if any(cues.CONCLUSION.search(part.text) or cues.CORRECTION.search(part.text) for part in (*lead, clause)):
        return False
    if clause.wording:
        restated = bool(clause.topics) and any(item.values == clause.values for item in statement.items)
        return clause.wording == last.wording and not restated
    if any(part.wording and not part.text.lstrip().startswith("(") for part in between):
        return False
    restated = any(map(str.isalpha, clause.text)) and any(clause.values[0] in item.values for item in statement.items)
    if last.ending.strip() and (last.wording or restated):
        return False
    # A blank line ends a list, unless blank lines are what separates its items.
    spaced = len(statement.items) == 1 or _ends_paragraph(statement.items[-2])
    return not _ends_paragraph(last) or (spaced and not last.wording and len(last.values) == len(clause.values))


def _ends_paragraph(clause: Clause) -> bool:
    return clause.ending.count("\n") > 1
