"""Reads an HTTP response's body, whole or streamed, within limits of time and size."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

from evalscope_niah.server.failures import Failure, title_of
from evalscope_niah.server.replies import Reply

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
    """Reads a reply, and times it. `started` is when its request went out, by the monotonic clock."""
    body = bytearray()
    arrivals: list[tuple[int, float]] = []
    for chunk in chunks:
        body += chunk
        arrivals.append((len(body), time.monotonic() - started))
        # An HTTP client's own timeout starts anew with every byte, so a server that drips bytes would never meet it.
        if timeout and arrivals[-1][1] > timeout:
            raise _timed_out(timeout)
    seconds = time.monotonic() - started
    try:
        events = list(_events(body))
        if not events:
            return replace(protocol.read(_json(body)), seconds=seconds)
    except (ValueError, RecursionError):
        text = title_of(body.decode(errors="replace"))
        raise Failure(f"The reply is not JSON: {text}", kind="transient") from None
    first_token = next((end for end, event in events if protocol.has_token(event)), None)
    ttft = first_token and next(arrived for size, arrived in arrivals if size >= first_token)
    reply: Reply = protocol.read_stream([event for _, event in events])
    return replace(reply, seconds=seconds, ttft_seconds=ttft, streamed=True)


def within(seconds: float, exchange: Callable[[], Reply]) -> Reply:
    """Gives up on an exchange after so many seconds. The client reads the headers by itself, and those can drip too."""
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


def _events(body: bytearray) -> Iterator[tuple[int, Any]]:
    """Server-sent events, each with the offset at which it ends.

    The libraries' readers stop at half a character, and need the blank line after an event, which some servers omit.
    """
    data: list[bytes] = []
    for line in re.finditer(rb"(?:\A(?:\xef\xbb\xbf)?|(?<=[\r\n]))data: ?([^\r\n]*)", body):
        if data or line[1].strip() not in (b"[DONE]", b""):
            data.append(line[1])
            with suppress(ValueError):  # It goes on in the next line.
                event, data = _json(b"\n".join(data)), []
                yield line.end(), event
        if len(data) > _MOST_LINES:
            break
    if data:
        raise ValueError("an event is not JSON")


def _json(data: bytes | bytearray) -> Any:
    """Parses JSON leniently, since a reply that ends in half a character is still the model's."""
    return json.loads(data.decode("utf-8-sig", "replace"))
