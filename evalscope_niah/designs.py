"""The designs that a run may have. A job's settings choose one, and the stored run names it."""

from dataclasses import replace

from evalscope_niah.analysis.summary import Summary, summarise
from evalscope_niah.audit.design import AuditDesign
from evalscope_niah.core.run import DesignName, Run
from evalscope_niah.planning.job import Job
from evalscope_niah.running.design import Design
from evalscope_niah.running.replay import Replay
from evalscope_niah.running.search.design import Bisect, Settle

DESIGNS: dict[DesignName, Design] = {
    design.name: design for design in (Design(), Bisect(), Settle(), Replay(), AuditDesign())
}


def design_for(job: Job) -> Design:
    if job.settings.baseline is not None:
        return DESIGNS["replay"]
    if job.settings.audit:
        return DESIGNS["audit"]
    if job.settings.search == "settle" and job.limit:  # A limit allows no further seeds.
        return DESIGNS["bisect"]
    return DESIGNS[job.settings.search]


def design_of(run: Run) -> Design:
    return DESIGNS[run.info.design]


def summary_of(
    run: Run, threshold: float | None = None, threshold_mode: str | None = None, show_score: bool | None = None
) -> Summary:
    """With its design's own verdict. The options default to the run's settings."""
    summary = summarise(run, threshold, threshold_mode, show_score)
    return replace(summary, design_verdict=design_of(run).verdict(run, summary.threshold))
