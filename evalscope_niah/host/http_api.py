"""Sends the request that the host would, with the host's own client, and reads the response ourselves.

The host's reading loses finish reasons, makes replies of some refusals, and takes half a stream for a whole one.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from inspect import signature
from operator import attrgetter
from typing import Any
from urllib.parse import parse_qsl

from evalscope.api.messages import dict_to_chat_message
from evalscope.api.model import GenerateConfig, Model
from evalscope.api.tool import ToolInfo
from evalscope.utils.argument_utils import get_secret_value

from evalscope_niah.core.messages import Request
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.host.internals import mend_anthropic_messages, on_every_response, request_arguments
from evalscope_niah.server.cache import rules_of, with_marker
from evalscope_niah.server.dialect import Dialect, adapted, with_max_tokens
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.json_paths import count_at
from evalscope_niah.server.probes import PROBE_MAX_TOKENS
from evalscope_niah.server.protocols import anthropic, chat, responses
from evalscope_niah.server.protocols.body import bounded, read_body, within
from evalscope_niah.server.published import read_published, root_of
from evalscope_niah.server.replies import Reply

# By the host's class: how its replies are read, and its client's route.
_APIS = {
    "OpenAICompatibleAPI": (chat, "chat.completions"),
    "OpenAIResponsesAPI": (responses, "responses"),
    "AnthropicCompatibleAPI": (anthropic, "messages"),
}
_GET_SECONDS, _SILENT_SECONDS, _COUNT_SECONDS = 2.5, 8, 120
# The budget whose limit on bytes also holds the ids of the longest prompt.
_LONGEST_COUNT = 128_000
_BUDGET: ContextVar[int] = ContextVar("budget")
"""The `max_tokens` of the request that this thread is sending. Unset for other benchmarks, which share the client."""


class HttpApi:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
        self._protocol, route = _APIS[type(model.api).__name__]
        if self._protocol is anthropic:
            mend_anthropic_messages()
        # A key that was read from a file often ends in a newline.
        self._client = model.api.client.with_options(max_retries=0, api_key=model.api.api_key.strip())
        base, _, query = str(getattr(model.api, "base_url", None) or "").partition("?")
        if query:  # The client would append its route to the query's last value.
            base = base.rstrip("/").removesuffix("/chat/completions")
            self._client = self._client.with_options(base_url=base, default_query=dict(parse_qsl(query)))
        self._create: Callable[..., Any] = attrgetter(f"{route}.with_streaming_response.create")(self._client)
        self._parameters = signature(self._create).parameters
        on_every_response(self._client, _bound_its_body)
        self._ignored = False
        """Whether the server has been sent requests, and has responded to none."""
        self.url = str(self._client.base_url).rstrip("/") + ("/v1" if self._protocol is anthropic else "")

    @classmethod
    def of(cls, model: Model, dialect: Dialect) -> "HttpApi | None":
        """None for other kinds of model. A user's subclass is one, since it may read replies in its own way."""
        kind = type(model.api)
        known = kind.__name__ in _APIS and kind.__module__.startswith("evalscope.")
        return cls(model, dialect) if known else None

    def call(self, request: Request, max_tokens: int | None) -> Reply:
        config = GenerateConfig(max_tokens=max_tokens)
        arguments = request_arguments(self._model, host_messages(request), host_tools(request), config)
        extra_body = arguments.pop("extra_body", None) or {}
        fields = arguments | extra_body | (self._protocol.ASK_FOR_LOGPROBS if self._dialect.logprobs else {})
        is_probe = max_tokens == PROBE_MAX_TOKENS != self._model.config.max_tokens
        if is_probe and count_at(fields, "thinking", "budget_tokens"):
            del fields["thinking"]  # Anthropic would want a max_tokens above that budget.
        if max_tokens:
            fields = with_max_tokens(fields, max_tokens)
        while True:
            sent = self._as_it_takes_them(fields, request)
            # A client's release may lack an argument that the host still gives, as Anthropic's 2.0 does `temperature`.
            named = {name: value for name, value in sent.items() if name in arguments and name in self._parameters}
            try:
                others = {name: value for name, value in sent.items() if name not in named}
                return self._send(named, others, max_tokens)
            except Failure as failure:
                was_marked = sent[self._protocol.MESSAGES][-1] != fields[self._protocol.MESSAGES][-1]
                if not self._dialect.learn(failure, sent, was_marked):
                    raise

    def _as_it_takes_them(self, fields: dict[str, Any], request: Request) -> dict[str, Any]:
        server, protocol = self._dialect.server, self._protocol
        if "stream" in server.needs and "stream" not in fields:
            fields = fields | protocol.ASK_FOR_A_STREAM
        if (marker := server.cache.marker) and marker not in server.renamed_fields:
            *earlier, last = fields[protocol.MESSAGES]
            fields = fields | {protocol.MESSAGES: [*earlier, with_marker(last, request, marker, protocol.TEXT_PART)]}
        return adapted(fields, server)

    def post(self, path: str, body: dict[str, Any]) -> Any:
        try:
            options = self._options(self._model.config.timeout or _COUNT_SECONDS)
            with _bounded_by(_LONGEST_COUNT):
                return self._client.post(root_of(self.url) + path, body=body, cast_to=object, options=options)
        except Exception as error:
            raise failure_of(error) from None

    def describe(self) -> ServerProfile:
        def get(url: str) -> Any:
            address, _, query = url.partition("?")
            options = self._options(_GET_SECONDS)
            options["params"] = {**options["params"], **dict(parse_qsl(query))}
            try:
                with _bounded_by(None):
                    page = self._client.get(address, cast_to=object, options=options)
            except Exception as error:
                if failure_of(error).kind == "timeout":
                    return None
                page = None
            self._ignored = False
            return page

        self._ignored = True
        model = self._model.api.model_name
        server = read_published(get, self.url, model)
        server.cache = rules_of(server, self._protocol.__name__.rpartition(".")[2], self.url, model)
        return server

    def _send(self, arguments: dict[str, Any], extra_body: dict[str, Any], max_tokens: int | None) -> Reply:
        timeout = arguments.get("timeout") or self._model.model_args.get("timeout")
        # A model may think for minutes, but a live server answers a GET at once, if only with a 404.
        doubted = self._ignored and not timeout
        own = {
            "timeout": _GET_SECONDS + _SILENT_SECONDS if doubted else timeout or self._client.timeout,
            "extra_headers": self._headers(),
        }
        started, sent_at = time.monotonic(), time.time()

        def exchange() -> Reply:
            with _bounded_by(max_tokens), self._create(**arguments | own, extra_body=extra_body) as response:
                self._ignored = False
                return replace(read_body(self._protocol, response.iter_bytes(), started, timeout), sent_at=sent_at)

        try:
            return within(timeout, exchange) if timeout else exchange()
        except Failure:
            raise
        except Exception as error:
            failure = failure_of(error)
        if failure.kind == "timeout" and doubted and self._ignored:
            raise Failure("It accepts connections, but has answered no request at all", kind="unreachable")
        self._ignored = False
        raise failure

    def _headers(self) -> dict[str, str]:
        headers = get_secret_value(self._model.config.extra_headers) or {}
        return {name: str(value).strip() for name, value in headers.items()}

    def _options(self, timeout: float) -> dict[str, Any]:
        return {"timeout": timeout, "headers": self._headers(), "params": self._model.config.extra_query or {}}


