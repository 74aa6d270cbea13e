"""Tells a response that a gateway had stored from one that the model has just written.

It is stored if the same request got the very same response before, or if it is older than its request. Clocks differ
and some servers make up `id` and `created`, so both are first seen on short requests that nobody can have sent before.
"""

import secrets
import threading
from collections.abc import Callable

from evalscope_niah.core.messages import Request
from evalscope_niah.server.probes import probe
from evalscope_niah.server.replies import Reply

_REPLICAS_TRIED = 8


class ReplayCheck:
    def __init__(self, send_probe: Callable[[Request], Reply]) -> None:
        self._send_probe = send_probe
        self._seen: set[tuple[str, str | None, int | None]] = set()
        self._fresh: list[Reply] = []
        self._lock = threading.Lock()

    def is_replay(self, request: Request, reply: Reply) -> bool:
        """Raises `Failure` where a suspicion cannot be followed up."""
        if not (reply.id and reply.created):
            return False
        with self._lock:
            response = (request.sha256, reply.id, reply.created)
            came_before = response in self._seen
            self._seen.add(response)
            if came_before and not self._fresh:
                self._ask()
            while self._is_old(reply) and len(self._fresh) < _REPLICAS_TRIED:
                self._ask()
            is_made_up = any(each.id == reply.id for each in self._fresh[:1])
            return not is_made_up and (came_before or self._is_old(reply))

    def _ask(self) -> None:
        self._fresh.append(self._send_probe(probe(None, f"This is request {secrets.token_hex(4)}.")))

    def _is_old(self, reply: Reply) -> bool:
        """Whether older than any new response has looked. `created` is in whole seconds, or may never change."""
        lag = max((each.sent_at - each.created for each in self._fresh if each.created), default=0)
        is_constant = any(each.created == reply.created for each in self._fresh)
        return not is_constant and reply.sent_at - (reply.created or 0) > max(lag, 0) + 1
