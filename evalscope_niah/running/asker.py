"""Sends cells and probes to the model, each with a bounded reply, and reads what comes back."""

import threading
import time
from contextlib import suppress
from dataclasses import replace

from evalscope_niah.core.messages import Message, Request, Tool
from evalscope_niah.core.rows import Server, Usage
from evalscope_niah.grading.thinking import opened_in_prompt
from evalscope_niah.running.budget import Budget
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.outcomes import Outcome, outcome_of_failure, outcome_of_reply, shows_thinking
from evalscope_niah.server.probes import PROBE_MAX_TOKENS
from evalscope_niah.server.replies import Reply

_ROOM_TO_THINK = 512
_LONGEST_PROBE_REPLY = 4096
_ABOUT_A_TOOL = Request(
    (Message("user", "Call your one tool now, or else tell me its name."),),
    (Tool("ring_bell_73", "Call this when asked to call a tool.", {"type": "object", "properties": {}}),),
)
_NO_TOOLS = "The server or the chat template seems to ignore tools: they add no tokens, and the model knows of none."


class Asker:
    def __init__(self, endpoint: Endpoint, budget: Budget, server: Server) -> None:
        self.endpoint, self.server = endpoint, server
        self.thinks = False
        self.opens_in_thinking: bool | None = None
        """Whether the chat template ends in an opening tag. None: still to be found out, once a reply is cut."""
        self._budget = budget
        self._probe_max_tokens = PROBE_MAX_TOKENS
        self._takes_tools: bool | None = None
        self._lock = threading.Lock()

    def ask(self, request: Request, tokens: int, max_tokens: int, budget: int, once: bool = False) -> Outcome:
        """`max_tokens` is as much of the reply's `budget` as the window holds."""
        started = time.monotonic()
        try:
            reply = (self.endpoint.once if once else self.endpoint.send)(request, max_tokens, tokens)
        except Failure as failure:
            return outcome_of_failure(failure, time.monotonic() - started)
        self.endpoint.on_reply(reply)
        self._note_thinking(reply)
        if reply.finish_reason == "length" and not self.thinks:
            self._look_for_thinking()
        outcome = self.read(reply, max_tokens)
        return replace(outcome, cut_by="window") if max_tokens < budget and reply.finish_reason == "length" else outcome

    def read(self, reply: Reply, max_tokens: int) -> Outcome:
        return outcome_of_reply(reply, max_tokens, self.server, bool(self.opens_in_thinking))

    def probe(self, request: Request, tokens: int, max_tokens: int | None = None) -> Reply:
        """A request that is no cell. Raises `Failure`."""
        limit = max_tokens or self._probe_max_tokens
        held = self._budget.hold(tokens, limit)
        if held is None:
            raise Failure(f"The run is at its cap: {self._budget.refusal}.", kind="rejected")
        usage = Usage()
        try:
            reply = self.endpoint.send(request, limit, tokens)
            usage = reply.usage
        except Failure as failure:
            # OpenAI reports no usage unless its model gets to the end of its thinking.
            if failure.kind != "cut_off" or max_tokens or limit >= _LONGEST_PROBE_REPLY:
                raise
            self.thinks, self._probe_max_tokens = True, 16 * limit
            return self.probe(request, tokens)
        finally:
            self._budget.pay_for_probe(usage, held)
        self._note_thinking(reply)
        return reply

    def drops_tools(self, request: Request, outcome: Outcome) -> str | None:
        """Why the reply must not be scored. Some servers and chat templates ignore tools in silence."""
        called = {call.name for message in request.messages for call in message.tool_calls}
        unused = {tool.name for tool in request.tools} - called
        with self._lock:
            if outcome.tool_calls:
                self._takes_tools = True
            elif any(name in (outcome.response or "") for name in unused):
                return None  # A name that is only written may be a guess, and proves nothing for other cells.
            elif self._takes_tools is None:
                try:
                    self._takes_tools = self._tools_arrive(request.tools)
                except Failure as failure:
                    return f"The reply holds no call, and the probe of whether the server takes tools failed: {failure}"
            return None if self._takes_tools else _NO_TOOLS

    def _tools_arrive(self, tools: tuple[Tool, ...]) -> bool:
        """They add tokens to a prompt. Not every server counts those, so the model is asked as well."""
        probes = (replace(self.endpoint.one_line, tools=each) for each in ((), tools))
        without, with_them = (self.probe(each, 400).usage.input_tokens or 0 for each in probes)
        if 0 < without < with_them:
            return True
        reply = self.probe(_ABOUT_A_TOOL, 200, _LONGEST_PROBE_REPLY if self.thinks else _ROOM_TO_THINK)
        return bool(reply.tool_calls) or _ABOUT_A_TOOL.tools[0].name in reply.thought + reply.text

    def _note_thinking(self, reply: Reply) -> None:
        if opened_in_prompt(reply.text):
            self.opens_in_thinking = True
        self.thinks = self.thinks or shows_thinking(reply) or bool(self.opens_in_thinking)

    def _look_for_thinking(self) -> None:
        """Untagged text may be thinking that was cut. A reply that has room to end shows the closing tag."""
        with self._lock:
            if self.opens_in_thinking is None:
                self.opens_in_thinking = False
                with suppress(Failure):
                    self.probe(self.endpoint.one_line, 50, _ROOM_TO_THINK)
