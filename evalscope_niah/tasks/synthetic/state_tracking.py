"""A log in which one record changes a few times, among changes to others and changes that are undone."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.values import AnswerPattern, one_of, whole
from evalscope_niah.tasks.base import Decoy, Problem, TaskArgs
from evalscope_niah.tasks.synthetic.base import (
    SyntheticTask,
    distinct,
    draw_value,
    key_words,
    scattered,
    spread,
    value_pattern,
)

_SET = {"english": "Set the balance of {} to {}.", "chinese": "把账户“{}”的余额改为 {}。"}
_UNDO = {"english": "Undo the last change to {}.", "chinese": "撤销对账户“{}”的上一次修改。"}
_QUESTION = {
    "english": "The log runs from oldest to newest. What is the balance of {} at its end?",
    "chinese": "日志按时间先后排列。到日志结束时，账户“{}”的余额是多少？",
}
_AT_THE_END = whole("final") + "|最终"
_CALLED_UNDONE = (
    r"\d{5,}(?=\W{0,3}(?:(?:(?:which|but|and|that|this|it|was|is|got|then|later),? )*(?:undone|reverted)(?! change)"
    r"|(?:随后|之后|但|又|已|被|的修改)+撤销))"
)
_OTHER_RECORDS, _UNDONE_ONE_IN = 40, 5
# From this depth on, placement may move a later decoy in front of the needle.
_NEAR_THE_END = 90


class StateTrackingArgs(TaskArgs):
    changes: int = Field(3, ge=1, le=50, description="Lasting changes to the record. The last has the cell's depth.")
    undone: int = Field(2, ge=0, le=50, description="Changes to it that the next entry undoes.")


class StateTrackingTask(SyntheticTask):
    """Give a record's final value, after a log of changes."""

    name = "state_tracking"
    skill = "changing state"
    Args = StateTrackingArgs
    args: StateTrackingArgs

    def make(self, cell: Cell, rng: Rng) -> Problem:
        args, language, depth = self.args, cell.subset, cell.depth_percent
        names = key_words(language)
        record = names.draw(rng)
        values = distinct(lambda: draw_value("number", language, rng), args.changes + args.undone)
        changes = [_SET[language].format(record, value) for value in values]
        undone = [f"{change}\n{_UNDO[language].format(record)}" for change in changes[args.changes :]]
        # One follows the last lasting change, so that the last value in the log is not the answer.
        late = [Decoy(text, depth + rng.random() * (100 - depth)) for text in undone[:1]]
        needles = changes[: args.changes]
        if late and depth > _NEAR_THE_END:
            needles[-1] += "\n" + late.pop().text
        topic = f"{one_of([record])}|{_AT_THE_END}"
        return Problem(
            question=_QUESTION[language].format(record),
            needles=needles,
            expected=[values[args.changes - 1]],
            depths=[*(at * depth / 100 for at in spread(args.changes - 1, rng)), depth],
            decoys=[*late, *scattered(undone[1:], rng)],
            filler={"seed": rng.below(2**32), "record": record},
            layout="lines",
            chance=1 / len(values) if len(values) > 1 else 0.0,
            private=AnswerPattern(
                value_pattern("number", language),
                topic=topic,
                decoy_topic=names.pattern,
                given=_CALLED_UNDONE,
                stepwise=True,
            ),
        )

    def filler(self, language: Language, spec: dict[str, Any]) -> Iterator[str]:
        rng, names, record = Rng("state_tracking", spec["seed"]), key_words(language), spec["record"]
        others = distinct(
            lambda: names.look_alike(record, rng) if rng.below(4) == 0 else names.draw(rng), _OTHER_RECORDS, [record]
        )
        while True:
            other = rng.choice(others)
            yield _SET[language].format(other, draw_value("number", language, rng)) + "\n"
            if rng.below(_UNDONE_ONE_IN) == 0:
                yield _UNDO[language].format(other) + "\n"
