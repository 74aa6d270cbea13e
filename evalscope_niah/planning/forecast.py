"""What a plan will send and cost: what is likely, and what it cannot pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import Field

from evalscope_niah.core.cell import AFTER_COLD, Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.profile import CacheRules, ServerProfile
from evalscope_niah.core.run import JUDGED, DesignName
from evalscope_niah.core.spending import Account, Prices, Spent, Usage, dollars
from evalscope_niah.grading.judge import TRIALS
from evalscope_niah.grading.rubric import MOST_REPLY_SHOWN
from evalscope_niah.planning.calibration import calibration_probes
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import SLACK
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.server.ledger import UNKNOWN_RATIO, Caps, Size
from evalscope_niah.server.probes import PROBE_MAX_TOKENS
from evalscope_niah.server.truncation import ADDED_TOKENS
from evalscope_niah.server.window import FIRST_THINKING_TOKENS, MORE_ROOM, MOST_THINKING_TOKENS, ContextWindow

# From this length on, half the slack is under 0.5% of the prompt.
_COUNTED_BELOW = 2000
# The first probes of a series, for thinking, tools, truncation and a known answer, take less than this.
_PROBES = Usage(input_tokens=2000, output_tokens=700)
_MOST_PER_CALIBRATED_TOKEN = 1.05
# A tokenizer that was not made for Chinese takes two or three tokens for a character. SmolLM2's counts 2.3 times ours.
_MOST_PER_CHINESE_TOKEN = 2.5
_JUDGE_PROMPT, _LEAST_VERDICT = 600, 256
N = TypeVar("N", int, float)


class CostRange(FrozenModel):
    low: float
    """The planned cells' input, with the cache hits that shared haystacks allow."""
    planned: float
    """The planned cells, with no cache hits and each reply at its budget."""
    high: float
    """With all that may come on top. See `Bound`."""


@dataclass(frozen=True)
class Extent:
    """How far a run's design may go beyond its planned cells."""

    added_cells: Sequence[Cell] = ()
    """The most that it may add."""
    is_open_ended: bool = False
    """Whether it adds cells until a cap stops it."""
    default_token_cap: int | None = None
    """The cap that holds where the user has set none on tokens or cost."""


class Bound(FrozenModel):
    """The most that a run can spend: with probes, controls, added cells, the judge, and replies that are asked again.

    Only attempts that fail and are billed all the same come on top. None: only the other figure limits it.
    """

    fresh_tokens: int | None
    usd: float | None
    defaults: Caps = Field(exclude=True)
    """The caps that hold the run to these figures, where nothing else would."""

    def __str__(self) -> str:
        tokens = "" if self.fresh_tokens is None else f"{self.fresh_tokens:,} fresh input tokens"
        return " and ".join(filter(None, (tokens, "" if self.usd is None else dollars(self.usd))))


class Forecast(FrozenModel):
    model: str
    subsets: list[str]
    tasks: list[str]
    context_lengths: list[int]
    depth_percents: list[int | float]
    seeds: list[int]
    cells: int
    controls: int
    """How many of the cells are controls and ablations."""
    cells_that_do_not_fit: int
    cells_over_the_window: int
    input_tokens: int
    fresh_input_tokens: int
    cached_input_tokens: int
    """What a prefix cache can serve of shared haystacks. Only the cost's low end counts on it."""
    output_tokens_at_most: int
    """For the planned cells, each asked once."""
    at_most: Bound
    max_tokens: int | None
    cost_usd: CostRange | None
    max_cost_usd: float | None
    max_input_tokens: int | None
    max_minutes: float | None
    design: DesignName
    search: str
    audit: bool
    scorer: str
    tokenizer: str
    sized_by_server: bool
    server: dict[str, Any] | None
    counts_as_found: list[str]
    notes: list[str]


def bound_of(plan: Plan, extent: Extent, window: ContextWindow, cache: CacheRules) -> Bound:
    settings = plan.settings
    cells = [*plan.cells, *extent.added_cells]
    cells = [cell for cell in cells if not (window.rules_out(cell) or plan.records.too_long(cell))]
    spent = _worst_case(plan, cells, cache)
    is_capped = settings.max_input_tokens is not None or settings.max_cost_usd is not None
    defaults = Caps(fresh_tokens=None if is_capped else extent.default_token_cap)
    token_cap = settings.max_input_tokens or defaults.fresh_tokens
    tokens, usd = _least(spent.fresh_tokens, token_cap), spent.cost(dict(settings))
    if extent.is_open_ended:
        # A cap on fresh tokens does not limit what the cache serves or the model writes, so this figure is a cap too.
        tokens = token_cap
        if usd is not None and settings.max_cost_usd is None and token_cap:
            usd += _cost_of_added_seeds(plan, cells, token_cap)
            defaults = replace(defaults, usd=usd)
        else:
            usd = settings.max_cost_usd
    return Bound(fresh_tokens=tokens, usd=_least(usd, settings.max_cost_usd), defaults=defaults)


