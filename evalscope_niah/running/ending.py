"""The end of a run: why it stopped, and what to say of the cells that it did not reach."""

import re
from dataclasses import dataclass

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.rows import Row
from evalscope_niah.running import lifecycle
from evalscope_niah.running.limits import Limits
from evalscope_niah.running.pipeline import Pipeline
from evalscope_niah.running.schedules.queue import Schedule
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.store.cells_file import Run


@dataclass(frozen=True)
class Ending:
    run: Run
    stopped_by: BaseException | None
    """What to raise once the reports are written."""

    @property
    def resumable(self) -> bool:
        stopped_early = self.stopped_by is not None or any(at.code == "cap_reached" for at in self.run.info.notices)
        return stopped_early or any(
            (row.status == "error" and row.fault != "shed")
            or row.skipped_by in ("pending", "budget", "rate_limit")
            or row.status == "ungraded"
            for row in self.run.rows
        )


def announce_fault(endpoint: Endpoint, fault: Failure, notices: Notices) -> InputError | None:
    if endpoint.has_answered or (fault.kind in ("transient", "overloaded") and fault.http_status):
        notices.warn(
            "server_down", f"{endpoint.name} fails even on a one-line request, so the run stopped early: {fault}"
        )
        return None
    return does_not_answer(endpoint, fault)


def does_not_answer(endpoint: Endpoint, fault: Failure) -> InputError:
    advice = {
        "access": "Check api_key, api_url and the model's name.",
        "unreachable": "Check api_url, and that the server is running.",
        "timeout": "Check that the server is running, or raise generation_config.timeout.",
        "rejected": "Check the model's name, generation_config and system_prompt.",
    }.get(fault.kind, "Check that api_url is the base of the API, and that the server is ready.")
    url = endpoint.transport.url
    no_such_route = fault.http_status in (404, 405) or (fault.kind == "transient" and not fault.http_status)
    if url and no_such_route and not re.search(r"/v\d", url):
        advice = f"api_url usually ends in /v1: try {url}/v1."
    return InputError(f"{endpoint.name} does not answer. {str(fault).rstrip('.')}. {advice}")


def close_rows(pipeline: Pipeline, limits: Limits, schedule: Schedule, stopped_by: BaseException | None) -> None:
    """Gives every row that is still pending its real reason, and every row today's price."""
    rows, finished = pipeline.journal.rows, stopped_by is None and limits.fault is None
    pipeline.grader.interrupted = True
    passed_over = schedule.passed_over(cell for cell, row in rows.items() if row.stage == "planned")
    for cell, row in rows.items():
        if row.stage == "planned":
            row = lifecycle.posed(pipeline.prompts.plan, cell)
            if cell in passed_over:
                row = row.unscored("skipped", *passed_over[cell])
            elif finished:
                row = row.unscored("skipped", f"Not sent: the run stopped at {limits.budget.refusal}.", "budget")
        elif row.stage == "answered" and isinstance(stopped_by, KeyboardInterrupt) and _can_be_graded_now(row):
            row = pipeline.grader.grade(cell, row)
        rows[cell] = row.with_(cost_usd=limits.budget.prices.cost_of(row.billed))


def _can_be_graded_now(row: Row) -> bool:
    """Otherwise the answer waits for a resume, which can ask the judge again, or the server about a truncation."""
    ours = row.prompt_tokens or 0
    return row.judge is None and (row.usage.input_tokens or ours) >= ours - 2
