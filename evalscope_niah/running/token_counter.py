"""Whose tokens a run's lengths are in: the tokenizer's, or the server's, by its counting routes or by calibration."""

from functools import partial

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Count, Request
from evalscope_niah.core.spelling import setting
from evalscope_niah.planning.calibration import Calibration
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import Prompt, count_request
from evalscope_niah.server.counting import find_counter
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import ONE_LINE, Prober
from evalscope_niah.server.session import ModelSession
from evalscope_niah.tasks.base import Problem


class TokenCounter:
    def __init__(self, plan: Plan, session: ModelSession) -> None:
        self._plan, self._session, self._server = plan, session, session.server
        self._by_tokenizer = partial(count_request, plan.builder.tokenizer)
        self._by_server: Count | None = None
        self._calibration = Calibration(plan, session.server, Prober(self._by_tokenizer, session.probe))

    def choose(self, first: Cell) -> None:
        """A resumed run keeps its own, so that one length never has prompts of two sizes. Raises `Failure`."""
        plan, server = self._plan, self._server
        if server.sizing is None and not plan.sized_by_server:
            server.sizing = "tokenizer"
        if server.sizing in ("tokenizer", "calibration"):
            return
        try:
            self._by_server = self._find_counting_route()
            if self._by_server:
                server.sizing = "server"
            elif server.sizing:
                self._session.probe(self._session.endpoint.one_line, ONE_LINE.tokens)  # It may only be down.
                raise InputError(
                    "use_cache: the run's lengths are in the server's own count, which it no longer gives."
                )
            else:
                self._calibration.probe_up_to(first, plan.target(first))
                server.sizing = "calibration"
        except Failure as failure:
            if not self._session.endpoint.has_answered:
                raise
            if plan.settings.calibrate or server.sizing:
                raise InputError(f"calibrate: a probe request failed: {failure}") from None
            text = f"Lengths could not be calibrated to the server. {failure}"
            plan.notices.warn("not_calibrated", text, lasting=True)
            server.sizing, server.calibration = "tokenizer", {}

    def announce(self) -> None:
        plan, sizing = self._plan, self._server.sizing
        if sizing == "tokenizer" and plan.fallback_tokenizer_notice:
            plan.notices.add(plan.fallback_tokenizer_notice)
        elif sizing == "calibration" and not plan.settings.calibrate:
            plan.notices.warn(
                "calibrated",
                "The model's tokenizer is not at hand, so lengths are calibrated to the server's counts, to about 2%. "
                f"Give {setting('tokenizer_path')} for exact ones.",
                fallback="lengths calibrated to the server",
            )

    def build(self, cell: Cell, problem: Problem, target: int) -> tuple[Prompt, int]:
        """The prompt, and its tokens in the run's count. Raises `DoesNotFit`, or `Failure` if counting fails."""
        if self._server.sizing != "calibration":
            prompt = self._plan.builder.build(cell, problem, target, self._by_server)
            return prompt, prompt.tokens
        self._calibration.probe_up_to(cell, target)
        prompt = self._plan.builder.build(cell, problem, self._calibration.to_ours(cell, target))
        return prompt, self._calibration.to_servers(cell, prompt.tokens)

    def count(self, request: Request) -> int:
        """Before any calibration."""
        return (self._by_server or self._by_tokenizer)(request)

    def to_ours(self, cell: Cell, tokens: int) -> int:
        """From the run's count to that of `count`."""
        return self._calibration.to_ours(cell, tokens) if self._server.sizing == "calibration" else tokens

    def _find_counting_route(self) -> Count | None:
        endpoint, job = self._session.endpoint, self._plan.job
        if not (endpoint.transport.url and self._server.may_have_counting_routes):
            return None

        def reported(request: Request) -> int | None:
            return self._session.probe(request, self._by_tokenizer(request)).usage.input_tokens

        variables = job.generation.get("chat_template_kwargs")
        fields = {"model": job.model} | ({"chat_template_kwargs": variables} if variables else {})
        return find_counter(endpoint, fields, reported)
