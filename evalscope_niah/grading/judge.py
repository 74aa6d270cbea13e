"""An LLM judge of free-text replies."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from evalscope_niah.core.cell import Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.rows import Usage
from evalscope_niah.grading.rubric import FOUND_FROM, judge_request

_TRIALS: dict[Language, tuple[str, str, str, str]] = {
    "english": ("What colour is the gate?", "The gate is green.", "It is green.", "Trains leave every hour."),
    "chinese": ("大门是什么颜色的？", "大门是绿色的。", "是绿色的。", "火车每小时一班。"),
}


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

    def try_out(self, language: Language, notices: Notices) -> Usage:
        question, reference, *replies = _TRIALS[language]
        scores, usage = [], Usage()
        for reply in replies:
            verdict = self._ask(judge_request(language, question, [reference], reply, of_several=False))
            if not verdict.reached:
                raise InputError(f"judge: {verdict.reason} Check its address, key, name and rate limit.")
            scores.append(verdict.score)
            usage = usage.plus(verdict.usage)
        right, wrong = scores
        if right is None or wrong is None or not wrong < FOUND_FROM <= right:
            grades = " and ".join("no grade" if score is None else f"{10 * score:g}/10" for score in scores)
            notices.warn(
                "weak_judge",
                f"The judge cannot tell a plainly right answer from a plainly wrong one: it gave {grades}. "
                "Choose a stronger judge, or scorer: rule.",
            )
        return usage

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
