"""Compares `search: bisect` with the full grid on simulated models: python benchmarks/search.py [TRIALS]."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.randomness import Rng
from evalscope_niah.running.search import Search
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings

SWEEP = Settings(context_lengths_max=128000, context_lengths_num_intervals=20)
LENGTHS, DEPTHS = axes.lengths(SWEEP), axes.depths(SWEEP)
CELLS = [Cell("english", "needle", length, depth, 0) for length in LENGTHS for depth in DEPTHS]
# The built-in sends every prompt twice: to the model, and to the judge.
BUILT_IN_TOKENS = 2 * sum(cell.context_length for cell in CELLS)
JUDGE_TOKENS = 250
BANDS = {"all depths": (0, 100), "depths 30-70": (30, 70), "depths 40-60": (40, 60), "depths 10-35": (10, 35)}
ONSETS = {"early": 12000, "midway": 60000, "late": 110000}
DECLINES = {
    "1.0 to 0.5 from 20k": (1.0, 20000, 128000, 0.5),
    "1.0 to 0.3 from 60k": (1.0, 60000, 128000, 0.3),
    "1.0 to 0.0 over 30k-90k": (1.0, 30000, 90000, 0.0),
    "0.98 to 0.7 from 1k": (0.98, 1000, 128000, 0.7),
    "0.96 to 0.4 from 70k": (0.96, 70000, 128000, 0.4),
}

Model = Callable[[Cell], float]


@dataclass
class Outcome:
    steps: int
    """How many of the lengths are within the effective length."""
    tokens: int


def passing_steps(scores: dict[Cell, float]) -> int:
    for step, length in enumerate(LENGTHS):
        seen = [score for cell, score in scores.items() if cell.context_length == length]
        if seen and sum(seen) / len(seen) < SWEEP.threshold:
            return step
    return len(LENGTHS)


def searched(model: Model, batch: int = 10) -> Outcome:
    search = Search(CELLS, SWEEP.threshold, relative=False)
    scores: dict[Cell, float] = {}
    flying: list[Cell] = []
    while True:
        while len(flying) < batch and (cell := search.take()):
            search.started(cell)
            flying.append(cell)
        if not flying:
            return Outcome(passing_steps(scores), sum(cell.context_length + JUDGE_TOKENS for cell in scores))
        cell = flying.pop(0)
        scores[cell] = model(cell)
        search.finished(cell, scores[cell])


def on_the_grid(model: Model) -> int:
    return passing_steps({cell: model(cell) for cell in CELLS})


def sharp(onset: int, band: tuple[int, int]) -> Model:
    return lambda cell: float(cell.context_length <= onset or not band[0] <= cell.depth_percent <= band[1])


def gradual(decline: tuple[float, int, int, float], trials: int) -> tuple[float, float]:
    """The share of trials in which the search is at most one step further off than the grid, and its token share."""
    top, start, end, bottom = decline

    def recall(length: int) -> float:
        return top + (bottom - top) * min(1, max(0, (length - start) / (end - start)))

    truth = sum(recall(length) >= SWEEP.threshold for length in LENGTHS)
    close = tokens = 0
    for trial in range(trials):
        rng = Rng(decline, trial)
        model = {cell: float(rng.random() < recall(cell.context_length)) for cell in CELLS}.__getitem__
        outcome = searched(model)
        close += abs(outcome.steps - truth) <= abs(on_the_grid(model) - truth) + 1
        tokens += outcome.tokens
    return close / trials, tokens / trials / BUILT_IN_TOKENS


def main(trials: int) -> None:
    shares = []
    for when, onset in ONSETS.items():
        for where, band in BANDS.items():
            outcome = searched(sharp(onset, band))
            shares.append(outcome.tokens / BUILT_IN_TOKENS)
            same = outcome.steps == on_the_grid(sharp(onset, band))
            print(f"fails {when}, {where}: 1/{1 / shares[-1]:.1f} of the built-in's tokens; grid's answer: {same}")
    print(f"all sharp models together: 1/{len(shares) / sum(shares):.1f}")
    print(f"never fails: 1/{BUILT_IN_TOKENS / searched(lambda cell: 1.0).tokens:.1f}")
    for name, decline in DECLINES.items():
        close, share = gradual(decline, trials)
        print(f"recall {name}: within a step of the grid's error in {close:.0%}; 1/{1 / share:.1f} of the tokens")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
