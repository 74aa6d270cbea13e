"""The benchmark as EvalScope sees it."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalscope.api.benchmark import BenchmarkMeta, DefaultDataAdapter
from evalscope.api.metric import MetricSelector
from evalscope.constants import ScoringPolicy, Tags

from evalscope_niah.core.cell import LANGUAGES, Cell
from evalscope_niah.core.errors import InputError, suggest, without_traceback
from evalscope_niah.host import console, internals
from evalscope_niah.host.hooks import CURRENT
from evalscope_niah.host.names import NAME
from evalscope_niah.settings.model import Settings
from evalscope_niah.sources.corpus import HUB_CORPUS

if TYPE_CHECKING:
    from evalscope_niah.planning.plan import Plan

_DESCRIPTION = """
## Overview

Up to what context length can this model be trusted? Facts are hidden in prompts of exact length, at exact depths,
in English and Chinese. Provided by the `evalscope-niah` plugin; EvalScope's own is `needle_haystack_builtin`.

## Task Description

- **Input**: a haystack that holds one or more needles, and a question
- **Output**: heatmaps of length by depth, an effective length with its range, and one row per cell
- **Scoring**: an LLM judge or a rule. A server's fault is a status, never a zero.
"""


@without_traceback()
def _for_the_host(args: dict[str, Any]) -> dict[str, Any]:
    """The `dataset_args` that the host is to see. We read ours from the config, and refuse unknown ones in words."""
    ours = ("extra_params", "subset_list", "system_prompt", "prompt_template", "local_path", "dataset_id")
    known = [*ours, *(field.name for field in fields(BenchmarkMeta))]
    for key in args:
        if key in Settings.model_fields:
            raise InputError(f"dataset_args: {key!r} belongs inside extra_params.")
        if key not in known:
            raise InputError(f"dataset_args: {key!r} is not known. {suggest(key, ours)}")
    return {key: value for key, value in args.items() if key not in ours}


def benchmark_meta() -> BenchmarkMeta:
    defaults = Settings.model_validate({}).for_display()
    parameters = {}
    for name, field in Settings.model_fields.items():
        kind = "any" if defaults[name] is None else type(defaults[name]).__name__
        parameters[name] = {"type": kind, "description": field.description, "value": defaults[name]}
    return internals.filtering_dataset_args(_for_the_host)(
        name=NAME,
        pretty_name="Needle-in-a-Haystack",
        description=_DESCRIPTION,
        tags=[Tags.RETRIEVAL, Tags.LONG_CONTEXT],
        dataset_id=HUB_CORPUS,
        data_adapter=NeedleAdapter,
        subset_list=list(LANGUAGES),
        eval_split="test",
        metric_list=["acc"],
        primary_metric=MetricSelector(name="accuracy", aggregation="mean", dimensions={"scope": "overall"}),
        evaluation_version="v2.0",
        extra_params=parameters,
    )


class NeedleAdapter(DefaultDataAdapter):
    plan: "Plan"

    def __init__(self, benchmark_meta: BenchmarkMeta, task_config: Any = None) -> None:
        self.config = task_config
        super().__init__(benchmark_meta=benchmark_meta, task_config=task_config)

    @property
    def scoring_policy(self) -> ScoringPolicy:
        has_judge = self.config is not None and self.config.judge.models
        return ScoringPolicy.JUDGE_DEFAULT if has_judge else ScoringPolicy.RULE_DEFAULT

    def validate_judge_strategy(self) -> None:
        """The host calls this before it runs any benchmark."""
        super().validate_judge_strategy()
        if CURRENT.get():
            console.quieten(self.config)
        self._prepare()

    def load(self) -> tuple[Any, None]:
        """For tools that list a benchmark's samples. Each stands in for a prompt, which is rendered only when sent."""
        from evalscope_niah.host.metrics import stand_in_samples

        self._prepare()
        return stand_in_samples(self.plan), None

    def format_prompt_template(self, sample: Any) -> str:
        """The user message of a sample that `load` gave, in the tokenizer's tokens."""
        cell = Cell(**{field.name: sample.metadata[field.name] for field in fields(Cell)})
        return self.plan.builder.build(cell, self.plan.problem(cell), self.plan.target(cell)).request.text

    def _prepare(self) -> None:
        # Every run of EvalScope imports this file, so what only ours needs loads here.
        from evalscope_niah.designs import design_for
        from evalscope_niah.host.jobs import job_of
        from evalscope_niah.running.resume import require_same_test
        from evalscope_niah.store.cells_file import CELLS_NAME, read_cells

        config, job = self.config, job_of(self.config)
        stored = Path(config.use_cache or "", "reports", config.model_id, CELLS_NAME)
        if config.use_cache and stored.is_file():
            job = job.resuming(read_cells(stored))
        self.design = design_for(job)
        self.plan = self.design.plan(job)
        if job.earlier.path:
            require_same_test(self.plan, bool(config.rerun_review))
        if run := CURRENT.get():
            run.cells = len(self.plan.cells)
        self.benchmark_meta.extra_params = {}  # Or the saved config would describe every setting.
        self.benchmark_meta.subset_list = sorted(self.plan.subsets)
