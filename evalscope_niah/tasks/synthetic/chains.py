"""Multi-hop: links that must be followed to their end, and a value that is handed from variable to variable."""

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
from evalscope_niah.tasks.synthetic.base import DrawnTogether, ValueType, distinct, draw_value, scattered, value_pattern
from evalscope_niah.text.normalise import canonical

_LINK = {"english": "{} points to {}.", "chinese": "{} 指向 {}。"}
# It says that there is an end to reach, but not how far away it is or what lies between.
_ASK_END = {"english": "Which value does {} lead to in the end?", "chinese": "从 {} 出发，最终会到达哪个值？"}
_THE_END = whole("final|finally|ultimately|eventually|ends?|last") + "|最终|最后|终点"

# Upper bounds over common tokenizers, in either language.
_TOKENS_PER_LINK = {"uuid": 72, "number": 24, "word": 30}
_TOKENS_AROUND_THE_HAYSTACK = 220
_ASSIGNMENT = {"english": "Let {} = {}.", "chinese": "令 {} = {}。"}
_ASK_VARIABLES = {
    "english": "Which variables end up with the value {}, directly or through other variables? Name all of them.",
    "chinese": "哪些变量的值最终等于 {}？请全部列出，包括间接赋值的。",
}
# Without vowels, no name is a word that a reply might use.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_NAME_LENGTH = 5


class UuidChainArgs(TaskArgs):
    hops: int = Field(5, ge=1, le=50, description="Links from the start to the end.")
    decoy_chains: int = Field(2, ge=0, le=20, description="Other chains. They are shortened where a length is tight.")
    value_type: ValueType = Field("uuid", description="What is linked: UUIDs, 7-digit numbers or two-part words.")


class UuidChainTask(DrawnTogether):
    """Follow shuffled links to the end of a chain, among decoy chains."""

    name = "uuid_chain"
    skill = "multi-hop"
    Args = UuidChainArgs
    args: UuidChainArgs
    most_shared = 50

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        args, language, size = self.args, cells[0].subset, self.args.hops + 1
        asked, decoy_chains = len(cells) * size, max(0, args.decoy_chains + 1 - len(cells))
        room = (cells[0].context_length - _TOKENS_AROUND_THE_HAYSTACK) // _TOKENS_PER_LINK[args.value_type]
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
            question=_spaced(_ASK_END[language], chain[:1]),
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
    """The filled pattern. Chinese words are quoted, where Latin letters and digits are set off by spaces."""
    if values[0].isascii():
        return pattern.format(*values)
    return pattern.replace(" ", "").format(*(f"“{value}”" for value in values))


def _links(language: Language, chain: Sequence[str]) -> list[str]:
    return [_spaced(_LINK[language], pair) for pair in pairwise(chain)]


def _hops_before_going_astray(path: Sequence[str], steps: Sequence[str]) -> int:
    """The right hops before a wrong one. A reply with more values than the chain is a listing, and gets none."""
    if len(path) > len(steps):
        return 0
    return next((hop for hop, value in enumerate(path) if value != steps[hop]), 0)


class VariableTrackingArgs(TaskArgs):
    hops: int = Field(4, ge=1, le=50, description="Times that the value is handed on. One more variable holds it.")
    decoy_chains: int = Field(3, ge=0, le=20, description="Chains that hand on other values.")
    value_type: ValueType = Field("number", description="Values are 7-digit numbers, two-part words or UUIDs.")


class VariableTrackingTask(DrawnTogether):
    """Name every variable that ends up with a value, among decoy chains."""

    name = "variable_tracking"
    skill = "multi-hop"
    Args = VariableTrackingArgs
    args: VariableTrackingArgs

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        args, language = self.args, cells[0].subset
        size, count = args.hops + 1, max(len(cells), args.decoy_chains + 1)
        values = distinct(lambda: draw_value(args.value_type, language, rng), count)
        drawn = distinct(lambda: "".join(rng.sample(_LETTERS, _NAME_LENGTH)), size * count)
        names = [drawn[start : start + size] for start in range(0, len(drawn), size)]
        chains = [
            [_ASSIGNMENT[language].format(name, source) for source, name in pairwise([value, *chain])]
            for value, chain in zip(values, names, strict=True)
        ]
        decoys = [decoy for chain in chains[len(cells) :] for decoy in scattered(chain, rng)]
        name = whole(f"[{_LETTERS.lower()}]{{{_NAME_LENGTH}}}")
        return [
            Problem(
                question=_ASK_VARIABLES[language].format(value),
                needles=chains[number],
                expected=names[number],
                decoys=() if number else decoys,
                chance=1 / count if count > 1 else 0.0,
                private=AnswerPattern(name, size, one_of([value]), value_pattern(args.value_type, language)),
            )
            for number, value in enumerate(values[: len(cells)])
        ]
