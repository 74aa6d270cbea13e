"""Association: the question shares no content word with its needle."""

from collections.abc import Sequence

from pydantic import Field

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import AnswerPattern, one_of
from evalscope_niah.tasks.base import Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import SyntheticTask, scattered
from evalscope_niah.tasks.synthetic.latent_pairs import NAMES, PAIRS

_FACT = {"english": "{} {}", "chinese": "{}{}"}
_QUESTION = {
    "english": "{} Infer it from the text, and give that person's name.",
    "chinese": "{}请根据文中内容推断，写出这个人的姓名。",
}


class LatentArgs(TaskArgs):
    decoys: int = Field(5, ge=0, le=25, description="Other named people, each with a fact of their own.")


class LatentTask(SyntheticTask):
    """Name the person whom a question is about, through one step of common knowledge."""

    name = "latent"
    skill = "association"
    Args = LatentArgs
    args: LatentArgs
    shares_haystack = True
    most_shared = min(min(len(PAIRS[language]), len(NAMES[language])) for language in PAIRS)

    def make(self, cell: Cell, rng: Rng) -> Problem:
        return self.make_shared([cell], rng)[0]

    def make_shared(self, cells: Sequence[Cell], rng: Rng) -> Sequence[Problem]:
        language, people = cells[0].subset, max(len(cells), self.args.decoys + 1)
        pairs, names = rng.sample(PAIRS[language], people), rng.sample(NAMES[language], people)
        facts = [_FACT[language].format(name, pair.fact) for name, pair in zip(names, pairs, strict=True)]
        decoys, any_name = scattered(facts[len(cells) :], rng), one_of(NAMES[language])
        return [
            Problem(
                question=_QUESTION[language].format(pair.question),
                needles=[facts[number]],
                expected=[names[number]],
                decoys=() if number else decoys,
                chance=1 / people if people > 1 else 0.0,
                private=AnswerPattern(
                    any_name, topic=one_of([pair.topic]), decoy_topic=one_of(p.topic for p in pairs if p is not pair)
                ),
            )
            for number, pair in enumerate(pairs[: len(cells)])
        ]
