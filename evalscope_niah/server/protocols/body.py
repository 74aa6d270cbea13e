"""Reads an HTTP response's body, whole or streamed, within limits of time and size."""

import json
import re
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from types import ModuleType
from typing import Any

from evalscope_niah.server.failures import Failure, title_of
from evalscope_niah.server.replies import Reply

Timed = list[tuple[float, bytes]]
# Some servers do not count thinking against `max_tokens`, and a stream wraps every token in an event.
_BYTES_BESIDE_THE_BUDGET, _BYTES_PER_TOKEN = 16_000_000, 1000
_BUDGET_IF_NONE = 32_768
# What it costs to hold a chunk, however short.
_LEAST_CHUNK = 100
_MOST_LINES = 2000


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
        text = title_of(whole.decode(errors="replace"))
        raise Failure(f"The reply is not JSON: {text}", kind="transient") from None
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
    """Server-sent events, each with the time at which it came.

    The libraries' readers stop at half a character, and need the blank line after an event, which some servers omit.
    """
    ends = list(accumulate(len(chunk) for _, chunk in timed))
    data: list[bytes] = []
    for line in re.finditer(rb"(?:\A(?:\xef\xbb\xbf)?|(?<=[\r\n]))data: ?([^\r\n]*)", b"".join(c for _, c in timed)):
        if data or line[1].strip() not in (b"[DONE]", b""):
            data.append(line[1])
            with suppress(ValueError):  # It goes on in the next line.
                event, data = _json(b"\n".join(data)), []
                yield timed[bisect_left(ends, line.end())][0], event
        if len(data) > _MOST_LINES:
            break
    if data:
        raise ValueError("an event is not JSON")


def _json(data: bytes | bytearray) -> Any:
    """A reply that ends in half a character is still the model's."""
    return json.loads(data.decode("utf-8-sig", "replace"))
