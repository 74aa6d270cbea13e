"""A whole run: from a plan, and what an earlier attempt left, to a finished cells file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import RunInfo
from evalscope_niah.planning.plan import Plan
from evalscope_niah.results.cells_file import CELLS_NAME, Run
from evalscope_niah.running import resume
from evalscope_niah.running.asking import Asker
from evalscope_niah.running.budget import Budget
from evalscope_niah.running.calibration import Calibration, calibrate
from evalscope_niah.running.closing import announce_fault, close_rows
from evalscope_niah.running.dispatch import Dispatcher, Listeners
from evalscope_niah.running.grading import Grader, Judge, unscored
from evalscope_niah.running.journal import Journal, blank_row
from evalscope_niah.running.probes import Prober
from evalscope_niah.running.progress import Progress
from evalscope_niah.running.run_info import describe_run
from evalscope_niah.running.schedule import make_schedule
from evalscope_niah.running.server import Server
from evalscope_niah.running.truncation import TruncationWatch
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
    info = describe_run(plan, before, folder)
    journal = Journal(plan, folder / CELLS_NAME, info, earlier)
    grade_all = grade_again or bool(before.grading and before.grading != info.grading)
    ungraded = [cell for cell, row in journal.rows.items() if resume.must_be_graded(row, grade_all)]
    # Marked, so that a resume which is stopped half-way leaves no score of the earlier scorer.
    for row in journal.rows.values():
        if grade_all and row.status == "ok":
            unscored(row, "skipped", "Answered, but the run stopped before it was graded again.", "pending")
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
    if ungraded or (first and not all(map(window.rules_out, unsent))):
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
        stopped_by = announce_fault(plan, server, dispatcher.fault)
    close_rows(plan, journal, grader, dispatcher, window, stopped_by)
    info.notes, info.substitutions = plan.notices.notes, plan.notices.substitutions
    return Ending(journal.compact(), stopped_by)
