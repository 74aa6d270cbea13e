"""From another benchmark's samples to runs. Their scores stand as that benchmark gave them."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Literal

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notice
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import BenchmarkMean, Run, RunInfo
from evalscope_niah.core.spending import Account, Spent, Usage
from evalscope_niah.core.states import State
from evalscope_niah.grading import GRADER_VERSION

CUT_OFF = ("length", "max_tokens", "max_output_tokens")
"""The finish reasons of a reply that ran out of room, as other programs store them."""
_SLACK = 1.02


@dataclass(frozen=True)
class Sample:
    place: str
    id: str
    task: str
    length: int | None
    score: float | None
    trouble: Literal["cut off", "failed"] | None = None
    repeat: int = 0
    question: str = ""
    expected: Sequence[str] = ()
    response: str | None = None
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Results:
    path: Path
    benchmark: str
    model: str
    samples: list[Sample]
    notes: list[str] = field(default_factory=list)
    mean: float | None = None
    """The benchmark's own figure, where it has written one."""
    unlisted_failures: int = 0
    """Samples of which only a count was kept."""


def as_runs(every: Sequence[Results]) -> list[Run]:
    """A sample takes its length from the first run that knows it, so that it falls into one bin in all of them."""
    known: dict[tuple[str, str], Sample] = {}
    for results in reversed(every):
        counts = Counter((each.task, each.id) for each in results.samples if not each.repeat)
        known |= {
            (each.task, each.id): each for each in results.samples if each.length and counts[each.task, each.id] == 1
        }
    samples = [each for results in every for each in results.samples if each.length]
    # Round figures are a benchmark's own bins, unless a server has counted them.
    is_round = all((each.length or 0) % 250 == 0 or (each.length or 0) % 256 == 0 for each in samples)
    is_binned = is_round and not any(each.length == each.usage.input_tokens for each in samples)
    return [_run(results, known, is_binned) for results in every]


def _run(results: Results, known: dict[tuple[str, str], Sample], is_binned: bool) -> Run:
    samples, notes = _in_shares(results)
    own = {(each.task, each.id) for each in samples}
    absent = [each for key, each in known.items() if key not in own][: results.unlisted_failures]
    samples += [Sample(each.place, each.id, each.task, each.length, None, "failed") for each in absent]
    placed: dict[object, Sample] = {}
    for sample in samples:
        length = known.get((sample.task, sample.id), sample).length
        sample = replace(sample, length=length and (length if is_binned else _bin(length)))
        key = (sample.task, sample.id, sample.length, sample.repeat)
        earlier = placed.get(key)
        if earlier and None not in (earlier.score, sample.score) and earlier.score != sample.score:
            raise InputError(
                f"{results.path}: the id {sample.id!r} has two scores, in {earlier.place} and {sample.place}. "
                "Remove one, or name the column that tells them apart: --columns task=NAME."
            )
        if earlier is None or earlier.score is None:
            placed[key] = sample
    if twice := len(samples) - len(placed):
        notes.append(f"{twice:,} of the rows repeat an id with the same score or after an error. Each id counts once.")

    kept, unlisted = list(placed.values()), results.unlisted_failures - len(absent)
    rows = [_row(results, sample) for sample in kept if sample.length]
    if not any(row.is_scored for row in rows):
        raise InputError(f"{results.path} has no sample with both a score and a length in tokens.")
    if unplaced := len(kept) - len(rows) + unlisted:
        notes.append(f"No length is known for {unplaced:,} of the samples, so no figure by length has them.")
    info = RunInfo(
        benchmark=_mean(results, kept, unlisted, unplaced),
        notices=[Notice(code="imported", text=text) for text in notes],
        spent=Spent(model=Account(reported=Usage.total([row.usage for row in rows]))),
    )
    return Run(results.model, sorted(rows, key=lambda row: (row.task, row.context_length)), info)


def _bin(length: int) -> int:
    """The upper end of its doubling bin. A chat template's few tokens do not lift a sample into the next."""
    return 1 << (round(length / _SLACK) - 1).bit_length()


def _in_shares(results: Results) -> tuple[list[Sample], list[str]]:
    """The samples with scores from 0 to 1, and the notes on how they were read."""
    scored = [each for each in results.samples if each.score is not None]
    ends = sorted(scored, key=lambda each: each.score or 0)
    if not scored or 0 <= (ends[0].score or 0) <= (ends[-1].score or 0) <= 1:
        return list(results.samples), list(results.notes)
    # Grades out of 5 or 10 look like small percentages, and so do shares beside a row with their total.
    is_alone = len(ends) > 1 and 0 < (ends[-2].score or 0) <= 1
    if (ends[0].score or 0) < 0 or is_alone or not 10 < (ends[-1].score or 0) <= 100:
        odd = ends[0] if (ends[0].score or 0) < 0 else ends[-1]
        raise InputError(
            f"{results.path}, {odd.place}: the score is {odd.score:g}, and its scale is not clear. "
            "Give scores from 0 to 1, or in percent with a % sign."
        )
    shares = [replace(each, score=each.score and each.score / 100) for each in results.samples]
    return shares, [*results.notes, f"The scores go up to {ends[-1].score:g}, so they are read as percentages."]


def _mean(results: Results, samples: Sequence[Sample], unlisted: int, unplaced: int) -> BenchmarkMean:
    scores = [each.score for each in samples if each.score is not None]
    whole = [each.score for each in samples if each.score is not None and not each.trouble]
    failed = sum(each.trouble == "failed" or (each.score is None and not each.trouble) for each in samples)
    mean = fmean(scores)
    # The written figure is rounded, and may be in percent. It differs where a benchmark weighs its samples.
    if results.mean is not None and min(abs(results.mean - mean), abs(results.mean / 100 - mean)) > 1e-4:
        mean = results.mean / 100 if results.mean > 1 else results.mean
    return BenchmarkMean(
        name=results.benchmark,
        score=mean,
        samples=len(scores),
        cut_off=sum(each.trouble == "cut off" for each in samples),
        failed=failed + unlisted,
        score_without_them=fmean(whole) if whole else None,
        unplaced=unplaced,
        longest=max(each.length or 0 for each in results.samples),
    )


def _row(results: Results, sample: Sample) -> Row:
    is_scored = sample.score is not None
    return Row(
        model=results.model,
        subset=results.benchmark,
        task=sample.task,
        context_length=sample.length or 0,
        depth_percent=0,
        uses_depth=False,
        # Runs pair by their seeds, so the id becomes one.
        seed=int(hashlib.sha256(sample.id.encode("utf-8", "replace")).hexdigest()[:12], 16),
        repeat=sample.repeat,
        skill=results.benchmark,
        state=State.OK if is_scored else State.ERROR,
        reason=None if is_scored else "The benchmark gave it no score.",
        score=sample.score,
        scorer="benchmark" if is_scored else None,
        grader_version=GRADER_VERSION if is_scored else None,
        question=sample.question,
        expected=list(sample.expected),
        response=sample.response,
        usage=sample.usage,
        details={"id": sample.id, **({"reply": sample.trouble} if sample.trouble else {})},
    )
