"""The searches on simulated models, through the run's own loop: python benchmarks/search.py [TRIALS] [PART ...]"""

import json
import logging
import sys
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean, median

import numpy as np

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
AT_ONCE = 10
BASE_TOKENS, QUESTION_TOKENS = 500, 60
"""A prompt with no haystack, and what the cache cannot serve of a later question."""
CACHED_PRICE = 0.1
BANDS = {"all depths": (0, 100), "depths 30-70": (30, 70), "depths 40-60": (40, 60), "depths 10-35": (10, 35)}
ONSETS = {"early": 12000, "midway": 60000, "late": 110000}

Model = Callable[[Cell, Cell], float]
"""Gives the score of a cell, which comes with the first cell of its text."""


@dataclass(frozen=True)
class Simulated:
    """A model whose true scores are given by length. They are joined in log length, and the first is also its base."""

    scores: dict[int, float]
    correlation: float = 0
    """Of two cells over one haystack. At 1, haystacks pass or fail whole."""
    parts: int = 1
    """An answer's score is the mean of so many parts."""
    mode: str = "relative"

    def at(self, length: int) -> float:
        return float(np.interp(np.log(max(1, length)), np.log(list(self.scores)), list(self.scores.values())))

    @property
    def mark(self) -> float:
        return THRESHOLD * (self.at(0) if self.mode == "relative" else 1)

    def model(self, trial: int) -> Model:
        def answer(cell: Cell, text: Cell) -> float:
            chance = self.at(cell.context_length)
            luck = np.random.default_rng(Rng(self, trial, text).below(2**32))
            if self.correlation == 1:
                return float(luck.random() < chance)
            if self.correlation and 0 < chance < 1:
                weight = 1 / self.correlation - 1
                chance = luck.beta(chance * weight, (1 - chance) * weight)
            return fmean(Rng(self, trial, cell, part).random() < chance for part in range(self.parts))

        return answer


_CURVES = json.loads(Path(__file__).with_name("published_curves.json").read_text(encoding="utf-8"))["curves"]
PUBLISHED = [Simulated({int(length): score for length, score in curve.items()}) for curve in _CURVES.values()]
_SLOPE = {1000: 0.96, 128000: 0.5}
HARD = {
    "cliff from 0.95 to 0.3": Simulated({16000: 0.95, 17000: 0.3, 128000: 0.3}),
    "cliff from 1 to 0.82": Simulated({16000: 1, 17000: 0.82, 128000: 0.82}),
    "flat 0.82, absolute": Simulated({128000: 0.82}, mode="absolute"),
    "flat 0.82 from a base of 1": Simulated({500: 1, 1000: 0.82, 128000: 0.82}),
    "flat 0.78 from a base of 0.95": Simulated({500: 0.95, 1000: 0.78, 128000: 0.78}),
    "slope, scores in quarters": Simulated(_SLOPE, parts=4),
    "slope, correlation 0.2": Simulated(_SLOPE, 0.2),
    "flat 0.82, correlation 0.2": Simulated({128000: 0.82}, 0.2, mode="absolute"),
    "slope, haystacks fail whole": Simulated(_SLOPE, 1),
    "cliff from 1 to 0.75, haystacks fail whole": Simulated({16000: 1, 17000: 0.75, 128000: 0.75}, 1),
    "flat 0.8, haystacks fail whole": Simulated({128000: 0.8}, 1, mode="absolute"),
}


@dataclass
class Outcome:
    found: EffectiveLength
    rows: list[Row]
    lengths: list[int]

    @property
    def billed_tokens(self) -> float:
        return sum(row.usage.fresh_tokens + CACHED_PRICE * (row.usage.cached_tokens or 0) for row in self.rows)

    def steps(self, tokens: int | None) -> int:
        return sum(length <= (tokens or 0) for length in self.lengths)


@cache
def plan_of(**settings: object) -> Plan:
    extra = {"task": "multi_key", "haystack": "generated", "tokenizer_path": "estimate", **settings}
    job = Job("simulated", "simulated", {"subset_list": ["english"], "extra_params": extra})
    return DESIGNS[job.settings.search].plan(job)


class SimulatedPipeline:
    """Stands in for a server whose cache holds one text, and for the grading."""

    def __init__(self, plan: Plan, model: Model, ledger: Ledger) -> None:
        self.rows: dict[Cell, Row] = {}
        self._plan, self._model, self._ledger, self._held = plan, model, ledger, None

    def starting(self, cells: list[Cell]) -> None:
        pass

    def run(self, cell: Cell, on_reply: Callable) -> Row:
        text, tokens = self._plan.first_of_its_haystack(cell), cell.context_length or BASE_TOKENS
        usage = Usage(input_tokens=tokens, cached_tokens=tokens - QUESTION_TOKENS if text == self._held else 0)
        self._held = text
        size = Size(tokens, 0, cell.subset)
        with self._ledger.entered("model", size) as entry:
            entry.account = Account(reported=usage)
        self._ledger.learn("model", size, usage)
        answer = {"state": State.OK, "score": self._model(cell, text), "response": "", "usage": usage}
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


