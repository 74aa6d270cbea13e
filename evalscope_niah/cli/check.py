"""`evalscope-niah check`: exits with 1 when a run falls short."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from evalscope_niah.analysis.decision import Rules, decide
from evalscope_niah.analysis.lengths import Threshold
from evalscope_niah.analysis.regrading import with_one_grader
from evalscope_niah.cli.choosing_runs import with_tasks
from evalscope_niah.cli.options import require_baseline
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.grouping import grouped
from evalscope_niah.core.run import Run
from evalscope_niah.designs import design_of
from evalscope_niah.report.blocks import Block, Line, lines
from evalscope_niah.report.decision import decision_json, outcome_blocks
from evalscope_niah.report.gate import Gate, baseline_checks, judge_checks
from evalscope_niah.report.notices import stale_score_lines
from evalscope_niah.report.output import write_junit
from evalscope_niah.report.render.terminal import print_blocks
from evalscope_niah.report.wording import benchmark_mean, coverage, failure_counts, model_label, threshold_label
from evalscope_niah.store.imported.opening import open_runs
from evalscope_niah.store.pairing import pair_runs
from evalscope_niah.store.scores import count_failures, count_statuses, is_base


def run(args: argparse.Namespace) -> int:
    require_baseline(args.baseline, args, "unpaired", "max_drift")
    opened = open_runs([*filter(None, [args.baseline]), args.run], args.benchmark, args.columns)
    candidate, *baselines = with_tasks(with_one_grader(opened)[::-1], args.task)
    threshold = Threshold.of(candidate, args.threshold, args.threshold_mode)
    gate = Gate(threshold, args.min_score, args.min_effective_length, args.low_end, args.max_unscored)
    against = None
    if baselines:
        its_threshold = Threshold.of(baselines[0], args.threshold, args.threshold_mode)
        against = (
            baselines[0],
            Rules(its_threshold, not args.unpaired, args.max_drop, args.max_drift, args.max_unscored),
        )
    return check(candidate, gate, against, args.strict, args.junit, args.json)


def check(
    run: Run, gate: Gate, against: tuple[Run, Rules] | None, strict: bool, junit: Path | None, as_json: bool = False
) -> int:
    """Prints the checks of a run, perhaps `against` a baseline, and returns the exit code."""
    checks, notes = gate.check(run), _notes(run)
    of_its_design = design_of(run).checks(run, gate.threshold, strict)
    checks += of_its_design
    outcome: dict[str, Any] = {"outcome": None}
    reasons: list[Block] = []
    if against:
        baseline, rules = against
        if "ok" not in (statuses := count_statuses(baseline.rows)):
            raise InputError(f"The baseline {baseline.path} has no score: {coverage(statuses)}.")
        notes += pair_runs(baseline, run, not rules.paired).notes
        decision = decide(baseline, run, rules)
        checks += [*judge_checks(baseline, "baseline "), *baseline_checks(decision, rules, strict)]
        outcome, reasons = decision_json(decision, baseline, run), outcome_blocks(decision, baseline, run)
    elif gate.min_score is None and gate.min_effective_length is None and not of_its_design:
        notes.append("Only coverage was checked. Add --min-score, --min-effective-length or --baseline.")

    model, threshold = model_label(run.model, run.info.simulated), gate.threshold
    failed = [each.name for each in checks if not each.passed]
    if junit:
        write_junit(model, checks, junit)
    if as_json:
        result = {"model": run.model, "simulated": run.info.simulated, "passed": not failed}
        result |= {"threshold": threshold.value, "threshold_mode": threshold.mode}
        result |= run.info.model_dump(include={"benchmark"})
        print(json.dumps({**result, **outcome, "checks": list(map(asdict, checks)), "notes": notes}, indent=2))
    else:
        ending = f"fails the gate: {', '.join(failed)}" if failed else "passes the gate"
        if outcome["outcome"] == "inconclusive" and not failed:
            ending = "is not shown to be safe. The exit code is 0 only because of --no-strict"
        source = "the run's own" if threshold == Threshold.of(run) else "as given"
        used = f"Effective lengths use {threshold_label(threshold, any(map(is_base, run.rows)))} ({source})."
        said = [Line(each.reason, label=f"{each.word} {each.name}") for each in checks]
        print_blocks(
            [*lines([benchmark_mean(run.info)]), *said, *lines([used, *notes]), *reasons, Line(f"{model} {ending}.")]
        )
    return 1 if failed else 0


def _notes(run: Run) -> list[str]:
    """What the reader of a gate should know, though it fails no check."""
    notes = [f"Fallback: {text}." for text in run.info.fallbacks]
    for subset, rows in grouped(run.rows, lambda row: row.subset).items():
        lengths = sorted(grouped(rows, lambda row: row.context_length).items())
        failures = {length: failure_counts(count_failures(own)) for length, own in lengths}
        if failed_at := "; ".join(f"{counts} at {length:,}" for length, counts in failures.items() if counts):
            notes.append(f"Failures in {subset}: {failed_at}.")
    notes += [notice.text for notice in run.info.notices if notice.code == "known_answer"]
    return notes + stale_score_lines(run)
