"""Our rubric on the host's judges, with its repeats and its aggregation over several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalscope.api.benchmark import DataAdapter
from evalscope.api.judge import (
    CaseVerdict,
    JudgeCase,
    JudgeDefinition,
    JudgeRequest,
    OutputContract,
    ParseResult,
    ReducedVerdict,
)
from evalscope.api.model import ModelOutput, ModelUsage
from pydantic import BaseModel

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.spending import Prices, Usage
from evalscope_niah.grading.judge import Judge, Verdict
from evalscope_niah.grading.rubric import is_whole_verdict, read_verdict
from evalscope_niah.host.client import Client, retries_of
from evalscope_niah.host.http_api import host_messages
from evalscope_niah.host.jobs import greedy_fields, judge_max_tokens
from evalscope_niah.host.secrets import Secrets
from evalscope_niah.planning.forecast import judge_size
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.server.dialect import Dialect
from evalscope_niah.server.endpoint import Concurrency, Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.ledger import Ledger, Size, Stopped

_FAILURES_BEFORE_GIVING_UP = 3


class _Rating(BaseModel):
    verdict: float
    reason: str


class _AnyClearGrade(OutputContract):
    def parse(self, response: str) -> ParseResult:
        if grade := read_verdict(response or ""):
            return ParseResult.success(_Rating(verdict=grade[0], reason=grade[1]))
        return ParseResult.failure(f"The judge's reply holds no grade from 0 to 10: {response[:200]!r}")


@dataclass
class _HostJudge:
    """What the host's executor calls, with our retries."""

    judge_id: str
    endpoint: Endpoint
    max_tokens: int | None
    limited_by: str
    """The setting that `max_tokens` comes from."""
    failures: int = 0

    def generate(self, messages: Sequence[Any]) -> ModelOutput:
        request = Request.single_turn(messages[0].text, messages[1].text)
        # A dead judge gets one try a reply, so that it does not hold up the run.
        send = self.endpoint.attempt if self.failures >= _FAILURES_BEFORE_GIVING_UP else self.endpoint.send
        try:
            reply = send(request, Size(count_request(Tokenizer(), request), self.max_tokens))
        except Stopped as stopped:
            raise ConnectionError(str(stopped)) from None
        except Failure as failure:
            self.failures += 1
            raise ConnectionError(f"{self.endpoint.name} does not answer. {str(failure).rstrip('.')}.") from None
        self.failures = 0
        cut_off = reply.finish_reason in ("length", "window") and not is_whole_verdict(reply.text)
        text = f"(it was cut off: raise {self.limited_by})" if cut_off else reply.text
        output = ModelOutput.from_content(self.judge_id, text)
        output.usage = ModelUsage(
            input_tokens=reply.usage.input_tokens or 0, output_tokens=reply.usage.output_tokens or 0
        )
        return output


def connect_judge(adapter: DataAdapter, plan: Plan, secrets: Secrets, ledger: Ledger, batch: int) -> Judge:
    try:
        executor = adapter.judge_executor
    except Exception as error:
        raise InputError(secrets.removed_from_message(f"judge: it cannot be set up: {error}")) from None

    def with_our_client(judge: Any) -> _HostJudge:
        config, server = judge.model.config, ServerProfile()
        # A verdict shows by itself whether it is whole, so it needs no finish reason.
        complete = ("none", *plan.settings.accept_finish_reasons)
        greedy = greedy_fields(config, judge.eval_type)
        client = Client(lambda: judge.model, secrets, Dialect(server, Notices(), "judge"), complete, greedy=greedy)
        name = f"The judge {judge.model_id} at {secrets.address(judge.api_url or '')}"
        endpoint = Endpoint(name, client, server, Concurrency(batch), ledger, "judge", **retries_of(config))
        # A reply that has a price needs a limit, or no cap and no forecast would hold.
        own = judge_max_tokens(config.model_dump())
        limit = min(own, judge_size(plan).max_tokens or own)
        limited_by = "max_cost_usd, which pays for no longer verdict" if limit < own else "the judge's max_tokens"
        has_a_price = Prices.of(dict(plan.settings), "judge").output
        return _HostJudge(judge.judge_id, endpoint, limit if has_a_price else None, limited_by)

    executor.judges = [with_our_client(judge) for judge in executor.judges]
    case = JudgeCase(case_id="needle", output_contract=_AnyClearGrade(schema_model=_Rating))

    def judge(asked: Request) -> Verdict:
        request = JudgeRequest(messages=host_messages(asked))
        definition = JudgeDefinition.workflow(cases=[case], request=lambda *_: request, reduce=_reduce)
        review = executor.execute(definition, None)
        outputs = [attempt.model_output for attempt in review.attempts if attempt.model_output]
        counts = (output.usage for output in outputs if output.usage)
        usage = Usage.total(
            [Usage(input_tokens=each.input_tokens, output_tokens=each.output_tokens) for each in counts]
        )
        if review.status.is_usable and review.value:
            return Verdict(review.value["acc"], review.metadata.get("reason", ""), usage)
        cause = next((attempt.error for attempt in review.attempts if attempt.error), review.error)
        return Verdict(None, cause.removeprefix("ConnectionError: "), usage, len(outputs) == len(review.attempts))

    return Judge(judge)


def _reduce(verdicts: Sequence[CaseVerdict], context: object) -> ReducedVerdict:
    rating = verdicts[0].value
    return ReducedVerdict(value={"acc": rating.verdict / 10}, metadata={"reason": rating.reason})