def forecast(plan: Plan, design: DesignName, extent: Extent, server: ServerProfile | None) -> Forecast:
    window = ContextWindow(server or ServerProfile(), plan.budgets)
    window.announce(plan.cells, plan.notices)
    inside = [cell for cell in plan.cells if not window.rules_out(cell)]
    counts = {cell: tokens for cell in inside if (tokens := _tokens(plan, cell, window.prompt_tokens(cell)))}
    cache = server.cache if server else CacheRules()
    input_tokens = sum(counts.values()) + sum(map(plan.sent_ahead, counts))
    cached, written = _cache_use(plan, counts, cache)
    output_tokens = sum(plan.budgets.by_task[cell.task] for cell in counts)
    prices, bound, cost = Prices.of(dict(plan.settings)), bound_of(plan, extent, window, cache), None
    if bound.usd is not None:
        low = prices.cost(input_tokens, 0, cached, written) or 0.0
        planned = prices.cost(input_tokens, output_tokens, 0, written) or 0.0
        cost = CostRange(low=low, planned=planned, high=bound.usd)
    grid = [cell for cell in plan.cells if cell.variant is None]
    return Forecast(
        model=plan.job.model_id,
        subsets=list(plan.subsets),
        tasks=list(plan.tasks),
        context_lengths=sorted({cell.context_length for cell in grid}),
        depth_percents=sorted({cell.depth_percent for cell in grid}),
        seeds=sorted({cell.seed for cell in grid}),
        cells=len(plan.cells),
        controls=len(plan.cells) - len(grid),
        cells_that_do_not_fit=len(plan.cells) - len(counts),
        cells_over_the_window=len(plan.cells) - len(inside),
        input_tokens=input_tokens,
        fresh_input_tokens=input_tokens - cached,
        cached_input_tokens=cached,
        output_tokens_at_most=output_tokens,
        max_tokens=plan.job.max_tokens,
        at_most=bound,
        cost_usd=cost,
        max_cost_usd=plan.settings.max_cost_usd,
        max_input_tokens=plan.settings.max_input_tokens or bound.defaults.fresh_tokens,
        max_minutes=plan.settings.max_minutes,
        design=design,
        search=plan.settings.search,
        audit=plan.settings.audit,
        scorer=plan.scorer,
        tokenizer=plan.builder.tokenizer.name,
        sized_by_server=plan.sized_by_server,
        server=server.for_reports() if server else None,
        counts_as_found=plan.counts_as_found(),
        notes=[notice.text for notice in plan.notices],
    )


def judge_size(plan: Plan) -> Size:
    """The size of a request to the judge. Under a small cap its reply is kept shorter, or none could be afforded."""
    cap, price = plan.settings.max_cost_usd, Prices.of(dict(plan.settings), "judge").output
    most = plan.job.judge_max_tokens
    if cap is not None and price:
        most = min(most, max(_LEAST_VERDICT, int(cap / 2 / price * 1e6)))
    return Size(_JUDGE_PROMPT, most)


def verdicts_on(plan: Plan, cell: Cell) -> int:
    """How many requests to a judge the cell's reply may take."""
    if plan.scorer not in JUDGED or not (problem := plan.problem(cell)).free_text:
        return 0
    return max(1, len(problem.references)) * plan.job.verdicts_per_reply


def ratios_above_the_usual(plan: Plan) -> dict[str | None, float]:
    """The server's most tokens for one of ours, in each subset where that may be above `UNKNOWN_RATIO`."""
    is_a_guess = plan.fallback_tokenizer_notice and not plan.sized_by_server
    return {"chinese": _MOST_PER_CHINESE_TOKEN} if is_a_guess else {}


def _worst_case(plan: Plan, cells: Sequence[Cell], cache: CacheRules) -> Spent:
    subsets = grouped(cells, lambda cell: cell.subset).values()
    model = Usage.total([_models_worst_case(plan, of_a_subset) for of_a_subset in subsets])
    if cache.marker:
        model = model.model_copy(update={"cache_write_tokens": model.input_tokens})
    return Spent(model=Account(unreported=model), judge=Account(unreported=_judges_worst_case(plan, cells)))


