"""Sizes prompts in the server's tokens, for a model whose tokenizer is not public.

The server counts a sample of each stretch of the haystack. A stretch is probed only once a cell reaches into it.
"""

import threading
from functools import cache, partial

import numpy as np

from evalscope_niah.core.cell import Cell, Series
from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.notices import logger
from evalscope_niah.core.profile import CalibrationCurve, ServerProfile
from evalscope_niah.core.spending import Usage
from evalscope_niah.planning.plan import Plan
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import PROBE_MAX_TOKENS, Counts, Prober, probe, sample_of

# In the server's tokens, and safely under the smallest default window in use, Ollama's 2,048.
_PROBE_TOKENS = 1600
_LEAST_PROBE_TOKENS = 200
_SEEDS_PROBED = 4
_SAMPLED_TOKENS = 1_000_000
_OURS, _THEIRS = 0, 1


def calibration_probes(longest: int, seeds: int) -> Usage:
    """The most that calibrating one series takes. Stretches double, and a sample may turn out half too long."""
    count = min(seeds, _SEEDS_PROBED) * (5 + (longest // _PROBE_TOKENS).bit_length())
    return Usage(input_tokens=count * min(longest, _PROBE_TOKENS) * 3 // 2, output_tokens=count * PROBE_MAX_TOKENS)


class Calibration:
    """The first seeds of a series each have a curve in the server's profile. The others go by the mean of those."""

    def __init__(self, plan: Plan, server: ServerProfile, prober: Prober) -> None:
        self._plan, self._server = plan, server
        self._sampler = _Sampler(prober, server.published_window)
        grid = [cell for cell in plan.cells if cell.variant is None and not plan.is_added(cell)]
        self._cells = grouped(grid, _key)
        self._probed: dict[Series, list[str]] = {}
        for series, cells in grouped(grid, lambda cell: cell.series).items():
            keys = dict.fromkeys(map(_key, cells))
            stored = [key for key in keys if key in server.calibration]
            self._probed[series] = list(dict.fromkeys([*stored, *keys]))[:_SEEDS_PROBED]
        self._shown: set[int] = set()
        self._lock = threading.Lock()

    def probe_up_to(self, cell: Cell, tokens: int) -> None:
        """Makes the cell's curve reach so many of the server's tokens. Raises `Failure`."""
        keys = self._probed[cell.series]
        if _key(cell) in keys:
            self._reaching(_key(cell), _THEIRS, tokens, cell)
            return
        # The mean may lie under the first curve, so that one goes further.
        first = self._reaching(keys[0], _THEIRS, 1.25 * tokens, cell)
        for key in keys[1:]:
            self._reaching(key, _OURS, first[-1][_OURS], cell)

    def to_ours(self, cell: Cell, tokens: int) -> int:
        ours, theirs = self._curve(cell)
        return int(np.interp(tokens, theirs, ours))

    def to_servers(self, cell: Cell, tokens: int) -> int:
        ours, theirs = self._curve(cell)
        return round(np.interp(tokens, ours, theirs))

    def _curve(self, cell: Cell) -> np.ndarray:
        """Our counts and the server's. Beyond its last point, a curve goes on at its mean slope."""
        known = self._server.calibration
        keys = [_key(cell)] if _key(cell) in known else [key for key in self._probed[cell.series] if key in known]
        curves = [np.transpose([*known[key], np.multiply(known[key][-1], 1000)]) for key in keys]
        ours = curves[0][_OURS]
        return np.array([ours, np.mean([np.interp(ours, *curve) for curve in curves], axis=0)])

    def _reaching(self, key: str, side: int, tokens: float, cell: Cell) -> CalibrationCurve:
        longest = min(max(map(self._plan.target, self._cells[key])), _SAMPLED_TOKENS, self._sampler.window)

        def is_short() -> bool:
            points = self._server.calibration.get(key)
            if not points:
                return True
            # A control is sized by the slope of the first stretch.
            return (points[-1][side] < tokens or len(points) == 2) and points[-1][_THEIRS] < longest

        while is_short():
            with self._lock:
                if is_short():
                    self._show(cell)
                    # A new mapping, since another thread may be writing the profile to the cells file.
                    self._server.calibration = {**self._server.calibration, key: self._extended(key)}
        return self._server.calibration[key]

    def _show(self, cell: Cell) -> None:
        if cell.context_length not in self._shown:
            self._shown.add(cell.context_length)
            what = f"{cell.context_length:,} tokens" if cell.context_length else "the controls"
            logger.info(f"Calibrating {what} to the server's count, with a few short requests.")

    def _extended(self, key: str) -> CalibrationCurve:
        """The curve with one more point."""
        plan, cells, points = self._plan, self._cells[key], self._server.calibration.get(key, [])
        cell = max(cells, key=plan.target)
        problem, longest = plan.problem(cell), min(plan.target(cell), _SAMPLED_TOKENS)
        bare = plan.builder.bare(cell, problem)
        ratio = partial(self._sampler.ratio, bare.request.system)
        if len(points) > 2:
            slope = (points[-1][_THEIRS] - points[-2][_THEIRS]) / (points[-1][_OURS] - points[-2][_OURS])
        else:
            slope = ratio(bare.request.text, bare.tokens, 1.5)
        # The template, the question and the needles are in every prompt. The haystack follows, stretch by stretch.
        if not points:
            empty = self._sampler.counts(bare.request.system)
            return [(0.0, 0.0), (bare.tokens, empty.theirs + (bare.tokens - empty.ours) * slope)]
        ours, theirs = points[-1]
        if problem.layout == "fitted":
            try:
                text = plan.builder.build(cell, problem, min(longest, 8 * _PROBE_TOKENS)).request.text
            except DoesNotFit:
                text = bare.request.text
            slope = ratio(text, plan.builder.tokenizer.count(text), slope)
            return [*points, (ours + longest / slope, theirs + longest)]
        start = round(ours - points[1][_OURS])
        if start:
            size = int(min(max(_PROBE_TOKENS / 2 / slope, start), max((longest - theirs) / slope * 1.05, 200)))
        else:
            size = int(max(100, min(_PROBE_TOKENS, min(map(plan.target, cells)) - theirs) / slope))
        slope = ratio(plan.builder.haystack_text(cell, problem, start, start + size), size, slope)
        return [*points, (ours + size, theirs + size * slope)]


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


def _key(cell: Cell) -> str:
    return f"{cell.subset}/{cell.task}/{cell.seed}"
