"""Whether a judge's grades go against replies that leave no room for judgement."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Row
from evalscope_niah.grading.denial import is_plain_denial
from evalscope_niah.grading.needles import own_terms
from evalscope_niah.grading.rubric import FOUND_FROM
from evalscope_niah.grading.terms import Text

# A sound judge may rightly deny a few replies that hold the answer beside a wrong one.
_LEAST_REPLIES, _LEAST_SHARE = 3, 0.2
_COMPARED_CHARACTERS = 2000


class JudgeFault(FrozenModel):
    kind: Literal["denies", "credits"]
    """It denies replies that hold the answer word for word, or credits plain denials."""
    replies: int
    of: int


def judge_fault(rows: Sequence[Row]) -> JudgeFault | None:
    judged = [row for row in rows if row.scorer == "judge" and row.score is not None]
    denials = [row for row in judged if not row.rule_score and _wrongly_denies(row)]
    credited = sum((row.score or 0) >= FOUND_FROM for row in denials)
    if _are_many(credited, len(denials)):
        return JudgeFault(kind="credits", replies=credited, of=len(denials))
    quoting = [row for row in judged if row.rule_score == 1 and _quotes_every_answer(row)]
    denied = sum((row.score or 0) < FOUND_FROM for row in quoting)
    if _are_many(denied, len(quoting)):
        return JudgeFault(kind="denies", replies=denied, of=len(quoting))
    return None


def _are_many(count: int, of: int) -> bool:
    return (count >= _LEAST_REPLIES and count >= _LEAST_SHARE * of) or count == of > 1


def _wrongly_denies(row: Row) -> bool:
    """Whether the reply is a plain denial, and the answer is not."""
    return bool(row.expected) and is_plain_denial(row.response or "") and not any(map(is_plain_denial, row.expected))


def _quotes_every_answer(row: Row) -> bool:
    reply = (row.response or "")[:_COMPARED_CHARACTERS]
    return bool(row.expected) and all(_quotes(reply, answer, row.question) for answer in row.expected)


@lru_cache(maxsize=4096)
def _quotes(reply: str, answer: str, question: str) -> bool:
    """Whether it has most of the words that the answer adds to the question, as "7421" has of "The code is 7421"."""
    own, said = own_terms(answer, question), Text(reply)
    return 2 * sum(bool(said.places(term)) for term in own) > len(own)
