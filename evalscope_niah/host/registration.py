"""Takes the name `needle_haystack` in EvalScope's registries, and keeps the built-in under another."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import evalscope.benchmarks
from evalscope.api.registry import BENCHMARK_REGISTRY, EVALUATOR_REGISTRY, MODEL_APIS

from evalscope_niah.host import console, old_configs
from evalscope_niah.host.adapter import benchmark_meta
from evalscope_niah.host.names import BUILT_IN_NAME, NAME, SIMULATED_EVAL_TYPE


def install() -> None:
    if BENCHMARK_REGISTRY.is_materialized(BUILT_IN_NAME):
        return
    built_in, ours = BENCHMARK_REGISTRY[NAME], benchmark_meta()
    BENCHMARK_REGISTRY[BUILT_IN_NAME] = replace(built_in, name=BUILT_IN_NAME)
    BENCHMARK_REGISTRY[NAME] = ours
    EVALUATOR_REGISTRY[NAME] = _evaluator
    MODEL_APIS[SIMULATED_EVAL_TYPE] = _simulated_model
    old_configs.accept_old_spelling()
    console.end_runs_with_the_verdict()
    if hasattr(evalscope.benchmarks, "build_index"):
        evalscope.benchmarks.build_index = _without_us(evalscope.benchmarks.build_index)


# These two load on first use, so that runs of other benchmarks do not pay for them.
def _evaluator(**arguments: Any) -> Any:
    from evalscope_niah.host.evaluator import NeedleEvaluator

    return NeedleEvaluator(**arguments)


def _simulated_model() -> type:
    from evalscope_niah.host.simulated import SimulatedModel

    return SimulatedModel


def _without_us(build_index: Callable[[], dict[str, str]]) -> Callable[[], dict[str, str]]:
    """`benchmark-info --update-index` must not write our module into the host, which would outlive an uninstall."""

    @wraps(build_index)
    def build() -> dict[str, str]:
        index = build_index()
        index[NAME] = index.pop(BUILT_IN_NAME)
        return index

    return build
