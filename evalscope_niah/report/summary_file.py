"""The summary as it is stored: the figures, with the sentences about them."""

from typing import Any

from evalscope_niah.analysis.figures import ScoreSummary
from evalscope_niah.analysis.summary import SubsetSummary, Summary, TaskSummary
from evalscope_niah.core.rows import SCHEMA_VERSION
from evalscope_niah.core.run import Run
from evalscope_niah.core.spelling import as_flags
from evalscope_niah.report import notices, sentences, wording
from evalscope_niah.store.scores import on_grid

Json = dict[str, Any]
_RANGES = {"context_lengths": "context_lengths_", "document_depth_percents": "document_depth_percent_"}
"""Each explicit list, and how the settings of the range that it replaces begin."""
_FROM_THE_RUN = ("plugin_version", "design", "simulated", "tokenizer", "haystacks", "judge")


@as_flags(False)
def summary_json(summary: Summary) -> Json:
    """The summary as stored. Its advice names settings by their keys, whichever command writes it."""
    return {
        "schema_version": SCHEMA_VERSION,
        "model": summary.model,
        **{name: getattr(summary.info, name) for name in _FROM_THE_RUN},
        **summary.info.model_dump(include={"benchmark"}),
        "server": summary.info.server.for_reports(),
        "sizing": summary.info.server.sizing,
        "grader_versions": summary.grader_versions,
        "coverage": wording.coverage(summary.statuses, explain=False),
        "statuses": summary.statuses,
        "scorers": summary.scorers,
        **summary.spending.model_dump(),
        "sharing": summary.sharing and summary.sharing.model_dump(),
        "notices": [
            notice.model_dump(include={"code", "text", "subset", "fallback"}) for notice in notices.all_notices(summary)
        ],
        "advice": notices.advice(summary),
        "settings": _settings_in_force(summary),
        "subsets": {name: _subset(subset, wording.style_of(summary)) for name, subset in summary.subsets.items()},
        **(summary.design_verdict.stored if summary.design_verdict else {}),
    }


def _settings_in_force(summary: Summary) -> Json:
    """The run's settings, with those that `report` was given in their place."""
    settings = {**summary.info.settings, "threshold": summary.threshold.value, "threshold_mode": summary.threshold.mode}
    if summary.show_score or "show_score" in settings:
        settings["show_score"] = summary.show_score
    return settings


def settings_that_counted(summary: Summary, run: Run) -> Json:
    """For the page: what was used, and the settings that had an effect."""
    settings, info = _settings_in_force(summary), run.info
    # A merge drops a list on which its runs differ, so an absent list has replaced its range too.
    unused = [start for name, start in _RANGES.items() if settings.get(name, True)]
    if info.task_settings:
        settings["task_args"] = None
        settings |= {f"{task}: {name}": own[name] for task, own in info.task_settings.items() for name in own}
    depths = sorted({row.depth_percent for row in on_grid(run.rows) if row.uses_depth})
    if not depths:
        unused.append("document_depth")
    elif (info.spec.document_depth_percents or depths) != depths:
        settings["document_depth_percents"] = depths
        unused.append("document_depth_percent_")
    if info.spec.task and not info.haystacks:
        unused += ["haystack", "shuffle_sentences"]
    used = {"tokenizer": info.tokenizer, "haystacks": info.haystacks, "judge": info.judge, "scorers": summary.scorers}
    used["server"] = wording.server_identity(info.server)
    counted = {name: value for name, value in settings.items() if value is not None and not name.startswith((*unused,))}
    return {f"{name} used": value for name, value in used.items() if value} | counted


def _subset(subset: SubsetSummary, style: wording.LengthStyle) -> Json:
    whole = _part(subset.part, style)
    if subset.skills:
        whole["skills_verdict"] = sentences.skills_verdict(subset.skills, style)
        whole["skills"] = {
            name: {"tasks": subset.tasks_of(name), **_part(part, style)} for name, part in subset.skills.items()
        }
    return {**whole, "tasks": {name: _task(task, style) for name, task in subset.tasks.items()}}


def _task(task: TaskSummary, style: wording.LengthStyle) -> Json:
    insights: Json = {}
    if found := task.insights:
        insights = {**found.model_dump(), "lines": found.lines(), "tables": [each._asdict() for each in found.tables()]}
    records = {name: [each.model_dump(mode="json") for each in getattr(task, name)] for name in ("questions", "labels")}
    return {"skill": task.skill, **_part(task.part, style), "insights": insights, **records}


def _part(part: ScoreSummary, style: wording.LengthStyle) -> Json:
    return {
        "verdict": sentences.verdict(part, style),
        "caveats": sentences.caveats(part, style),
        "remarks": sentences.remarks(part, style),
        "coverage": wording.coverage(part.statuses, explain=False),
        **part.model_dump(),
    }
