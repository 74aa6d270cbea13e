"""Takes the name `needle_haystack` in EvalScope's registries, and keeps the built-in under another.

On an EvalScope that lacks what we need, the name refuses to run: the built-in's scores would pass for ours.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache
from typing import Any, NoReturn

import evalscope
from evalscope.api import registry

from evalscope_niah.core.errors import InputError, without_traceback
from evalscope_niah.host import internals
from evalscope_niah.host.names import BUILT_IN_NAME, NAME, SIMULATED_EVAL_TYPE

SUPPORTED = "1.13 and 1.14"


@cache
def install() -> str | None:
    """Installs the plugin once. Gives the refusal, if this EvalScope cannot run it."""
    built_in = registry.BENCHMARK_REGISTRY[NAME]
    registry.BENCHMARK_REGISTRY[BUILT_IN_NAME] = replace(built_in, name=BUILT_IN_NAME)
    with suppress(AttributeError):  # Older versions have no index.
        internals.wrap("indexing", _index_without_us)
    missing = internals.first_missing()
    if missing is None:
        try:
            _take_the_name()
            return None
        except (ImportError, AttributeError, TypeError) as error:
            missing = f"what the plugin uses ({error})"
    refusal = (
        f"{NAME} cannot run on EvalScope {evalscope.__version__}, which lacks {missing}: evalscope-niah supports "
        f"EvalScope {SUPPORTED}, so install one of those, or run EvalScope's own {BUILT_IN_NAME}."
    )
    _refuse_the_name(built_in, refusal)
    return refusal


def require_supported_host() -> None:
    if refusal := install():
        raise InputError(refusal)


def _take_the_name() -> None:
    from evalscope_niah.host import hooks
    from evalscope_niah.host.adapter import benchmark_meta

    registry.BENCHMARK_REGISTRY[NAME] = benchmark_meta()
    registry.EVALUATOR_REGISTRY[NAME] = _evaluator
    registry.MODEL_APIS[SIMULATED_EVAL_TYPE] = _simulated_model
    internals.declare_count_metric(NAME, "effective_length", "Effective length")
    internals.before_config_is_read(hooks.respell)
    internals.wrap("json reading", hooks.keep_our_text)
    internals.wrap("yaml reading", hooks.keep_our_text)
    internals.wrap("config export", hooks.export_masked)
    internals.wrap("config printing", hooks.show_masked)
    internals.wrap("description", _description)
    internals.wrap("counting", hooks.count_our_cells)
    internals.wrap("run", hooks.run_with_us)
    internals.wrap("folder choice", hooks.claim_folder)
    internals.wrap("resume check", hooks.check_resume)


def _refuse_the_name(built_in: Any, refusal: str) -> None:
    @without_traceback()
    def refuse() -> NoReturn:
        raise InputError(refusal)

    class Refusing(built_in.data_adapter):
        def __init__(self, *args: Any, task_config: Any = None, **options: Any) -> None:
            # Listing the benchmarks makes each adapter too, but with no config.
            if task_config is not None:
                refuse()
            super().__init__(*args, **options)

    own = {field.name: getattr(built_in, field.name) for field in fields(built_in) if field.init}
    meta = internals.filtering_dataset_args(lambda args: refuse())
    registry.BENCHMARK_REGISTRY[NAME] = meta(**{**own, "data_adapter": Refusing})


# These two load on first use, so that runs of other benchmarks do not pay for them.
def _evaluator(**arguments: Any) -> Any:
    from evalscope_niah.host.evaluator import NeedleEvaluator

    return NeedleEvaluator(**arguments)


def _simulated_model() -> type:
    from evalscope_niah.host.simulated import SimulatedModel

    return SimulatedModel


def _description(load: Callable[..., str], benchmark: str, lang: str = "en") -> str:
    """Hides the built-in's description under our name, so that the host's page takes the one in the run's report."""
    return "" if benchmark == NAME else load(NAME if benchmark == BUILT_IN_NAME else benchmark, lang=lang)


def _index_without_us(build_index: Callable[[], dict[str, str]]) -> dict[str, str]:
    """`benchmark-info --update-index` must not write our module into the host, which would outlive an uninstall."""
    index = build_index()
    index[NAME] = index.pop(BUILT_IN_NAME)
    return index
