"""The searches on simulated models, through the run's own loop: python benchmarks/search.py [TRIALS] [PART ...]"""

import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from evalscope_niah.analysis.effective import EffectiveLength, effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.randomness import Rng
from evalscope_niah.core.rows import Row
from evalscope_niah.core.spending import Account, Spent, Usage
from evalscope_niah.core.states import State
from evalscope_niah.designs import DESIGNS
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running.dispatch import Admission, Dispatcher
from evalscope_niah.server.endpoint import Concurrency, Endpoint
from evalscope_niah.server.ledger import Caps, Ledger, Size
from evalscope_niah.server.window import ContextWindow
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings

SWEEP = {"context_lengths_max": 128000, "context_lengths_num_intervals": 20}
LENGTHS, DEPTHS = axes.lengths(Settings(**SWEEP)), axes.depths(Settings(**SWEEP))
THRESHOLD = Threshold().value
# The built-in sends every prompt twice: to the model, and to the judge.
BUILT_IN_TOKENS = 2 * len(DEPTHS) * sum(LENGTHS)
JUDGE_TOKENS = 250
AT_ONCE = 10
QUESTION_TOKENS = 60
"""What the cache cannot serve of a later question."""
BANDS = {"all depths": (0, 100), "depths 30-70": (30, 70), "depths 40-60": (40, 60), "depths 10-35": (10, 35)}
ONSETS = {"early": 12000, "midway": 60000, "late": 110000}
DECLINES = {
    "1.0 to 0.0 over 30k-90k": (1.0, 30000, 90000, 0.0),
    "1.0 to 0.3 from 60k": (1.0, 60000, 128000, 0.3),
    "1.0 to 0.5 from 20k": (1.0, 20000, 128000, 0.5),
    "0.96 to 0.4 from 70k": (0.96, 70000, 128000, 0.4),
    "0.98 to 0.7 from 1k": (0.98, 1000, 128000, 0.7),
}

Model = Callable[[Cell], float]
Decline = tuple[float, int, int, float]


@dataclass
class Outcome:
    found: EffectiveLength
    tokens: int
    """Fresh ones. Unshared cells also pay for a judge, as the plain needle may; no task that shares has one."""

    @property
    def steps(self) -> int:
        return sum(length <= (self.found.tokens or 0) for length in LENGTHS)


@cache
def plan_of(search: str, shared: bool, mode: str = "absolute") -> Plan:
    extra = {**SWEEP, "task": "multi_key", "haystack": "generated", "tokenizer_path": "estimate"}
    extra |= {"search": search, "shared_haystack": shared, "threshold_mode": mode}
    return DESIGNS[search].plan(Job("simulated", "simulated", {"subset_list": ["english"], "extra_params": extra}))


class SimulatedPipeline:
    """Stands in for a server whose cache holds one text, and for the grading."""

    def __init__(self, plan: Plan, model: Model, ledger: Ledger) -> None:
        self.rows: dict[Cell, Row] = {}
        self._plan, self._model, self._ledger, self._held = plan, model, ledger, None

    def starting(self, cells: list[Cell]) -> None:
        pass

    def run(self, cell: Cell, on_reply: Callable) -> Row:
        text, tokens = self._plan.first_of_its_text(cell), cell.context_length
        usage = Usage(input_tokens=tokens, cached_tokens=tokens - QUESTION_TOKENS if text == self._held else 0)
        self._held = text
        size = Size(tokens, 0, cell.subset)
        with self._ledger.entered("model", size) as entry:
            entry.account = Account(reported=usage)
        self._ledger.learn("model", size, usage)
        answer = {"state": State.OK, "score": self._model(cell), "response": "", "usage": usage}
        row = self.rows[cell] = self._plan.row(cell).with_(**answer, prompt_tokens=tokens)
        on_reply(row, None)
        return row


class InOrder(Dispatcher):
    """The run's own loop, with replies that come in the order of their requests, so that a trial can be repeated."""

    def __init__(self, pipeline: SimulatedPipeline, admission: Admission) -> None:
        super().__init__(pipeline, admission, AT_ONCE)
        self._waiting = deque()

    def _spawn(self, work: Callable, then: Callable) -> None:
        self._open += 1
        self._waiting.append((work, then))

    def _wait(self) -> None:
        work, then = self._waiting.popleft()
        row = work()
        super()._wait()
        self._open -= 1
        then(row)


