"""What a server's refusals have taught of the requests that it takes."""

import re
from typing import Any

from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import Need, ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import RunInfo
from evalscope_niah.core.spending import Party
from evalscope_niah.server.failures import Failure

_NO_TEMPERATURE = re.compile(r"temperature.{0,80}(?:not support|deprecated|only)|unsupported.{0,20}temperature", re.I)
_WANTS_A_STREAM = re.compile(
    r"^HTTP 5|only.{0,40}stream|non.?stream|stream.{0,40}(?:true|required|only|must)|enable.{0,20}stream", re.I
)
_NO_REASONING_WITH_TOOLS = re.compile(r"tools?\b.{0,200}reasoning.effort|reasoning.effort.{0,200}tools?\b", re.I)


class Dialect:
    def __init__(self, server: ServerProfile, notices: Notices, who: Party = "model", logprobs: bool = False) -> None:
        self.server, self.logprobs = server, logprobs
        self._notices, self._who = notices, who

    def learn(self, failure: Failure, sent: dict[str, Any], was_marked: bool = False) -> bool:
        """Notes in the profile what a refusal asks for, and says whether the request is worth sending again."""
        status, words, server = failure.http_status, failure.message, self.server
        logprobs = next((name for name in ("logprobs", "include") if name in sent), None)
        if logprobs and self.logprobs and status and re.search("log.?prob", words, re.I):
            return self._leave_out(logprobs)
        if failure.is_client_error and "stream_options" in sent and "stream_options" in words:
            return self._leave_out("stream_options")
        if failure.is_client_error and "stream" in server.needs and sent.get("stream") and "stream" in words:
            return self._leave_out("stream", "stream_options")  # It was our idea, and a wrong one.
        # A proxy gives up on a request that has long been silent, and a stream is not.
        may_stream = "stream" not in sent and "stream" not in server.renamed_fields
        if may_stream and status in (400, 422, 504, 524) and _WANTS_A_STREAM.search(str(failure)):
            return self._add("stream")
        if status not in (400, 422):
            return False

        replies = (message for message in sent.get("messages", ()) if message["role"] == "assistant")
        if "reasoning_content" in words.lower() and any("reasoning_content" not in reply for reply in replies):
            return self._add("reasoning_in_earlier_turns")
        if "tools" in sent and "reasoning_effort" not in sent and _NO_REASONING_WITH_TOOLS.search(words):
            text = f"The {self._who} takes tools only with its reasoning off, so those requests switch it off."
            self._notices.warn("reasoning_off", text, fallback="no reasoning beside tools", lasting=True)
            return self._add("no_reasoning_with_tools")
        marker = server.cache.marker
        if marker and was_marked and re.search(f"{marker}|content.{{0,80}}(?:string|type)", words):
            return self._leave_out(marker)
        wants_other_name = "max_completion_tokens" in words and re.search("support|instead", words)
        if "max_tokens" in sent and wants_other_name and failure.kind == "rejected":
            server.renamed_fields["max_tokens"] = "max_completion_tokens"
            return True
        if sent.get("temperature") == 0 and _NO_TEMPERATURE.search(words):  # Any other temperature is the user's.
            text = f"The {self._who} takes no temperature of 0, so none is sent, and replies may vary from run to run."
            fallback = f"the {self._who}'s default temperature"
            self._notices.warn("temperature_dropped", text, fallback=fallback, lasting=True)
            return self._leave_out("temperature")
        return False

    def _leave_out(self, *fields: str) -> bool:
        self.server.renamed_fields.update(dict.fromkeys(fields))
        return True

    def _add(self, need: Need) -> bool:
        if need not in self.server.needs:
            self.server.needs.append(need)
        return True


def adapted(fields: dict[str, Any], server: ServerProfile) -> dict[str, Any]:
    """Changes a request's fields as this server's refusals have asked."""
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
    """Sets the reply's budget, under the one name that the fields already use for it."""
    names = ("max_completion_tokens", "max_output_tokens", "max_tokens")
    chosen = next((name for name in names if name in fields), "max_tokens")
    return {name: value for name, value in fields.items() if name not in names} | {chosen: max_tokens}


def max_tokens_in(fields: dict[str, Any]) -> int | None:
    return fields.get("max_completion_tokens") or fields.get("max_output_tokens") or fields.get("max_tokens")
