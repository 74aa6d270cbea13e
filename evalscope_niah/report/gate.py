"""The minimums that a build must reach and the checks against a baseline, each with its reason."""

from dataclasses import dataclass
from statistics import fmean

from evalscope_niah.analysis.decision import Decision, Rules
from evalscope_niah.analysis.effective import EffectiveLength, by_task
from evalscope_niah.analysis.judge_faults import judge_fault
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Check
from evalscope_niah.core.rows import Row
from evalscope_niah.core.run import Run
from evalscope_niah.core.states import State
from evalscope_niah.report import decision as words
from evalscope_niah.report import sentences, wording
from evalscope_niah.stats.intervals import TOLERANCE
from evalscope_niah.store.scores import (
    count_statuses,
    is_too_many_lost,
    mean_score,
    on_grid,
    prompt_scores,
    set_aside,
    withheld_as_wrong,
)

_NEARLY = 0.9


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
        has_minimum = self.min_score is not None or self.min_effective_length is not None
        for subset, rows in grouped(run.rows, lambda row: row.subset).items():
            tasks = by_task(rows, self.threshold) if has_minimum else {}
            results = {"coverage": self._coverage([row for row in on_grid(rows) if row.counts_as != "load"])}
            if self.min_score is not None:
                results["score"] = self._score(rows, tasks, self.min_score)
            if self.min_effective_length is not None:
                results["effective length"] = self._length(rows, tasks, self.min_effective_length)
            checks += [Check(f"{subset} {name}", *result) for name, result in results.items()]
        mean = run.info.benchmark
        if mean and mean.longest < _NEARLY * (self.min_effective_length or 0):
            reason = f"it has only {mean.longest:,} tokens, whatever its bin's name"
            checks.append(Check("longest sample", False, reason))
        if mean and mean.unplaced:
            share = mean.unplaced / (mean.unplaced + len(run.rows))
            reason = f"{share:.1%} of the samples have no known length, and at most {self.max_unscored * 100:g}% may"
            checks.append(Check("samples with no length", share <= self.max_unscored + TOLERANCE, reason))
        return checks + judge_checks(run)

    def _coverage(self, rows: list[Row]) -> tuple[bool, str]:
        scored, lost = sum(row.is_scored for row in rows), sum(row.is_lost for row in rows)
        covered = wording.coverage(count_statuses(rows))
        if not scored:
            return False, f"nothing was scored: {covered}"
        if any(row.state is State.SURELY_WORSE for row in rows):
            return False, f"{covered}; the run stopped early on purpose, as it was surely worse than its baseline"
        share = lost / (scored + lost)
        limit = f"errors and unsent cells are {share:.1%}, and at most {self.max_unscored * 100:g}% may be"
        if share > self.max_unscored + TOLERANCE:
            return False, f"{covered}; {limit}"
        hole = self._first_hole(rows)
        return hole is None, f"{covered}; {hole or limit}"

    def _first_hole(self, rows: list[Row]) -> str | None:
        """A length, or one task at a length, that lost too many of its cells."""
        lengths = grouped(rows, lambda row: row.context_length)
        tasks = grouped(rows, lambda row: (row.context_length, row.task))
        places = [(f"{n:,} tokens", own, self.max_unscored) for n, own in sorted(lengths.items())]
        most = max(0.5, self.max_unscored)
        places += [(f"{n:,} tokens in {task}", own, most) for (n, task), own in tasks.items() if len(own) > 2]
        for place, place_rows, allowed in places:
            missing = sum(row.is_lost for row in place_rows)
            cells = missing + sum(row.is_scored for row in place_rows)
            if is_too_many_lost(missing, cells, allowed):
                return f"at {place}, {missing:,} of {cells:,} cells are errors or unsent"
        return None

    def _score(self, rows: list[Row], tasks: dict[str, EffectiveLength], minimum: float) -> tuple[bool, str]:
        if reason := _beyond_the_model(tasks):
            return False, reason
        scored = {row.report_label for row in on_grid(rows) if row.is_scored}
        if not scored:
            return False, "there is no score"
        if unscored := [name for name in tasks if name not in scored]:
            return False, f"there is no score for {', '.join(unscored)}"
        withheld = sum(row.has_unscored_reply for row in on_grid(rows))
        counted = withheld_as_wrong(rows)
        value = (mean_score(counted).low or 0) if self.low_end else fmean(prompt_scores(counted).values())
        passed = value >= minimum - TOLERANCE
        what = "the low end of the score's 95% interval" if self.low_end else "the score"
        reason = f"{what}, {value:.4g}, {'reaches' if passed else 'is below'} the minimum {minimum:g}"
        if withheld:
            reason += f"; here the {withheld:,} cut off or ungraded count as 0"
        if any(row.counts_as in ("search", "window") for row in rows):
            reason += "; it covers only the cells that were sent and answered"
        return passed, reason

    def _length(self, rows: list[Row], tasks: dict[str, EffectiveLength], minimum: int) -> tuple[bool, str]:
        def reach(effective: EffectiveLength) -> int:
            return effective.low if self.low_end else effective.tokens or 0

        if reason := _beyond_the_model(tasks):
            return False, reason
        name = min(tasks, key=lambda task: (reach(tasks[task]), not tasks[task].falls_short))
        found = tasks[name]
        passed = reach(found) >= minimum
        what = "the low end of the range" if self.low_end else "this"
        reason = f"{what} {'reaches' if passed else 'is below'} the minimum {minimum:,}"
        if len(short := [task for task, effective in tasks.items() if reach(effective) < minimum]) > 1:
            reason += f"; {len(short)} tasks fall short: {', '.join(short)}"
        if aside := set_aside(rows):
            reason += f"; set aside, as they fail from their context alone: {wording.plural(len(aside), 'question')}"
        subject = f"the weakest task, {name}: " if found.falls_short else f"{name}: "
        return passed, f"{subject if len(tasks) > 1 else ''}{sentences.reach(found, wording.PLAIN)}; {reason}"


