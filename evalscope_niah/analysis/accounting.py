"""What a run used, and why cells have no score."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import mode

from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel, optional
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.spending import Prices, Usage
from evalscope_niah.core.states import State
from evalscope_niah.store.scores import haystack_of


class Tokens(FrozenModel):
    input_tokens: int
    output_tokens: int
    cached_tokens: int | None = optional()
    """Among the input tokens."""
    cached_by_timing: int | None = optional()
    cache_write_tokens: int | None = optional()


class Spending(FrozenModel):
    usage: Tokens
    unreported_input_tokens: int
    """Our own count of the answered prompts for which the server gave none."""
    cost_usd: float | None
    probe_usage: Tokens
    probe_cost_usd: float | None
    judge_usage: Tokens
    judge_cost_usd: float | None
    total_cost_usd: float | None
    """As the caps count it: with the probes, the judge, and the worst case of requests that got no report."""
    judge_failures: int
    judge_disagreements: int
    token_ratio: float | None


class Unscored(FrozenModel):
    """The cells that lack a score for one cause."""

    cells: int
    usual_reason: str | None


class Sharing(FrozenModel):
    """The answered questions that followed another over the same haystack, and how many the cache served."""

    texts: int
    later_questions: int
    cache_hits: int | None
    """None where the server does not say."""


def sharing(rows: Iterable[Row]) -> Sharing | None:
    haystacks = grouped((row for row in rows if row.shared_text is not None and row.response is not None), haystack_of)
    if not haystacks:
        return None
    # The first question of a haystack is the one that the cache served least.
    later = [row.usage for own in haystacks.values() for row in sorted(own, key=lambda row: row.usage.is_cache_hit)[1:]]
    is_reported = any(usage.cached_tokens is not None for usage in later)
    hits = sum(usage.is_cache_hit for usage in later) if is_reported else None
    return Sharing(texts=len(haystacks), later_questions=len(later), cache_hits=hits)


def account(run: Run) -> Spending:
    prices = Prices.of(run.info.settings)
    # The rows of a run that was killed have no price yet.
    priced = (prices.cost_of(row.billed) if row.cost_usd is None else row.cost_usd for row in run.rows)
    costs = [cost for cost in priced if cost is not None]
    verdicts = [row.judge for row in run.rows if row.judge]
    answered = (row for row in run.rows if row.is_scored or row.response is not None)
    settings, spent, cells = run.info.settings, run.info.spent, Usage.total([row.usage for row in run.rows])
    probes = spent.model.reported.less(cells)
    return Spending(
        usage=Tokens(**dict(cells)),
        unreported_input_tokens=sum(row.prompt_tokens or 0 for row in answered if not row.usage.input_tokens),
        cost_usd=math.fsum(costs) if costs else None,
        probe_usage=Tokens(**dict(probes)),
        probe_cost_usd=prices.cost_of(probes),
        judge_usage=Tokens(**dict(Usage.total([spent.judge.reported]))),
        judge_cost_usd=Prices.of(settings, "judge").cost_of(spent.judge.usage),
        total_cost_usd=spent.cost(settings),
        judge_failures=sum(verdict.error is not None for verdict in verdicts),
        judge_disagreements=sum(verdict.disagrees for verdict in verdicts),
        token_ratio=token_ratio(run.rows),
    )


def token_ratio(rows: Iterable[Row]) -> float | None:
    """The server's count of the answered prompts over ours."""
    counts = [(row.usage.input_tokens, row.prompt_tokens) for row in rows if row.is_scored]
    both = [(theirs, ours) for theirs, ours in counts if theirs and ours]
    return sum(theirs for theirs, _ in both) / sum(ours for _, ours in both) if both else None


def scorers(rows: Iterable[Row]) -> dict[str, int]:
    return dict(Counter(row.scorer for row in rows if row.is_scored and row.scorer).most_common())


def providers(rows: Iterable[Row]) -> dict[str, int]:
    return dict(Counter(row.provider for row in rows if row.is_scored and row.provider).most_common())


def unscored(rows: Iterable[Row]) -> dict[State, Unscored]:
    causes = {}
    for state, cells in grouped((row for row in rows if not row.is_scored), lambda row: row.state).items():
        reasons = [row.reason for row in cells if row.reason]
        causes[state] = Unscored(cells=len(cells), usual_reason=mode(reasons) if reasons else None)
    return causes
