"""The cells whose score moved far between two runs, or that only one of them could answer."""

from statistics import fmean

from evalscope_niah.core.figures import Figures
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import Prompt, gap, prompt_of
from evalscope_niah.results.sequential_test import TOLERANCE

FLIP = 0.5


class Flip(Figures):
    subset: str
    task: str
    context_length: int
    depth_percent: int | float
    seed: int
    item: int | None
    condition: str | None
    baseline: float | str
    """A score, or the status of a cell that the server refused or failed on."""
    candidate: float | str
    record: str | None
    """Its place in the user's file."""
    question: str
    expected: list[str]
    baseline_row: int
    candidate_row: int
    baseline_response: str | None
    """For a status, its reason."""
    candidate_response: str | None


def flipped(baseline: Run, candidate: Run) -> list[Flip]:
    """The worst losses come first."""
    old, new = _results(baseline), _results(candidate)
    flips = []
    for prompt in (prompt for prompt in old if prompt in new):
        (was, old_number), (now, new_number) = old[prompt], new[prompt]
        moved = (now if isinstance(now, float) else 0) - (was if isinstance(was, float) else 0)
        if type(was) is not type(now) or abs(moved) >= FLIP - TOLERANCE:
            first, second = baseline.rows[old_number], candidate.rows[new_number]
            flip = Flip(
                **prompt._asdict(),
                baseline=was,
                candidate=now,
                record=str(first.details["record"]) if "record" in first.details else None,
                question=first.question or second.question,
                expected=first.expected or second.expected,
                baseline_row=old_number,
                candidate_row=new_number,
                baseline_response=first.reason or first.response,
                candidate_response=second.reason or second.response,
            )
            flips.append((moved, flip))
    return [flip for _, flip in sorted(flips, key=lambda pair: pair[0])]


def _results(run: Run) -> dict[Prompt, tuple[float | str, int]]:
    """Each with the number of the row that shows it: of repeats, the one nearest to their mean."""
    results: dict[Prompt, tuple[float | str, int]] = {}
    repeats: dict[Prompt, list[tuple[float, int]]] = {}
    for number, row in enumerate(run.rows):
        if row.variant is None and row.score is not None:
            repeats.setdefault(prompt_of(row), []).append((row.score, number))
        elif row.variant is None and (row.status != "skipped" or gap(row) == "window"):
            results[prompt_of(row)] = row.status, number
    for prompt, own in repeats.items():
        mean = fmean(score for score, _ in own) if len(own) > 1 else float(own[0][0])
        results[prompt] = mean, min((abs(score - mean), number) for score, number in own)[1]
    return results
