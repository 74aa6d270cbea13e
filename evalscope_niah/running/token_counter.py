"""Whose tokens a run's lengths are in: the tokenizer's, or the server's, by its counting routes or by calibration."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Count, Request
from evalscope_niah.core.spelling import setting
from evalscope_niah.planning.calibration import Calibration
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import Prompt, count_request
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.json_paths import count_at, list_at, text_at
from evalscope_niah.server.probes import Prober
from evalscope_niah.server.session import ModelSession
from evalscope_niah.tasks.base import Problem

Post = Callable[[str, dict[str, Any]], Any]


class TokenCounter:
    def __init__(self, plan: Plan, session: ModelSession) -> None:
        self._plan, self._session, self._server = plan, session, session.server
        self._by_tokenizer = partial(count_request, plan.builder.tokenizer)
        self._by_server: Count | None = None
        self._calibration = Calibration(plan, session.server, Prober(self._by_tokenizer, session.probe))

    def choose(self, first: Cell) -> None:
        """Decides whose count to use. A resume keeps its own, so that no length has two sizes. Raises `Failure`."""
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
                self._session.ping()  # It may only be down.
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
        """A request's tokens, without calibration."""
        return (self._by_server or self._by_tokenizer)(request)

    def to_ours(self, cell: Cell, tokens: int) -> int:
        """Converts tokens from the run's count to that of `count`."""
        return self._calibration.to_ours(cell, tokens) if self._server.sizing == "calibration" else tokens

    def _find_counting_route(self) -> Count | None:
        """Tries the routes by which servers count a request without calling the model."""
        endpoint, line = self._session.endpoint, self._session.endpoint.one_line
        if not (endpoint.transport.url and self._server.may_have_counting_routes):
            return None
        routes: list[Callable[[Post, Request], int]] = [_count_templated, _count_messages]
        routes += [partial(_count_text, name) for name in ("content", "prompt", "inputs")]
        for route in routes:
            with suppress(Failure):
                counted = route(self._post, line)
                break
        else:
            return None
        # What the route leaves out, such as the chat template, is measured once and added to every count.
        reported = self._session.probe(line, self._by_tokenizer(line)).usage.input_tokens or 0
        return lambda request: endpoint.retried(partial(route, self._post, request)) + max(0, reported - counted)

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        fields = {"model": self._plan.job.model}
        if variables := self._plan.job.generation.get("chat_template_kwargs"):
            fields["chat_template_kwargs"] = variables
        return self._session.endpoint.transport.post(path, fields | body)


def _count_templated(post: Post, request: Request) -> int:
    """llama.cpp."""
    prompt = text_at(post("/apply-template", request.as_chat()), "prompt")
    if not prompt:
        raise Failure("The server's /apply-template gave no prompt.")
    return _size(post("/tokenize", {"content": prompt, "add_special": True, "parse_special": True}))


def _count_messages(post: Post, request: Request) -> int:
    """vLLM."""
    return _size(post("/tokenize", request.as_chat()))


def _count_text(name: str, post: Post, request: Request) -> int:
    """Older llama.cpp, SGLang and TGI."""
    texts = [*(message.content for message in request.messages), *request.tool_texts]
    return _size(post("/tokenize", {name: "\n".join(texts)}))


def _size(page: Any) -> int:
    if size := count_at(page, "count") or len(list_at(page, "tokens") or list_at(page)):
        return size
    raise Failure("The server's /tokenize gave no tokens.")
