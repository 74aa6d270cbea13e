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

WRAPPED = {
    "indexing": "evalscope.benchmarks.build_index",
    "json reading": "evalscope.config.json_to_dict",
    "yaml reading": "evalscope.config.yaml_to_dict",
    "config export": "evalscope.config:TaskConfig.to_dict",  # The host saves, logs and fingerprints what it gives.
    "config printing": "evalscope.config:TaskConfig.__str__",
    "description": "evalscope.report.renderer._load_meta_readme",
    "counting": "evalscope.run.compute_eval_total_count",
    "run": "evalscope.run.run_single_task",
    "folder choice": "evalscope.run.setup_work_directory",
    "resume check": "evalscope.run.validate_cached_evaluation_identity",
}
# What this module reaches into, then the newer public names that the other modules import when a run starts.
_NEEDED = (
    *WRAPPED.values(),
    "evalscope.api.benchmark:BenchmarkMeta._update",
    "evalscope.api.benchmark:DefaultDataAdapter.validate_judge_strategy",
    "evalscope.config:TaskConfig._migrate_judge_keys",
    "evalscope.config:TaskConfig._to_update_dict",
    "evalscope.metrics.semantics.catalog:BENCHMARK_METRIC_OVERRIDES",
    "evalscope.metrics.semantics.entry:MetricEntry",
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
    "evalscope.utils.argument_utils:get_secret_value",
    "evalscope.utils.io_utils:current_time",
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
    """The config with its keys in the clear, unlike `to_dict`."""
    return dict(config._to_update_dict())


def before_config_is_read(respell: Callable[[dict[str, Any]], None]) -> None:
    config = resolve_name("evalscope.config:TaskConfig")
    migrate = config._migrate_judge_keys

    def respell_then_migrate(values: dict[str, Any]) -> None:
        respell(values)
        migrate(values)

    config._migrate_judge_keys = staticmethod(respell_then_migrate)


def wrap(target: str, wrapper: Callable[..., Any]) -> None:
    """Replaces one of the `WRAPPED` functions. `wrapper` is called with the original, and then its arguments."""
    owner_name, _, name = WRAPPED[target].rpartition(".")
    owner = resolve_name(owner_name)
    original = getattr(owner, name)
    setattr(owner, name, wraps(original)(lambda *args, **options: wrapper(original, *args, **options)))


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


def request_arguments(model: Any, messages: list[Any], tools: list[Any], config: Any) -> dict[str, Any]:
    """What the host would call its client with. It is stopped at the last hook before it sends."""

    class Built(Exception):
        pass

    def stop(arguments: dict[str, Any]) -> None:
        model.api.validate_request_params(arguments)
        raise Built(arguments)

    api = copy(model.api)
    api.validate_request_params = stop
    try:
        type(model)(api, model.config).generate(messages, tools, config=config)
    except Built as built:
        return dict(built.args[0])
    raise RuntimeError("EvalScope no longer calls validate_request_params.")


def mend_anthropic_messages() -> None:
    """The host calls `MessageParam` to make a dict. From Anthropic's 2.0 that is a union, which cannot be called."""
    resolve_name("evalscope.models.utils.anthropic").MessageParam = dict


def on_every_response(client: Any, hook: Callable[[Any], None]) -> None:
    """Has a vendor's client call `hook` once a response's headers have come, before its body is read."""
    hooks = client._client.event_hooks["response"]
    if hook not in hooks:
        hooks.append(hook)