def _models_worst_case(plan: Plan, cells: Sequence[Cell]) -> Usage:
    """The most tokens that the model may take for one subset's cells, with their probes."""
    ratio = 1.0
    if plan.sized_by_server:
        ratio = _MOST_PER_CALIBRATED_TOKEN
    elif plan.fallback_tokenizer_notice:
        ratio = ratios_above_the_usual(plan).get(cells[0].subset, UNKNOWN_RATIO)
    prompts = replies = 0.0
    for cell in cells:
        budgets = _budgets(plan, cell)
        prompts, replies = prompts + len(budgets) * plan.most_tokens(cell), replies + sum(budgets)
        if ahead := plan.sent_ahead(cell):
            prompts, replies = prompts + len(budgets) * ahead, replies + len(budgets) * PROBE_MAX_TOKENS
    for series in grouped(cells, lambda cell: cell.series).values():
        # The check for truncation may send one prompt of each length again.
        lengths = {plan.target(cell) for cell in series}
        prompts += sum(lengths) + ADDED_TOKENS * len(lengths) + (_PROBES.input_tokens or 0)
        replies += _budgets(plan, series[0])[-1] * (len(lengths) + 1) + (_PROBES.output_tokens or 0)
        if plan.sized_by_server:
            probes = calibration_probes(max(lengths), len({cell.seed for cell in series}))
            prompts, replies = prompts + (probes.input_tokens or 0), replies + (probes.output_tokens or 0)
    return Usage(input_tokens=math.ceil(prompts * ratio), output_tokens=math.ceil(replies))


def _budgets(plan: Plan, cell: Cell) -> list[int]:
    """The `max_tokens` of each time that the cell may be asked. A default grows after a cut, and for thinking."""
    first = plan.budgets.by_task[cell.task]
    if plan.budgets.is_users:
        return [first]
    return sorted([first, MORE_ROOM * first, FIRST_THINKING_TOKENS, MOST_THINKING_TOKENS])


def _judges_worst_case(plan: Plan, cells: Sequence[Cell]) -> Usage:
    if plan.scorer not in JUDGED:
        return Usage()
    size, trials = judge_size(plan), TRIALS * len(plan.subsets) * plan.job.verdicts_per_reply
    requests, prompts = trials, trials * size.tokens
    for cell in cells:
        if verdicts := verdicts_on(plan, cell):
            problem = plan.problem(cell)
            # The judge reads the question, the references or else the context, and a reply by its two ends.
            texts = [problem.question, *problem.needles, *(text for fact in problem.references for text in fact)]
            tokens = size.tokens + sum(map(Tokenizer().count, texts)) + min(_budgets(plan, cell)[-1], MOST_REPLY_SHOWN)
            requests, prompts = requests + verdicts, prompts + verdicts * tokens
    return Usage(input_tokens=math.ceil(prompts * UNKNOWN_RATIO), output_tokens=requests * (size.max_tokens or 0))


def _cost_of_added_seeds(plan: Plan, cells: Sequence[Cell], fresh_tokens: int) -> float:
    """The cost of as many more rounds of the grid as the fresh tokens allow, if shared haystacks are cached."""
    grid = [cell for cell in cells if cell.variant is None and not plan.is_added(cell)]
    tokens = sum(map(plan.target, grid))
    fresh = sum(map(plan.target, set(map(plan.first_of_its_haystack, grid))))
    replies = sum(plan.budgets.by_task[cell.task] for cell in grid)
    cost = Prices.of(dict(plan.settings)).cost(tokens, replies, tokens - fresh) or 0.0
    return cost * fresh_tokens / max(1, fresh)


def _least(figure: N | None, cap: N | None) -> N | None:
    return figure if cap is None or figure is None else min(figure, cap)


def _cache_use(plan: Plan, counts: dict[Cell, int], cache: CacheRules) -> tuple[int, int]:
    """The tokens that the cache will serve, and those that are billed for being written to it."""

    def before_the_question(cell: Cell) -> int:
        opening, closing = plan.builder.frame(cell, problem := plan.problem(cell))
        tokens = 0 if problem.question in opening else counts[cell] - plan.builder.tokenizer.count(closing)
        return tokens if tokens >= cache.least_tokens else 0

    haystacks = grouped((cell for cell in counts if plan.shared.of(cell)), plan.first_of_its_haystack).values()
    cached = sum(before_the_question(cell) for cells in haystacks for cell in cells[cache.misses :])
    if cache.marker == "prompt_cache_breakpoint":  # Each prompt also gets one at its end, unasked.
        return cached, sum(tokens for tokens in counts.values() if tokens >= cache.least_tokens) - cached
    if cache.marker:
        return cached, sum(before_the_question(cells[0]) for cells in haystacks if len(cells) > 1)
    # An audit's requests carry no marker, so they hit only a cache that needs none.
    cached += sum(before_the_question(cell) for cell in counts if cell.condition in AFTER_COLD)
    return cached + sum(tokens for tokens in map(plan.sent_ahead, counts) if tokens >= cache.least_tokens), 0


def _tokens(plan: Plan, cell: Cell, target: int) -> int:
    """The likely size of the cell's prompt, or 0 if it cannot be built."""
    if plan.records.too_long(cell):
        return 0
    if target >= _COUNTED_BELOW and not (plan.tasks[cell.task].items and plan.problem(cell).layout == "fitted"):
        return target - SLACK // 2
    try:
        return plan.builder.build(cell, plan.problem(cell), target).tokens
    except DoesNotFit:
        return 0