def _beyond_the_model(tasks: dict[str, EffectiveLength]) -> str | None:
    """Names such tasks. The verdict leaves them out, but a gate that asked for one must not pass without it."""
    names = [name for name, found in tasks.items() if found.limited_by == "task"]
    if not names:
        return None
    others = ", ".join(name for name in tasks if name not in names)
    advice = f"; --task {others.replace(' ', '')} judges the rest" if others else ""
    return f"beyond this model, even with no haystack: {', '.join(names)}{advice}"


def judge_checks(run: Run, prefix: str = "") -> list[Check]:
    """A failed check for each subset whose scores come from a judge that cannot be trusted."""
    checks = [Check(f"{prefix}judge", False, each.text) for each in run.info.notices if each.fails_gate]
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        if fault := judge_fault(rows):
            checks.append(Check(f"{prefix}{subset} judge", False, sentences.judge_fault(fault)))
    return checks


def baseline_checks(decision: Decision, rules: Rules, strict: bool) -> list[Check]:
    def check(name: str, codes: tuple[str, ...], otherwise: str) -> Check:
        found, doubts = (
            "; ".join(words.described([each for each in side if each.code in codes]))
            for side in (decision.findings, decision.doubts)
        )
        if doubts and not found:
            return Check(f"baseline {name}", not strict, doubts, inconclusive=True)
        return Check(f"baseline {name}", not found, found or otherwise)

    whole = "the run has every subset, task and length that the baseline scored"
    covers = check("coverage", ("lost_cells", "unsent", "lacking"), whole)
    if any(doubt.code == "lacking" for doubt in decision.doubts):
        covers = Check(covers.name, False, covers.reason)
    scores = check("scores", ("score", "collapse", "task", "area"), "; ".join(words.reasons(decision)))
    if not decision.overall.cells:
        scores = Check(scores.name, False, "no scored cell can be compared with one of the baseline")
    elif decision.outcome == "inconclusive":
        scores = Check(scores.name, not strict, "; ".join(words.reasons(decision)), inconclusive=True)
    elif decision.outcome == "worse" and scores.passed:
        reason = f"the cells that both scored give {words.means(decision.overall)}"
        scores = Check(scores.name, True, reason, inconclusive=True)
    checks = [
        covers,
        scores,
        check("window", ("window",), "the server took every length that the baseline's answered"),
        check("replies", ("garbage", "leak"), "there is no new garbage, and no new value from another request"),
    ]
    if decision.searched:
        checks.append(check("effective length", ("effective_length",), "none fell for its scores"))
    if rules.max_drift is not None:
        checks.append(check("drift", ("drift", "no_drift"), f"it is within the limit of {rules.max_drift:g}"))
    return checks
