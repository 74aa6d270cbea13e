"""The same cells under each combination of generation settings, templates or models."""

import copy
import json
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

from evalscope import TaskConfig
from evalscope.api.model import GenerateConfig

from evalscope_niah.analysis.comparison import SideBySide, compare
from evalscope_niah.analysis.decision import Rules
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.standings import contenders, rank
from evalscope_niah.core.errors import InputError, RunError, suggest
from evalscope_niah.core.notices import logger
from evalscope_niah.core.run import Run
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.spending import Spent
from evalscope_niah.host import internals, launch
from evalscope_niah.host.evaluator import ELSEWHERE
from evalscope_niah.host.names import NAME
from evalscope_niah.host.registration import require_supported_host
from evalscope_niah.planning.forecast import CostRange, Forecast
from evalscope_niah.report.comparison import best_line
from evalscope_niah.report.comparison_files import write_comparison
from evalscope_niah.report.decision import headline
from evalscope_niah.report.output import fresh_folder, write_json
from evalscope_niah.report.wording import coverage, model_label
from evalscope_niah.running.resume import can_go_on
from evalscope_niah.server.ledger import Elsewhere
from evalscope_niah.settings.config_file import fill_keys, read_config
from evalscope_niah.settings.keys import masked
from evalscope_niah.store.cells_file import find_cells, open_run, spent_in
from evalscope_niah.store.pairing import SWEPT_WORDING
from evalscope_niah.store.scores import count_statuses, mean_score, prompt_scores
from evalscope_niah.store.sweeps import RANKING_NAME, folder_for

_MOST_RUNS = 1000


@dataclass(frozen=True)
class SweepResult:
    """The best run, and the ranking of all."""

    score: float
    params: dict[str, Any]
    folder: Path
    clear_lead: bool
    """Whether its lead is more than noise."""
    verdict: str
    runs: list[dict[str, Any]]
    """Best first, each with `params`, `folder`, `score`, `low`, `high`, `cells`, `coverage` and `outcome`."""


@dataclass(frozen=True)
class Sweep:
    result: SweepResult
    compared: SideBySide
    page: Path


def sweep(
    config: "str | os.PathLike[str] | Mapping[str, Any] | TaskConfig",
    params: Mapping[str, Sequence[Any]],
    on_forecast: Callable[[dict[str, Any]], None] | None = None,
    max_drop: float = Rules.max_drop,
    at: int | None = None,
) -> SweepResult:
    """Runs `config` once per combination of `params`. With `use_cache` set to a sweep's folder, it resumes that."""
    return run_sweep(config, params, on_forecast, max_drop, at).result


def run_sweep(
    config: Any,
    params: Mapping[str, Sequence[Any]],
    on_forecast: Callable[[dict[str, Any]], None] | None,
    max_drop: float,
    at: int | None,
) -> Sweep:
    require_supported_host()
    Rules(max_drop=max_drop)  # Refuses a wrong margin before anything is paid for.
    base = _as_mapping(config)
    combinations = _combinations(params)
    if base.get("use_cache") and not os.path.isdir(base["use_cache"]):
        raise InputError(f"use_cache: {base['use_cache']!r} is no folder. Give the folder of an earlier sweep.")
    resumed = base.pop("use_cache", None)
    configs = [_configured(base, combination) for combination in combinations]
    forecasts = [launch.plan(each) for each in configs]
    root = _sweep_in(Path(resumed)) if resumed else Path(base.get("work_dir", "outputs"))
    if not (resumed or base.get("no_timestamp")):
        root = fresh_folder(root, "sweep_")
    for each, combination in zip(configs, combinations, strict=True):
        _place(each, folder_for(combination, root))

    total = {**_total_of(forecasts), "runs": len(configs), "folder": str(root)}
    if on_forecast:
        on_forecast(total)
    else:
        logger.info("The sweep will take %s", json.dumps(total))
    runs: list[Run] = []
    try:
        runs = _run_each(configs, root)
    finally:
        if not runs or any(map(can_go_on, runs)):
            logger.warning("To resume the sweep, repeat it with %s", setting("use_cache", str(root)))
    values, folders = list(map(masked, combinations)), [Path(each["work_dir"]) for each in configs]
    return _ranked(runs, values, folders, Rules(Threshold.of(runs[0]), True, max_drop), at)


def _total_of(forecasts: Sequence[Forecast]) -> dict[str, Any]:
    cost = None
    if costs := [forecast.cost_usd for forecast in forecasts if forecast.cost_usd]:
        cost = {name: sum(getattr(each, name) for each in costs) for name in CostRange.model_fields}
        if (cap := forecasts[0].max_cost_usd) is not None:
            cost["high"] = min(cost["high"], cap)
    cells, tokens = sum(each.cells for each in forecasts), sum(each.input_tokens for each in forecasts)
    return {"cells": cells, "input_tokens": tokens, "cost_usd": cost}


