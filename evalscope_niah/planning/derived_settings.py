"""The settings that follow from the job: an audit's grid, and lengths that are taken from the window."""

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notices
from evalscope_niah.planning.audit_cells import with_audit_grid
from evalscope_niah.planning.job import Job
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings


def in_force(job: Job, settings: Settings, notices: Notices) -> Settings:
    if job.limit and settings.search == "settle":
        notices.warn("limited", "limit allows no further seeds, so the search only bisects.")
        settings = settings.model_copy(update={"search": "bisect"})
    if settings.audit:
        if not job.served:
            raise InputError("audit: it tests a server, so give --api-url.")
        settings = with_audit_grid(settings)
    if settings.lengths_from_window:
        settings = settings.model_copy(update={"context_lengths": _ladder(job, settings, notices)})
    return settings


def _ladder(job: Job, settings: Settings, notices: Notices) -> list[int]:
    has_end = "context_lengths_max" in settings.model_fields_set
    # A resume keeps its lengths, even if the server's window has changed.
    window = job.longest_length if job.longest_length and not has_end else job.find_window()
    if window is None and not has_end:
        notices.warn(
            "window_unknown",
            f"The window is not known, so the lengths go up to {axes.UNKNOWN_WINDOW:,} tokens, or to the first that is "
            "refused. Set context_lengths_max for another end.",
        )
    return axes.ladder(settings, window)
