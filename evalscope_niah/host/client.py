"""One attempt at a request, for any kind of model that the host has."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from evalscope.api.model import GenerateConfig, Model, ModelOutput

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request, ToolCall
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.spending import Usage
from evalscope_niah.grading.thinking import with_usual_tags
from evalscope_niah.host.http_api import HttpApi, failure_of, host_messages, host_tools
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.server.dialect import Dialect
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.outcomes import completed, require_within_budget
from evalscope_niah.server.replies import Reply, tool_call
from evalscope_niah.settings.keys import masked_url
from evalscope_niah.sources.checkpoints import checkpoint_window
from evalscope_niah.text.printable import printable

_LONGEST_MESSAGE = 600


class Client:
    """A `Transport`. Nothing that a server wrote leaves it with a key in it."""

    def __init__(
        self,
        load: Callable[[], Model],
        secrets: Secrets,
        dialect: Dialect,
        also_complete: Collection[str],
        checkpoint: str | None = None,
        greedy: Mapping[str, Any] | None = None,
        thinking_tags: Sequence[str] | None = None,
    ) -> None:
        """`checkpoint` is a local model's folder or id. `greedy` are settings to add to the model's own."""
        self._greedy, self._thinking_tags = greedy or {}, thinking_tags
        self.local = checkpoint is not None
        self._load, self._secrets, self._dialect = load, secrets, dialect
        self._also_complete, self._checkpoint = also_complete, checkpoint
        self._lock = threading.Lock()

    @property
    def url(self) -> str | None:
        return masked_url(self._secrets.removed_from_message(self._http.url)) if self._http else None

    def call(self, request: Request, max_tokens: int | None) -> Reply:
        with self._lock:
            model, http = self._model, self._http
        with self._cleaning_failures():
            if http:
                reply = completed(http.call(request, max_tokens), max_tokens, self._also_complete)
            else:
                reply = self._generate(model, request, max_tokens)
            require_within_budget(reply, max_tokens)
        clean, text = self._secrets.removed_from_reply, with_usual_tags(reply.text, self._thinking_tags)
        text, thought = (clean(part).encode("utf-8", "replace").decode() for part in (text, reply.thought))
        calls = tuple(ToolCall(call.id, clean(call.name), clean(call.arguments)) for call in reply.tool_calls)
        model_name, provider = (name and printable(clean(name)) for name in (reply.model, reply.provider))
        return replace(reply, text=text, thought=thought, tool_calls=calls, model=model_name, provider=provider)

    def post(self, path: str, body: dict[str, Any]) -> Any:
        assert self._http
        with self._cleaning_failures():
            return self._http.post(path, body)

    def describe(self, load: bool = False) -> ServerProfile:
        if self._checkpoint is not None:
            return self._describe_checkpoint(self._checkpoint)
        if self._http is None:
            return ServerProfile()
        server = self._http.describe()
        if load and server.kind == "Ollama":
            # It settles on a window as it loads the model, which a request with no prompt makes it do.
            with suppress(Failure):
                self.post("/api/generate", {"model": self._model.api.model_name})
                server = self._http.describe()
        return server

    def _describe_checkpoint(self, checkpoint: str) -> ServerProfile:
        window = checkpoint_window(checkpoint)
        if window is None:
            folder = getattr(getattr(self._model.api, "model", None), "name_or_path", "")
            window = checkpoint_window(folder) if os.path.isdir(folder) else None
        return ServerProfile(window=window, window_from="published" if window else None)

    @cached_property
    def _model(self) -> Model:
        try:
            model = self._load()
            return Model(model.api, model.config.merge(GenerateConfig(**self._greedy)), model.model_args)
        except Exception as error:
            raise InputError(self._secrets.removed_from_message(f"The model cannot be loaded: {error}")) from None

    @cached_property
    def _http(self) -> HttpApi | None:
        return None if self.local else HttpApi.of(self._model, self._dialect)

    @contextmanager
    def _cleaning_failures(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            words = printable(self._secrets.removed_from_message(failure.message)).split()
            failure.message = " ".join(words)[:_LONGEST_MESSAGE]
            raise failure from None

    def _generate(self, model: Model, request: Request, max_tokens: int | None) -> Reply:
        """Calls a local checkpoint, LiteLLM or a user's own class, where only the host reads the reply."""
        config, started = GenerateConfig(retries=1, max_tokens=max_tokens), time.monotonic()
        if "temperature" in self._dialect.server.renamed_fields:
            model = Model(model.api, model.config.model_copy(update={"temperature": None}), model.model_args)
        try:
            output = model.generate(host_messages(request), host_tools(request), config=config)
        except Exception as error:
            failure = failure_of(error)
            if self._dialect.learn(failure, {"temperature": model.config.temperature}):
                return self._generate(model, request, max_tokens)
            raise failure from None
        if output.empty or output.error:
            raise Failure(output.error or "The reply holds no choices.")
        # The host turns some refusals into replies.
        if output.stop_reason == "model_length" and output.usage is None:
            raise Failure(output.completion, code="context_length_exceeded")
        called = output.message.tool_calls or ()
        calls = tuple(tool_call(call.id, call.function.name, call.function.arguments) for call in called)
        reply = replace(_reply_of(output), seconds=time.monotonic() - started, tool_calls=calls)
        # A checkpoint's padded batch has the usage and the stop reason of its longest member.
        if self.local and (model.config.batch_size or 1) > 1:
            return replace(reply, finish_reason=None, usage=Usage())
        return reply if reply.finish_reason in (None, "stop") else completed(reply, max_tokens, self._also_complete)


def retries_of(config: GenerateConfig) -> dict[str, Any]:
    """The config's retries, as arguments of an `Endpoint`."""
    return {"attempts": max(1, config.retries or 1), "interval": config.retry_interval or 0}


def _reply_of(output: ModelOutput) -> Reply:
    content, counts = output.message.content, output.usage
    thought = "" if isinstance(content, str) else "".join(getattr(part, "reasoning", "") for part in content)
    original = next(iter((output.metadata or {}).get("finish_reasons", {}).values()), None)
    finish_reason = original if output.stop_reason == "unknown" else output.stop_reason
    if counts is None:
        return Reply(output.completion, finish_reason, thought)
    written = max(counts.output_tokens, counts.total_tokens - counts.input_tokens)
    usage = Usage(input_tokens=counts.input_tokens, output_tokens=written, cached_tokens=counts.input_tokens_cache_read)
    return Reply(output.completion, finish_reason, thought, usage, counts.reasoning_tokens or 0)
