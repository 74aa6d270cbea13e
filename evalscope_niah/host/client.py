"""One attempt at a request through the host's model client."""

import os
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from evalscope.api.model import GenerateConfig, Model, ModelOutput

from evalscope_niah.backends.endpoint import Endpoint
from evalscope_niah.backends.failures import Failure
from evalscope_niah.backends.published import checkpoint_window, published_window
from evalscope_niah.backends.replies import Reply
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.host.internals import single_attempt_api
from evalscope_niah.host.messages import host_messages, host_tools
from evalscope_niah.host.secrets import Secrets

_FINISH_REASONS = {"stop": "stop", "max_tokens": "length", "model_length": "length", "content_filter": "content_filter"}
_OTHER_FINISH_REASONS = {"error": "error", "abort": "error", "insufficient_system_resource": "error"} | dict.fromkeys(
    ("sensitive", "safety", "refusal", "recitation", "prohibited_content"), "content_filter"
)
_LONGEST_MESSAGE = 600
_SILENT_SECONDS = 8


class Client:
    """The host retries every failure alike and turns some refusals into answers, so we use a copy that does neither."""

    def __init__(self, load: Callable[[], Model], secrets: Secrets, padded: bool = False) -> None:
        """`padded`: a local checkpoint's batches, whose usage and stop reasons are those of the longest prompt."""
        self._load = load
        self._secrets = secrets
        self._padded = padded
        self._seen = threading.local()
        self._lock = threading.Lock()
        self._ignored_since: float | None = None

    def endpoint(self, name: str, config: GenerateConfig, folder: str | None = None) -> Endpoint:
        """`folder` is a local checkpoint's."""
        window = (
            self._published_window if folder is None else lambda: checkpoint_window(folder) or self._loaded_window()
        )
        attempts, interval = max(1, config.retries or 1), config.retry_interval or 0
        local = folder is not None

        def is_silent() -> bool:
            """A model may think for minutes, but a live server answers a GET at once, if only with a 404."""
            since = self._ignored_since
            return config.timeout is None and since is not None and time.monotonic() - since > _SILENT_SECONDS

        return Endpoint(
            self._secrets.removed_from_message(name),
            self.call,
            1 if local else attempts,
            interval,
            local,
            window,
            is_silent,
        )

    def call(self, request: Request) -> Reply:
        with self._lock:
            model = self._model
        self._seen.usage = {}
        started = time.monotonic()
        try:
            output = model.generate(host_messages(request), host_tools(request), config=GenerateConfig(retries=1))
        except Exception as error:
            raise self._failure(error) from None
        finally:
            self._ignored_since = None
        if output.empty or output.error:
            raise Failure(self._secrets.removed_from_message(output.error or "The server's reply holds no choices."))
        if output.stop_reason == "model_length" and output.usage is None:
            raise Failure(self._secrets.removed_from_message(output.completion), code="context_length_exceeded")
        return self._reply(output, time.monotonic() - started)

    @cached_property
    def _model(self) -> Model:
        try:
            model = self._load()
            api, config = model.api, model.config
        except Exception as error:
            raise InputError(self._secrets.removed_from_message(f"The model cannot be loaded: {error}")) from None
        if not hasattr(getattr(api, "client", None), "with_options"):
            return model
        api = single_attempt_api(api, lambda response: setattr(self._seen, "usage", response.get("usage") or {}))
        return Model(api, config, model.model_args)

    def _reply(self, output: ModelOutput, seconds: float) -> Reply:
        content = output.message.content
        thought = "" if isinstance(content, str) else "".join(getattr(part, "reasoning", "") for part in content)
        text = self._secrets.removed_from_reply(output.completion).encode("utf-8", "replace").decode()
        if not isinstance(content, str) and any(getattr(part, "refusal", False) for part in content):
            return Reply(text, "content_filter", seconds=seconds, raw=output)
        if self._padded:
            return Reply(text, thought=thought, seconds=seconds, raw=output)
        other = next(iter((output.metadata or {}).get("finish_reasons", {}).values()), "")
        finish_reason = _FINISH_REASONS.get(output.stop_reason) or _OTHER_FINISH_REASONS.get(str(other).lower())
        usage = output.usage
        if usage is None:
            return Reply(text, finish_reason, thought, seconds=seconds, raw=output)
        prompt, cached = usage.input_tokens, usage.input_tokens_cache_read or 0
        # Anthropic's counts leave out the cache, OpenAI's include it, and gateways do either.
        if cached and (cached > prompt or usage.total_tokens == prompt + cached + usage.output_tokens):
            prompt, cached = prompt + cached, 0
        elif usage.total_tokens > prompt + usage.output_tokens and usage.input_tokens_cache_write:
            prompt, cached = prompt + cached + usage.input_tokens_cache_write, 0
        elif not cached:
            apart = sum(self._seen.usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
            prompt, cached = (prompt + apart, 0) if apart > prompt else (prompt, apart)
        return Reply(text, finish_reason, thought, prompt, usage.output_tokens, cached, seconds, output)

    def _failure(self, error: Exception) -> Failure:
        body = getattr(error, "body", None)
        inner = body.get("error", body) if isinstance(body, dict) else body
        fields = inner if isinstance(inner, dict) else {}
        message = str(fields.get("message") or fields.get("detail") or inner or error)
        # Gateways wrap the provider's own words.
        raw = (fields.get("metadata") or {}).get("raw") if isinstance(fields.get("metadata"), dict) else None
        # The client's own message is just "Connection error"; its cause tells a refused connection from a dropped one.
        connected = not type(error.__cause__).__name__.startswith(("Connect", "UnsupportedProtocol", "ProxyError"))
        if body is None and error.__cause__ and str(error.__cause__) not in message:
            message = f"{message} {error.__cause__}"
        wait = str(getattr(getattr(error, "response", None), "headers", {}).get("retry-after", ""))
        return Failure(
            self._secrets.removed_from_message(" ".join(f"{message} {raw or ''}".split()))[:_LONGEST_MESSAGE],
            getattr(error, "status_code", None),
            f"{fields.get('code') or ''} {fields.get('type') or ''}",
            float(wait) if wait.replace(".", "", 1).isdigit() else None,
            connected,
        )

    def _published_window(self) -> int | None:
        api = self._model.api
        if not hasattr(getattr(api, "client", None), "chat"):
            return None

        def get(url: str) -> Any:
            try:
                page = api.client.get(url, cast_to=object, options={"timeout": 3})
            except Exception as error:
                page = None
                if "Timeout" in type(error).__name__:
                    return None
            self._ignored_since = None
            return page

        self._ignored_since = time.monotonic()
        return published_window(get, api.base_url, api.model_name)

    def _loaded_window(self) -> int | None:
        folder = getattr(getattr(self._model.api, "model", None), "name_or_path", "")
        return checkpoint_window(folder) if os.path.isdir(folder) else None
