"""A simulated model whose reply is a pure function of the prompt, so that two releases can be set side by side."""

import re
import zlib

from tests.support.server import completion, error

WINDOW = 6000
_VALUES = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{7}|门卫室|sandwich and sit in Dolores Park")


def by_checksum(request):
    """Gives one of the prompt's values, or none. It counts a tenth more tokens than the estimate."""
    text, tokens = "".join(message["content"] for message in request.messages), round(request.tokens * 1.1)
    if tokens + request.body["max_tokens"] > WINDOW:
        return error(400, f"This model's maximum context length is {WINDOW} tokens.")
    values = _VALUES.findall(text) or ["card"]
    tools = 10 * len(request.body.get("tools", ()))
    return completion(values[zlib.crc32(text.encode()) % len(values)], tokens + tools)
