"""What a server's refusals have taught of the requests that it takes."""

import re
from collections.abc import Callable
from typing import Any

from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import Need, ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import RunInfo
from evalscope_niah.core.spending import Party
from evalscope_niah.server.failures import Failure

_NO_TEMPERATURE = re.compile(r"temperature.{0,80}(?:not support|deprecated|only)|unsupported.{0,20}temperature", re.I)


def _lacks_reasoning(sent: dict[str, Any]) -> bool:
    return any(each["role"] == "assistant" and "reasoning_content" not in each for each in sent.get("messages", ()))


_NEEDS: dict[Need, tuple[tuple[int, ...], str, Callable[[dict[str, Any]], bool]]] = {
    # A proxy gives up on a request that has long been silent, and a stream is not.
    "stream": (
        (400, 422, 504, 524),
        r"^HTTP 5|only.{0,40}stream|non.?stream|stream.{0,40}(?:true|required|only|must)|enable.{0,20}stream",
        lambda sent: "stream" not in sent,
    ),
    "reasoning_in_earlier_turns": ((400, 422), "reasoning_content", _lacks_reasoning),
    "no_reasoning_with_tools": (
        (400, 422),
        r"tools?\b.{0,200}reasoning.effort|reasoning.effort.{0,200}tools?\b",
        lambda sent: "tools" in sent and "reasoning_effort" not in sent,
    ),
}
"""Each with the statuses and the words of a refusal that asks for it, and whether a request still lacks it."""


class Dialect:
    def __init__(self, server: ServerProfile, notices: Notices, who: Party = "model", logprobs: bool = False) -> None:
        self.logprobs = logprobs
        self.server, self.renamed = server, server.renamed_fields
        self._notices, self._who = notices, who

    def learn(self, failure: Failure, sent: dict[str, Any], was_marked: bool = False) -> bool:
        """Whether the request is worth sending again. A temperature that the user chose is never dropped."""
        asked = next((name for name in ("logprobs", "include") if name in sent), None)
        if asked and self.logprobs and failure.http_status and re.search("log.?prob", failure.message, re.IGNORECASE):
            self.renamed[asked] = None
            return True
        if failure.is_client_error and "stream_options" in sent and "stream_options" in failure.message:
            self.renamed["stream_options"] = None
            return True
        if (
            failure.is_client_error
            and "stream" in self.server.needs
            and sent.get("stream")
            and "stream" in failure.message
        ):
            self.renamed |= {"stream": None, "stream_options": None}  # It was our idea, and a wrong one.
            return True
        for need, (statuses, words, could_help) in _NEEDS.items():
            if need in self.renamed:
                continue
            is_asked = failure.http_status in statuses and re.search(words, str(failure), re.IGNORECASE)
            if is_asked and could_help(sent):
                return self._add(need)
        if failure.http_status not in (400, 422):
            return False
        marker = self.server.cache.marker
        if marker and was_marked and re.search(f"{marker}|content.{{0,80}}(?:string|type)", failure.message):
            self.renamed[marker] = None
            return True
        wants_other_name = "max_completion_tokens" in failure.message and re.search("support|instead", failure.message)
        if "max_tokens" in sent and wants_other_name and failure.kind == "rejected":
            self.renamed["max_tokens"] = "max_completion_tokens"
        elif sent.get("temperature") == 0 and _NO_TEMPERATURE.search(failure.message):
            self.renamed["temperature"] = None
            text = f"The {self._who} takes no temperature of 0, so none is sent, and replies may vary from run to run."
            self._notices.warn(
                "temperature_dropped", text, fallback=f"the {self._who}'s default temperature", lasting=True
            )
        else:
            return False
        return True

    def _add(self, need: Need) -> bool:
        if need not in self.server.needs:
            self.server.needs.append(need)
        if need == "no_reasoning_with_tools":
            text = f"The {self._who} takes tools only with its reasoning off, so those requests switch it off."
            self._notices.warn("reasoning_off", text, fallback="no reasoning beside tools", lasting=True)
        return True


def adapted(fields: dict[str, Any], server: ServerProfile) -> dict[str, Any]:
    """A request's fields, as this server has asked for them."""
    fields = {new: value for name, value in fields.items() if (new := server.renamed_fields.get(name, name))}
    if "no_reasoning_with_tools" in server.needs and fields.get("tools"):
        fields["reasoning_effort"] = "none"
    if "reasoning_in_earlier_turns" in server.needs and "messages" in fields:
        # Some refuse an empty text too.
        blank = {"reasoning_content": " "}
        fields["messages"] = [each | blank if each["role"] == "assistant" else each for each in fields["messages"]]
    return fields


def chat_body(model: str, info: RunInfo, row: Row, request: Request) -> dict[str, Any]:
    """A stored row's request, for the Chat Completions API."""
    fields = with_max_tokens(info.request, row.max_tokens) if row.max_tokens else info.request
    return adapted({"model": model, **fields, **request.as_chat()}, info.server)


def with_max_tokens(fields: dict[str, Any], max_tokens: int) -> dict[str, Any]:
    """Under the one name that the fields use for it."""
    names = ("max_completion_tokens", "max_output_tokens", "max_tokens")
    chosen = next((name for name in names if name in fields), "max_tokens")
    return {name: value for name, value in fields.items() if name not in names} | {chosen: max_tokens}


def max_tokens_in(fields: dict[str, Any]) -> int | None:
    return fields.get("max_completion_tokens") or fields.get("max_output_tokens") or fields.get("max_tokens")
