"""Gives an answered row its score: by the task's rule, and for free text by the judge or embeddings."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Judgement, Row
from evalscope_niah.core.spending import Usage
from evalscope_niah.core.states import State
from evalscope_niah.grading.judge import Judge, Verdict
from evalscope_niah.grading.needles import has_other_number
from evalscope_niah.grading.rubric import FOUND_FROM
from evalscope_niah.grading.semantic import Embedder
from evalscope_niah.grading.thinking import with_usual_tags, without_thinking
from evalscope_niah.planning.plan import Plan
from evalscope_niah.tasks.base import Problem
from evalscope_niah.tasks.scoring import SentValues, marked, scored_by_rule

_SHARP_DISAGREEMENT = 0.7


@dataclass(frozen=True)
class Scorer:
    """The second model that grades free text."""

    model: Judge | Embedder
    slots: threading.Semaphore
    zeros_only: bool = False
    """Whether it sees only what the rule did not credit."""

    @property
    def name(self) -> str:
        return "judge" if isinstance(self.model, Judge) else "semantic"


class Grader:
    def __init__(self, plan: Plan, sent: SentValues) -> None:
        self.sent = sent
        self.scorer: Scorer | None = None
        """Without one, the rule grades free text too."""
        self.interrupted = False
        """Once set, replies that need the scorer stay ungraded, so that Ctrl-C waits for nothing."""
        self._plan = plan

    def grade(self, cell: Cell, row: Row) -> Row:
        problem, tags = self._plan.problem(cell), self._plan.settings.thinking_tags
        if tags and row.response:  # It may have been stored before they were given.
            row = row.with_(response=with_usual_tags(row.response, tags))
            row = row.with_(response=without_thinking(row.response or "")[0] or row.response)
        row, scorer = scored_by_rule(self._plan.tasks[cell.task], problem, row, self.sent), self.scorer
        if not (scorer and problem.free_text and row.is_scored) or row.failure == "garbage":
            return row.with_(judge=None)
        if scorer.zeros_only and row.score == 1:
            return row.with_(judge=None)
        # A record with no answer is graded against its context.
        facts = problem.references or [["\n".join(problem.needles) or "(none)"]]
        by_rule = [bool(needle.found) for needle in row.needles] if len(facts) > 1 else [(row.score or 0) >= 0.5]
        verdicts = [
            Verdict(1.0) if found and scorer.zeros_only else self._verdict(scorer, cell, problem, fact, row.response)
            for fact, found in zip(facts, by_rule, strict=False)
        ]
        comparable = problem.references and scorer.name == "judge" and not scorer.zeros_only
        judgement = _judgement(verdicts, row.judge, by_rule if comparable else [])
        row = row.with_(judge=judgement)
        if judgement.error is None:
            scores = [verdict.score or 0 for verdict in verdicts]
            score = sum(scores) / len(scores)
            needles = marked(row.needles, [each >= FOUND_FROM for each in scores], score)
            failure = (row.failure or "miss") if score < 1 else None
            return row.with_(score=score, scorer=scorer.name, needles=needles, failure=failure)
        return row.unscored(State.UNGRADED, judgement.error)

    def _verdict(self, scorer: Scorer, cell: Cell, problem: Problem, fact: Sequence[str], reply: str | None) -> Verdict:
        if self.interrupted:
            return Verdict(None, "The run stopped before this reply was graded.")
        if not reply:
            return Verdict(0.0, "The reply is empty.")
        with scorer.slots:
            if isinstance(scorer.model, Judge):
                return scorer.model.verdict(cell.subset, problem.question, fact, reply, len(problem.references) > 1)
            try:
                # Embeddings hardly tell 7412 from 7421.
                candidates = [text for text in fact if not has_other_number(reply, text, problem.question)]
                return Verdict(scorer.model.similarity(reply, candidates))
            except Exception as error:
                return Verdict(None, str(error))


def _judgement(verdicts: Sequence[Verdict], earlier: Judgement | None, rule_found: Sequence[bool]) -> Judgement:
    usage = Usage.total([each.usage for each in (earlier, *verdicts) if each is not None])
    failed = next((verdict for verdict in verdicts if verdict.score is None), None)
    if failed:
        return Judgement(error=failed.reason, usage=usage)
    gaps = (abs((verdict.score or 0) - found) for verdict, found in zip(verdicts, rule_found, strict=False))
    reason = "\n".join(verdict.reason for verdict in verdicts if verdict.reason)
    return Judgement(reason=reason or None, disagrees=max(gaps, default=0) > _SHARP_DISAGREEMENT, usage=usage)
