"""The designs that a run may have. A job's settings choose one, and the stored run names it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from evalscope_niah.analysis.summary import Summary, summarise
from evalscope_niah.audit import views
from evalscope_niah.audit.design import AuditDesign
from evalscope_niah.audit.sentences import AuditVerdict
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.run import DesignName, Run
from evalscope_niah.planning.job import Job
from evalscope_niah.report import files, verdict
from evalscope_niah.report.blocks import Block
from evalscope_niah.running.design import Design
from evalscope_niah.running.replay import Replay
from evalscope_niah.running.search.design import Bisect, Settle

DESIGNS: dict[DesignName, Design] = {
    design.name: design for design in (Design(), Bisect(), Settle(), Replay(), AuditDesign())
}


def design_for(job: Job) -> Design:
    if job.settings.audit:
        return DESIGNS["audit"]
    if job.settings.baseline is not None:
        return DESIGNS["replay"]
    if job.settings.search == "settle" and job.limit:  # A limit allows no further seeds.
        return DESIGNS["bisect"]
    return DESIGNS[job.settings.search]


def design_of(run: Run) -> Design:
    return DESIGNS[run.info.design]


def summary_of(
    run: Run, threshold: float | None = None, threshold_mode: str | None = None, show_score: bool | None = None
) -> Summary:
    """The run's summary, with its design's own verdict. The options default to the run's settings."""
    summary = summarise(run, threshold, threshold_mode, show_score)
    return replace(summary, design_verdict=design_of(run).verdict(run, summary.threshold))


def write_reports(run: Run, summary: Summary, folder: Path, has_just_run: bool = False) -> list[Path]:
    """Returns the paths of the summary, the pictures and the page. Only a run that has just ended has its corpus."""
    if isinstance(summary.design_verdict, AuditVerdict):
        return views.write_reports(run, summary, summary.design_verdict.audit, folder, has_just_run)
    return files.write_reports(run, summary, folder)


def for_terminal(run: Run, summary: Summary, paths: Sequence[Path], said: Collection[Notice] = ()) -> list[Block]:
    """The report that ends a run. `paths` has the page, and `said` the notices that were printed as they arose."""
    if isinstance(summary.design_verdict, AuditVerdict):
        return views.for_terminal(run, summary, summary.design_verdict.audit, paths, said)
    return verdict.for_terminal(run, summary, paths, said)
