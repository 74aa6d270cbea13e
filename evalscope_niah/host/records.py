"""The host's predictions and reviews, for its dashboard. They hold a stand-in for each prompt."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from evalscope.api.dataset import DatasetDict, MemoryDataset, Sample
from evalscope.api.evaluator import CacheManager, TaskState
from evalscope.api.messages import ChatMessageUser
from evalscope.api.metric import SampleScore, Score
from evalscope.api.model import ModelOutput
from evalscope.constants import ScoreStatus

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.planning.plan import Plan


def stand_in_samples(plan: Plan) -> DatasetDict:
    rows = (plan.row(cell, plan.problem(cell)) for cell in plan.cells)
    subsets = grouped(rows, lambda row: row.subset)
    return DatasetDict(
        {subset: MemoryDataset(_samples(subset_rows), name=subset) for subset, subset_rows in subsets.items()}
    )


def write_records(run: Run, cache: CacheManager) -> None:
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        for path in (cache.get_prediction_cache_path(subset), cache.get_review_cache_path(subset)):
            Path(path).unlink(missing_ok=True)
        for row, sample in zip(rows, _samples(rows), strict=True):
            if row.was_sent:
                output = ModelOutput.from_content(run.model, row.response or "", error=row.reason)
                state = TaskState(run.model, sample, [*sample.input, output.message], output, completed=True)
                cache.save_prediction_cache(subset, state)
                cache.save_review_cache(subset, state, _sample_score(row, sample))
    cache.close()


def _samples(rows: Iterable[Row]) -> list[Sample]:
    return [
        Sample(
            id=number,
            group_id=number,
            input=[ChatMessageUser(content=f"[a haystack of {row.context_length:,} tokens]\n\n{row.question}")],
            target=row.expected,
            metadata=row.model_dump(include={"status", *(field.name for field in fields(Cell))}),
        )
        for number, row in enumerate(rows)
    ]


def _sample_score(row: Row, sample: Sample) -> SampleScore:
    score = Score(
        value={} if row.score is None else {"acc": row.score},
        status=ScoreStatus.EXCLUDED if row.score is None else ScoreStatus.SUCCESS,
        prediction=row.response,
        extracted_prediction=row.response,
        explanation=row.reason or (row.judge.reason if row.judge else None),
        main_score_name="acc",
    )
    return SampleScore(score=score, sample_id=sample.id, group_id=sample.id, sample_metadata=sample.metadata)
