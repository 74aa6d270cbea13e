"""A run's dealings with its model: it connects, sends cells and probes, and learns the server's profile from them."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from jinja2 import TemplateError

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Message, Request, Tool
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import IDENTITY, ServerProfile
from evalscope_niah.core.rows import Row
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.states import State
from evalscope_niah.grading.thinking import ends_in_thinking, opened_in_prompt, with_usual_tags, without_thinking
from evalscope_niah.prompts.tokens.tokenizer import ChatTemplate
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.ledger import Size, Stopped
from evalscope_niah.server.outcomes import with_failure, with_reply
from evalscope_niah.server.probes import ONE_LINE, PROBE_MAX_TOKENS, lengthened, probe
from evalscope_niah.server.replies import Reply

_ROOM_TO_THINK = 512
_LONGEST_PROBE_REPLY = 4096
_REPLICAS_TRIED = 8
_ABOUT_A_TOOL = Request(
    (Message("user", "Call your one tool now, or else tell me its name."),),
    (Tool("ring_bell_73", "Call this when asked to call a tool.", {"type": "object", "properties": {}}),),
)
_REPLAY = (
    "A gateway answered with a response that it had stored, which says nothing of this build. Switch its response "
    "cache off, or start a new run with {}."
)
_NO_TOOLS = "The server or the chat template seems to ignore tools: they add no tokens, and the model knows of none."


class ModelSession:
    def __init__(self, endpoint: Endpoint, notices: Notices, on_reply: Callable[[Reply], None]) -> None:
        """`on_reply` is given each reply to a cell."""
        self.endpoint, self.server = endpoint, endpoint.server
        self._notices, self._on_reply = notices, on_reply
        self._probe_max_tokens = PROBE_MAX_TOKENS
        self._replays = _ReplayCheck(lambda request: self.probe(request, ONE_LINE.tokens))
        self._has_asked_for_usage = False
        self._lock = threading.Lock()

    def connect(self, template: ChatTemplate | None, variables: dict[str, Any], tags: Sequence[str] | None) -> bool:
        """Brings the profile up to date, and says whether the window has changed. Raises `Failure`.

        `template` is the model's chat template where we have it, and `variables` are those that it is given.
        `tags` are those of its thinking, where the user has given them.
        """
        server, published = self.server, self.endpoint.transport.describe(load=True)
        if published.loads_on_demand and not published.window:
            self.ping()
            published = self.endpoint.transport.describe()
        if published.kind or published.window:
            self._take_identity(published)
        server.cache = published.cache
        self.endpoint.ledger.expects_cache_writes = bool(server.cache.marker)
        with suppress(TemplateError, TypeError):
            template = ChatTemplate(published.chat_template, variables) if published.chat_template else template
            if template and not server.opens_in_thinking:
                server.opens_in_thinking = ends_in_thinking(with_usual_tags(template.render(probe(None)), tags))
        server.thinks |= bool(server.opens_in_thinking)

        before = server.window
        if published.window:
            server.set_window(published.window, "published")
        elif server.window_from == "refusal":
            self._check_the_refusal()
        elif server.window_from == "cut_reply":  # No request can check this one for free.
            server.set_window(None, "cut_reply")
            return False
        return server.window != before

    def ask(self, row: Row, request: Request, budget: int, once: bool = False) -> tuple[Row, Failure | None]:
        """Sends a cell's request, and gives its row with what came back. Raises `Stopped` if nothing was sent.

        The row's `max_tokens` is as much of the reply's `budget` as the window holds.
        """
        started, size = time.monotonic(), Size.of(row)
        send = partial(self.endpoint.once if once else self.endpoint.send, request, size)
        try:
            reply = send()
            # A gateway's own words look like a server that never counts, until some reply has shown that it does.
            if reply.counts_nothing and self._turns_out_to_count():
                reply = send()
            if self._replays.is_replay(row, reply):
                raise Failure(_REPLAY.format(setting("unique_prompts", "true")), kind="replay")
        except Failure as failure:
            return with_failure(row, failure, time.monotonic() - started), failure
        self._on_reply(reply)
        if reply.usage.cache_write_tokens and not (self.server.cache.marker or self.server.runs_the_model):
            self.server.cache = self.server.cache._replace(marker="prompt_cache_breakpoint")
        self._note_thinking(reply)
        if reply.finish_reason == "length" and not self.server.thinks:
            self._look_for_thinking()
        return with_reply(row, reply, self.server, fills_window=(row.max_tokens or 0) < budget), None

    def probe(self, request: Request, tokens: int, max_tokens: int | None = None) -> Reply:
        """Sends a request that is no cell. Raises `Failure`."""
        limit = max_tokens or self._probe_max_tokens
        try:
            reply = self.endpoint.send(request, Size(tokens, limit))
        except Failure as failure:
            # OpenAI reports no usage unless its model gets to the end of its thinking.
            if failure.kind != "cut_off" or max_tokens or limit >= _LONGEST_PROBE_REPLY:
                raise
            self.server.thinks, self._probe_max_tokens = True, 16 * limit
            return self.probe(request, tokens)
        self._note_thinking(reply)
        return reply

    def ping(self, max_tokens: int | None = None) -> Reply:
        """Sends the one-line probe. Raises `Failure`."""
        return self.probe(self.endpoint.one_line, ONE_LINE.tokens, max_tokens)

    def drops_tools(self, request: Request, row: Row) -> tuple[State, str] | None:
        """Gives a state and a reason if the server or its template ignored the tools, as some do in silence."""
        called = {call.name for message in request.messages for call in message.tool_calls}
        unused = {tool.name for tool in request.tools} - called
        with self._lock:
            if row.tool_calls:
                self.server.takes_tools = True
            elif any(name in (row.response or "") for name in unused):
                return None  # A name that is only written may be a guess, and proves nothing for other cells.
            elif self.server.takes_tools is None:
                try:
                    self.server.takes_tools = self._tools_arrive(request.tools)
                except (Failure, Stopped) as failure:
                    return State.ERROR, f"The reply holds no call, and the probe for tools failed: {failure}"
            return None if self.server.takes_tools else (State.BAD_SETUP, _NO_TOOLS)

    def _turns_out_to_count(self) -> bool:
        with self._lock:
            if not (self.server.reports_usage or self._has_asked_for_usage):
                self._has_asked_for_usage = True
                with suppress(Failure):
                    self.ping()
        return bool(self.server.reports_usage)

    def _take_identity(self, published: ServerProfile) -> None:
        if changes := self.server.other_model(published):
            raise InputError(f"The server now has another model: {changes}. Restore it, or start a new run.")
        pairs = [(getattr(self.server, name), getattr(published, name)) for name in IDENTITY]
        if builds := [f"{old} is now {new}" for old, new in pairs if old and new and old != new]:
            text = f"The server has changed since this run began, so its cells are from both: {'; '.join(builds)}."
            self._notices.warn("server_changed", text, fallback="cells from two serving builds", lasting=True)
        for name in IDENTITY:
            setattr(self.server, name, getattr(published, name))

    def _check_the_refusal(self) -> None:
        """Sends a prompt just over the window that a refusal once stated. It costs nothing while that holds."""
        window = self.server.window or 0
        try:
            self.probe(lengthened(self.endpoint.one_line, window), window)
        except Failure as failure:
            if failure.kind == "too_long" and failure.window:
                self.server.set_window(failure.window, "refusal")
        else:
            self.server.set_window(None, "refusal")

    def _tools_arrive(self, tools: tuple[Tool, ...]) -> bool:
        """Whether the model sees tools. They add tokens, but not every server counts those, so it is asked as well."""
        probes = (replace(self.endpoint.one_line, tools=each) for each in ((), tools))
        without, with_them = (self.probe(each, 400).usage.input_tokens or 0 for each in probes)
        if 0 < without < with_them:
            return True
        reply = self.probe(_ABOUT_A_TOOL, 200, _LONGEST_PROBE_REPLY if self.server.thinks else _ROOM_TO_THINK)
        return bool(reply.tool_calls) or _ABOUT_A_TOOL.tools[0].name in reply.thought + reply.text

    def _note_thinking(self, reply: Reply) -> None:
        if opened_in_prompt(reply.text):
            self.server.opens_in_thinking = True
        answer, is_tagged = without_thinking(reply.text)
        # An empty pair of tags is how some models say that they did not think.
        thinks_in_tags = is_tagged and (not answer or len(reply.text) > len(answer) + 40)
        if thinks_in_tags or reply.thought.strip() or reply.reasoning_tokens or self.server.opens_in_thinking:
            self.server.thinks = True

    def _look_for_thinking(self) -> None:
        """Finds out whether cut text with no tags is thinking. A reply that has room to end shows the closing tag."""
        with self._lock:
            if self.server.opens_in_thinking is None:
                with suppress(Stopped):  # It then stays unknown, and a resume asks.
                    with suppress(Failure):
                        self.ping(_ROOM_TO_THINK)
                    self.server.opens_in_thinking = bool(self.server.opens_in_thinking)


class _ReplayCheck:
    """Tells a response that a gateway had stored from one that the model has just written.

    It is stored if the same request got the very same response before, or if it is older than its request. Clocks
    differ and some servers make up `id` and `created`, so a suspicion is tested on short requests that are surely new.
    """

    def __init__(self, send_probe: Callable[[Request], Reply]) -> None:
        self._send_probe = send_probe
        self._seen: set[tuple[str | None, str, int]] = set()
        self._fresh: list[Reply] = []
        self._lock = threading.Lock()

    def is_replay(self, row: Row, reply: Reply) -> bool:
        """Raises `Failure` where a suspicion cannot be followed up."""
        if not (reply.id and reply.created):
            return False
        with self._lock:
            response = (row.prompt_sha256, reply.id, reply.created)
            came_before = response in self._seen
            self._seen.add(response)
            if came_before and not self._fresh:
                self._ask()
            while self._is_old(reply) and len(self._fresh) < _REPLICAS_TRIED:
                self._ask()
            is_made_up = any(each.id == reply.id for each in self._fresh[:1])
            return not is_made_up and (came_before or self._is_old(reply))

    def _ask(self) -> None:
        self._fresh.append(self._send_probe(probe(None, f"This is request {secrets.token_hex(4)}.")))

    def _is_old(self, reply: Reply) -> bool:
        """Whether the reply looks older than any new one has. `created` is in whole seconds, or may never change."""
        lag = max((each.sent_at - each.created for each in self._fresh if each.created), default=0)
        is_constant = any(each.created == reply.created for each in self._fresh)
        return not is_constant and reply.sent_at - (reply.created or 0) > max(lag, 0) + 1
