"""The samples of any benchmark in EvalScope's outputs folder. Its files hold whole prompts, so they are streamed."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.spending import Usage
from evalscope_niah.settings.config_file import read_config
from evalscope_niah.store.imported.samples import CUT_OFF, Results, Sample
from evalscope_niah.store.imported.table import LENGTH_NAMES

_FAILED = ("model_length", "content_filter", "error")
_SHORTEST_MRCR_BIN = 8192
_SHOWN = 300


def reviews_in(place: Path) -> list[Path]:
    """The models' folders of reviews, for a run's folder, the one above it, or a model's folder within it."""
    place = place.resolve()
    own = place.parent.parent / "reviews" / place.name
    found = sorted(place.glob("reviews/*")) or sorted(place.glob("*/reviews/*")) or [own]
    return [folder for folder in found if any(folder.glob("*.jsonl"))]


def benchmarks_in(reviews: Path) -> dict[str, list[Path]]:
    """Each benchmark with its files. A file is named BENCHMARK_SUBSET, and both parts may hold an underscore."""
    run = reviews.parent.parent
    names = {report.stem for report in (run / "reports" / reviews.name).glob("*.json")}
    with suppress(InputError):
        names |= set(map(str, read_config(run / "configs" / "task_config.yaml").get("datasets") or ()))

    def benchmark_of(file: Path) -> str:
        fitting = [name for name in names if file.stem.startswith(f"{name}_")]
        return max(fitting, key=len, default=file.stem.rpartition("_")[0])

    return grouped(sorted(reviews.glob("*.jsonl")), benchmark_of)


def read_host_run(reviews: Path, benchmark: str, files: list[Path]) -> Results:
    run, report = reviews.parent.parent, {}
    with suppress(OSError, ValueError):
        report = json.loads((run / "reports" / reviews.name / f"{benchmark}.json").read_bytes())
    primary = report.get("primary_metric_identity") or {}
    # Before a report named its primary metric, that was its first, and had a name such as `mean_f1`.
    metric = primary.get("name") or str(next(iter(report.get("metrics") or [{}])).get("name")).removeprefix("mean_")
    samples: dict[object, tuple[Sample, int]] = {}
    for file in files:
        subset = file.stem.removeprefix(f"{benchmark}_")
        predictions = run / "predictions" / reviews.name / file.name
        outputs = {record.get("index"): record.get("model_output") for _, record in _records(predictions)}
        for place, record in _records(file):
            try:
                task = benchmark if subset == "default" else subset
                sample = _sample(place, record, outputs.get(record["index"]) or {}, task, metric)
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                raise InputError(
                    f"{file}, {place}: this is no review as EvalScope 1.x writes it ({error!r})."
                ) from None
            samples[subset, record["index"]] = sample, len(str(record.get("messages") or record.get("input") or ""))
    means = (each.get("score") for each in report.get("metrics", ()) if primary and each.get("identity") == primary)
    errored = (report.get("execution_summary") or {}).get("errored") or 0
    found = _with_lengths(list(samples.values()))
    unlisted = max(0, errored - sum(each.score is None for each in found))
    return Results(
        reviews, benchmark, reviews.name, found, mean=next(means, report.get("score")), unlisted_failures=unlisted
    )


def _records(file: Path) -> Iterator[tuple[str, Any]]:
    if not file.is_file():
        return
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line) if line.strip() else None
            except ValueError:
                if line.endswith(b"\n"):  # Else the run was stopped while it wrote this one.
                    raise InputError(f"{file}, line {number}: not JSON.") from None
            else:
                if isinstance(record, dict):
                    yield f"line {number}", record


def _sample(place: str, review: dict[str, Any], output: dict[str, Any], task: str, metric: str | None) -> Sample:
    entry, messages = review["sample_score"], review.get("messages") or []
    graded, about = entry["score"], entry.get("sample_metadata") or {}
    values = graded.get("value") or {}
    score = next((values[name] for name in (metric, graded.get("main_score_name"), *values) if name in values), None)
    counts = output.get("usage") or (messages[-1].get("perf_metrics") if messages else None) or {}
    usage = Usage(input_tokens=counts.get("input_tokens"), output_tokens=counts.get("output_tokens"))
    lengths = (about[name] for name in LENGTH_NAMES if type(about.get(name)) is int)
    length = next(lengths, usage.input_tokens)
    if "bin_index" in about and "n_needles" in about:  # MRCR bins by the prompt and the answer together.
        length, task = _SHORTEST_MRCR_BIN << about["bin_index"], f"{about['n_needles']}_needles"
    finish = (output.get("choices") or [{}])[0].get("stop_reason")
    has_failed = output.get("error") or (finish in _FAILED and not usage.output_tokens)
    asked = next((each["content"] for each in reversed(messages) if each.get("role") == "user"), "")
    ids = (about.get("_id"), entry.get("group_id"), review["index"])
    target = review.get("target") or []
    return Sample(
        place=place,
        id=str(next(each for each in ids if each not in (None, ""))),
        task=task,
        length=length,
        score=None if score is None else float(score),
        trouble="failed" if has_failed else "cut off" if finish in (*CUT_OFF, "model_length") else None,
        repeat=entry.get("generation_index") or 0,
        question=asked[-_SHOWN:] if isinstance(asked, str) else "",
        expected=[str(each)[:_SHOWN] for each in (target if isinstance(target, list) else [target])],
        response=graded.get("prediction"),
        usage=usage,
    )


def _with_lengths(sized: list[tuple[Sample, int]]) -> list[Sample]:
    """A refused request has no usage, so its length is estimated from its characters and those of the others."""
    ratios = [sample.length / size for sample, size in sized if sample.length and size]
    if not ratios:
        return [sample for sample, _ in sized]
    ratio = median(ratios)
    return [replace(sample, length=sample.length or round(size * ratio) or None) for sample, size in sized]