def searched(model: Model, **settings: object) -> Outcome:
    plan = plan_of(**settings)
    design, server, ledger = DESIGNS[plan.settings.search], ServerProfile(), Ledger(dict(plan.settings), Spent())
    ledger.defaults = Caps(fresh_tokens=design.extent(plan).default_token_cap)
    endpoint = Endpoint("simulated", None, server, Concurrency(AT_ONCE), ledger)
    pipeline = SimulatedPipeline(plan, model, ledger)
    admission = Admission(plan, endpoint, ContextWindow(server, plan.budgets))
    InOrder(pipeline, admission).send(design.schedule(plan, plan.cells, {}, server), lambda cell: None, lambda: None)
    rows = list(pipeline.rows.values())
    left = [plan.row(cell).unscored(State.NOT_NEEDED, None) for cell in plan.cells if cell not in pipeline.rows]
    threshold = Threshold(plan.settings.threshold, plan.settings.threshold_mode)
    return Outcome(effective_length([*rows, *left], threshold), rows, axes.lengths(plan.settings))


def on_the_grid(model: Model) -> int:
    """The steps that a full grid gives."""
    cells = ([Cell("english", "multi_key", length, depth, 0) for depth in DEPTHS] for length in LENGTHS)
    means = (fmean(model(cell, cell) for cell in column) for column in cells)
    return next((step for step, mean in enumerate(means) if mean < THRESHOLD), len(LENGTHS))


def sharp(onset: int, band: tuple[int, int]) -> Model:
    return lambda cell, _: float(cell.context_length <= onset or not band[0] <= cell.depth_percent <= band[1])


def auto_trial(truth: Simulated, trial: int) -> dict[str, float]:
    """One run of `--auto`, for one task and language, up to the curve's longest length."""
    top = max(truth.scores)
    outcome = searched(truth.model(trial), auto=True, context_lengths_max=top, threshold_mode=truth.mode)
    found, lengths = outcome.found, outcome.lengths
    steps = next((step for step, length in enumerate(lengths) if truth.at(length) < truth.mark), len(lengths))
    low, high = outcome.steps(found.low), outcome.steps(found.high)
    return {
        "windows": outcome.billed_tokens / top,
        "requests": len(outcome.rows),
        "narrow": high - low <= 2,
        "covers": low <= steps <= high,
        "error": outcome.steps(found.tokens) - steps,
        "false low end": bool(found.low) and truth.at(found.low) < truth.mark - 0.02,
        "capped": found.is_open,
    }


def bisect_trial(truth: Simulated, trial: int) -> tuple[bool, float]:
    """Whether `bisect` is at most one step further from the truth than the grid, and its share of the tokens."""
    model = truth.model(trial)
    outcome = searched(model, search="bisect", **SWEEP)
    steps = next((step for step, length in enumerate(LENGTHS) if truth.at(length) < THRESHOLD), len(LENGTHS))
    is_close = abs(outcome.steps(outcome.found.tokens) - steps) <= abs(on_the_grid(model) - steps) + 1
    return is_close, outcome.billed_tokens / BUILT_IN_TOKENS


def in_parallel(trial: Callable, models: Iterable[Simulated], trials: int) -> list:
    with Pool() as pool:
        return pool.starmap(trial, [(model, number) for model in models for number in range(trials)], chunksize=1)


def describe(name: str, results: list[dict[str, float]]) -> None:
    mean = {key: fmean(result[key] for result in results) for key in results[0]}
    shares = ", ".join(f"{key} {mean[key]:.1%}" for key in ("narrow", "covers", "false low end", "capped"))
    requests = median(result["requests"] for result in results)
    costs = f"{mean['windows']:.1f} billed windows, {requests:,.0f} requests"
    print(f"{name}, {len(results)} trials: {costs}, {shares}, mean error {mean['error']:+.2f} steps", flush=True)


def report_published(trials: int) -> None:
    describe("auto, published curves", in_parallel(auto_trial, PUBLISHED, max(1, trials // 10)))


def report_hard(trials: int) -> None:
    for name, truth in HARD.items():
        describe(f"auto, {name}", in_parallel(auto_trial, [truth], trials))


def report_bisect(trials: int) -> None:
    models = [sharp(onset, band) for onset in ONSETS.values() for band in BANDS.values()] + [lambda *_: 1.0]
    for shared in (False, True):
        outcomes = [searched(model, search="bisect", shared_haystack=shared, **SWEEP) for model in models]
        same = sum(each.steps(each.found.tokens) == on_the_grid(m) for each, m in zip(outcomes, models, strict=True))
        shares = [outcome.billed_tokens / BUILT_IN_TOKENS for outcome in outcomes]
        tokens = f"{fmean(shares):.1%} of the built-in's tokens, at most {max(shares):.1%}"
        print(f"bisect, sharp, shared {shared}: {same} of {len(models)} as the grid, {tokens}", flush=True)
    close, shares = zip(*in_parallel(bisect_trial, PUBLISHED, max(1, trials // 10)), strict=True)
    print(f"bisect, published curves: {fmean(close):.0%} within a step of the grid, {fmean(shares):.1%} of the tokens")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    PARTS = {"published": report_published, "hard": report_hard, "bisect": report_bisect}
    for part in sys.argv[2:] or PARTS:
        PARTS[part](int(sys.argv[1]) if len(sys.argv) > 1 else 60)