def _run_each(configs: Sequence[dict[str, Any]], root: Path) -> list[Run]:
    """The user's caps hold for the whole sweep, with the runs of values that are no longer listed."""
    spent = {folder: spent_in(folder) for folder in root.glob("*/reports/*/") if folder.is_dir()}
    # The time limit that `auto` sets is for one run.
    is_timed = configs[0]["dataset_args"][NAME]["extra_params"].get("max_minutes")
    runs, started = [], time.monotonic()
    for config in configs:
        others = (amount for folder, amount in spent.items() if not folder.is_relative_to(config["work_dir"]))
        seconds = time.monotonic() - started if is_timed else 0
        token = ELSEWHERE.set(Elsewhere(reduce(Spent.plus, others, Spent()), seconds))
        try:
            launch.run(config)
        except RunError as error:
            logger.warning("%s", error)
        finally:
            ELSEWHERE.reset(token)
        cells = find_cells(config["work_dir"])
        runs.append(open_run(cells))
        spent[cells.parent] = runs[-1].info.spent
    return runs


def _ranked(runs: list[Run], values: list[Any], folders: list[Path], rules: Rules, at: int | None) -> Sweep:
    """Writes the ranking and the comparison, in which the best run is the baseline."""
    labels = [model_label(folder.name, run.info.simulated) for folder, run in zip(folders, runs, strict=True)]
    order = [each.index for each in rank(contenders(runs, labels, rules.threshold), at).runs] or list(range(len(runs)))
    compared = compare([runs[index] for index in order], [labels[index] for index in order], rules, at, swept=True)
    ranked = [
        {
            "params": values[index],
            "folder": str(folders[index]),
            **dict(mean_score(run.rows)),
            "cells": len(prompt_scores(run.rows)),
            "coverage": coverage(count_statuses(run.rows), explain=False),
            "outcome": pair and pair.outcome,
            "headline": pair and headline(pair),
        }
        for index, run, pair in zip(order, compared.runs, [None, *compared.comparisons], strict=True)
    ]
    root, best, is_clear, verdict = folders[0].parent, ranked[0], compared.ranking.is_clear, best_line(compared.ranking)
    write_json({"runs": ranked, "clear_lead": is_clear, "verdict": verdict}, root / RANKING_NAME)
    if best["score"] is None:
        raise RunError("No run of the sweep has a score.")
    result = SweepResult(best["score"], best["params"], folders[order[0]], is_clear, verdict, ranked)
    return Sweep(result, compared, write_comparison(compared, root)[-1])


def _sweep_in(given: Path) -> Path:
    """The folder itself, or the one sweep inside it, as `--work-dir` leaves it."""
    sweeps = sorted(filter(Path.is_dir, given.glob("sweep_*")))
    if len(sweeps) > 1:
        raise InputError(f"use_cache: {given} holds {len(sweeps)} sweeps. Name one, such as: {sweeps[-1]}")
    return sweeps[0] if sweeps else given


def _as_mapping(config: Any) -> dict[str, Any]:
    if isinstance(config, TaskConfig):
        return internals.config_as_mapping(config)
    mapping = copy.deepcopy(dict(config)) if isinstance(config, Mapping) else read_config(config)
    fill_keys(mapping, None, None, needed=True)
    return mapping


def _combinations(params: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    known = ["model", "api_url", *SWEPT_WORDING, *GenerateConfig.model_fields]
    choices = []
    for name, values in params.items():
        if name not in known:
            raise InputError(f"--param: {name!r} cannot be swept. {suggest(name, known)}")
        listed = [values] if isinstance(values, str) or not isinstance(values, Sequence) else values
        if not listed:
            raise InputError(f"--param: {name} has no values.")
        choices.append(list({json.dumps(value, sort_keys=True): value for value in listed}.values()))
    if math.prod(map(len, choices)) > _MOST_RUNS:
        raise InputError(f"--param: the values make more than {_MOST_RUNS:,} combinations, which is the limit.")
    return [dict(zip(params, values, strict=True)) for values in product(*choices)]


def _configured(base: dict[str, Any], combination: dict[str, Any]) -> dict[str, Any]:
    config = copy.deepcopy(base)
    ours = config.setdefault("dataset_args", {}).setdefault(NAME, {})
    for name, value in combination.items():
        if name in SWEPT_WORDING:
            ours[name] = value
        elif name in ("model", "api_url"):
            config[name] = str(value)
    if "model" in combination:
        config.pop("model_id", None)
    generation = {name: value for name, value in combination.items() if name in GenerateConfig.model_fields}
    config["generation_config"] = {**(config.get("generation_config") or {}), **generation}
    return config


def _place(config: dict[str, Any], folder: Path) -> None:
    begun = (folder / "configs" / "task_config.yaml").is_file()
    config.update(work_dir=str(folder), no_timestamp=True, use_cache=str(folder) if begun else None)
    ours = config["dataset_args"][NAME]
    ours["extra_params"] = {**(ours.get("extra_params") or {}), "label": folder.name}
