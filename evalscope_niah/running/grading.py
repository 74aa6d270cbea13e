"""Gives an answered row its score: by the task's rule, the judge or embeddings."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from evalscope_niah.core.cell import Cell, Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import Judgement, Row, Usage
from evalscope_niah.grading.rubric import FOUND_FROM, judge_request
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.recipe import Messages
from evalscope_niah.tasks.base import Problem

_SHARP_DISAGREEMENT = 0.7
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


Judge = Callable[[Messages], Verdict]


class Grader:
    def __init__(self, plan: Plan, connect_judge: Callable[[], Judge]) -> None:
        self._plan = plan
        self._connect_judge = connect_judge
        self._verdicts: dict[Messages, Future[Verdict]] = {}
        self._lock = threading.Lock()

    def prepare(self) -> Usage:
        """Reaches the judge or the embeddings before any long prompt is paid for. Gives the judge's usage."""
        settings, usage = self._plan.settings, Usage()
        if self._plan.scorer == "semantic":
            from evalscope_niah.grading.semantic import Embedder

            self._embedder = Embedder(
                settings.embedding_model, settings.embedding_api_url, settings.embedding_api_key_env
            )
            self._embedder.check()
        if self._plan.scorer == "judge":
            self._judge = self._connect_judge()
            language = self._plan.subsets[0]
            question, reference, *replies = _TRIALS[language]
            scores = []
            for reply in replies:
                verdict = self._judge(judge_request(language, question, [reference], reply, of_several=False))
                if not verdict.reached:
                    raise InputError(f"judge: {verdict.reason} Check its address, key, name and rate limit.")
                scores.append(verdict.score)
                usage = usage.plus(verdict.usage)
            right, wrong = scores
            if right is None or wrong is None or not wrong < FOUND_FROM <= right:
                grades = " and ".join("no grade" if score is None else f"{10 * score:g}/10" for score in scores)
                self._plan.notices.warn(
                    f"The judge cannot tell a plainly right answer from a plainly wrong one: it gave {grades}. "
                    "Choose a stronger judge, or scorer: rule."
                )
        return usage

    def grade(self, cell: Cell, row: Row, interrupted: bool = False) -> None:
        problem = self._plan.problem(cell)
        reply = row.response or ""
        rule = self._plan.tasks[cell.task].grade(problem, reply)
        if not 0 <= rule.score <= 1:
            raise ValueError(f"the task {cell.task!r} gave the score {rule.score}, which is not from 0 to 1")
        if not rule.answered and row.finish_reason == "length":
            return unscored(row, "cut_off", "The output budget ran out before the final answer. Raise max_tokens.")
        row.status, row.reason, row.skipped_by = "ok", None, None
        row.score, row.scorer, row.rule_score = rule.score, "rule", rule.score
        row.details = {**row.details, **rule.details}
        found = list(rule.found)
        if problem.free_text and self._plan.scorer != "rule":
            # A record with no answer is graded against its context.
            facts = problem.references or [["\n".join(problem.needles) or "(none)"]]
            verdicts = [self._verdict(cell, problem, fact, reply, len(facts) > 1, interrupted) for fact in facts]
            scores = [verdict.score for verdict in verdicts if verdict.score is not None]
            row.judge = _judgement(verdicts, row.judge, found or [rule.score >= 0.5] * len(facts))
            if len(scores) == len(facts):
                row.score, row.scorer = sum(scores) / len(scores), self._plan.scorer
                found = [score >= FOUND_FROM for score in scores]
                row.judge.disagrees &= bool(problem.references) and self._plan.scorer == "judge"
            elif problem.references:
                self._plan.notices.substitute(
                    f"rule scores where the {self._plan.scorer} scorer failed",
                    f"The {self._plan.scorer} scorer failed on some replies. They have rule scores until a resume.",
                )
            else:
                return unscored(row, "error", f"Only the judge can grade this record, and it failed: {row.judge.error}")
        else:
            row.judge = None
        for number, needle in enumerate(row.needles):
            needle.found = bool(found[number]) if len(found) == len(row.needles) else row.score == 1

    def _verdict(
        self, cell: Cell, problem: Problem, accepted: Sequence[str], reply: str, of_several: bool, interrupted: bool
    ) -> Verdict:
        if interrupted:
            return Verdict(None, "The run stopped before this reply was graded.")
        if not reply:
            return Verdict(0.0, "The reply is empty.")
        if self._plan.scorer == "semantic":
            try:
                return Verdict(self._embedder.similarity(reply, accepted))
            except Exception as error:
                return Verdict(None, str(error))
        request = judge_request(cell.subset, problem.question, accepted, reply, of_several)
        with self._lock:
            earlier = self._verdicts.get(request)
            future = self._verdicts[request] = earlier or Future()
        if earlier:
            return replace(earlier.result(), usage=Usage())
        try:
            verdict = self._judge(request)
        except Exception as error:
            verdict = Verdict(None, f"{type(error).__name__}: {error}")
        future.set_result(verdict)
        if not verdict.reached:
            with self._lock:
                del self._verdicts[request]
        return verdict


def unscored(row: Row, status: str, reason: str, skipped_by: str | None = None) -> None:
    for name, value in {"status": status, "reason": reason, "skipped_by": skipped_by}.items():
        setattr(row, name, value)
    row.score = row.scorer = row.rule_score = None
    for needle in row.needles:
        needle.found = None


def _judgement(verdicts: Sequence[Verdict], earlier: Judgement | None, rule_found: Sequence[bool]) -> Judgement:
    usage = earlier.usage if earlier else Usage()
    for verdict in verdicts:
        usage = usage.plus(verdict.usage)
    failed = next((verdict for verdict in verdicts if verdict.score is None), None)
    if failed:
        return Judgement(error=failed.reason, usage=usage)
    gaps = (abs((verdict.score or 0) - found) for verdict, found in zip(verdicts, rule_found, strict=False))
    reason = "\n".join(verdict.reason for verdict in verdicts if verdict.reason)
    return Judgement(reason=reason or None, disagrees=max(gaps) > _SHARP_DISAGREEMENT, usage=usage)
