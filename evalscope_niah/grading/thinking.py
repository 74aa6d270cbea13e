"""Separates a reasoning model's answer from its thinking."""

import re
from collections.abc import Sequence

_TAGS = "think|thinking|reasoning|thought|seed:think|mm:think"
# gpt-oss without its special tokens: the channel's name runs straight into the first word.
_BARE_CHANNEL = r"(?-i:\Aanalysis(?=[^\W_]))"
_OPENING = re.compile(
    rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|channel\|>analysis|<\|channel>thought|{_BARE_CHANNEL}", re.IGNORECASE
)
_CLOSING = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|<channel\|>|assistantfinal", re.IGNORECASE
)
_ANY_TAG = re.compile(r"<{1,2}[^<>\n]{3,40}>{1,2}|\[{1,2}/?[A-Za-z_ /]{3,30}\]{1,2}|[◁【《].{2,30}?[▷】》]")


def without_thinking(reply: str) -> tuple[str, bool]:
    """The answer, and whether the reply held thinking, closed or not."""
    *closed, last = _CLOSING.split(reply)
    # A closing tag may come alone, since some chat templates put the opening one in the prompt.
    spoken = [parts[0] for text in closed if len(parts := _OPENING.split(text, 1)) > 1]
    final, *unclosed = _OPENING.split(last, 1)
    return "".join([*spoken, final]).strip(), bool(closed or unclosed)


def with_usual_tags(text: str, tags: Sequence[str] | None) -> str:
    """The text with the model's own `tags` written as <think>. Of two equal tags, the first opens."""
    if not tags:
        return text
    opening, closing = tags
    if opening == closing:
        return text.replace(opening, "<think>", 1).replace(closing, "</think>", 1)
    usual = {opening: "<think>", closing: "</think>"}
    return re.sub("|".join(map(re.escape, sorted(usual, key=len, reverse=True))), lambda tag: usual[tag[0]], text)


def unknown_tags(reply: str) -> tuple[str, str] | None:
    """What may be thinking tags: one that opens the reply, and a similar one after which it says more."""
    reply = reply.lstrip()
    if (first := _ANY_TAG.match(reply)) is None:
        return None
    later = _ANY_TAG.finditer(reply, first.end())
    words = set(re.findall(r"[^\W_]{3,}", first[0].lower()))
    ends = (tag for tag in later if any(word in tag[0].lower() for word in words) and reply[tag.end() :].strip())
    return next(((first[0], tag[0]) for tag in ends), None)


def ends_in_thinking(prompt: str) -> bool:
    """Whether a rendered chat leaves the model inside its thinking, so that its reply has no opening tag."""
    return any(not prompt[tag.end() :].strip() for tag in _OPENING.finditer(prompt))


def opened_in_prompt(reply: str) -> bool:
    """Whether the reply closes thinking that it never opened."""
    closing = _CLOSING.search(reply)
    return closing is not None and not _OPENING.search(reply, 0, closing.start())


def as_thinking(text: str) -> str:
    """The end of a reply that never came to its answer, tagged so that no words of it are ever read as one."""
    return f"<think>{text}" if any(map(str.isalnum, text)) else text
