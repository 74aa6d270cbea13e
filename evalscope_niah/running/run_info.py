"""What a cells file records of the run as a whole."""

from pathlib import Path
from typing import Any

from evalscope_niah.core.rows import RunInfo, Usage
from evalscope_niah.planning.plan import Plan
from evalscope_niah.running import resume
from evalscope_niah.running.budget import ASSUMED_OUTPUT_TOKENS


def describe_run(plan: Plan, before: RunInfo, folder: Path) -> RunInfo:
    """Also hands the builder what its recipes need to name a task, which may save inline data in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    settings: dict[str, Any] = plan.settings.for_display()
    arguments = {name: task.portable_args(folder) for name, task in plan.tasks.items() if name != "needle"}
    settings["task_args"] = arguments if len(plan.tasks) > 1 else next(iter(arguments.values()), {})
    for name, args in arguments.items():
        kind = type(plan.tasks[name])
        plan.builder.task_args[name] = {"task": name, "class": f"{kind.__module__}:{kind.__name__}", "args": args}
    if plan.settings.max_cost_usd is not None and plan.settings.price_output and not plan.job.max_tokens:
        plan.notices.warn(f"Without max_tokens, max_cost_usd assumes replies of {ASSUMED_OUTPUT_TOKENS:,} tokens.")
    for note in before.notes:
        if "truncation" in note:  # It still holds for the stored answers.
            plan.notices.warn(note)
    return RunInfo(
        settings=settings,
        simulated=plan.job.simulated,
        substitutions=plan.notices.substitutions,
        notes=plan.notices.notes,
        tokenizer=plan.builder.tokenizer.name + (", calibrated to the server" if plan.settings.calibrate else ""),
        haystacks={subset: haystack.name for (subset, _), haystack in plan.haystacks.items()},
        judge=", ".join(plan.job.judges) if plan.scorer == "judge" else None,
        window=before.window,
        request={"model": plan.job.model, **plan.job.generation},
        identity=resume.identity(plan),
        grading=resume.grading(plan),
        calibration=before.calibration,
        probe_usage=before.probe_usage.plus(Usage()),
        judge_probe_usage=before.judge_probe_usage,
    )
