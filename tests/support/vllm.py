"""A simulated model that answers in the shapes seen from vLLM 0.36.0's own server."""

import secrets
import time

from tests.support import agents
from tests.support.caching import Cached
from tests.support.server import error

WINDOW = 8192


class Vllm:
    """`has_flags`: it was started with those for tools and for reporting cache hits."""

    def __init__(self, has_flags):
        listed = {"id": "simulated", "owned_by": "vllm", "root": "org/model", "max_model_len": WINDOW}
        self.pages = {"/v1/models": {"data": [listed]}, "/version": {"version": "0.36.0"}}
        self._has_flags, self._cached = has_flags, Cached(hits="reported" if has_flags else "unreported")

    def __call__(self, request):
        refused = {"type": "BadRequestError", "code": 400}
        if "tools" in request.body and not self._has_flags:
            needs = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
            return error(400, needs, **refused)
        if request.tokens + request.body["max_tokens"] > WINDOW:
            return error(400, f"This model's maximum context length is {WINDOW} tokens.", **refused)
        raw = agents.solver(request) if "tools" in request.body else self._cached(request)
        if not isinstance(raw, str):
            raw.body.update(id=f"chatcmpl-{secrets.token_hex(8)}", created=int(time.time()))
            raw.body["choices"][0]["message"].update(refusal=None, reasoning=None)
        return raw
