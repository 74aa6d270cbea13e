"""A sweep's ranking as it is stored, with its verdict."""

from typing import Any

from evalscope_niah.analysis.decision import Decision
from evalscope_niah.analysis.ranking import Ranking
from evalscope_niah.report.decision import headline
from evalscope_niah.report.wording import coverage, plural


def ranking_json(ranking: Ranking, runs: list[dict[str, Any]]) -> dict[str, Any]:
    """`runs` holds what names each run, in the order in which they were given."""
    return {
        "runs": [
            {
                **runs[run.index],
                **run.model_dump(),
                "coverage": coverage(run.statuses, explain=False),
                **_against_best(run.against_best),
            }
            for run in ranking.runs
        ],
        "ranked_by": "effective_length" if ranking.searched else "score",
        "clear_lead": ranking.clear_lead,
        "verdict": verdict(ranking),
    }


def _against_best(decision: Decision | None) -> dict[str, Any]:
    if decision is None:
        return {"outcome": None, "headline": None, "more_seeds": None}
    return {"outcome": decision.outcome, "headline": headline(decision), "more_seeds": decision.more_seeds}


def verdict(ranking: Ranking) -> str:
    lines = [_lead(ranking)]
    if ranking.tie_broken_by_cells:
        lines.append("The tie goes to the run that scored more cells.")
    if partial := sum(run.incomplete and run.score is not None for run in ranking.runs):
        lines.append(
            f"Ranked after the complete runs, for leaving clearly more cells unscored: {plural(partial, 'run')}."
        )
    if better := ranking.better_incomplete:
        lines.append(f"On the cells that it did score, {'one' if better == 1 else 'more than one'} beats the best run.")
    return " ".join(lines)


def _lead(ranking: Ranking) -> str:
    rivals = [run for run in ranking.runs if not run.incomplete]
    if len(rivals) < 2:
        alone = "is complete" if sum(run.score is not None for run in ranking.runs) > 1 else "has a score"
        return f"Only one run {alone}, so there is no lead to judge." if rivals else "No run has a score."
    if ranking.close_rivals is None:
        return "No cell was scored by every run, so their scores are not comparable."
    reading = "is more than noise."
    if ranking.close_rivals:
        seeds = [run.against_best.more_seeds or 0 for run in rivals if run.against_best]
        reading = f"is not clear: {plural(ranking.close_rivals, 'other run')} may be as good."
        if any(seeds):
            reading += f" About {plural(max(seeds), 'more seed')} would decide."
    best, second = rivals[:2]
    if best.effective_length and second.effective_length:
        return (
            "Searches share few cells, so the runs are ranked by effective length. The best run's lead, "
            f"{best.effective_length.tokens:,} tokens against {second.effective_length.tokens:,}, {reading}"
        )
    margin = max(0, (best.score or 0) - (second.score or 0))
    return f"The best run's lead of {margin:.3f} on {plural(best.cells, 'cell')} {reading}"
