"""The checks that decide whether a build ships."""

from dataclasses import dataclass
from statistics import fmean

from evalscope_niah.analysis.effective import effective_length
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.pairing import pair_runs
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.rows import Row
from evalscope_niah.report import sentences
from evalscope_niah.results.cells_file import Run
from evalscope_niah.results.intervals import estimate
from evalscope_niah.results.selection import (
    Prompt,
    Scores,
    comparable,
    coverage,
    gap,
    grouped,
    on_grid,
    prompt_of,
    prompt_scores,
    was_searched,
)
from evalscope_niah.results.sequential_test import TOLERANCE

FALSE_ALARMS = 0.03
SEARCH_FALSE_ALARMS = 0.01
"""For each of the two tests that searched runs get. A search picks cells by their results, which adds alarms."""


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    reason: str


@dataclass(frozen=True)
class Gate:
    threshold: Threshold
    min_score: float | None = None
    min_effective_length: int | None = None
    low_end: bool = False
    max_unscored: float = 0.05

    def __post_init__(self) -> None:
        for option, share in (("--min-score", self.min_score), ("--max-unscored", self.max_unscored)):
            if share is not None and not 0 <= share <= 1:
                raise InputError(f"{option} is {share:g}. Allowed: 0 to 1.")
        if self.min_effective_length is not None and self.min_effective_length < 0:
            raise InputError(f"--min-effective-length is {self.min_effective_length}. Allowed: 0 tokens or more.")

    def check(self, run: Run) -> list[Check]:
        """Every subset must meet every minimum, and each of its tasks the minimum length."""
        checks = []
        for subset, rows in grouped(run.rows, lambda row: row.subset).items():
            checks.append(Check(f"{subset} coverage", *self._coverage(on_grid(rows))))
            if self.min_score is not None:
                checks.append(Check(f"{subset} score", *self._score(rows, self.min_score)))
            if self.min_effective_length is not None:
                checks.append(Check(f"{subset} effective length", *self._length(rows, self.min_effective_length)))
        return checks

    def check_against(self, run: Run, baseline: Run, unpaired: bool = False) -> tuple[list[Check], list[str]]:
        """The checks, and notes on how the runs were paired."""
        if not prompt_scores(baseline.rows):
            raise InputError(f"The baseline {baseline.path} has no score: {coverage(baseline.rows)}.")
        pairing = pair_runs(baseline, run, unpaired)
        searched = was_searched([*run.rows, *baseline.rows])
        level = SEARCH_FALSE_ALARMS if searched else FALSE_ALARMS
        checks = [
            Check("baseline coverage", *_covers(run, baseline)),
            Check("baseline scores", *_scores_hold(run, baseline, unpaired, level)),
            Check("baseline window", *_window_holds(run, baseline)),
        ]
        if searched:
            checks.append(Check("baseline effective length", *_length_holds(run, baseline, self.threshold)))
        return checks, pairing.notes

    def _coverage(self, rows: list[Row]) -> tuple[bool, str]:
        scored, lost = sum(row.status == "ok" for row in rows), sum(gap(row) == "lost" for row in rows)
        if not scored:
            return False, f"nothing was scored: {coverage(rows)}"
        share = lost / (scored + lost)
        limit = f"errors and unsent cells are {share:.1%}, and at most {self.max_unscored * 100:g}% may be"
        return share <= self.max_unscored + TOLERANCE, f"{coverage(rows)}; {limit}"

    def _score(self, rows: list[Row], minimum: float) -> tuple[bool, str]:
        scores = list(prompt_scores(rows).values())
        if not scores:
            return False, "there is no score"
        value = estimate(scores)["low"] if self.low_end else fmean(scores)
        passed = value >= minimum - TOLERANCE
        what = "the low end of the score's 95% interval" if self.low_end else "the score"
        reason = f"{what}, {value:.4g}, {'reaches' if passed else 'is below'} the minimum {minimum:g}"
        if any(gap(row) in ("search", "window") for row in rows):
            reason += "; it covers only the cells that were sent and answered"
        return passed, reason

    def _length(self, rows: list[Row], minimum: int) -> tuple[bool, str]:
        end = "low" if self.low_end else "tokens"
        tasks = grouped(on_grid(rows), lambda row: row.task)
        each = {task: effective_length(own, self.threshold) for task, own in tasks.items()} if len(tasks) > 1 else {}
        found = {f"the weakest task, {task}: ": effective for task, effective in each.items()}
        found[""] = effective_length(rows, self.threshold)
        weakest = min(found, key=lambda name: found[name][end] or 0)
        passed = (found[weakest][end] or 0) >= minimum
        what = "the low end of the range" if self.low_end else "this"
        reason = f"{what} {'reaches' if passed else 'is below'} the minimum {minimum:,}"
        if len(short := [task for task, effective in each.items() if (effective[end] or 0) < minimum]) > 1:
            reason += f"; {len(short)} tasks fall short: {', '.join(short)}"
        return passed, f"{weakest}{sentences.reach(found[weakest])}; {reason}"


