"""An LLM judge of free-text replies."""

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from evalscope_niah.core.cell import Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.spending import Usage
from evalscope_niah.grading.denial import is_plain_denial
from evalscope_niah.grading.needles import own_terms
from evalscope_niah.grading.rubric import FOUND_FROM, judge_request

Question = tuple[str, Sequence[Sequence[str]]]
"""A question, and for each fact that it asks for, the accepted answers."""

_RIGHT: dict[Language, tuple[str, ...]] = {
    "english": ("{short}", "{whole}", "According to the text: {short}", "{whole}\nThat is what the text says."),
    "chinese": ("{short}", "{whole}", "根据文中内容：{short}", "{whole}\n文中就是这样写的。"),
}
_WRONG: dict[Language, tuple[str, ...]] = {
    "english": ("The text does not say.", "unknown", "Trains leave every hour.", "I cannot find that."),
    "chinese": ("文中没有提到。", "不知道", "火车每小时一班。", "抱歉，我找不到相关信息。"),
}
# For a run whose questions come with no answers.
_STAND_IN: dict[Language, Question] = {
    "english": ("What colour is the gate?", [["The gate is green."]]),
    "chinese": ("大门是什么颜色的？", [["大门是绿色的。"]]),
}
_MOST_QUESTIONS_LOOKED_AT = 200
TRIALS = len(_RIGHT["english"]) + len(_WRONG["english"])


@dataclass(frozen=True)
class Verdict:
    score: float | None
    """From 0 to 1. None where the judge failed, and `reason` then says how."""
    reason: str = ""
    usage: Usage = field(default_factory=Usage)
    reached: bool = True


class Judge:
    """Asks about each distinct reply once."""

    def __init__(self, ask: Callable[[Request], Verdict]) -> None:
        self._ask = ask
        self._verdicts: dict[Request, Future[Verdict]] = {}
        self._lock = threading.Lock()

    def try_out(self, language: Language, questions: Iterable[Question]) -> None:
        """Raises `InputError` unless it tells plainly right replies to one of the questions from plainly wrong ones."""
        usable = filter(_has_a_plain_answer, islice(questions, _MOST_QUESTIONS_LOOKED_AT))
        question, facts = next(usable, _STAND_IN[language])
        for accepted, right, wrong in zip(cycle(facts), _RIGHT[language], _WRONG[language]):
            said = right.format(whole=accepted[0].strip(), short=_short_answer(question, accepted))
            for reply, is_right in ((said, True), (wrong, False)):
                verdict = self._ask(judge_request(language, question, accepted, reply, len(facts) > 1))
                if not verdict.reached:
                    raise InputError(f"judge: {verdict.reason} Check its address, key, name and rate limit.")
                if verdict.score is None or (verdict.score >= FOUND_FROM) != is_right:
                    raise _unfit(verdict, reply, is_right)

    def verdict(
        self, language: Language, question: str, accepted: Sequence[str], reply: str, of_several: bool
    ) -> Verdict:
        request = judge_request(language, question, accepted, reply, of_several)
        with self._lock:
            earlier = self._verdicts.get(request)
            future = self._verdicts[request] = earlier or Future()
        if earlier:
            return replace(earlier.result(), usage=Usage())
        try:
            verdict = self._ask(request)
        except Exception as error:
            verdict = Verdict(None, f"{type(error).__name__}: {error}")
        future.set_result(verdict)
        if not verdict.reached:
            with self._lock:
                del self._verdicts[request]
        return verdict


def _has_a_plain_answer(question: Question) -> bool:
    """Whether it has answers and none is a denial, to which the wrong replies of the try-out would be right."""
    answers = [text for accepted in question[1] for text in accepted]
    return bool(answers) and not any(map(is_plain_denial, answers))


def _short_answer(question: str, accepted: Sequence[str]) -> str:
    """The answer as a model gives it: an accepted one, or the needle without the words that repeat the question."""
    if len(accepted) > 1:
        return accepted[1]
    whole = accepted[0].strip()
    own = own_terms(whole, question)
    start = whole.find(own[0].text) if own else 0
    if start > 0 and re.search(r"(?:\b(?:is|are|was|were) (?:to |an? |the )?|是去?)\Z", whole[:start]):
        return whole[start:]
    return whole


def _unfit(verdict: Verdict, reply: str, is_right: bool) -> InputError:
    grade = "no grade" if verdict.score is None else f"{10 * verdict.score:g} of 10"
    cause = f" {verdict.reason.rstrip('.')}." if verdict.score is None else ""
    return InputError(
        f"judge: it failed its try-out, so its scores could not be trusted. It gave {grade} to the plainly "
        f"{'right' if is_right else 'wrong'} reply {reply[:120]!r}.{cause} "
        f"Choose a stronger judge, or {setting('scorer', 'rule')}."
    )
