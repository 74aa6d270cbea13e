"""Every use of something that EvalScope does not promise to keep, and the check that it is all still there.

This module must load on any version of EvalScope, so it imports from it only inside functions.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial, wraps
from io import StringIO
from pkgutil import resolve_name
from typing import Any

# What this module reaches into, then the newer public names that the other modules import when a run starts.
_NEEDED = (
    "evalscope.api.benchmark:BenchmarkMeta._update",
    "evalscope.api.benchmark:DefaultDataAdapter.validate_judge_strategy",
    "evalscope.benchmarks:build_index",
    "evalscope.config:TaskConfig._migrate_judge_keys",
    "evalscope.config:TaskConfig._to_update_dict",
    "evalscope.metrics.semantics.catalog:BENCHMARK_METRIC_OVERRIDES",
    "evalscope.metrics.semantics.entry:MetricEntry",
    "evalscope.run:run_single_task",
    "evalscope.run:validate_cached_evaluation_identity",
    "evalscope.utils.tqdm_utils:TqdmLogging",
    "evalscope.api.benchmark:DefaultDataAdapter.judge_executor",
    "evalscope.api.judge:JudgeDefinition.workflow",
    "evalscope.api.messages:dict_to_chat_message",
    "evalscope.api.evaluator:CacheManager.save_review_cache",
    "evalscope.evaluator:DefaultEvaluator.finalize",
    "evalscope.evaluator.perf_collector:PerfCollector.get_perf_dict",
    "evalscope.metrics.semantics:attach_perf_semantics",
    "evalscope.report:ExecutionSubset",
    "evalscope.report:gen_html_report_file",
    "evalscope.utils.tqdm_utils:ProgressTracker.get_current",
)


def first_missing() -> str | None:
    for name in _NEEDED:
        try:
            resolve_name(name)
        except (ImportError, AttributeError):
            return name.replace(":", ".")
    return None


def filtering_dataset_args(keep: Callable[[dict[str, Any]], dict[str, Any]]) -> type:
    """A `BenchmarkMeta` class that takes from a run's `dataset_args` only what `keep` returns."""
    base = resolve_name("evalscope.api.benchmark:BenchmarkMeta")
    return type("BenchmarkMeta", (base,), {"_update": lambda self, args: base._update(self, keep(args or {}))})


def config_as_mapping(config: Any) -> dict[str, Any]:
    """With its keys in the clear, unlike `to_dict`."""
    return dict(config._to_update_dict())


def before_config_is_read(respell: Callable[[dict[str, Any]], None]) -> None:
    config = resolve_name("evalscope.config:TaskConfig")
    migrate = config._migrate_judge_keys

    def respell_then_migrate(values: dict[str, Any]) -> None:
        respell(values)
        migrate(values)

    config._migrate_judge_keys = staticmethod(respell_then_migrate)


def around_runs(wrapper: Callable[..., Any]) -> None:
    _wrap("evalscope.run", "run_single_task", wrapper)


def around_resume_check(wrapper: Callable[..., Any]) -> None:
    _wrap("evalscope.run", "validate_cached_evaluation_identity", wrapper)


def around_indexing(wrapper: Callable[..., Any]) -> None:
    _wrap("evalscope.benchmarks", "build_index", wrapper)


def declare_count_metric(benchmark: str, metric: str, title: str) -> None:
    entry = resolve_name("evalscope.metrics.semantics.entry:MetricEntry")
    overrides = resolve_name("evalscope.metrics.semantics.catalog:BENCHMARK_METRIC_OVERRIDES")
    overrides[benchmark, metric] = entry(baseline="diagnostic.count.items", metric_name=title, display_name=title)


@contextmanager
def without_progress_bars() -> Iterator[None]:
    module = resolve_name("evalscope.utils.tqdm_utils")
    bar = module.TqdmLogging
    module.TqdmLogging = partial(bar, file=StringIO())
    try:
        yield
    finally:
        module.TqdmLogging = bar


def single_attempt_api(api: Any, on_response: Callable[[dict[str, Any]], None]) -> Any:
    """A copy of a model's API that tries once, raises what the server refuses, and shows each raw response."""

    def refuse(error: Exception) -> None:
        raise error

    api = copy(api)
    api.client = api.client.with_options(max_retries=0)
    api.handle_bad_request, api.on_response = refuse, on_response
    return api


def _wrap(module_name: str, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` is called with the original function, and then its arguments."""
    module = resolve_name(module_name)
    original = getattr(module, name)
    setattr(module, name, wraps(original)(lambda *args, **options: wrapper(original, *args, **options)))
