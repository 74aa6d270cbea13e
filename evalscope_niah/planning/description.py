"""What a cells file records of a plan: the test's spec, and the settings that were in force."""

import hashlib
import json
from pathlib import Path
from typing import Any

from evalscope_niah import __version__
from evalscope_niah.core.run import JUDGED, DesignName, RunInfo
from evalscope_niah.core.spec import Content, Spec, by_subset
from evalscope_niah.planning.plan import Plan
from evalscope_niah.settings import axes
from evalscope_niah.settings.keys import with_masked_addresses
from evalscope_niah.tasks.base import Task
from evalscope_niah.tasks.optional import ReadsData
from evalscope_niah.tasks.registry import NEEDLE

# These change how a reply arrives, or whether it ends in time, but not what the model says.
_FREE_TO_CHANGE = ("max_tokens", "max_completion_tokens", "max_output_tokens", "stream", "stream_options", "timeout")


def spec_of(plan: Plan) -> Spec:
    settings, job, subsets, tokenizer = plan.settings, plan.job, plan.subsets, plan.builder.tokenizer
    needle_subsets = subsets if NEEDLE in plan.tasks else []
    graded_by = list(job.judges) if plan.scorer in JUDGED else []
    if plan.scorer == "semantic" and settings.embedding_model:
        graded_by = [settings.embedding_model]
    return Spec(
        model=job.model,
        simulated=job.simulated,
        generation_config={name: value for name, value in job.generation.items() if name not in _FREE_TO_CHANGE},
        setup=job.setup,
        wording={name: task.version for name, task in plan.tasks.items()},
        task_args={name: _task_digest(task) for name, task in plan.tasks.items() if name != NEEDLE},
        shared_haystack={name: settings.shared_haystack and task.shares_haystack for name, task in plan.tasks.items()},
        needles=by_subset(settings.needles, needle_subsets),
        retrieval_question=by_subset(settings.retrieval_question, needle_subsets),
        system_prompt=by_subset(plan.options.system, subsets),
        prompt_template=by_subset(plan.options.template, subsets),
        distractors=by_subset(settings.distractors, subsets),
        haystack={
            "/".join(series): Content(sha256=haystack.fingerprint, name=haystack.name)
            for series, haystack in plan.haystacks.items()
        },
        shuffle_sentences=settings.shuffle_sentences,
        reserve_tokens=settings.reserve_tokens,
        tokenizer=Content(sha256=tokenizer.sha256, name=tokenizer.name),
        calibrate=bool(settings.calibrate),
        unique_prompts=settings.unique_prompts,
        subset_list=sorted(subsets),
        task=sorted(plan.tasks),
        context_lengths=axes.lengths(settings),
        document_depth_percents=axes.depths(settings),
        seeds=sorted(set(settings.seeds)),
        repeats=job.repeats,
        audit=settings.audit,
        concurrency=settings.concurrency if settings.audit else None,
        scorer=plan.scorer,
        graded_by=graded_by,
        thinking_tags=list(settings.thinking_tags or ()),
        answers=by_subset(settings.answers, needle_subsets),
        sources=plan.sources,
    )


def describe_run(plan: Plan, design: DesignName, folder: Path) -> RunInfo:
    """Also saves inline data in `folder`, and tells the builder how a recipe names each task."""
    folder.mkdir(parents=True, exist_ok=True)
    tasks = {name: task for name, task in plan.tasks.items() if name != NEEDLE}
    arguments = with_masked_addresses({name: _portable_args(task, folder) for name, task in tasks.items()})
    plan.builder.name_tasks(arguments)
    task_args = arguments if len(plan.tasks) > 1 else next(iter(arguments.values()), {})
    return RunInfo(
        plugin_version=__version__,
        design=design,
        spec=spec_of(plan),
        settings={**with_masked_addresses(plan.settings.for_display()), "task_args": task_args},
        task_settings={name: _in_force(task) for name, task in tasks.items()},
        request={"model": plan.job.model, **plan.job.generation},
    )


def _portable_args(task: Task, folder: Path) -> dict[str, Any]:
    return task.portable_args(folder) if isinstance(task, ReadsData) else task.args.model_dump(mode="json")


def _in_force(task: Task) -> dict[str, Any]:
    """The task's arguments, for the record. Inline records are only counted."""
    return {
        name: f"{len(value):,} records" if value and isinstance(value, list) and isinstance(value[0], dict) else value
        for name, value in task.args.model_dump(mode="json", exclude_none=True, exclude={"embedding_api_url"}).items()
    }


def _task_digest(task: Task) -> str:
    args = task.args.model_dump(mode="json")
    if task.fingerprint:
        args.pop(task.data_argument, None)  # The same data in another place is the same test.
    return hashlib.sha256(json.dumps([args, task.fingerprint], sort_keys=True).encode()).hexdigest()[:16]
