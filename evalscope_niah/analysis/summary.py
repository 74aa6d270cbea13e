"""The figures of a run's verdict, from its cells alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalscope_niah.analysis import accounting, questions
from evalscope_niah.analysis.figures import ScoreSummary, of_task, of_tasks
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.questions import Label, Question
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Insights
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run, RunInfo
from evalscope_niah.core.states import State, Status
from evalscope_niah.grading.thinking import unknown_tags
from evalscope_niah.store.scores import RIGHT, count_statuses, on_grid
from evalscope_niah.tasks.optional import HasInsights
from evalscope_niah.tasks.registry import built_in


@dataclass(frozen=True)
class TaskSummary:
    part: ScoreSummary
    skill: str
    insights: Insights | None
    questions: list[Question]
    labels: list[Label]


@dataclass(frozen=True)
class SubsetSummary:
    part: ScoreSummary
    tasks: dict[str, TaskSummary]
    skills: dict[str, ScoreSummary]
    """Empty where there is one task."""

    @property
    def has_several_lengths(self) -> bool:
        """Whether more than one task was measured. Otherwise the headline has said all."""
        return sum(task.part.effective_length.is_measured for task in self.tasks.values()) > 1

    def tasks_of(self, skill: str) -> list[str]:
        return [name for name, task in self.tasks.items() if task.skill == skill]


@dataclass(frozen=True)
class DesignVerdict:
    """What a design such as the audit concludes. It has reports of its own."""

    has_finding: bool
    stored: dict[str, Any]
    """Its fields in the summary's file."""


@dataclass(frozen=True)
class Summary:
    model: str
    info: RunInfo
    threshold: Threshold
    show_score: bool
    statuses: dict[Status, int]
    scorers: dict[str, int]
    grader_versions: list[int]
    spending: accounting.Spending
    sharing: accounting.Sharing | None
    unscored: dict[State, accounting.Unscored]
    replies_without_usage: int
    lacks_logprobs: bool
    """They were asked for, and no reply has them."""
    misses_at_output_limit: int
    unknown_tags: tuple[str, str] | None
    """What seems to enclose thinking in many of the replies."""
    first_garbage: Row | None
    """At the shortest length that has any."""
    subsets: dict[str, SubsetSummary]
    design_verdict: DesignVerdict | None = None

    @property
    def task_parts(self) -> list[ScoreSummary]:
        return [task.part for subset in self.subsets.values() for task in subset.tasks.values()]

    @property
    def has_bases(self) -> bool:
        return any(part.base for part in self.task_parts)

    @property
    def has_result(self) -> bool:
        """Whether the run shows anything: a score, a task beyond the model, or bases where a cap allowed no more."""
        limits = [part.effective_length.limited_by for part in self.task_parts]
        return "ok" in self.statuses or "task" in limits or (self.has_bases and self.info.stopped_by_cap)


def summarise(
    run: Run, threshold: float | None = None, threshold_mode: str | None = None, show_score: bool | None = None
) -> Summary:
    """The figures of a run. The options default to the run's own settings."""
    chosen = Threshold.of(run, threshold, threshold_mode)
    scored = [row for row in run.rows if row.is_scored]
    misses = [row for row in on_grid(scored) if (row.score or 0) < RIGHT]
    garbage = [row for row in misses if row.failure == "garbage"]
    return Summary(
        model=run.model,
        info=run.info,
        threshold=chosen,
        show_score=bool(run.info.settings.get("show_score")) if show_score is None else show_score,
        statuses=count_statuses(run.rows),
        scorers=accounting.scorers(run.rows),
        grader_versions=sorted({row.grader_version for row in scored if row.grader_version}),
        spending=accounting.account(run),
        sharing=accounting.sharing(run.rows),
        unscored=accounting.unscored(on_grid(run.rows)),
        replies_without_usage=sum(not row.usage.input_tokens for row in scored if row.scorer != "benchmark"),
        lacks_logprobs=bool(scored and run.info.settings.get("logprobs")) and not any(row.logprobs for row in scored),
        misses_at_output_limit=sum(row.finish_reason == "length" for row in misses if row.failure != "garbage"),
        unknown_tags=_unknown_tags(scored),
        first_garbage=min(garbage, key=lambda row: row.context_length, default=None),
        subsets={
            name: _subset(rows, chosen, run.info.stopped_by_cap)
            for name, rows in grouped(run.rows, lambda row: row.subset).items()
        },
    )


def _unknown_tags(rows: Sequence[Row]) -> tuple[str, str] | None:
    found = Counter(filter(None, (unknown_tags(row.response or "") for row in rows)))
    return next((tags for tags, count in found.most_common(1) if 5 * count >= len(rows)), None)


def _insights(rows: Sequence[Row]) -> Insights | None:
    """Those of one subset's task, if it is built in. A cells file never makes us import a user's own task."""
    rows = [row for row in rows if row.context_length or row.item is not None]
    task = built_in(rows[0].task) if any(row.is_scored for row in rows) else None
    return task.insights(rows) if isinstance(task, HasInsights) else None


def _subset(rows: list[Row], threshold: Threshold, is_capped: bool) -> SubsetSummary:
    by_task = grouped(rows, lambda row: row.report_label)
    tasks = {
        name: TaskSummary(
            of_task(task_rows, threshold, is_capped),
            task_rows[0].skill,
            _insights(task_rows),
            questions.questions(task_rows),
            questions.labels(task_rows),
        )
        for name, task_rows in by_task.items()
    }
    parts = {name: task.part for name, task in tasks.items()}
    by_skill = grouped(rows, lambda row: row.skill) if len(tasks) > 1 else {}
    skills = {skill: of_tasks(skill_rows, parts, is_capped) for skill, skill_rows in by_skill.items()}
    return SubsetSummary(of_tasks(rows, parts, is_capped), tasks, skills)
