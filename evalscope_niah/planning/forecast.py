"""What a plan will send and cost."""

from evalscope_niah.core.cell import AFTER_COLD, Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import FrozenModel
from evalscope_niah.core.rows import Server
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import SLACK
from evalscope_niah.settings.prices import Prices

# From this length on, half the slack is under 0.5% of the prompt.
_COUNTED_BELOW = 2000


class CostRange(FrozenModel):
    low: float
    high: float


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
    """What a prefix cache can serve of shared texts. The cost's low end counts on it, and its high end does not."""
    output_tokens_at_most: int
    max_tokens: int | None
    cost_usd: CostRange | None
    max_cost_usd: float | None
    max_input_tokens: int | None
    max_minutes: float | None
    search: str
    audit: bool
    scorer: str
    tokenizer: str
    sized_by_server: bool
    server: Server | None
    counts_as_found: list[str]
    notes: list[str]


def forecast(plan: Plan, server: Server | None = None) -> Forecast:
    window = server.window if server else None
    plan.announce_window(window, lambda cell: plan.target_within(cell, window))
    inside = [cell for cell in plan.cells if not window or plan.target(cell) <= window]
    counts = {cell: tokens for cell in inside if (tokens := _tokens(plan, cell, plan.target_within(cell, window)))}
    input_tokens = sum(counts.values())
    output_tokens = sum(plan.max_tokens[cell.task] for cell in counts)
    cached = _cached_tokens(plan, counts)
    prices = Prices.of(dict(plan.settings))
    low, high = prices.cost(input_tokens, 0, cached), prices.cost(input_tokens, output_tokens)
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
        cost_usd=None if low is None or high is None else CostRange(low=low, high=high),
        max_cost_usd=plan.settings.max_cost_usd,
        max_input_tokens=plan.settings.max_input_tokens or plan.default_token_cap(window),
        max_minutes=plan.settings.max_minutes,
        search=plan.settings.search,
        audit=plan.settings.audit,
        scorer=plan.scorer,
        tokenizer=plan.builder.tokenizer.name,
        sized_by_server=plan.sized_by_server,
        server=server,
        counts_as_found=plan.counts_as_found(),
        notes=[notice.text for notice in plan.notices],
    )


def _cached_tokens(plan: Plan, counts: dict[Cell, int]) -> int:
    """Of every request that repeats a text, all that stands before the text's end."""
    texts = grouped((cell for cell in counts if plan.texts.of(cell)), plan.first_of_its_text)
    cached = 0
    for cell in [
        *(at for own in texts.values() for at in own[1:]),
        *(at for at in counts if at.condition in AFTER_COLD),
    ]:
        opening, closing = plan.builder.frame(cell, problem := plan.problem(cell))
        if problem.question not in opening:
            cached += counts[cell] - plan.builder.tokenizer.count(closing)
    return cached


def _tokens(plan: Plan, cell: Cell, target: int) -> int:
    if plan.records.too_long(cell):
        return 0
    if target >= _COUNTED_BELOW and not plan.tasks[cell.task].items:
        return target - SLACK // 2
    problem = plan.problem(cell)
    if target >= _COUNTED_BELOW and problem.layout != "fitted":
        return target - SLACK // 2
    try:
        return plan.builder.build(cell, problem, target).tokens
    except DoesNotFit:
        return 0