@contextmanager
def _bounded_by(max_tokens: int | None) -> Iterator[None]:
    token = _BUDGET.set(max_tokens or 0)
    try:
        yield
    finally:
        _BUDGET.reset(token)


def _bound_its_body(response: Any) -> None:
    """Limits a body that the client reads to its end by itself, as it does an error's or a page's."""
    if (max_tokens := _BUDGET.get(None)) is not None:
        chunks = response.iter_bytes
        response.iter_bytes = lambda *args, **options: bounded(chunks(*args, **options), max_tokens)


def failure_of(error: Exception) -> Failure:
    """Reads what a vendor's client raises. They share these attributes, and the names of their classes."""
    cause = error.__cause__
    if status := getattr(error, "status_code", None):
        failure = Failure.of_body(getattr(error, "body", None) or str(error), status)
        wait = str(getattr(getattr(error, "response", None), "headers", {}).get("retry-after", ""))
        failure.retry_after = float(wait) if wait.replace(".", "", 1).isdigit() else failure.retry_after
        return failure
    # The client's own message is just "Connection error"; its cause tells a refused connection from a dropped one.
    message = f"{error} {cause}" if cause and str(cause) not in str(error) else str(error) or type(error).__name__
    if type(cause).__name__.startswith(("Connect", "UnsupportedProtocol", "ProxyError")):
        return Failure(message, kind="unreachable")
    return Failure(message, kind="timeout" if "Timeout" in type(error).__name__ else None)


def host_messages(request: Request) -> list[Any]:
    return [dict_to_chat_message(message.as_chat()) for message in request.messages]


def host_tools(request: Request) -> list[ToolInfo]:
    return [
        ToolInfo(name=tool.name, description=tool.description, parameters=tool.parameters) for tool in request.tools
    ]
