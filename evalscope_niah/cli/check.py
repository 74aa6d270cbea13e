"""`evalscope-niah check`: exits with 1 when a run falls short."""

import argparse
import json
from dataclasses import asdict
from typing import Any

from evalscope_niah.analysis.decision import Decision, Rules, decide
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.cli.choosing_runs import with_tasks
from evalscope_niah.cli.options import require_baseline
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.models import Check
from evalscope_niah.core.run import Run
from evalscope_niah.designs import design_of
from evalscope_niah.report.blocks import Block, Command, Line, lines
from evalscope_niah.report.decision import headline, outcome_blocks
from evalscope_niah.report.exports import write_junit
from evalscope_niah.report.gate import Gate, baseline_checks, judge_checks
from evalscope_niah.report.notices import stale_score_lines
from evalscope_niah.report.output import writing
from evalscope_niah.report.render.terminal import print_blocks
from evalscope_niah.report.wording import benchmark_mean, coverage, failure_counts, model_label, threshold_label
from evalscope_niah.store.imported.opening import open_runs
from evalscope_niah.store.pairing import pair_runs
from evalscope_niah.store.scores import count_failures, count_statuses, is_base


def run(args: argparse.Namespace) -> int:
    require_baseline(args.baseline, args, "unpaired", "max_drift")
    *baseline, candidate = with_one_grader(
        open_runs([*filter(None, [args.baseline]), args.run], args.benchmark, args.columns)
    )
    candidate, *baseline = with_tasks([candidate, *baseline], args.task)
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
    outcome: list[Block] = []
    if baseline:
        decision, against_baseline, pairing_notes = _against(baseline[0], candidate, args)
        checks += against_baseline
        notes += pairing_notes
        outcome = outcome_blocks(decision, baseline[0], candidate)
        steps = [str(block) for block in outcome if isinstance(block, Command)]
        against = {**decision.model_dump(), "headline": headline(decision), "commands": steps}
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
        result |= candidate.info.model_dump(include={"benchmark"})
        result |= {**against, "checks": [asdict(check) for check in checks], "notes": notes}
        print(json.dumps(result, indent=2))
    else:
        ending = f"fails the gate: {', '.join(failed)}" if failed else "passes the gate"
        if against["outcome"] == "inconclusive" and not failed:
            ending = "is not shown to be safe. The exit code is 0 only because of --no-strict"
        source = "the run's own" if threshold == Threshold.of(candidate) else "as given"
        label = threshold_label(threshold, any(map(is_base, candidate.rows)))
        said = [Line(check.reason, label=f"{check.word} {check.name}") for check in checks]
        print_blocks(
            [
                *lines([benchmark_mean(candidate.info)]),
                *said,
                *lines([f"Effective lengths use {label} ({source}).", *notes]),
                *outcome,
                Line(f"{model} {ending}."),
            ]
        )
    return 1 if failed else 0


def _against(baseline: Run, run: Run, args: argparse.Namespace) -> tuple[Decision, list[Check], list[str]]:
    """With the notes on the pairing."""
    if "ok" not in (statuses := count_statuses(baseline.rows)):
        raise InputError(f"The baseline {baseline.path} has no score: {coverage(statuses)}.")
    threshold = Threshold.of(baseline, args.threshold, args.threshold_mode)
    rules = Rules(threshold, not args.unpaired, args.max_drop, args.max_drift, args.max_unscored)
    notes = pair_runs(baseline, run, not rules.paired).notes
    decision = decide(baseline, run, rules)
    return decision, [*judge_checks(baseline, "baseline "), *baseline_checks(decision, rules, args.strict)], notes
