"""A job that asks a baseline's cells again. It takes the test from there, so only the model need be given."""

from dataclasses import replace
from typing import Any

from evalscope_niah.analysis.decision import planned_seeds
from evalscope_niah.core.cell import Cell
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.run import Run
from evalscope_niah.planning.job import Job
from evalscope_niah.settings.model import TASK_SETTINGS, Settings
from evalscope_niah.store.cells_file import open_run
from evalscope_niah.store.scores import on_grid
from evalscope_niah.tasks.registry import BUILT_IN, NEEDLE

# A cells file may come from anyone, so it never gives an address, a key's name, a cap or leave to run code.
_DEFAULTS = (
    *TASK_SETTINGS,
    *("reserve_tokens", "haystack", "haystack_encoding", "shuffle_sentences", "distractors", "shared_haystack"),
    *("unique_prompts", "tokenizer_path", "calibrate", "threshold", "threshold_mode", "logprobs", "thinking_tags"),
)
_GRID = ("context_lengths", "document_depth", "seeds", "search")


def following_its_baseline(job: Job) -> Job:
    """Gives the job its baseline's grid, and the baseline's other settings where the job has none."""
    if job.settings.baseline is None:
        return job
    baseline = open_run(job.settings.baseline)
    if baseline.info.design == "audit" and not job.settings.audit:
        raise InputError("baseline: it is an audit, so give it to `evalscope-niah audit --baseline`.")
    if job.settings.audit and any(row.shared_text is not None for row in baseline.rows):
        advice = "Audit the trusted build instead."
        raise InputError(f"baseline: its questions share haystacks, and an audit's cannot. {advice}")
    if not any(row.is_scored for row in baseline.rows):
        raise InputError(f"baseline: {baseline.path} has no score.")
    given = {name: value for name, value in job.dataset_args["extra_params"].items() if value is not None}
    own = {name: value for name, value in given.items() if not name.startswith(_GRID)}
    stored, spec = baseline.info.settings, baseline.info.spec
    extra = {name: stored.get(name) for name in _DEFAULTS} | _tasks(baseline, own) | _grid(baseline, job) | own
    if job.settings.audit:
        extra |= {"search": "grid", "shared_haystack": False}
    arguments = dict(job.dataset_args)
    for name in ("system_prompt", "prompt_template"):
        if chosen := {subset: text for subset, text in getattr(spec, name).items() if text is not None}:
            arguments.setdefault(name, chosen)
    arguments |= {"extra_params": extra, "subset_list": list(dict.fromkeys(row.subset for row in baseline.rows))}
    generation, notes = dict(job.generation), job.notes
    if job.max_tokens is None and (budget := baseline.info.request.get("max_tokens")):
        generation["max_tokens"] = budget
    if job.limit or own != given:
        notes += ("The baseline decides the lengths, depths, seeds and number of cells, whatever else is given.",)
    repeats = 1 + max(row.repeat for row in baseline.rows)
    return replace(
        job, baseline=baseline, dataset_args=arguments, generation=generation, limit=None, repeats=repeats, notes=notes
    )


def cells_of(job: Job, baseline: Run) -> list[Cell]:
    """The baseline's cells, and those that a resumed run has sent. Any other would pair with nothing."""
    rows = (row for row in baseline.rows if not row.confirmation)
    asked = (row.cell for row in rows if row.was_sent or row.counts_as in ("search", "size"))
    return list(dict.fromkeys([*asked, *(row.cell for row in job.earlier.rows if row.was_sent)]))


def _tasks(baseline: Run, given: dict[str, Any]) -> dict[str, Any]:
    names = list(dict.fromkeys(row.task for row in baseline.rows))
    if "task" not in given and (foreign := [name for name in names if name not in BUILT_IN]):
        raise InputError(f"baseline: its task {foreign[0]!r} is not built in. Give the config that it was run with.")
    arguments = {
        name: {key: value for key, value in own.items() if not key.startswith("embedding_api")}
        for name, own in baseline.info.task_settings.items()
        if name != NEEDLE
    }
    return {"task": names, "task_args": arguments}


def _grid(baseline: Run, job: Job) -> dict[str, Any]:
    rows, stored, resumed = on_grid(baseline.rows), baseline.info.settings, job.earlier.info.spec
    # Some tasks go by whether depths were chosen at all, so the default ones are left unsaid.
    depths = {
        name: stored[name]
        for name, field in Settings.model_fields.items()
        if name.startswith("document_depth") and stored.get(name, field.default) != field.default
    }
    return {
        **depths,
        "context_lengths": sorted({*(row.context_length for row in rows), *(resumed.context_lengths or ())}),
        "seeds": sorted({*planned_seeds(baseline), *(resumed.seeds or ())}),
        "search": "settle" if any(row.sequential for row in rows) and stored.get("search") == "settle" else "grid",
    }
