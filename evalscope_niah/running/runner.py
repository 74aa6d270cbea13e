"""A whole run: from a plan, and what an earlier attempt left, to a finished cells file."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import logger
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import JUDGED, Run, RunInfo
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.spending import Prices
from evalscope_niah.core.states import State
from evalscope_niah.grading.judge import Judge
from evalscope_niah.grading.thinking import without_thinking
from evalscope_niah.planning.forecast import bound_of, judge_size, ratios_above_the_usual
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.running.design import Design, Schedule
from evalscope_niah.running.dispatch import Admission, Dispatcher
from evalscope_niah.running.grader import Grader
from evalscope_niah.running.pipeline import Pipeline, was_graded
from evalscope_niah.running.progress import Progress
from evalscope_niah.running.resume import Backlog, backlog
from evalscope_niah.server.dialect import max_tokens_in
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.ledger import Size, Stopped
from evalscope_niah.server.outcomes import with_reply
from evalscope_niah.server.session import ModelSession
from evalscope_niah.server.window import ContextWindow
from evalscope_niah.store.cells_file import CELLS_NAME, Journal
from evalscope_niah.tasks.optional import FixedNeedles
from evalscope_niah.text.templates import WITHOUT_TEXT, frame


@dataclass(frozen=True)
class RunResult:
    run: Run
    stopped_by: BaseException | None
    """What to raise once the reports are written."""
    raised_cap: dict[str, float]
    """The setting that a resume needs, where a cap on tokens or cost stopped the run."""


@dataclass(frozen=True)
class Connections:
    """What the host provides."""

    session: ModelSession
    connect_judge: Callable[[], Judge]
    batch: int
    on_connected: Callable[[], None]
    on_done: Callable[[], None]
    """Called as each cell ends."""


class Runner:
    def __init__(self, plan: Plan, design: Design, links: Connections, folder: Path) -> None:
        self._plan, self._design, self._links, self._folder = plan, design, links, folder
        self._session, self._endpoint, self._server = links.session, links.session.endpoint, links.session.server
        self._ledger, self._earlier = self._endpoint.ledger, plan.job.earlier
        self._window = ContextWindow(self._server, plan.budgets)
        self._admission = Admission(plan, self._endpoint, self._window)
        self._grader = Grader(plan, links.batch)
        self._described = design.describe(plan, folder)
        self._blind_replies = dict(self._earlier.info.replies_without_needle)

    def run(self, grade_again: bool) -> RunResult:
        """Raises `InputError` if the run is refused, which comes before any long prompt is paid for."""
        plan = self._plan
        for notice in self._earlier.info.notices:
            if notice.lasting:
                plan.notices.add(notice)

        new_window = self._connect()
        left = backlog(plan, self._design, self._described.spec, new_window, grade_again)
        for cell, row in left.rows.items():
            self._window.record(cell, row)
            if row.response is not None:
                self._ledger.learn("model", Size.of(row), row.usage)
        journal = Journal(self._folder / CELLS_NAME, plan.job.model_id, left.rows, self._info)
        pipeline = self._design.pipeline(plan, self._session, self._window, self._grader, journal)
        self._prepare(pipeline, left)

        journal.open()
        stopped_by: BaseException | None = None
        is_complete = False
        try:
            is_complete = self._dispatch(pipeline, left)
            self._check_known_answers(left.rows.values(), may_ask=bool(left.unsent) and not self._admission.fault)
        except BaseException as error:
            stopped_by = error
            self._endpoint.given_up.set()
        self._ledger.seal()
        journal.seal()

        self._window.announce(plan.cells, plan.notices)
        stopped_by = stopped_by or self._say_why_it_ended(left.rows.values(), is_complete)
        self._close_rows(left.rows, stopped_by)
        run = journal.compact()
        self._ledger.close()
        return RunResult(run, stopped_by, self._ledger.raised_cap if run.info.stopped_by_cap else {})

    def _connect(self) -> bool:
        """Asks the server about itself, unless nothing is left to send. Says whether the window has changed."""
        plan, earlier, new_window = self._plan, self._earlier, False
        is_whole = len(earlier.rows) == len(plan.cells) and all(row.is_scored or row.judge for row in earlier.rows)
        same_limit = max_tokens_in(earlier.info.request) == plan.job.max_tokens
        if self._design.adds_cells or not (is_whole and same_limit):
            template = None if plan.fallback_tokenizer_notice else plan.builder.tokenizer.template
            with self._refusing_a_dead_server():
                new_window = self._session.connect(template, plan.job.template_variables, plan.settings.thinking_tags)
        self._links.on_connected()
        bound = bound_of(plan, self._design.extent(plan), self._window, self._server.cache)
        self._ledger.defaults, self._ledger.first_ratios = bound.defaults, ratios_above_the_usual(plan)
        logger.info(f"At most: {bound}" + (", in this attempt." if earlier.rows else "."))
        return new_window

    def _prepare(self, pipeline: Pipeline, left: Backlog) -> None:
        """Tries the judge out, and finds how the server counts."""
        plan = self._plan
        self._schedule = self._new_schedule(left)
        first = self._schedule.peek()
        if first and not plan.is_added(first):
            first = next((cell for cell in (first, *left.unsent) if not self._admission.rules_out(cell)), None)
        if first or left.ungraded:
            try:
                self._grader.connect(self._links.connect_judge)
            except InputError:
                if not (self._ledger.has_refused and plan.scorer in JUDGED):
                    raise
                self._grader.interrupted = True  # A cap cut the try-out short, so the judge is not yet trusted.
        if left.regraded and plan.scorer in JUDGED:
            self._require_room_for_a_verdict()
        if first is None and self._server.sizing == "server":  # The check for truncation builds the prompt again.
            first = next((cell for cell in left.ungraded if not was_graded(left.rows[cell])), None)
        if first:
            with self._refusing_a_dead_server():
                pipeline.prepare(first)
        pipeline.counter.announce()
        self._window.announce(plan.cells, plan.notices)
        for line in plan.counts_as_found():
            logger.info(line)

    def _require_room_for_a_verdict(self) -> None:
        """Refuses to grade again at a cap, where the stored scores would be taken back and none given."""
        ledger = self._ledger
        if ledger.has_refused or not ledger.has_room(ledger.worst_case("judge", judge_size(self._plan))):
            raise InputError(
                f"The stored replies cannot be graded again, so their scores stay. The run is at {ledger.refusal}. "
                "Raise the cap."
            )

    def _dispatch(self, pipeline: Pipeline, left: Backlog) -> bool:
        def on_done(cell: Cell) -> None:
            progress.advance(cell)
            self._links.on_done()

        dispatcher = Dispatcher(pipeline, self._admission, self._links.batch)
        dispatcher.finish(left.ungraded)
        self._schedule = self._new_schedule(left)  # The stored replies have their scores by now.
        rules_out = self._admission.rules_out
        weights = {cell: 0 if rules_out(cell) else max(1, self._plan.target(cell)) for cell in left.unsent}
        has_prices = self._plan.settings.price_input is not None
        progress = Progress(weights, self._design, self._schedule, self._ledger, has_prices)
        try:
            is_complete = dispatcher.send(self._schedule, on_done, progress.tick)
            while is_complete and not self._admission.fault and (cut := pipeline.cut_too_soon()):
                for cell in cut:
                    pipeline.journal.put(cell, self._plan.row(cell))
                is_complete = dispatcher.send(Schedule(self._plan, cut, self._server), lambda _: None, progress.tick)
                # A search goes on from the new replies.
                left.unsent = [cell for cell, row in left.rows.items() if row.state is State.PENDING]
                self._schedule = self._new_schedule(left)
                is_complete = is_complete and dispatcher.send(self._schedule, on_done, progress.tick)
            return is_complete
        finally:
            progress.close()

    def _new_schedule(self, left: Backlog) -> Schedule:
        waiting = set(left.unsent)
        done = {cell: row for cell, row in left.rows.items() if cell not in waiting}
        return self._design.schedule(self._plan, left.unsent, done, self._server)

    def _check_known_answers(self, rows: Iterable[Row], may_ask: bool) -> None:
        """Warns if the model gives a fixed needle's answer with no needle in its prompt. It asks once a run."""
        plan, scored = self._plan, {(row.subset, row.task) for row in rows if row.score}
        for subset, (name, task) in product(plan.subsets, plan.tasks.items()):
            if not isinstance(task, FixedNeedles) or (subset, name) not in scored:
                continue
            cell, key = Cell(subset, name, 0, 0, 0), f"{subset}/{name}"
            problem = plan.problem(cell)
            if key not in self._blind_replies and may_ask:
                system = plan.builder.bare(cell, problem).request.system
                request = Request.single_turn(system, "".join(frame(WITHOUT_TEXT[subset], problem.question)))
                tokens = count_request(plan.builder.tokenizer, request)
                max_tokens = self._window.max_tokens(cell, 3 * tokens)
                with suppress(Failure, Stopped):
                    reply = self._session.probe(request, tokens, max_tokens)
                    row = with_reply(plan.row(cell).with_(max_tokens=max_tokens), reply, self._server)
                    if row.state is State.UNGRADED:
                        self._blind_replies[key] = row.response or ""
            if key in self._blind_replies and task.grade(problem, without_thinking(self._blind_replies[key])[0]).score:
                plan.notices.warn(
                    "known_answer",
                    f"The model gave the {subset} answer with no needle in its prompt, so its scores may not show that "
                    "it read the haystack. Use a needle that cannot be guessed, or a task such as multi_key.",
                    subset,
                )

    def _say_why_it_ended(self, rows: Iterable[Row], is_complete: bool) -> InputError | None:
        """Warns if the run ended early. Gives the error to raise if the server never answered."""
        endpoint, fault, notices = self._endpoint, self._admission.fault, self._plan.notices
        if fault and fault.kind == "other_model":
            text = f"{endpoint.name} has changed, so the run stopped. {fault} Restore the first, or start a new run."
            notices.warn("model_changed", text)
        elif fault:
            if not (endpoint.has_answered or (fault.kind in ("transient", "overloaded") and fault.http_status)):
                return _does_not_answer(endpoint, fault)
            text = f"{endpoint.name} fails even on a one-line request, so the run stopped early: {fault}"
            notices.warn("server_down", text)
        elif not is_complete or (self._ledger.has_refused and any(row.counts_as == "unfinished" for row in rows)):
            how = ", with a higher cap," if self._ledger.raised_cap else ""
            text = f"The run stopped at {self._ledger.refusal}. Resume it{how} to go on."
            notices.warn("cap_reached", text)
        return None

    def _close_rows(self, rows: dict[Cell, Row], stopped_by: BaseException | None) -> None:
        """Gives every row that is still pending its real state, and every row today's price."""
        plan, prices = self._plan, Prices.of(dict(self._plan.settings))
        self._grader.interrupted = True
        passed_over = self._schedule.passed_over(cell for cell, row in rows.items() if row.state is State.PENDING)
        for cell, row in rows.items():
            if cell in passed_over:
                row = plan.unsent_row(cell, *passed_over[cell])
            elif row.state is State.PENDING and (stopped_by or self._admission.fault):
                row = plan.row(cell, plan.problem(cell))
            elif row.state is State.PENDING:
                at_the_cap = State.OVER_CAP, f"Not sent: the run stopped at {self._ledger.refusal}."
                row = plan.unsent_row(cell, *(self._admission.rules_out(cell) or at_the_cap))
            elif isinstance(stopped_by, KeyboardInterrupt) and _can_be_graded_now(row):
                row = self._grader.grade(cell, row)
            rows[cell] = row.with_(cost_usd=prices.cost_of(row.billed))

    @contextmanager
    def _refusing_a_dead_server(self) -> Iterator[None]:
        """Refuses the run if a probe fails. If a cap held the probe back, the run goes on and sends nothing."""
        try:
            with suppress(Stopped):
                yield
        except Failure as failure:
            raise _does_not_answer(self._endpoint, failure) from None

    def _info(self) -> RunInfo:
        learnt = {
            "server": self._server,
            "spent": self._ledger.spent,
            "notices": list(self._plan.notices),
            "replies_without_needle": self._blind_replies,
            # A resume that names no baseline must not pass for that.
            "baseline_rows": self._described.baseline_rows or self._earlier.info.baseline_rows,
        }
        return self._described.model_copy(update=learnt)


def _can_be_graded_now(row: Row) -> bool:
    """Whether grading needs no request. Otherwise a resume asks the judge again, or the server about a truncation."""
    ours = row.prompt_tokens or 0
    return row.state is State.UNGRADED and row.judge is None and (row.usage.input_tokens or ours) >= ours - 2


def _does_not_answer(endpoint: Endpoint, fault: Failure) -> InputError:
    address = setting("api_url")
    advice = {
        "access": f"Check the key, {address} and the model's name.",
        "unreachable": f"Check {address}, and that the server is running.",
        "timeout": "Check that the server is running, or raise generation_config.timeout.",
        "rejected": "Check the model's name, generation_config and system_prompt.",
    }.get(fault.kind, f"Check that {address} is the base of the API, and that the server is ready.")
    url = endpoint.transport.url
    no_such_route = fault.http_status in (404, 405) or (fault.kind == "transient" and not fault.http_status)
    if url and no_such_route and not re.search(r"/v\d", url):
        advice = f"{address} usually ends in /v1: try {url}/v1."
    return InputError(f"{endpoint.name} does not answer. {str(fault).rstrip('.')}. {advice}")
