"""Text from outside, made safe to show."""

import re


def printable(text: str, encoding: str = "utf-8") -> str:
    """Without control codes, which a terminal would obey, and with escapes for what it cannot encode."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", " ", text)
    return text.encode(encoding, "backslashreplace").decode(encoding)
