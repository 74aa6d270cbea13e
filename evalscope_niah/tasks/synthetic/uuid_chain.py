"""Multi-hop: links that must be followed to their end."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.grade import Grade
from evalscope_niah.grading.reading import read
from evalscope_niah.grading.values import AnswerPattern, one_of, stated_values, whole
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import SyntheticTask, scattered
from evalscope_niah.tasks.synthetic.vocabulary import ValueType, distinct, draw_value, value_pattern
from evalscope_niah.text.normalise import canonical

_LINK = {"english": "{} points to {}.", "chinese": "{} 指向 {}。"}
# It says that there is an end to reach, but not how far away it is or what lies between.
_QUESTION = {"english": "Which value does {} lead to in the end?", "chinese": "从 {} 出发，最终会到达哪个值？"}
_THE_END = whole("final|finally|ultimately|eventually|ends?|last") + "|最终|最后|终点"

# Upper bounds over common tokenizers, in either language.
_TOKENS_PER_LINK = {"uuid": 72, "number": 24, "word": 30}
_TOKENS_AROUND_THE_TEXT = 220


class UuidChainArgs(TaskArgs):
    hops: int = Field(5, ge=1, le=50, description="Links from the start to the end.")
    decoy_chains: int = Field(2, ge=0, le=20, description="Other chains. They are shortened where a length is tight.")
    value_type: ValueType = Field("uuid", description="What is linked: UUIDs, 7-digit numbers or two-part words.")


class UuidChainTask(SyntheticTask):
    """Follow shuffled links to the end of a chain, among decoy chains."""

    name = "uuid_chain"
    skill = "multi-hop"
    Args = UuidChainArgs
    args: UuidChainArgs
    shares_haystack = True
    most_shared = 50

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self.make_shared([cell], rng)[0]

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        args, language, size = self.args, cells[0].subset, self.args.hops + 1
        asked, decoy_chains = len(cells) * size, max(0, args.decoy_chains + 1 - len(cells))
        room = (cells[0].context_length - _TOKENS_AROUND_THE_TEXT) // _TOKENS_PER_LINK[args.value_type]
        decoy_size = 1 + min(args.hops, max(1, (room - len(cells) * args.hops) // max(1, decoy_chains)))
        values = distinct(lambda: draw_value(args.value_type, language, rng), asked + decoy_chains * decoy_size)
        problems = [
            self._problem(language, values[start : start + size], len(values), rng) for start in range(0, asked, size)
        ]
        starts = range(asked, len(values), decoy_size)
        decoys = [link for start in starts for link in _links(language, values[start : start + decoy_size])]
        return [replace(problems[0], decoys=scattered(rng.shuffled(decoys), rng)), *problems[1:]]

    def _problem(self, language: Language, chain: list[str], values: int, rng: Rng) -> Problem:
        links = _links(language, chain)
        needles = rng.shuffled(links)
        while needles == links and len(links) > 1:
            needles = rng.shuffled(links)
        pattern = value_pattern(self.args.value_type, language)
        return Problem(
            question=_spaced(_QUESTION[language], chain[:1]),
            needles=needles,
            expected=chain[-1:],
            chance=len(chain) / 2 / (values - 1),
            details={"hops": len(links)},
            private=(chain, links, AnswerPattern(pattern, topic=_THE_END, given=one_of(chain[:1]), stepwise=True)),
        )

    def grade(self, problem: Problem, reply: str) -> Grade:
        chain, links, form = problem.private
        reading = read(reply, problem.question)
        stated = stated_values(reading, form)
        steps = [canonical(value) for value in chain[1:]]
        path = list(dict.fromkeys(stated.mentions))
        # A walk that is right at every step ends where it stops, however its steps are phrased.
        final = path if path == steps[: len(path)] and not reading.lines else stated.values
        reached = [steps.index(value) + 1 if value in steps else 0 for value in final]
        on_track = bool(reached) and all(reached) and reached == sorted(reached)
        hops = reached[-1] if on_track else _hops_before_going_astray(path, steps)
        # A walk that was cut may have gone on, whether or not it was on track.
        has_walked = len(path) >= len(steps)
        return Grade(
            hops / len(steps),
            [links.index(needle) < hops for needle in problem.needles],
            answered=reading.moved_on or has_walked or (stated.answered and (len(final) <= 1 or bool(reading.lines))),
            details={"hops_correct": hops, "stated": stated.values[:20]},
            read_by=reading.read_by,
            wrong=[value for value in final if value != steps[-1]],
        )


def _spaced(pattern: str, values: Sequence[str]) -> str:
    """Chinese words are quoted where Latin letters and digits are set off by spaces."""
    if values[0].isascii():
        return pattern.format(*values)
    return pattern.replace(" ", "").format(*(f"“{value}”" for value in values))


def _links(language: Language, chain: Sequence[str]) -> list[str]:
    return [_spaced(_LINK[language], pair) for pair in pairwise(chain)]


def _hops_before_going_astray(path: Sequence[str], steps: Sequence[str]) -> int:
    """A reply that names more values than the chain holds is a listing, not a path."""
    if len(path) > len(steps):
        return 0
    return next((hop for hop, value in enumerate(path) if value != steps[hop]), 0)
