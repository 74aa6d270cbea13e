"""Sizes prompts in the server's tokens, for a model whose tokenizer is not public."""

from functools import cache, partial

import numpy as np

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.planning.plan import Plan
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import Counts, Prober, probe, sample_of

Points = list[tuple[float, float]]

# In the server's tokens, and safely under the smallest default window in use, Ollama's 2,048.
_PROBE_TOKENS = 1600
_LEAST_PROBE_TOKENS = 200
_SEEDS_PROBED = 4
_SAMPLED_TOKENS = 1_000_000


class Calibration:
    """Per subset, task and seed, points that map our count of a request to the server's."""

    def __init__(self, points: dict[str, Points]) -> None:
        self.points = points

    def to_ours(self, cell: Cell, tokens: int) -> int:
        points = self._find(cell)
        return int(np.interp(tokens, *np.transpose(points)[::-1])) if points else tokens

    def to_servers(self, cell: Cell, tokens: int) -> int:
        points = self._find(cell)
        return round(np.interp(tokens, *np.transpose(points))) if points else tokens

    def _find(self, cell: Cell) -> Points | None:
        return self.points.get(_key(cell, cell.seed)) or self.points.get(_key(cell, None))


def calibrate(plan: Plan, prober: Prober, window: int | None = None) -> dict[str, Points]:
    """Raises `Failure`."""
    lines: dict[tuple[str, str], dict[int, list[Cell]]] = {}
    for cell in plan.cells:
        if cell.variant is None:
            lines.setdefault((cell.subset, cell.task), {}).setdefault(cell.seed, []).append(cell)
    points: dict[str, Points] = {}
    sampler = _Sampler(prober, window)
    for seeds in lines.values():
        probed = {seed: _curve(plan, sampler, seeds[seed]) for seed in list(seeds)[:_SEEDS_PROBED]}
        cell = next(iter(seeds.values()))[0]
        points.update({_key(cell, seed): curve for seed, curve in probed.items()})
        ours = [point[0] for point in probed[cell.seed]]
        mean = np.mean([np.interp(ours, *np.transpose(curve)) for curve in probed.values()], axis=0)
        points[_key(cell, None)] = list(zip(ours, mean.tolist(), strict=True))
    return points


class _Sampler:
    """Has the server count samples of text, each small enough for its window."""

    def __init__(self, prober: Prober, window: int | None) -> None:
        self.window = window or _SAMPLED_TOKENS
        self._tokens = min(_PROBE_TOKENS, self.window * 0.6)
        self._measure = cache(prober.measure)

    def counts(self, system: str | None, text: str = "") -> Counts:
        counts = self._measure(probe(system, text))
        if counts is None:
            raise Failure("The server reports no token usage.", kind="rejected")
        return counts

    def ratio(self, system: str | None, text: str, tokens: int, guess: float) -> float:
        """The server's tokens for each of ours. The whole text has `tokens` of ours."""
        empty = self.counts(system)
        while True:
            try:
                ours, theirs = self.counts(
                    system, sample_of(text, int(len(text) * self._tokens / guess / max(1, tokens)))
                )
                # A count at the window, or at a usual size of one, may be of a prompt that was cut.
                if self._tokens < _LEAST_PROBE_TOKENS or not (theirs >= self.window - 2 or theirs in (512, 1024, 2048)):
                    break
            except Failure as failure:
                if failure.kind != "too_long" or self._tokens < _LEAST_PROBE_TOKENS:
                    raise
            self._tokens /= 2
        ratio = (theirs - empty.theirs) / max(1, ours - empty.ours)
        if not 0.2 < ratio < 5:
            raise Failure(f"The server's token usage makes no sense: {theirs} for our {ours} tokens.", kind="rejected")
        return ratio


def _curve(plan: Plan, sampler: _Sampler, cells: list[Cell]) -> Points:
    cell = max(cells, key=plan.target)
    problem = plan.problem(cell)
    bare = plan.builder.bare(cell, problem)
    empty, ratio = sampler.counts(bare.request.system), partial(sampler.ratio, bare.request.system)

    # The template, the question and the needles are in every prompt. The haystack follows, stretch by stretch.
    slope = ratio(bare.request.text, bare.tokens, 1.5)
    points = [(0.0, 0.0), (bare.tokens, empty[1] + (bare.tokens - empty[0]) * slope)]
    longest = min(plan.target(cell), _SAMPLED_TOKENS)
    start, end = 0, int(max(100, min(_PROBE_TOKENS, min(map(plan.target, cells)) - points[-1][1]) / slope))
    while points[-1][1] < min(longest, sampler.window):
        if problem.layout == "fitted":
            try:
                text = plan.builder.build(cell, problem, min(longest, 8 * _PROBE_TOKENS)).request.text
            except DoesNotFit:
                text = bare.request.text
            slope = ratio(text, plan.builder.tokenizer.count(text), slope)
            points.append((points[-1][0] + longest / slope, points[-1][1] + longest))
            break
        slope = ratio(plan.builder.haystack_text(cell, problem, start, end), end - start, slope)
        points.append((points[-1][0] + end - start, points[-1][1] + (end - start) * slope))
        left = (longest - points[-1][1]) / slope
        start, end = end, end + int(min(max(_PROBE_TOKENS / 2 / slope, end), max(left * 1.05, 200)))
    ours, theirs = points[-1]
    return [*points, (ours * 1000, theirs * 1000)]


def _key(cell: Cell, seed: int | None) -> str:
    return f"{cell.subset}/{cell.task}" + ("" if seed is None else f"/{seed}")
