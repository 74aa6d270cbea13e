"""Short requests that show how the server counts tokens, and whether it is up."""

import threading

from evalscope_niah.core.rows import RunInfo, Usage
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.recipe import Messages
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.running.budget import Budget
from evalscope_niah.running.server import Failure, Server

_REQUEST = "Reply with the single word OK."
_SNIPPETS = 24


class Prober:
    def __init__(self, plan: Plan, server: Server, budget: Budget, info: RunInfo) -> None:
        self._tokenizer = plan.builder.tokenizer
        self._system = plan.builder.bare(plan.cells[0], plan.problem(plan.cells[0])).messages.system
        self._server = server
        self._budget = budget
        self._info = info
        self._lock = threading.Lock()

    def measure(self, subset: str, system: str | None, text: str = "") -> tuple[int, int] | None:
        """Our count of a request that holds `text`, and the server's. None without usage, or over the cap."""
        messages = Messages(system, f"{text}\n\n{_REQUEST}".lstrip())
        ours = count_request(self._tokenizer, messages)
        held = self._budget.hold(subset, ours)
        if held is None:
            return None
        usage = Usage()
        try:
            usage = self._server.send(messages).usage
        finally:
            self._budget.pay(usage, held)
            with self._lock:
                self._info.probe_usage = self._info.probe_usage.plus(usage)
        return (ours, usage.input_tokens) if usage.input_tokens else None

    def fault(self) -> Failure | None:
        """Why the server cannot answer even a one-line request."""
        try:
            self._server.call(Messages(self._system, _REQUEST))
        except Failure as failure:
            # A rate limit shows that the server is up.
            return None if failure.http_status == 429 and failure.cause == "passing" else failure
        return None


def sample_of(text: str, characters: int) -> str:
    """Whole words from all over `text`, since tokenizers agree more on some passages than on others."""
    if len(text) <= characters:
        return text
    size = max(1, characters // _SNIPPETS)
    snippets = []
    for number in range(_SNIPPETS):
        start = (len(text) - size) * (2 * number + 1) // (2 * _SNIPPETS)
        snippets.append(text[_word_start(text, start) : _word_start(text, start + size)])
    return "".join(snippets)


def _word_start(text: str, offset: int) -> int:
    return next((at + 1 for at in range(offset, min(len(text), offset + 20)) if text[at] in " \n，。"), offset)
