"""Reads an HTTP response's body, whole or streamed, within a time limit."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from types import ModuleType
from typing import Any

from evalscope_niah.backends.failures import Failure
from evalscope_niah.backends.replies import Reply

Timed = list[tuple[float, bytes]]


def read_body(protocol: ModuleType, chunks: Iterable[bytes], started: float, timeout: float | None) -> Reply:
    """An HTTP client's own timeout starts anew with every byte, so a server that drips bytes would never meet it."""
    timed: Timed = []
    for chunk in chunks:
        timed.append((time.monotonic() - started, chunk))
        if timeout and timed[-1][0] > timeout:
            raise _timed_out(timeout)
    seconds, whole = time.monotonic() - started, b"".join(chunk for _, chunk in timed)
    try:
        events = list(_events(timed))
        if not events:
            return replace(protocol.read(_json(whole)), seconds=seconds)
    except ValueError:
        raise Failure(f"The reply is not JSON: {whole.decode(errors='replace')}", kind="transient") from None
    first = next((at for at, event in events if protocol.has_token(event)), None)
    reply: Reply = protocol.read_stream([event for _, event in events])
    return replace(reply, seconds=seconds, ttft_seconds=first, streamed=True)


def within(seconds: float, exchange: Callable[[], Reply]) -> Reply:
    """The client reads the headers, and an error's body, by itself. Those can drip too."""
    result: Future[Reply] = Future()

    def run() -> None:
        try:
            result.set_result(exchange())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([result], seconds).done:
        raise _timed_out(seconds)
    return result.result()


def _timed_out(seconds: float) -> Failure:
    return Failure(f"The request timed out: its reply was not complete after {seconds:g} s.", kind="timeout")


def _events(timed: Timed) -> Iterator[tuple[float, Any]]:
    """Server-sent events, each with the time at which it came."""
    rest = b""
    for at, chunk in [*timed, *((at, b"\n") for at, _ in timed[-1:])]:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            field, _, data = line.partition(b":")
            if field == b"data" and data.strip() not in (b"[DONE]", b""):
                yield at, _json(data)


def _json(data: bytes) -> Any:
    """A reply that ends in half a character is still the model's."""
    return json.loads(data.decode("utf-8-sig", "replace"))
