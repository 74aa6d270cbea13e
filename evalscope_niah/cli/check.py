"""`evalscope-niah check`: exits with 1 when a run falls short."""

import argparse
import json
import sys
from dataclasses import asdict, replace
from typing import Any

from evalscope_niah.analysis.decision import Rules, decide
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Check
from evalscope_niah.core.run import Run
from evalscope_niah.designs import design_of
from evalscope_niah.report.decision import headline
from evalscope_niah.report.exports import write_junit
from evalscope_niah.report.gate import Gate, baseline_checks, judge_checks
from evalscope_niah.report.notices import stale_score_lines
from evalscope_niah.report.output import writing
from evalscope_niah.report.wording import coverage, failure_counts, model_label, threshold_label
from evalscope_niah.settings import values
from evalscope_niah.store.cells_file import open_run
from evalscope_niah.store.pairing import pair_runs
from evalscope_niah.store.scores import count_failures, count_statuses, is_base
from evalscope_niah.tasks.registry import expand
from evalscope_niah.text.printable import printable


def run(args: argparse.Namespace) -> int:
    for flag in ("unpaired", "max_drift"):
        if not args.baseline and getattr(args, flag) is not None:
            raise InputError(f"--{flag.replace('_', '-')} needs --baseline.")
    candidate, *baseline = with_one_grader([open_run(place) for place in (args.run, args.baseline) if place])
    if args.task is not None:
        names = _tasks_named(args.task, candidate)
        candidate, *baseline = (
            replace(each, rows=[row for row in each.rows if row.task in names]) for each in (candidate, *baseline)
        )
    threshold = Threshold.of(candidate, args.threshold, args.threshold_mode)
    gate = Gate(threshold, args.min_score, args.min_effective_length, args.low_end, args.max_unscored)
    checks = gate.check(candidate)
    of_its_design = design_of(candidate).checks(candidate, threshold, args.strict)
    checks += of_its_design
    notes = [f"Fallback: {text}." for text in candidate.info.fallbacks]
    for subset, rows in grouped(candidate.rows, lambda row: row.subset).items():
        lengths = sorted(grouped(rows, lambda row: row.context_length).items())
        failed_at = [
            f"{counts} at {length:,}"
            for length, length_rows in lengths
            if (counts := failure_counts(count_failures(length_rows)))
        ]
        if failed_at:
            notes.append(f"Failures in {subset}: {'; '.join(failed_at)}.")
    notes += [notice.text for notice in candidate.info.notices if notice.code == "known_answer"]
    notes += stale_score_lines(candidate)
    against: dict[str, Any] = {"outcome": None}
    if baseline:
        against_baseline, against, pairing_notes = _against(baseline[0], candidate, args)
        checks += against_baseline
        notes += pairing_notes
    elif args.min_score is None and args.min_effective_length is None and not of_its_design:
        notes.append("Only coverage was checked. Add --min-score, --min-effective-length or --baseline.")
    model = model_label(candidate.model, candidate.info.simulated)
    failed = [check.name for check in checks if not check.passed]
    if args.junit:
        with writing():
            write_junit(model, checks, args.junit)
    used = {"threshold": threshold.value, "threshold_mode": threshold.mode}
    if args.json:
        result = {"model": candidate.model, "simulated": candidate.info.simulated, "passed": not failed, **used}
        text = json.dumps(
            {**result, **against, "checks": [asdict(check) for check in checks], "notes": notes}, indent=2
        )
    else:
        lines = [f"{check.word} {check.name}: {check.reason}" for check in checks]
        outcome = f"fails the gate: {', '.join(failed)}" if failed else "passes the gate"
        if against["outcome"] == "inconclusive" and not failed:
            outcome = "is not shown to be safe. The exit code is 0 only because of --no-strict"
        notes += [against["headline"]] if baseline else []
        source = "the run's own" if threshold == Threshold.of(candidate) else "as given"
        label = threshold_label(threshold, any(map(is_base, candidate.rows)))
        lines += [f"Effective lengths use {label} ({source}).", *notes, f"{model} {outcome}."]
        text = "\n".join(printable(line, sys.stdout.encoding or "utf-8") for line in lines)
    print(text)
    return 1 if failed else 0


def _tasks_named(given: str, run: Run) -> list[str]:
    names, present = expand(values.as_list(given)), list(dict.fromkeys(row.task for row in run.rows))
    if unknown := [name for name in names or [given] if name not in present]:
        raise InputError(f"--task: the run has no task {unknown[0]!r}. It has {', '.join(present)}.")
    return names


def _against(baseline: Run, run: Run, args: argparse.Namespace) -> tuple[list[Check], dict[str, Any], list[str]]:
    """The checks, the decision as JSON, and notes on the pairing."""
    if "ok" not in (statuses := count_statuses(baseline.rows)):
        raise InputError(f"The baseline {baseline.path} has no score: {coverage(statuses)}.")
    threshold = Threshold.of(baseline, args.threshold, args.threshold_mode)
    rules = Rules(threshold, not args.unpaired, args.max_drop, args.max_drift, args.max_unscored)
    notes = pair_runs(baseline, run, not rules.paired).notes
    decision = decide(baseline, run, rules)
    return (
        [*judge_checks(baseline, "baseline "), *baseline_checks(decision, rules, args.strict)],
        {**decision.model_dump(), "headline": headline(decision)},
        notes,
    )
