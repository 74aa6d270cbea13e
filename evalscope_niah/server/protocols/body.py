"""Reads an HTTP response's body, whole or streamed, within limits of time and size."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from types import ModuleType
from typing import Any

from evalscope_niah.server.failures import Failure
from evalscope_niah.server.replies import Reply

Timed = list[tuple[float, bytes]]
# Some servers do not count thinking against `max_tokens`, and a stream wraps every token in an event.
_BYTES_BESIDE_THE_BUDGET, _BYTES_PER_TOKEN = 16_000_000, 1000
_BUDGET_IF_NONE = 32_768
# What it costs to hold a chunk, however short.
_LEAST_CHUNK = 100


def bounded(chunks: Iterable[bytes], max_tokens: int | None) -> Iterator[bytes]:
    """Ends a body that would otherwise fill the memory."""
    most, size = _BYTES_BESIDE_THE_BUDGET + _BYTES_PER_TOKEN * (max_tokens or _BUDGET_IF_NONE), 0
    for chunk in chunks:
        size += max(len(chunk), _LEAST_CHUNK)
        if size > most:
            raise Failure(f"The reply had not ended after {most // 10**6} MB, which is the limit.", kind="incomplete")
        yield chunk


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
    except (ValueError, RecursionError):
        raise Failure(f"The reply is not JSON: {whole.decode(errors='replace')}", kind="transient") from None
    first = next((arrived for arrived, event in events if protocol.has_token(event)), None)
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
    rest = bytearray()
    for seconds, chunk in [*timed, *((last, b"\n") for last, _ in timed[-1:])]:
        rest += chunk
        if b"\n" not in chunk:
            continue
        *lines, rest = rest.split(b"\n")
        for line in lines:
            field, _, data = line.partition(b":")
            if field == b"data" and data.strip() not in (b"[DONE]", b""):
                yield seconds, _json(data)


def _json(data: bytes | bytearray) -> Any:
    """A reply that ends in half a character is still the model's."""
    return json.loads(data.decode("utf-8-sig", "replace"))
