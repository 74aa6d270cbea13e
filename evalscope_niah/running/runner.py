"""A whole run: from a plan, and what an earlier attempt left, to a finished cells file."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalscope_niah.backends.endpoint import Endpoint
from evalscope_niah.backends.probes import Prober, probe
from evalscope_niah.backends.truncation import TruncationCheck
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import RunInfo, Usage
from evalscope_niah.grading.judge import Judge
from evalscope_niah.grading.semantic import Embedder
from evalscope_niah.planning.identity import describe_run
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.results.cells_file import CELLS_NAME, Run
from evalscope_niah.running.budget import Budget
from evalscope_niah.running.calibration import Calibration, calibrate
from evalscope_niah.running.cell_prompts import CellPrompts
from evalscope_niah.running.dispatch import Dispatcher
from evalscope_niah.running.ending import Ending, announce_fault, close_rows
from evalscope_niah.running.grader import Grader, Scorer
from evalscope_niah.running.journal import Journal
from evalscope_niah.running.known_answer import check_known_answers
from evalscope_niah.running.limits import Limits
from evalscope_niah.running.pipeline import Pipeline
from evalscope_niah.running.progress import Progress
from evalscope_niah.running.resume import Backlog, backlog
from evalscope_niah.running.schedule import GridSchedule, make_schedule
from evalscope_niah.running.window import Window
from evalscope_niah.settings.prices import Prices
from evalscope_niah.tasks.failures import SentValues

# These notices stay true of the stored answers, so a resume keeps them.
_LASTING = ("truncation_unchecked",)

logger = logging.getLogger("evalscope.niah")


@dataclass(frozen=True)
class Connections:
    endpoint: Endpoint
    connect_judge: Callable[[], Judge]
    batch: int
    on_done: Callable[[], None]
    on_idle: Callable[[], None]
    """Called while the run only waits for the server."""


class Runner:
    """Making one does all that may refuse the run, before any long prompt is paid for."""

    def __init__(self, plan: Plan, links: Connections, folder: Path, earlier: Run | None, grade_again: bool) -> None:
        earlier = earlier or Run(plan.job.model_id, [])
        endpoint, before = links.endpoint, earlier.info
        for notice in before.notices:
            if notice.code in _LASTING:
                plan.notices.add(notice)
        all_answered = len(earlier.rows) == len(plan.cells) and all(row.response is not None for row in earlier.rows)
        window = before.window if all_answered else endpoint.published_window()
        self._plan, self._links = plan, links
        self._described = describe_run(plan, folder).model_copy(update={"window": window})
        self._prompts = CellPrompts(plan, Calibration(dict(before.calibration)))
        self._left = left = backlog(self._prompts, earlier, self._described, grade_again)
        self._limits = _limits(plan, endpoint, window, left, before.probe_usage)
        # A run from before there was a blind question is finished as it was begun.
        self._asks_blind = not earlier.rows or before.plugin_version is not None
        self._blind_replies = dict(before.replies_without_needle)
        self._judge_usage = before.judge_probe_usage.plus(Usage())

        will_send = self._schedule().peek() and not all(
            self._limits.window.rules_out(cell, plan.target(cell)) for cell in left.unsent
        )
        scorer = self._reach_scorer() if will_send or left.answered or left.outdated else None
        prober = Prober(partial(count_request, plan.builder.tokenizer), self._limits.send_probe)
        if will_send and plan.settings.calibrate and not before.calibration:
            self._prompts.calibration.points.update(calibrate(plan, prober))
        self._pipeline = Pipeline(
            self._prompts,
            endpoint,
            TruncationCheck(prober, plan.notices, window),
            Grader(plan.tasks, scorer, plan.notices, SentValues(earlier.rows)),
            Journal(folder / CELLS_NAME, plan.job.model_id, left.rows),
        )

    def run(self) -> Ending:
        plan, pipeline, limits = self._plan, self._pipeline, self._limits
        pipeline.journal.open(self._info())
        for line in plan.counts_as_found():
            logger.info(line)
        stopped_by: BaseException | None = None
        try:
            self._dispatch()
            may_ask = bool(self._left.unsent) and limits.fault is None and self._asks_blind
            check_known_answers(
                plan, self._left.rows.values(), self._blind_replies, limits.send_probe if may_ask else None
            )
        except BaseException as error:
            stopped_by = error
            pipeline.endpoint.given_up.set()
        pipeline.journal.seal()
        if stopped_by is None and limits.fault:
            stopped_by = announce_fault(pipeline.endpoint, limits.fault, plan.notices)
        elif stopped_by is None and limits.capped:
            text = f"The run stopped at max_cost_usd, ${limits.budget.cap:g}. Raise it and resume."
            plan.notices.warn("cap_reached", text)
        close_rows(pipeline, limits, stopped_by)
        return Ending(pipeline.journal.compact(self._info()), stopped_by)

    def _dispatch(self) -> None:
        def on_done(cell: Cell) -> None:
            progress.advance(cell)
            self._links.on_done()

        dispatcher = Dispatcher(self._pipeline, self._limits, self._links.batch, self._links.on_idle)
        dispatcher.each(self._pipeline.regrade, self._left.outdated)
        dispatcher.each(self._pipeline.finish, self._left.answered)
        weights = {cell: max(1, self._plan.target(cell)) for cell in self._left.unsent}
        progress = Progress(weights, self._limits.budget, self._plan.settings.search != "grid")
        try:
            dispatcher.send(self._schedule(), on_done)
        finally:
            progress.close()

    def _schedule(self) -> GridSchedule:
        waiting = set(self._left.unsent)
        done = {cell: row for cell, row in self._left.rows.items() if cell not in waiting}
        return make_schedule(self._plan, self._left.unsent, done)

    def _reach_scorer(self) -> Scorer | None:
        plan, settings, slots = self._plan, self._plan.settings, threading.Semaphore(self._links.batch)
        if plan.scorer == "semantic":
            embedder = Embedder(settings.embedding_model, settings.embedding_api_url, settings.embedding_api_key_env)
            embedder.check()
            return Scorer(embedder, slots)
        if plan.scorer == "rule":
            return None
        judge = self._links.connect_judge()
        self._judge_usage = self._judge_usage.plus(judge.try_out(plan.subsets[0], plan.notices))
        return Scorer(judge, slots, zeros_only=plan.scorer == "rule_then_judge")

    def _info(self) -> RunInfo:
        learnt = {
            "notices": list(self._plan.notices),
            "calibration": self._prompts.calibration.points,
            "replies_without_needle": self._blind_replies,
            "probe_usage": self._limits.budget.probe_usage,
            "judge_probe_usage": self._judge_usage,
        }
        return self._described.model_copy(update=learnt)


def _limits(plan: Plan, endpoint: Endpoint, published: int | None, left: Backlog, probe_usage: Usage) -> Limits:
    window = Window(published, enforced=not endpoint.local)
    window.announce({cell.context_length: plan.target(cell) for cell in plan.cells}, plan.job.max_tokens, plan.notices)
    budget = Budget(Prices.of(plan.settings), plan.settings.max_cost_usd, plan.job.max_tokens)
    budget.pay_for_probe(probe_usage.plus(left.replaced_usage))
    system = plan.builder.bare(plan.cells[0], plan.problem(plan.cells[0])).request.system
    limits = Limits(endpoint, window, budget, probe(system))
    for cell, row in left.rows.items():
        limits.record(cell, row)
    return limits
