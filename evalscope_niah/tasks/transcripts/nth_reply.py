"""A long chat in which one request was made several times."""

import re
from collections.abc import Sequence
from itertools import islice, product
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.messages import turn
from evalscope_niah.core.models import Insights
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.grade import Grade
from evalscope_niah.tasks.base import Problem, Task, TaskArgs
from evalscope_niah.tasks.synthetic.base import scattered
from evalscope_niah.tasks.transcripts import turns_in
from evalscope_niah.text.generated.prose import prose
from evalscope_niah.text.grammar import phrases
from evalscope_niah.text.normalise import normalise


class _Wording(NamedTuple):
    system: str
    forms: list[str]
    topics: list[str]
    ordinals: list[str]
    request: str
    opening: str
    question: str


_WORDING = {
    "english": _Wording(
        "You are a helpful writing assistant.",
        phrases("short story | diary entry | travel note | letter home | newspaper column | childhood memory"),
        phrases("daily work | village life | old habits | good neighbours | a quiet day | small chores | patience"),
        phrases("first | second | third | fourth | fifth | sixth | seventh | eighth"),
        "Write a {} about {}.",
        "Here is a {} about {}. ",
        "Look back at the {ordinal} time that I asked for a {form} about {topic}. Write {prefix} and then repeat your "
        "reply from that time, word for word. Write nothing else.",
    ),
    "chinese": _Wording(
        "你是一位乐于助人的写作助手。",
        phrases("小故事 | 日记 | 游记 | 随笔 | 专栏短文 | 回忆录"),
        phrases("日常劳作 | 乡村生活 | 老习惯 | 街坊邻里 | 平静的一天 | 身边小事 | 耐心"),
        list("一二三四五六七八"),
        "请写一篇{}，主题是“{}”。",
        "这是一篇以“{1}”为主题的{0}。",
        "请回顾我第{ordinal}次让你写主题是“{topic}”的{form}时，你给出的回复。"
        "先写 {prefix}，再把那次回复一字不差地重复一遍，不要写别的内容。",
    ),
}
_TOKENS_PER_EXCHANGE = 300
_SENTENCES = {"english": 3, "chinese": 2}
_PREFIX_SIGNS = "BCDFGHJKLMNPQRSTVWXZ23456789"


class NthReplyArgs(TaskArgs):
    requests: Annotated[Literal[2, 4, 8], BeforeValidator(lambda n: int(n) if str(n).isdecimal() else n)] = Field(
        4, description="How often the one request was made."
    )


class PrefixInsights(Insights):
    without_prefix: int

    def lines(self) -> list[str]:
        count = self.without_prefix
        return [f"{count:,} of the replies do not begin with the prefix, and score 0."] if count else []


class NthReplyTask(Task):
    """Repeat the reply to the nth of several identical requests in a chat."""

    name = "nth_reply"
    skill = "conversation"
    haystack = "generated"
    Args = NthReplyArgs

    def make(self, cell: Cell, rng: Rng) -> Problem:
        words, count = _WORDING[cell.subset], self.args.requests
        form, topic = asked = rng.choice(words.forms), rng.choice(words.topics)
        others = [pair for pair in product(words.forms, words.topics) if pair != asked]
        # Half of the other requests share the form or the topic.
        others += [pair for pair in others if form in pair or topic in pair] * 2

        def exchange(pair: tuple[str, str], text: str = "") -> str:
            return words.request.format(*pair) + turn("assistant", words.opening.format(*pair) + text)

        def other_exchange() -> str:
            return turn("user", exchange(rng.choice(others)))

        texts = _paragraphs(cell.subset, count, rng)
        replies = [words.opening.format(*asked) + text for text in texts]
        elsewhere = [round(rng.random() * 100, 2) for _ in range(count - 1)]
        nth = sum(depth < cell.depth_percent for depth in elsewhere)
        prefix = "".join(rng.sample(_PREFIX_SIGNS, 6))
        return Problem(
            question=words.question.format(ordinal=words.ordinals[nth], form=form, topic=topic, prefix=prefix),
            needles=[turn("user", exchange(asked, text)) + other_exchange() for text in texts],
            expected=[f"{prefix} {replies[nth]}"],
            depths=sorted([*elsewhere, cell.depth_percent]),
            decoys=scattered(
                [other_exchange() for _ in range(turns_in(cell.context_length, _TOKENS_PER_EXCHANGE) - count)], rng
            ),
            template=exchange(rng.choice(others)) + "{context}" + turn("user", "{question}"),
            in_turns=True,
            system=words.system,
            chance=1 / count,
            details={"nth": nth + 1},
            private=(prefix, replies.pop(nth), replies),
        )

    def grade(self, problem: Problem, reply: str) -> Grade:
        """The similarity to the right reply, counted from that of the nearest rival, as all share many words."""
        prefix, right, rivals = problem.private

        def found(score: float) -> list[bool | None]:
            return [score >= 0.5 if number == problem.details["nth"] else None for number in range(1, len(rivals) + 2)]

        given = re.fullmatch(rf"(?:```[a-z]+\n)?[\W_]*{prefix}[\s:：*`_]*(.*)", reply, re.DOTALL)
        if given is None:
            return Grade(0.0, found(0), details={"prefix": False})
        text = given[1]
        # A rival's text after its first sentence, which all have alike.
        copied = [
            rival for rival in rivals if len(text) > 0.8 * len(rival) and fuzz.partial_ratio(_rest(rival), text) > 90
        ]
        floor = max(_similarity(rival, right) for rival in rivals)
        score = 0.0 if copied else max(0.0, (_similarity(text, right) - floor) / (1 - floor))
        # Only an attempt at the right reply can be a near miss. A bare prefix, being in the prompt, would be a decoy.
        wrong = [reply] if score else copied
        return Grade(score, found(score), answered=len(text) >= len(right), details={"prefix": True}, wrong=wrong)

    @staticmethod
    def insights(rows: Sequence[Row]) -> PrefixInsights:
        return PrefixInsights(without_prefix=sum(row.details.get("prefix") is False for row in rows))


def _paragraphs(language: Language, count: int, rng: Rng) -> list[str]:
    # Far beyond any seed of a haystack, whose text they would repeat.
    paragraphs = islice(prose(language, 2**32 + rng.below(2**32)), count)
    return ["".join(re.findall(r"[^.。]+[.。]", paragraph)[: _SENTENCES[language]]) for paragraph in paragraphs]


def _rest(reply: str) -> str:
    return re.split("[.。]", reply, maxsplit=1)[1]


def _similarity(one: str, other: str) -> float:
    """The similarity by words, or in Chinese by characters, and by marks other than quotes and Markdown's."""
    return Indel.normalized_similarity(
        *(re.findall(r"[a-z]+|[^\s\"'*`_>]", normalise(text).lower()) for text in (one, other))
    )
