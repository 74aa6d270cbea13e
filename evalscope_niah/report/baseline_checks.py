"""The gate's checks against a baseline, each with its reason."""

from evalscope_niah.analysis import baseline as losses
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.pairing import pair_runs
from evalscope_niah.core.errors import InputError
from evalscope_niah.report.gate import Check
from evalscope_niah.report.sentences import coverage, plural
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.selection import count_statuses, prompt_scores, was_searched


def check_against(
    run: Run, baseline: Run, threshold: Threshold, unpaired: bool = False
) -> tuple[list[Check], list[str]]:
    """The checks, and notes on how the runs were paired."""
    if not prompt_scores(baseline.rows):
        raise InputError(f"The baseline {baseline.path} has no score: {coverage(count_statuses(baseline.rows))}.")
    pairing = pair_runs(baseline, run, unpaired)
    checks = [
        Check("baseline coverage", *_covers(run, baseline)),
        Check(
            "baseline scores", *_scores(losses.score_drop(run, baseline, unpaired), len(prompt_scores(baseline.rows)))
        ),
        Check("baseline window", *_window(losses.lost_to_the_window(run, baseline))),
    ]
    if was_searched([*run.rows, *baseline.rows]):
        checks.append(Check("baseline effective length", *_length(losses.length_drop(run, baseline, threshold))))
    return checks, pairing.notes


def _covers(run: Run, baseline: Run) -> tuple[bool, str]:
    had = losses.places(run)
    subsets, tasks = {place[0] for place in had}, {place[:2] for place in had}
    lacking: dict[str, list[str]] = {}
    for subset, task, length in sorted({prompt[:3] for prompt in prompt_scores(baseline.rows)} - had):
        if subset not in subsets:
            lacking[f"the subset {subset}"] = []
        elif (subset, task) not in tasks:
            lacking[f"the task {task} in {subset}"] = []
        else:
            lacking.setdefault(f"{subset}, {task}", []).append(f"{length:,}")
    if not lacking:
        return True, "the run has every subset, task and length that the baseline scored"
    named = (f"{name} at {', '.join(lengths)} tokens" if lengths else name for name, lengths in lacking.items())
    return False, f"the run lacks what the baseline scored: {'; '.join(named)}"


def _scores(drop: losses.ScoreDrop | None, scored: int) -> tuple[bool, str]:
    if drop is None:
        return False, "no scored cell can be compared with one of the baseline"
    if drop.tail is None:
        means = f"{drop.after:.3f} against {drop.before:.3f}"
        return True, f"no drop beyond noise: {means} on {drop.cells:,} of the baseline's {scored:,} scored cells"
    place = ", ".join(filter(None, (drop.tail.subset, drop.tail.task))) or "all subsets"
    where = f"at {drop.tail.shortest:,} tokens and longer in {place}"
    return False, f"the score fell from {drop.before:.3f} to {drop.after:.3f} {where} (p = {drop.p_value:.2g})"


def _length(drop: losses.LengthDrop) -> tuple[bool, str]:
    if not drop.fallen:
        return True, "no effective length is below the baseline's"
    falls = (f"from {was:,} to {now:,} tokens in {', '.join(part)}" for part, (was, now) in drop.fallen.items())
    noise = ", which is within noise" if drop.is_noise else ""
    return drop.is_noise, f"it fell {' and '.join(falls)}{noise} (p = {drop.p_value:.2g})"


def _window(lost: list[int]) -> tuple[bool, str]:
    if not lost:
        return True, "the server refused or truncated no cell at a length that the baseline's answered"
    cells = plural(len(lost), "cell")
    return False, f"the server refused or truncated {cells} from {min(lost):,} tokens on, where the baseline's answered"
