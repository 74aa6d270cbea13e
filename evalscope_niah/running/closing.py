"""The end of a run: why it stopped, and the last word on each row."""

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.budget import cost_of_row
from evalscope_niah.running.dispatch import Dispatcher
from evalscope_niah.running.grading import Grader, unscored
from evalscope_niah.running.journal import Journal, blank_row
from evalscope_niah.running.server import Failure, Server
from evalscope_niah.running.truncation import mark_plateaus
from evalscope_niah.running.window import Window


def announce_fault(plan: Plan, server: Server, fault: Failure) -> InputError | None:
    if server.has_answered or (fault.cause == "passing" and fault.http_status):
        plan.notices.warn(f"{server.name} fails even on a one-line request, so the run stopped early: {fault}")
        return None
    advice = {
        "access": "Check api_key, api_url and the model's name.",
        "unreachable": "Check api_url, and that the server is running.",
        "passing": "Check that api_url is the base of an OpenAI-compatible API, which usually ends in /v1.",
    }.get(fault.cause, "Check the model's name, generation_config and system_prompt.")
    return InputError(f"{server.name} does not answer. {str(fault).rstrip('.')}. {advice}")


def close_rows(
    plan: Plan,
    journal: Journal,
    grader: Grader,
    dispatcher: Dispatcher,
    window: Window,
    stopped_by: BaseException | None,
) -> None:
    """Gives every row that is still pending its real reason, and every row today's price."""
    stopped = stopped_by is not None or dispatcher.fault is not None
    if dispatcher.capped and not stopped:
        plan.notices.warn(f"The run stopped at max_cost_usd, ${plan.settings.max_cost_usd:g}. Raise it and resume.")
    for cell, row in journal.rows.items():
        if row.skipped_by == "pending" and not row.awaits_grading:
            row = journal.rows[cell] = blank_row(plan, cell, plan.problem(cell))
            if dispatcher.capped and not stopped:
                unscored(row, "skipped", "Not sent: it might have passed max_cost_usd.", "budget")
            elif not stopped:
                unscored(row, "skipped", "Not sent: the search found the effective length without it.", "search")
        elif row.skipped_by == "pending" and isinstance(stopped_by, KeyboardInterrupt) and _counts_agree(row):
            grader.grade(cell, row, interrupted=True)
        elif window.belies(cell, row):
            unscored(row, "error", f"{row.reason} (Yet the server answered a longer prompt.)")
        row.cost_usd = cost_of_row(plan.settings, row)
    mark_plateaus(journal.rows.values(), plan.job.max_tokens)


def _counts_agree(row: Row) -> bool:
    """Otherwise the answer waits for a resume, which can ask the server whether the prompt was truncated."""
    ours = row.prompt_tokens or 0
    return (row.usage.input_tokens or ours) >= ours - 2
