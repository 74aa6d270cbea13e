"""Tells a response that a gateway had stored from one that the model has just written.

A `created` from before the request, or a response that came before, is a suspicion. Clocks differ and some servers
make up their ids, so it is confirmed: the same request gets the same response again, and a new request another `id`.
"""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress

from evalscope_niah.core.messages import Request
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import probe
from evalscope_niah.server.replies import Reply


class ReplayCheck:
    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._lag = 1.0
        """How much older than its request a new reply may look. `created` is in whole seconds."""
        self._is_proven = False
        self._ids_differ: bool | None = None
        self._lock = threading.Lock()

    def is_replay(self, reply: Reply, again: Callable[[], Reply], send_probe: Callable[[Request], Reply]) -> bool:
        """`again` sends the reply's request once more. Raises `Failure` where a suspicion cannot be followed up."""
        if not (reply.id and reply.created):
            return False
        with self._lock:
            age, is_repeat = reply.sent_at - reply.created, _fingerprint(reply) in self._seen
            self._seen.add(_fingerprint(reply))
            if age <= self._lag and not is_repeat:
                return False
            if self._ids_differ is None:
                with suppress(Failure):
                    new = send_probe(probe(None, f"This is request {secrets.token_hex(4)}."))
                    self._ids_differ = new.id != reply.id
                    self._lag = max(self._lag, new.sent_at - (new.created or new.sent_at) + 1)
            if self._ids_differ is False or (age <= self._lag and not is_repeat):
                return False
            if not self._is_proven and _fingerprint(again()) != _fingerprint(reply):
                self._lag = max(self._lag, age + 1)  # Its clock is behind.
                return False
            self._is_proven = True
            return True


def _fingerprint(reply: Reply) -> int:
    """Ollama draws its ids from a thousand, so one alone says nothing."""
    return hash((reply.id, reply.created, reply.text, reply.usage.input_tokens))
