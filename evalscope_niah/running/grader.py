"""Gives an answered row its score: by the task's rule, and for free text by the judge or embeddings."""

import threading
from collections.abc import Mapping, Sequence

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.rows import Judgement, Row, Usage
from evalscope_niah.grading.judge import Judge, Verdict
from evalscope_niah.grading.rubric import FOUND_FROM
from evalscope_niah.grading.semantic import Embedder
from evalscope_niah.tasks.base import Problem, Task, make_problem
from evalscope_niah.tasks.scoring import marked, scored_by_rule

_SHARP_DISAGREEMENT = 0.7


class Grader:
    def __init__(
        self, tasks: Mapping[str, Task], scorer: Judge | Embedder | None, notices: Notices, batch: int
    ) -> None:
        """`scorer` grades free text, `batch` replies at a time. Without one the rule grades that too."""
        self.interrupted = False
        """Once set, the rule stands in for the scorer, so that Ctrl-C waits for nothing."""
        self._tasks, self._scorer, self._notices = tasks, scorer, notices
        self._name = "judge" if isinstance(scorer, Judge) else "semantic"
        self._slots = threading.Semaphore(batch)

    def grade(self, cell: Cell, row: Row) -> Row:
        problem = make_problem(self._tasks[cell.task], cell)
        row = scored_by_rule(self._tasks[cell.task], problem, row)
        if row.status != "ok" or not (problem.free_text and self._scorer):
            return row.with_(judge=None)
        # A record with no answer is graded against its context.
        facts = problem.references or [["\n".join(problem.needles) or "(none)"]]
        verdicts = [self._verdict(cell, problem, fact, row.response or "", len(facts) > 1) for fact in facts]
        by_rule = [bool(n.found) for n in row.needles] if len(facts) > 1 else [(row.score or 0) >= 0.5]
        judgement = _judgement(verdicts, row.judge, by_rule if problem.references and self._name == "judge" else [])
        row = row.with_(judge=judgement)
        if judgement.error is None:
            scores = [verdict.score or 0 for verdict in verdicts]
            score = sum(scores) / len(scores)
            needles = marked(row.needles, [each >= FOUND_FROM for each in scores], score)
            return row.with_(score=score, scorer=self._name, needles=needles)
        if not problem.references:
            return row.unscored("error", f"Only the judge can grade this record, and it failed: {judgement.error}")
        self._notices.warn(
            "scorer_failed",
            f"The {self._name} scorer failed on some replies. They have rule scores until a resume.",
            substitution=f"rule scores where the {self._name} scorer failed",
        )
        return row

    def _verdict(self, cell: Cell, problem: Problem, accepted: Sequence[str], reply: str, of_several: bool) -> Verdict:
        if self.interrupted:
            return Verdict(None, "The run stopped before this reply was graded.")
        if not reply or self._scorer is None:
            return Verdict(0.0, "The reply is empty.")
        with self._slots:
            if isinstance(self._scorer, Judge):
                return self._scorer.verdict(cell.subset, problem.question, accepted, reply, of_several)
            try:
                return Verdict(self._scorer.similarity(reply, accepted))
            except Exception as error:
                return Verdict(None, str(error))


def _judgement(verdicts: Sequence[Verdict], earlier: Judgement | None, rule_found: Sequence[bool]) -> Judgement:
    usage = earlier.usage if earlier else Usage()
    for verdict in verdicts:
        usage = usage.plus(verdict.usage)
    failed = next((verdict for verdict in verdicts if verdict.score is None), None)
    if failed:
        return Judgement(error=failed.reason, usage=usage)
    gaps = (abs((verdict.score or 0) - found) for verdict, found in zip(verdicts, rule_found, strict=False))
    reason = "\n".join(verdict.reason for verdict in verdicts if verdict.reason)
    return Judgement(reason=reason or None, disagrees=max(gaps, default=0) > _SHARP_DISAGREEMENT, usage=usage)