def searched(model: Model, search: str = "bisect", shared: bool = False, mode: str = "absolute") -> Outcome:
    plan = plan_of(search, shared, mode)
    design, server, ledger = DESIGNS[search], ServerProfile(), Ledger(dict(plan.settings), Spent())
    ledger.defaults = Caps(fresh_tokens=design.extent(plan).default_token_cap)
    endpoint = Endpoint("simulated", None, server, Concurrency(AT_ONCE), ledger)
    pipeline = SimulatedPipeline(plan, model, ledger)
    admission = Admission(plan, endpoint, ContextWindow(server, plan.budgets))
    InOrder(pipeline, admission).send(design.schedule(plan, plan.cells, {}, server), lambda cell: None)
    rows = pipeline.rows
    tokens = sum(row.usage.fresh_tokens + JUDGE_TOKENS * (not shared) for row in rows.values())
    left = [plan.row(cell).unscored(State.NOT_NEEDED, None) for cell in plan.cells if cell not in rows]
    return Outcome(effective_length([*rows.values(), *left], Threshold(mode=mode)), tokens)


def on_the_grid(model: Model) -> int:
    passes = (fmean(model(Cell("english", "multi_key", length, at, 0)) for at in DEPTHS) for length in LENGTHS)
    return next((step for step, mean in enumerate(passes) if mean < THRESHOLD), len(LENGTHS))


def sharp(onset: int, band: tuple[int, int]) -> Model:
    return lambda cell: float(cell.context_length <= onset or not band[0] <= cell.depth_percent <= band[1])


def recall(decline: Decline, length: int) -> float:
    top, start, end, bottom = decline
    return top + (bottom - top) * min(1, max(0, (length - start) / (end - start)))


def noisy(decline: Decline, trial: int, whole_texts: bool = False) -> Model:
    """Its errors are independent, or else it fails all questions over a text at once."""

    def model(cell: Cell) -> float:
        luck = Rng(decline, trial, cell.context_length, cell.seed, whole_texts or cell.depth_percent).random()
        return float(luck < recall(decline, cell.context_length))

    return model


def truth(decline: Decline, mark: float = THRESHOLD) -> int:
    return max((length for length in LENGTHS if recall(decline, length) >= mark), default=0)


def gradual(decline: Decline, trials: int, shared: bool = False) -> tuple[float, float]:
    """The share of trials in which `bisect` is at most one step further off than the grid, and its token share."""
    steps, close, tokens = LENGTHS.index(truth(decline)) + 1, 0, 0
    for trial in range(trials):
        outcome = searched(model := noisy(decline, trial), shared=shared)
        close += abs(outcome.steps - steps) <= abs(on_the_grid(model) - steps) + 1
        tokens += outcome.tokens
    return close / trials, tokens / trials / BUILT_IN_TOKENS


def settled(decline: Decline, trials: int, shared: bool, whole_texts: bool = False) -> tuple[float, float, float]:
    """The shares of trials in which the range holds the truth and is settled, and the token share."""
    outcomes = [searched(noisy(decline, trial, whole_texts), "settle", shared) for trial in range(trials)]
    covered = fmean(each.found.low <= truth(decline) <= each.found.high for each in outcomes)
    narrow = fmean(bool(each.found.settled) for each in outcomes)
    return covered, narrow, fmean(each.tokens for each in outcomes) / BUILT_IN_TOKENS


def report_sharp(trials: int) -> None:
    for shared in (False, True):
        models = [sharp(onset, band) for onset in ONSETS.values() for band in BANDS.values()]
        outcomes = [searched(model, shared=shared) for model in models]
        same = sum(outcome.steps == on_the_grid(model) for outcome, model in zip(outcomes, models, strict=True))
        times = BUILT_IN_TOKENS / fmean(outcome.tokens for outcome in outcomes)
        never = BUILT_IN_TOKENS / searched(lambda cell: 1.0, shared=shared).tokens
        print(f"sharp, shared {shared}: {same} of {len(models)} as the grid, {times:.1f}x fewer; perfect {never:.1f}x")


def report_bisect(trials: int) -> None:
    for shared in (False, True):
        shares = []
        for name, decline in DECLINES.items():
            close, share = gradual(decline, trials, shared)
            shares.append(share)
            print(f"bisect, shared {shared}, {name}: {close:.0%} within a step of the grid, {1 / share:.1f}x fewer")
        print(f"bisect, shared {shared}, summed: {1 / fmean(shares):.1f}x fewer")


def report_settle(trials: int) -> None:
    declines = {**DECLINES, "0.86 to 0.83, all near the threshold": (0.86, 1000, 128000, 0.83)}
    for kind, options in {"shared": (True,), "whole texts fail": (True, True), "unshared": (False,)}.items():
        for name, decline in declines.items():
            covered, narrow, share = settled(decline, trials, *options)
            print(f"settle, {kind}, {name}: covers {covered:.1%}, settled {narrow:.0%}, {1 / share:.1f}x fewer")


if __name__ == "__main__":
    PARTS = {"sharp": report_sharp, "bisect": report_bisect, "settle": report_settle}
    for part in sys.argv[2:] or PARTS:
        PARTS[part](int(sys.argv[1]) if len(sys.argv) > 1 else 200)
