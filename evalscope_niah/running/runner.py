"""A whole run: from a plan, and what an earlier attempt left, to a finished cells file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalscope_niah.errors import InputError
from evalscope_niah.grid import Cell
from evalscope_niah.planning.plan import Plan
from evalscope_niah.results.cells_file import CELLS_NAME, Run
from evalscope_niah.results.rows import Row, RunInfo, Usage
from evalscope_niah.running import resume
from evalscope_niah.running.asking import Asker
from evalscope_niah.running.budget import ASSUMED_OUTPUT_TOKENS, Budget, cost_of_row
from evalscope_niah.running.calibration import Calibration, calibrate
from evalscope_niah.running.dispatch import Dispatcher, Listeners
from evalscope_niah.running.grading import Grader, Judge, unscored
from evalscope_niah.running.journal import Journal, blank_row
from evalscope_niah.running.probes import Prober
from evalscope_niah.running.progress import Progress
from evalscope_niah.running.schedule import make_schedule
from evalscope_niah.running.server import Failure, Server
from evalscope_niah.running.truncation import TruncationWatch, mark_plateaus
from evalscope_niah.running.window import Window


@dataclass(frozen=True)
class Connections:
    server: Server
    connect_judge: Callable[[], Judge]
    batch: int
    listeners: Listeners


@dataclass(frozen=True)
class Ending:
    run: Run
    stopped_by: BaseException | None
    """What to raise once the reports are written."""

    @property
    def resumable(self) -> bool:
        return any(
            row.status == "error" or row.skipped_by in ("pending", "budget") or (row.judge and row.judge.error)
            for row in self.run.rows
        )


def run_plan(plan: Plan, links: Connections, folder: Path, earlier: Run | None, grade_again: bool) -> Ending:
    server, before = links.server, earlier.info if earlier else RunInfo()
    info = _describe(plan, before, folder)
    journal = Journal(plan, folder / CELLS_NAME, info, earlier)
    grade_all = grade_again or bool(before.grading and before.grading != info.grading)
    ungraded = [cell for cell, row in journal.rows.items() if resume.must_be_graded(row, grade_all)]
    for cell in ungraded:
        # Marked, so that a resume which is stopped half-way leaves no score of the earlier scorer.
        if grade_all:
            unscored(
                journal.rows[cell], "skipped", "Answered, but the run stopped before it was graded again.", "pending"
            )
    if any(row.status != "ok" and row.response is None for row in journal.rows.values()):
        info.window = server.published_window()
    unsent = [cell for cell, row in journal.rows.items() if resume.must_be_sent(row, before, info)]
    for cell in unsent:
        info.probe_usage = info.probe_usage.plus(journal.rows[cell].usage)
        journal.rows[cell] = blank_row(plan, cell)
        if reason := plan.records.too_long(cell):
            journal.rows[cell] = blank_row(plan, cell, plan.problem(cell))
            unscored(journal.rows[cell], "skipped", reason, "size")
    unsent = [cell for cell in unsent if journal.rows[cell].skipped_by == "pending"]

    window = Window(plan, info.window, enforced=not server.local)
    budget = Budget(plan.settings, plan.job.max_tokens)
    budget.pay(info.probe_usage)
    for cell, row in journal.rows.items():
        budget.pay_for(row)
        if row.status == "too_long":
            window.refuse(cell)
        elif row.status == "ok":
            window.accept(cell)
    prober = Prober(plan, server, budget, info)
    grader = Grader(plan, links.connect_judge)
    watch = None if server.local else TruncationWatch(prober, plan.notices, info.window)
    asker = Asker(plan, server, Calibration(info.calibration), watch, grader)

    waiting = set(unsent)
    done = {cell: row for cell, row in journal.rows.items() if cell not in waiting}
    first = make_schedule(plan, unsent, done).peek()
    if ungraded or (first and not window.rules_out(first)):
        info.judge_probe_usage = info.judge_probe_usage.plus(grader.prepare())
    if first and plan.settings.calibrate and not info.calibration:
        info.calibration.update(calibrate(plan, prober))

    journal.open()
    progress = Progress(plan, unsent, budget)

    def on_done(cell: Cell) -> None:
        progress.advance(cell)
        links.listeners.on_done(cell)

    listeners = replace(links.listeners, on_done=on_done)
    dispatcher = Dispatcher(plan, server, asker, prober, journal, budget, window, links.batch, listeners)
    stopped_by: BaseException | None = None
    try:
        dispatcher.grade(ungraded)
        dispatcher.send(make_schedule(plan, unsent, {cell: journal.rows[cell] for cell in done}))
    except BaseException as error:
        stopped_by = error
        server.given_up.set()
    journal.seal()
    progress.close()

    if dispatcher.fault and stopped_by is None:
        stopped_by = _announce_fault(plan, server, dispatcher.fault)
    for cell, row in journal.rows.items():
        if window.belies(cell, row):
            unscored(row, "error", f"{row.reason} (Yet the server answered a longer prompt.)")
    _close_rows(plan, journal, grader, dispatcher, stopped_by)
    info.notes, info.substitutions = plan.notices.notes, plan.notices.substitutions
    return Ending(journal.finish(), stopped_by)


def _describe(plan: Plan, before: RunInfo, folder: Path) -> RunInfo:
    """Also hands the builder what its recipes need to name a task, which may save inline data in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    settings: dict[str, Any] = plan.settings.for_display()
    arguments = {name: task.portable_args(folder) for name, task in plan.tasks.items() if name != "needle"}
    settings["task_args"] = arguments if len(plan.tasks) > 1 else next(iter(arguments.values()), {})
    for name, args in arguments.items():
        kind = type(plan.tasks[name])
        plan.builder.task_args[name] = {"task": name, "class": f"{kind.__module__}:{kind.__name__}", "args": args}
    if plan.settings.max_cost_usd is not None and plan.settings.price_output and not plan.job.max_tokens:
        plan.notices.warn(f"Without max_tokens, max_cost_usd assumes replies of {ASSUMED_OUTPUT_TOKENS:,} tokens.")
    for note in before.notes:
        if "truncation" in note:  # It still holds for the stored answers.
            plan.notices.warn(note)
    return RunInfo(
        settings=settings,
        simulated=plan.job.simulated,
        substitutions=plan.notices.substitutions,
        notes=plan.notices.notes,
        tokenizer=plan.builder.tokenizer.name + (", calibrated to the server" if plan.settings.calibrate else ""),
        haystacks={subset: haystack.name for (subset, _), haystack in plan.haystacks.items()},
        judge=", ".join(plan.job.judges) if plan.scorer == "judge" else None,
        window=before.window,
        request={"model": plan.job.model, **plan.job.generation},
        identity=resume.identity(plan),
        grading=resume.grading(plan),
        calibration=before.calibration,
        probe_usage=before.probe_usage.plus(Usage()),
        judge_probe_usage=before.judge_probe_usage,
    )


def _announce_fault(plan: Plan, server: Server, fault: Failure) -> InputError | None:
    if server.has_answered or (fault.cause == "passing" and fault.http_status):
        plan.notices.warn(f"{server.name} fails even on a one-line request, so the run stopped early: {fault}")
        return None
    advice = {
        "access": "Check api_key, api_url and the model's name.",
        "unreachable": "Check api_url, and that the server is running.",
        "passing": "Check that api_url is the base of an OpenAI-compatible API, which usually ends in /v1.",
    }.get(fault.cause, "Check the model's name, generation_config and system_prompt.")
    return InputError(f"{server.name} does not answer. {str(fault).rstrip('.')}. {advice}")


def _close_rows(
    plan: Plan, journal: Journal, grader: Grader, dispatcher: Dispatcher, stopped_by: BaseException | None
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
        row.cost_usd = cost_of_row(plan.settings, row)
    mark_plateaus(journal.rows.values(), plan.job.max_tokens)


def _counts_agree(row: Row) -> bool:
    """Otherwise the answer waits for a resume, which can ask the server whether the prompt was truncated."""
    ours = row.prompt_tokens or 0
    return (row.usage.input_tokens or ours) >= ours - 2
