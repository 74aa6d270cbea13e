"""Gives an answered row its score: by the task's rule, and for free text by the judge or embeddings."""

import threading
from collections.abc import Callable, Sequence

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Judgement, Row
from evalscope_niah.core.run import JUDGED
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


class Grader:
    def __init__(self, plan: Plan, batch: int) -> None:
        self.sent = SentValues(plan.job.earlier.rows)
        self.interrupted = False
        """Once set, replies that need the scorer stay ungraded, so that Ctrl-C waits for nothing."""
        self._plan, self._slots = plan, threading.Semaphore(batch)
        self._scorer: Judge | Embedder | None = None
        """The second model that grades free text. Without one, the rule does."""

    def connect(self, connect_judge: Callable[[], Judge]) -> None:
        """Reaches the judge or the embedding model that the plan needs, and tries it out. Raises `InputError`."""
        plan, settings = self._plan, self._plan.settings
        if plan.scorer == "semantic":
            self._scorer = Embedder(
                settings.embedding_model, settings.embedding_api_url, settings.embedding_api_key_env
            )
            self._scorer.check()
        elif plan.scorer in JUDGED:
            self._scorer = judge = connect_judge()
            for subset in plan.subsets:
                problems = (plan.problem(cell) for cell in plan.cells if cell.subset == subset and not cell.variant)
                judge.try_out(subset, ((each.question, each.references) for each in problems if each.free_text))

    def grade(self, cell: Cell, row: Row) -> Row:
        problem, tags = self._plan.problem(cell), self._plan.settings.thinking_tags
        if tags and row.response:  # It may have been stored before they were given.
            reply = with_usual_tags(row.response, tags)
            row = row.with_(response=without_thinking(reply)[0] or reply)
        row = scored_by_rule(self._plan.tasks[cell.task], problem, row, self.sent)
        scorer, trusts_the_rule = self._scorer, self._plan.scorer == "rule_then_judge"
        if not (scorer and problem.free_text and row.is_scored) or row.failure == "garbage":
            return row.with_(judge=None)
        if trusts_the_rule and row.score == 1:
            return row.with_(judge=None)
        # A record with no answer is graded against its context.
        facts = problem.references or [["\n".join(problem.needles) or "(none)"]]
        by_rule = [bool(needle.found) for needle in row.needles] if len(facts) > 1 else [(row.score or 0) >= 0.5]
        verdicts = [
            Verdict(1.0) if found and trusts_the_rule else self._verdict(cell, problem, fact, row.response)
            for fact, found in zip(facts, by_rule, strict=False)
        ]
        is_comparable = problem.references and self._plan.scorer == "judge"
        judgement = _judgement(verdicts, row.judge, by_rule if is_comparable else [])
        if judgement.error is not None:
            return row.with_(judge=judgement).unscored(State.UNGRADED, judgement.error)
        scores = [verdict.score or 0 for verdict in verdicts]
        score = sum(scores) / len(scores)
        needles = marked(row.needles, [each >= FOUND_FROM for each in scores], score)
        failure = (row.failure or "miss") if score < 1 else None
        name = "judge" if isinstance(scorer, Judge) else "semantic"
        return row.with_(judge=judgement, score=score, scorer=name, needles=needles, failure=failure)

    def _verdict(self, cell: Cell, problem: Problem, fact: Sequence[str], reply: str | None) -> Verdict:
        if self.interrupted:
            return Verdict(None, "The run stopped before this reply was graded.")
        if not reply:
            return Verdict(0.0, "The reply is empty.")
        with self._slots:
            if isinstance(self._scorer, Judge):
                return self._scorer.verdict(cell.subset, problem.question, fact, reply, len(problem.references) > 1)
            assert self._scorer
            try:
                # Embeddings hardly tell 7412 from 7421.
                candidates = [text for text in fact if not has_other_number(reply, text, problem.question)]
                return Verdict(self._scorer.similarity(reply, candidates))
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
