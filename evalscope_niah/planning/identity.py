"""What a cells file records of a plan, and whether an earlier run had the same one."""

import hashlib
import json
import reprlib
from pathlib import Path
from typing import Any

from evalscope_niah import __version__
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import RunInfo
from evalscope_niah.planning.plan import JUDGED, Plan
from evalscope_niah.settings import axes
from evalscope_niah.settings.keys import masked, with_masked_addresses
from evalscope_niah.store.cells_file import Run
from evalscope_niah.tasks.base import Task, reworded

# These change how a reply arrives, or whether it ends in time, but not what the model says.
_FREE_TO_CHANGE = ("max_tokens", "max_completion_tokens", "max_output_tokens", "stream", "stream_options", "timeout")
_OFF_IF_ABSENT = ("shared_haystack", "audit")


def describe_run(plan: Plan, folder: Path) -> RunInfo:
    """Also hands the builder what its recipes need to name a task, which may save inline data in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    arguments = {name: task.portable_args(folder) for name, task in plan.tasks.items() if not task.top_level_settings}
    arguments = with_masked_addresses(arguments)
    for name, args in arguments.items():
        kind = type(plan.tasks[name])
        plan.builder.task_args[name] = {"task": name, "class": f"{kind.__module__}:{kind.__name__}", "args": args}
    task_args = arguments if len(plan.tasks) > 1 else next(iter(arguments.values()), {})
    return RunInfo(
        plugin_version=__version__,
        settings={**with_masked_addresses(plan.settings.for_display()), "task_args": task_args},
        reading_version=plan.job.reading_version,
        task_settings={name: _in_force(plan.tasks[name]) for name in arguments},
        simulated=plan.job.simulated,
        address_checksum=plan.job.address_checksum,
        tokenizer=plan.builder.tokenizer.name,
        haystacks={subset: haystack.name for (subset, _), haystack in plan.haystacks.items()},
        judge=", ".join(plan.job.judges) if plan.scorer in JUDGED else None,
        request={"model": plan.job.model, **plan.job.generation},
        identity=identity(plan),
        grading=_grading(plan),
    )


def _in_force(task: Task) -> dict[str, Any]:
    """Inline records are only counted."""
    return {
        name: f"{len(value):,} records" if value and isinstance(value, list) and isinstance(value[0], dict) else value
        for name, value in task.args.model_dump(mode="json", exclude_none=True, exclude={"embedding_api_url"}).items()
    }


def identity(plan: Plan) -> dict[str, Any]:
    """By name, everything that decides the prompts and the replies."""
    settings, job = plan.settings, plan.job
    own_args = {name: task for name, task in plan.tasks.items() if not task.top_level_settings}
    named = {
        "model": job.model,
        "subset_list": sorted(plan.subsets),
        "task": {name: task.version for name, task in plan.tasks.items()},
        "task_args": {name: _task_digest(task) for name, task in own_args.items()},
        "needles": settings.needles,
        "retrieval_question": settings.retrieval_question,
        "repeats": job.repeats,
        "context_lengths": axes.lengths(settings),
        "document_depth_percents": axes.depths(settings),
        "seeds": sorted(set(settings.seeds)),
        "haystack": {f"{subset}/{name}": haystack.fingerprint for (subset, name), haystack in plan.haystacks.items()},
        "tokenizer": plan.builder.tokenizer.sha256,
        "system_prompt": dict(plan.options.system),
        "prompt_template": dict(plan.options.template),
        "generation_config": {key: value for key, value in job.generation.items() if key not in _FREE_TO_CHANGE},
    }
    for name in ("reserve_tokens", "distractors", "shuffle_sentences", "unique_prompts"):
        named[name] = getattr(settings, name)
    named["calibrate"] = bool(settings.calibrate)
    # The host's fingerprint covers these, so a run that has neither keeps the one that it was stored with.
    named |= {name: True for name in _OFF_IF_ABSENT if getattr(settings, name)}
    if settings.audit:
        named["concurrency"] = settings.concurrency
    return dict(json.loads(json.dumps(named)))


def _grading(plan: Plan) -> dict[str, Any]:
    graders = {name: list(plan.job.judges) for name in JUDGED} | {"semantic": plan.settings.embedding_model}
    return {"scorer": plan.scorer, "by": graders.get(plan.scorer), "answers": plan.settings.answers}


def adds_seeds(plan: Plan, run: Run) -> bool:
    """A seed's cells do not depend on the other seeds, so a run can take more."""
    return set(run.info.identity.get("seeds", plan.settings.seeds)) < set(plan.settings.seeds)


def require_same_test(plan: Plan, run: Run) -> None:
    """Raises if the earlier run was made with other prompts, so that two tests are never mixed."""
    versions = {name: task.version for name, task in plan.tasks.items()}
    if names := reworded(run.info.identity.get("task", {}), versions):
        raise InputError(
            f"use_cache: the run in {run.path and run.path.parent} cannot be resumed, since it asked {names} in "
            "an older wording, whose scores differ. Start a new run."
        )
    stored, current = (dict.fromkeys(_OFF_IF_ABSENT, False) | named for named in (run.info.identity, identity(plan)))
    for named in (stored, current):  # An earlier release stored some credentials in the clear.
        named["generation_config"] = masked(named.get("generation_config", current["generation_config"]))
    if adds_seeds(plan, run):
        del current["seeds"]
    changes = [
        _change(name, stored[name], value, run.info)
        for name, value in current.items()
        if stored.get(name, value) != value
    ]
    planned = set(plan.cells)
    if not changes and any(row.status != "skipped" and row.cell not in planned for row in run.rows):
        changes.append("limit or the grid changed, and would leave out cells that were answered")
    if changes:
        raise InputError(
            f"use_cache: the run in {run.path and run.path.parent} cannot be resumed, since the test has changed. "
            f"Restore these, or start a new run: {'; '.join(changes)}."
        )


def _task_digest(task: Task) -> str:
    args = task.args.model_dump(mode="json")
    if task.fingerprint:
        args.pop(task.data_argument, None)  # The same data in another place is the same test.
    return hashlib.sha256(json.dumps([args, task.fingerprint], sort_keys=True).encode()).hexdigest()[:16]


def _change(name: str, before: Any, after: Any, earlier: RunInfo) -> str:
    if name == "haystack":
        return f"the haystack's corpus changed (it was {', '.join(sorted(set(earlier.haystacks.values())))})"
    if name == "tokenizer":
        return f"the tokenizer changed (tokenizer_path gave {earlier.tokenizer})"
    if name == "task_args":
        return "task_args or the data that they name changed"
    part = "the grid's " if name in ("context_lengths", "document_depth_percents", "seeds") else ""
    short = reprlib.Repr()
    short.maxstring, short.maxlist = 80, 12
    return f"{part}{name} changed from {short.repr(before or 'the default')} to {short.repr(after or 'the default')}"
