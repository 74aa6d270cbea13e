"""A whole run: from a plan, and what an earlier attempt left, to a finished cells file."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import RunInfo, Server, Usage
from evalscope_niah.grading.judge import Judge
from evalscope_niah.grading.semantic import Embedder
from evalscope_niah.planning.identity import describe_run
from evalscope_niah.planning.job import max_tokens_in
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.running.allowance import Allowance
from evalscope_niah.running.asker import Asker
from evalscope_niah.running.budget import Budget
from evalscope_niah.running.cell_prompts import CellPrompts
from evalscope_niah.running.dispatch import Dispatcher
from evalscope_niah.running.ending import Ending, announce_fault, close_rows, does_not_answer
from evalscope_niah.running.first_contact import announce_change, load_ollama_model, opens_in_thinking
from evalscope_niah.running.grader import Grader, Scorer
from evalscope_niah.running.journal import Journal
from evalscope_niah.running.known_answer import check_known_answers
from evalscope_niah.running.limits import Limits
from evalscope_niah.running.pipeline import Pipeline
from evalscope_niah.running.progress import Progress
from evalscope_niah.running.resume import backlog
from evalscope_niah.running.schedules.choice import make_schedule
from evalscope_niah.running.schedules.queue import Schedule
from evalscope_niah.running.window import Window
from evalscope_niah.running.yardstick import Yardstick, choose_yardstick
from evalscope_niah.server.dialect import Dialect
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import Prober, probe
from evalscope_niah.server.truncation import TruncationCheck
from evalscope_niah.store.cells_file import CELLS_NAME, Run
from evalscope_niah.tasks.scoring import SentValues

# These notices stay true of the stored answers, so a resume keeps them.
_LASTING = ("truncation_unchecked", "temperature_dropped", "server_changed", "not_calibrated", "earlier_crash")

logger = logging.getLogger("evalscope.niah")


@dataclass(frozen=True)
class Connections:
    endpoint: Endpoint
    dialect: Dialect
    connect_judge: Callable[[], Judge]
    batch: int
    on_server: Callable[[Server], None]
    on_done: Callable[[], None]


class Runner:
    """Making one does all that may refuse the run, before any long prompt is paid for."""

    def __init__(self, plan: Plan, links: Connections, folder: Path, earlier: Run | None, grade_again: bool) -> None:
        earlier = earlier or Run(plan.job.model_id, [])
        endpoint, before = links.endpoint, earlier.info
        for notice in before.notices:
            if notice.code in _LASTING:
                plan.notices.add(notice)
        self._plan, self._links = plan, links
        endpoint.one_line = probe(plan.builder.bare(plan.cells[0], plan.problem(plan.cells[0])).request.system)
        budget = Budget(plan.settings)
        endpoint.pay = budget.pay_for_probe
        links.dialect.renamed.update(before.renamed_fields)
        self._described = describe_run(plan, folder)
        self._asker = asker = self._meet_server(earlier, budget)
        window = asker.server.window
        self._described = self._described.model_copy(update={"window": window})
        self._left = left = backlog(plan, earlier, self._described, grade_again)
        budget.pay_for_probe(before.probe_usage.plus(left.replaced_usage))
        cap = plan.default_token_cap(window)
        self._limits = Limits(endpoint, Window(window), budget, lambda cell: cap if plan.is_added(cell) else None)
        for cell, row in left.rows.items():
            self._limits.record(cell, row)
        # A run from before there was a blind question is finished as it was begun.
        self._asks_blind = not earlier.rows or before.plugin_version is not None
        self._blind_replies = dict(before.replies_without_needle)
        self._judge_usage = before.judge_probe_usage.plus(Usage())

        self._sending = self._schedule()
        first = self._sending.peek()
        sendable = (not self._limits.rules_out(cell, plan.target(cell)) for cell in left.unsent)
        will_send = first and (plan.is_added(first) or any(sendable))
        scorer = self._reach_scorer() if will_send or left.answered or left.outdated else None
        yardstick = Yardstick.stored(before)
        if will_send or (left.answered and yardstick.sizing == "server"):
            with self._refusing_a_dead_server():
                yardstick = choose_yardstick(plan, asker, yardstick)
                # An audit blames the server only if it has worked, and times it only once the model is loaded.
                if plan.settings.audit and not endpoint.has_answered:
                    asker.probe(endpoint.one_line, 50)
        allowance = Allowance(plan, window, yardstick.sizing == "calibration", before.thinking_tokens)
        if asker.thinks:
            allowance.saw_thinking()
        prober = Prober(yardstick.counter or partial(count_request, plan.builder.tokenizer), asker.probe)
        self._pipeline = Pipeline(
            CellPrompts(plan, yardstick, allowance),
            asker,
            TruncationCheck(prober, plan.notices, window),
            Grader(plan, scorer, SentValues(earlier.rows)),
            Journal(folder / CELLS_NAME, plan.job.model_id, left.rows),
        )

    def run(self) -> Ending:
        plan, pipeline, limits = self._plan, self._pipeline, self._limits
        endpoint, allowance = self._asker.endpoint, pipeline.prompts.allowance
        self._links.on_server(self._asker.server)
        pipeline.prompts.yardstick.announce(plan)
        allowance.announce()
        pipeline.journal.open(self._info())
        for line in plan.counts_as_found():
            logger.info(line)
        stopped_by: BaseException | None = None
        try:
            self._dispatch()
            may_ask = bool(self._left.unsent) and limits.fault is None and self._asks_blind
            asker = self._asker if may_ask else None
            check_known_answers(plan, self._left.rows.values(), self._blind_replies, asker, allowance)
        except BaseException as error:
            stopped_by = error
            endpoint.given_up.set()
        pipeline.journal.seal()
        allowance.announce()
        if stopped_by is None and limits.fault:
            stopped_by = announce_fault(endpoint, limits.fault, plan.notices)
        elif stopped_by is None and limits.capped:
            text = f"The run stopped at {limits.budget.refusal}. Resume it, with a higher cap, to go on."
            plan.notices.warn("cap_reached", text)
        close_rows(pipeline, limits, self._sending, stopped_by)
        return Ending(pipeline.journal.compact(self._info()), stopped_by)

    def _meet_server(self, earlier: Run, budget: Budget) -> Asker:
        """A run that has nothing to send needs no server."""
        plan, endpoint, before = self._plan, self._links.endpoint, earlier.info
        same_limit = max_tokens_in(before.request) == plan.job.max_tokens
        is_whole = len(earlier.rows) == len(plan.cells) and all(row.status == "ok" or row.judge for row in earlier.rows)
        if same_limit and is_whole and plan.settings.search != "settle" and not plan.settings.audit:
            return Asker(endpoint, budget, before.server or Server(window=before.window))
        asker = Asker(endpoint, budget, endpoint.transport.describe())
        if asker.server.kind == "Ollama":
            with self._refusing_a_dead_server():
                load_ollama_model(asker)
        announce_change(plan, before.server, asker.server)
        if before.server and not (asker.server.kind or asker.server.window):
            asker.server = before.server
        asker.opens_in_thinking = asker.opens_in_thinking or opens_in_thinking(plan, asker.server)
        asker.thinks |= bool(asker.opens_in_thinking)
        return asker

    @contextmanager
    def _refusing_a_dead_server(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            raise does_not_answer(self._links.endpoint, failure) from None

    def _dispatch(self) -> None:
        def on_done(cell: Cell) -> None:
            progress.advance(cell)
            self._links.on_done()

        dispatcher = Dispatcher(self._pipeline, self._limits, self._links.batch)
        dispatcher.each(self._pipeline.regrade, self._left.outdated)
        dispatcher.each(self._pipeline.finish, self._left.answered)
        weights = {
            cell: 0 if self._limits.rules_out(cell, tokens) else max(1, tokens)
            for cell in self._left.unsent
            for tokens in [self._plan.target(cell)]
        }
        progress = Progress(weights, self._limits.budget, self._plan.settings)
        self._sending = self._schedule()  # The stored replies have their scores by now.
        try:
            dispatcher.send(self._sending, on_done)
        finally:
            progress.close()

    def _schedule(self) -> Schedule:
        waiting = set(self._left.unsent)
        done = {cell: row for cell, row in self._left.rows.items() if cell not in waiting}
        return make_schedule(self._plan, self._left.unsent, done, self._asker.server.kind)

    def _reach_scorer(self) -> Scorer | None:
        plan, settings, slots = self._plan, self._plan.settings, threading.Semaphore(self._links.batch)
        if plan.scorer == "semantic":
            embedder = Embedder(settings.embedding_model, settings.embedding_api_url, settings.embedding_api_key_env)
            embedder.check()
            return Scorer(embedder, slots)
        if plan.scorer == "rule":
            return None
        judge = self._links.connect_judge()
        for subset in plan.subsets:
            problems = (plan.problem(cell) for cell in plan.cells if cell.subset == subset and not cell.variant)
            asked = ((problem.question, problem.references) for problem in problems if problem.free_text)
            self._judge_usage = self._judge_usage.plus(judge.try_out(subset, asked))
        return Scorer(judge, slots, zeros_only=plan.scorer == "rule_then_judge")

    def _info(self) -> RunInfo:
        prompts = self._pipeline.prompts
        learnt = {
            "server": self._asker.server,
            "sizing": prompts.yardstick.sizing,
            "tokenizer": prompts.yardstick.label(self._plan),
            "renamed_fields": self._links.dialect.renamed,
            "thinking_tokens": prompts.allowance.thinking_tokens,
            "notices": list(self._plan.notices),
            "calibration": prompts.yardstick.calibration.points,
            "replies_without_needle": self._blind_replies,
            "probe_usage": self._limits.budget.probe_usage,
            "judge_probe_usage": self._judge_usage,
        }
        return self._described.model_copy(update=learnt)
