"""The one path of a cell, from the plan to its row in the cells file. Read `Pipeline.run` from top to bottom."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache

from rapidfuzz.distance import Prefix

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.messages import Request, Shared
from evalscope_niah.core.rows import Row
from evalscope_niah.core.states import State
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.grader import Grader
from evalscope_niah.running.token_counter import TokenCounter
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.ledger import Stopped
from evalscope_niah.server.probes import Counts, Prober
from evalscope_niah.server.session import ModelSession
from evalscope_niah.server.truncation import EndsCheck, TruncationCheck
from evalscope_niah.server.window import ContextWindow
from evalscope_niah.store.cells_file import Journal
from evalscope_niah.tasks.base import Problem
from evalscope_niah.tasks.optional import CallsTools
from evalscope_niah.tasks.scoring import lacks_its_answer

_HAYSTACKS_KEPT = 64


class Pipeline:
    def __init__(
        self, plan: Plan, session: ModelSession, window: ContextWindow, grader: Grader, journal: Journal
    ) -> None:
        self.plan, self.session, self.window, self.grader, self.journal = plan, session, window, grader, journal
        self.counter = TokenCounter(plan, session)
        prober = Prober(self.counter.count, session.probe)
        self._truncation = TruncationCheck(prober, plan.notices, session.server)
        self._ends = EndsCheck(prober, plan.notices)
        self._shared_characters = lru_cache(maxsize=_HAYSTACKS_KEPT)(self._common_start)

    def run(self, cell: Cell, on_reply: Callable[[Row, Failure | None], None]) -> Row:
        """Sends and grades a cell. `on_reply` is called once the server is free. A pending row was not sent."""
        # 1. The task poses the cell's problem: a question, its needles and the expected answer.
        problem = self.plan.problem(cell)
        failure = None
        try:
            while True:
                # 2. The window is split between the prompt and the reply, and the prompt is built to its length.
                row, request = self._build(cell, problem)
                # 3. The request goes out through the ledger, with retries (server/endpoint.py). What comes back sets
                #    the row's state (server/outcomes.py).
                row, failure = self._send(cell, row, request)
                # 4. That may correct what we know of the window or the model. The cell then gets another split.
                if not self._is_asked_again(cell, problem, row, failure):
                    break
            row = self._unless_tools_were_dropped(cell, row, request)
            del request  # It may be megabytes, and a judge may be slow.
        except DoesNotFit as error:
            row = self.plan.unsent_row(cell, State.DOES_NOT_FIT, str(error))
        except Stopped:
            row, failure = self.plan.row(cell), None
        except Failure as error:
            failure = error
            row = self.plan.unsent_row(cell, State.ERROR, f"The server did not count the prompt. {error}")

        # 5. The reply is on disk before anything else is done with it.
        self.journal.put(cell, row)
        if counts := self._counts(cell, row):
            self._truncation.note(cell.series, counts)
        on_reply(row, failure)
        if not row.has_unscored_reply:
            return row

        # 6. If the server dropped part of the prompt, the row is `truncated`. Otherwise the reply is graded.
        return self.finish(cell, row)

    def finish(self, cell: Cell, row: Row) -> Row:
        """Step 6, with which a resume also goes on. A reply that was graded before is not checked again."""
        try:
            reason = None if was_graded(row) else self._why_truncated(cell, row)
        except (Failure, Stopped):
            return row  # It may be truncated, and stays as it is until a resume can ask.
        if reason:
            row = row.unscored(State.TRUNCATED, reason)
        elif row.state is State.UNGRADED:
            row = self.grader.grade(cell, row)
        self.journal.put(cell, row)
        return row

    def prepare(self, first: Cell) -> None:
        """Finds how the server counts, before the first cell is sent. Raises `Failure`."""
        self.counter.choose(first)

    def cut_too_soon(self) -> list[Cell]:
        """The cells whose replies were cut by a budget that has grown since."""
        return [cell for cell, row in self.journal.rows.items() if self.window.would_give_more(cell, row)]

    def starting(self, cells: Sequence[Cell]) -> None:
        """Called with the cells that are about to be run at one moment. An audit sends them as one wave."""

    def _build(self, cell: Cell, problem: Problem) -> tuple[Row, Request]:
        target = self.window.prompt_tokens(cell)
        prompt, tokens = self.counter.build(cell, problem, target)
        row = self.plan.row(cell, problem)
        places = zip(row.needles, prompt.needles, strict=False)
        placed = [needle.model_copy(update=asdict(place)) for needle, place in places]
        built = row.with_(
            prompt_tokens=tokens,
            reserved_tokens=cell.context_length - target,
            max_tokens=self.window.max_tokens(cell, tokens),
            prompt_sha256=prompt.request.sha256,
            recipe=prompt.recipe.to_json(),
            details={**row.details, **prompt.details},
            needles=placed or row.needles,
        )
        return built, self._with_shared_haystack(cell, problem, prompt.request, target)

    def _with_shared_haystack(self, cell: Cell, problem: Problem, request: Request, target: int) -> Request:
        haystack = self.plan.shared.of(cell)
        if haystack is None or len(haystack.problems) < 2 or request.is_conversation:
            return request
        first, closing = self.plan.first_of_its_haystack(cell), self.plan.builder.frame(cell, problem)[1]
        characters = len(request.messages[-1].content) - len(closing)
        if self.session.server.cache.marker:  # It must stand at the very same place in each request.
            characters = self._shared_characters(first, target)
        return replace(request, shared=Shared(first, characters))

    def _common_start(self, first: Cell, target: int) -> int:
        """How many characters the prompts over a haystack have in common, up to the earliest end of that haystack."""
        haystack, ends, prompts = self.plan.shared.of(first), [], []
        for cell in haystack.problems if haystack else ():
            problem = self.plan.problem(cell)
            prompts.append(self.counter.build(cell, problem, target)[0].request.messages[-1].content)
            ends.append(len(prompts[-1]) - len(self.plan.builder.frame(cell, problem)[1]))
        return min(*ends, Prefix.similarity(min(prompts), max(prompts)))

    def _send(self, cell: Cell, row: Row, request: Request, once: bool = False) -> tuple[Row, Failure | None]:
        self.grader.sent.add(row)
        return self.session.ask(row, request, self.window.budget(cell), once)

    def _is_asked_again(self, cell: Cell, problem: Problem, row: Row, failure: Failure | None) -> bool:
        if self.window.observe(cell, row, failure):
            return True
        return lacks_its_answer(self.plan.tasks[cell.task], problem, row) and self.window.make_room(cell, row)

    def _unless_tools_were_dropped(self, cell: Cell, row: Row, request: Request) -> Row:
        if not (isinstance(self.plan.tasks[cell.task], CallsTools) and row.state is State.UNGRADED):
            return row
        dropped = self.session.drops_tools(request, row)
        return row.unscored(*dropped).with_(response=None, logprobs=None) if dropped else row

    def _why_truncated(self, cell: Cell, row: Row) -> str | None:
        def request() -> Request:
            target = cell.context_length - (row.reserved_tokens or 0)
            return self.counter.build(cell, self.plan.problem(cell), target)[0].request

        counts, hits = self._counts(cell, row), row.usage.reported_hits
        if counts and (reason := self._truncation.check(cell.series, counts, hits, request, row.max_tokens)):
            return reason
        if self.session.endpoint.transport.url is None:
            return None
        window = None if self.session.server.window else self.plan.builder.tokenizer.models_window
        beyond = window if window and cell.context_length > window else None
        if beyond or counts is None or self._truncation.is_blind_to(cell.series):
            return self._ends.check(cell.subset, cell.context_length, request, row.max_tokens, beyond)
        return None

    def _counts(self, cell: Cell, row: Row) -> Counts | None:
        if self.session.endpoint.transport.local or not row.usage.input_tokens:
            return None
        return Counts(self.counter.to_ours(cell, row.prompt_tokens or 0), row.usage.input_tokens)


def was_graded(row: Row) -> bool:
    """Whether an ungraded row has been graded before: a judge failed on it, or a resume took its score back."""
    return row.judge is not None or row.rule_score is not None
