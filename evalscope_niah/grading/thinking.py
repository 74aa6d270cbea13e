"""Separates a reasoning model's answer from its thinking."""

import re

_TAGS = "think|thinking|reasoning|thought|seed:think"
_OPENING = re.compile(rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|channel\|>analysis", re.IGNORECASE)
_CLOSING = re.compile(rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>", re.IGNORECASE)


def without_thinking(reply: str) -> tuple[str, bool]:
    """The answer, and whether the reply held thinking, closed or not."""
    *closed, last = _CLOSING.split(reply)
    # A closing tag may come alone, since some chat templates put the opening one in the prompt.
    spoken = [parts[0] for text in closed if len(parts := _OPENING.split(text, 1)) > 1]
    final, *unclosed = _OPENING.split(last, 1)
    return "".join([*spoken, final]).strip(), bool(closed or unclosed)