def _covers(run: Run, baseline: Run) -> tuple[bool, str]:
    """What a search skipped is not lacking, and a refusal is the window check's to judge."""
    had = {prompt_of(row)[:3] for row in on_grid(run.rows) if gap(row) in (None, "search", "window")}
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


def _scores_hold(run: Run, baseline: Run, unpaired: bool, level: float) -> tuple[bool, str]:
    from evalscope_niah.analysis.drops import paired_drop, unpaired_drop

    scored = prompt_scores(baseline.rows)
    before, after = comparable(scored, prompt_scores(run.rows), not unpaired)
    if not before:
        return False, "no scored cell can be compared with one of the baseline"
    drop = (unpaired_drop if unpaired else paired_drop)(before, after)
    if drop.tail is None or drop.p_value > level:
        means = f"{fmean(after.values()):.3f} against {fmean(before.values()):.3f}"
        return True, f"no drop beyond noise: {means} on {len(before):,} of the baseline's {len(scored):,} scored cells"
    old, new = (fmean(score for p, score in scores.items() if drop.tail.holds(p)) for scores in (before, after))
    place = ", ".join(filter(None, (drop.tail.subset, drop.tail.task))) or "all subsets"
    where = f"at {drop.tail.shortest:,} tokens and longer in {place}"
    return False, f"the score fell from {old:.3f} to {new:.3f} {where} (p = {drop.p_value:.2g})"


def _length_holds(run: Run, baseline: Run, threshold: Threshold) -> tuple[bool, str]:
    """Searches that end at different lengths share few cells, so all cells between the two ends are compared."""
    from evalscope_niah.analysis.drops import unpaired_drop

    old, new = (grouped(own.rows, lambda row: (row.subset, row.task)) for own in (baseline, run))
    before: Scores = {}
    after: Scores = {}
    fallen = []
    for part in (part for part in old if part in new):
        was, now = (effective_length(rows[part], threshold)["tokens"] or 0 for rows in (old, new))
        if now < was:
            fallen.append(f"from {was:,} to {now:,} tokens in {', '.join(part)}")
        for rows, scores in ((old, before), (new, after)):
            between = prompt_scores(row for row in rows[part] if now < row.context_length <= was)
            scores |= {Prompt(*part, was, 0, 0, number): score for number, score in enumerate(between.values())}
    if not fallen:
        return True, "no effective length is below the baseline's"
    p_value = unpaired_drop(before, after).p_value
    holds = p_value > SEARCH_FALSE_ALARMS
    return holds, f"it fell {' and '.join(fallen)}{', which is within noise' if holds else ''} (p = {p_value:.2g})"


def _window_holds(run: Run, baseline: Run) -> tuple[bool, str]:
    longest: dict[str, int] = {}
    refused_before = {prompt_of(row)[:3] for row in baseline.rows if gap(row) == "window"}
    answered = prompt_scores(baseline.rows)
    for prompt in answered:
        if prompt[:3] not in refused_before:
            longest[prompt.subset] = max(longest.get(prompt.subset, 0), prompt.context_length)
    # A baseline that answered a longer length would have answered this one, even if its search skipped it.
    lost = [
        row.context_length
        for row in on_grid(run.rows)
        if gap(row) == "window" and row.context_length <= longest.get(row.subset, 0)
    ]
    if not lost:
        return True, "the server refused or truncated no cell at a length that the baseline's answered"
    cells = sentences.plural(len(lost), "cell")
    return False, f"the server refused or truncated {cells} from {min(lost):,} tokens on, where the baseline's answered"
