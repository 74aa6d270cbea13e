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
    "evalscope.config:json_to_dict",
    "evalscope.config:yaml_to_dict",
    "evalscope.metrics.semantics.catalog:BENCHMARK_METRIC_OVERRIDES",
    "evalscope.metrics.semantics.entry:MetricEntry",
    "evalscope.report.renderer:_load_meta_readme",
    "evalscope.run:compute_eval_total_count",
    "evalscope.run:run_single_task",
    "evalscope.run:setup_work_directory",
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


def around_folder_choice(wrapper: Callable[..., Any]) -> None:
    _wrap("evalscope.run", "setup_work_directory", wrapper)


def around_config_export(wrapper: Callable[..., Any]) -> None:
    """The host saves, logs and fingerprints what this gives."""
    _wrap("evalscope.config:TaskConfig", "to_dict", wrapper)


def around_config_printing(wrapper: Callable[..., Any]) -> None:
    _wrap("evalscope.config:TaskConfig", "__str__", wrapper)


def around_config_reading(wrapper: Callable[..., Any]) -> None:
    for name in ("yaml_to_dict", "json_to_dict"):
        _wrap("evalscope.config", name, wrapper)


def around_counting(wrapper: Callable[..., Any]) -> None:
    _wrap("evalscope.run", "compute_eval_total_count", wrapper)


def around_descriptions(wrapper: Callable[..., Any]) -> None:
    _wrap("evalscope.report.renderer", "_load_meta_readme", wrapper)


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
    """For a vendor's client. `hook` is called once the headers have come, before the body is read."""
    hooks = client._client.event_hooks["response"]
    if hook not in hooks:
        hooks.append(hook)


def _wrap(owner_name: str, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` is called with the original function, and then its arguments."""
    owner = resolve_name(owner_name)
    original = getattr(owner, name)
    setattr(owner, name, wraps(original)(lambda *args, **options: wrapper(original, *args, **options)))
