"""A request to a model: its messages, and the tools that it may call."""

import hashlib
import json
import re
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """A JSON object, as text."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None

    def as_chat(self) -> dict[str, Any]:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.tool_calls
        ]
        others = {"tool_calls": calls, "tool_call_id": self.tool_call_id}
        return {"role": self.role, "content": self.content} | {name: value for name, value in others.items() if value}


def turn(role: Literal["user", "assistant", "tool"], opening: str = "") -> str:
    """The marker that starts a new message, in the text of a problem that is `in_turns`."""
    return f"␞{role}␟{opening}"


def call_turn(call: ToolCall) -> str:
    """The marker for an assistant's message that only calls a tool. The tool's turn must follow."""
    return f"␞call␟{json.dumps(asdict(call), ensure_ascii=False)}"


def readable(text: str) -> str:
    """Replaces the markers of turns with words, for people. The text may begin or end inside a marker."""
    named = re.sub("␞(user|assistant|tool|call)␟", lambda found: f"\n{found[1].title()}: ", text)
    return re.sub("^[a-z]*␟|␞[a-z]*$", "", named)


def split_turns(text: str) -> list[Message]:
    """Cuts a text into messages at its markers. It begins in a user's message."""
    first, *rest = re.split("␞(user|assistant|tool|call)␟", text)
    messages = [Message("user", first.strip())]
    for role, content in zip(rest[::2], rest[1::2], strict=True):
        if role == "call":
            messages.append(Message("assistant", "", (ToolCall(**json.loads(content)),)))
        else:
            answered = messages[-1].tool_calls[0].id if role == "tool" else None
            messages.append(Message(role, content.strip(), tool_call_id=answered))  # type: ignore[arg-type]
    return messages


class Shared(NamedTuple):
    """The start of a request's last message that all questions over its haystack have in common."""

    key: Hashable
    characters: int


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    shared: Shared | None = field(default=None, compare=False)

    @classmethod
    def single_turn(cls, system: str | None, user: str) -> "Request":
        opening = () if system is None else (Message("system", system),)
        return cls((*opening, Message("user", user)))

    @property
    def system(self) -> str | None:
        return self.messages[0].content if self.messages[0].role == "system" else None

    @property
    def is_conversation(self) -> bool:
        return [message.role for message in self.messages] not in (["user"], ["system", "user"])

    @property
    def text(self) -> str:
        """What the digest covers and `reconstruct` prints: a single turn's user message, else the request as JSON."""
        if not (self.tools or self.is_conversation):
            return self.messages[-1].content
        return json.dumps(self.as_chat(), ensure_ascii=False)

    @property
    def tool_texts(self) -> list[str]:
        """Its calls and tools as text, for counting where there is no chat template."""
        calls = [call.name + call.arguments for message in self.messages for call in message.tool_calls]
        return calls + [json.dumps(asdict(tool), ensure_ascii=False) for tool in self.tools]

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode("utf-8", "replace")).hexdigest()

    def first_half(self) -> "Request":
        """The request cut at half its characters. It ends in a message to the model, so that a server takes it."""
        left, kept = sum(len(message.content) for message in self.messages) // 2, list[Message]()
        for message in self.messages:
            if len(message.content) >= left and message.role in ("user", "tool"):
                return Request((*kept, replace(message, content=message.content[: max(1, left)])), self.tools)
            kept.append(message)
            left -= len(message.content)
        return self

    def as_chat(self) -> dict[str, Any]:
        """The `messages` and `tools` of an OpenAI chat request."""
        tools = [{"type": "function", "function": asdict(tool)} for tool in self.tools]
        return {"messages": [message.as_chat() for message in self.messages]} | ({"tools": tools} if tools else {})


Count = Callable[[Request], int]
"""Gives a request's tokens."""
