"""The request fields that a server turned down, and how they are sent instead."""

import re
from typing import Any

from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import RunInfo
from evalscope_niah.core.spending import Party
from evalscope_niah.server.failures import Failure

_NO_TEMPERATURE = re.compile(r"temperature.{0,80}(?:not support|deprecated|only)|unsupported.{0,20}temperature", re.I)


class Dialect:
    def __init__(self, server: ServerProfile, notices: Notices, who: Party = "model", logprobs: bool = False) -> None:
        self.logprobs = logprobs
        self.renamed = server.renamed_fields
        self._notices, self._who = notices, who

    def learn(self, failure: Failure, sent: dict[str, Any]) -> bool:
        """Whether the request is worth sending again. A temperature that the user chose is never dropped."""
        asked = next((name for name in ("logprobs", "include") if name in sent), None)
        if asked and self.logprobs and failure.http_status and re.search("log.?prob", failure.message, re.IGNORECASE):
            self.renamed[asked] = None
            return True
        if failure.http_status not in (400, 422):
            return False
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


def chat_body(model: str, info: RunInfo, row: Row, request: Request) -> dict[str, Any]:
    """A stored row's request, for the Chat Completions API."""
    fields = with_max_tokens(info.request, row.max_tokens) if row.max_tokens else info.request
    return {"model": model, **with_renamed(fields, info.server.renamed_fields), **request.as_chat()}


def with_renamed(fields: dict[str, Any], renamed: dict[str, str | None]) -> dict[str, Any]:
    return {new: value for name, value in fields.items() if (new := renamed.get(name, name))}


def with_max_tokens(fields: dict[str, Any], max_tokens: int) -> dict[str, Any]:
    """Under the one name that the fields use for it."""
    names = ("max_completion_tokens", "max_output_tokens", "max_tokens")
    chosen = next((name for name in names if name in fields), "max_tokens")
    return {name: value for name, value in fields.items() if name not in names} | {chosen: max_tokens}


def max_tokens_in(fields: dict[str, Any]) -> int | None:
    return fields.get("max_completion_tokens") or fields.get("max_output_tokens") or fields.get("max_tokens")
