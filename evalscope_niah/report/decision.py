"""A decision against a baseline in sentences, and the commands that would settle an inconclusive one."""

from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

from evalscope_niah.analysis.decision import PASSING, Change, Decision, planned_seeds
from evalscope_niah.analysis.losses import Finding
from evalscope_niah.core.run import Run
from evalscope_niah.core.spec import diff
from evalscope_niah.report.blocks import Block, Command, Line, lines
from evalscope_niah.report.wording import PLAIN, plural, span
from evalscope_niah.settings.config_file import has_masked_keys, read_config

WORDS = {"worse": "Worse", "better": "Better", "no_worse": "No worse", "inconclusive": "Inconclusive"}
LEAST_HAYSTACKS = 4
"""With fewer, the interval holds 0 whatever they show."""


def outcome_blocks(
    decision: Decision, baseline: Run, candidate: Run, label: str = "", notes: Sequence[Block] = ()
) -> list[Block]:
    """The outcome with its reasons, then the `notes`, and last the commands."""
    first, *more = reasons(decision)
    blocks: list[Block] = [Line(f"{WORDS[decision.outcome]}: {first}.", "headline", label, outcome=decision.outcome)]
    blocks += lines([f"Also, {each}." for each in more], "item")
    blocks += lines([_means_line(decision), kept_line(decision), _advice(decision)], "remark")
    return [*blocks, *notes, *_commands(decision, baseline, candidate)]


def decision_json(decision: Decision, baseline: Run, candidate: Run) -> dict[str, Any]:
    steps = [str(step) for step in _commands(decision, baseline, candidate) if isinstance(step, Command)]
    return {"headline": headline(decision), **decision.model_dump(), "commands": steps}


def headline(decision: Decision) -> str:
    return " ".join(filter(None, (f"{WORDS[decision.outcome]}: {'; '.join(reasons(decision))}.", _advice(decision))))


def reasons(decision: Decision) -> list[str]:
    """The reasons for the outcome, the weightiest first."""
    whole, margin = decision.overall, decision.max_drop
    if decision.outcome == "worse":
        falls = [doubt for doubt in decision.doubts if doubt.code in ("score", "effective_length")]
        return described(decision.findings) + [f"though not proven by itself, {text}" for text in described(falls)]
    if decision.outcome == "better":
        return [f"the mean score rose to {means(whole)}" if (whole.low or 0) > 0 else "its curve lies higher"]
    if decision.outcome == "no_worse":
        return [f"any drop in the mean score is under {margin:g}, at {means(whole)}"]
    doubts = described(decision.doubts)
    if not whole.cells:
        return ["no scored cell can be compared with one of the baseline", *doubts]
    if -(whole.low or 0) < margin:
        return [f"the mean score holds, but {doubts[0]}", *doubts[1:]]
    if (whole.high or 0) < 0:
        return [f"the mean score fell to {means(whole)}, but perhaps by less than {margin:g}", *doubts]
    return [f"a drop of {margin:g} is not ruled out by {means(whole)}", *doubts]


def means(whole: Change) -> str:
    shown = f" (the difference's 95% interval is {interval(whole)})" if interval(whole) else ""
    haystacks = f" in {plural(whole.texts, 'haystack')}" if whole.texts < whole.cells else ""
    return f"{whole.candidate:.3f} against {whole.baseline:.3f} on {plural(whole.cells, 'cell')}{haystacks}{shown}"


def interval(change: Change) -> str | None:
    return span(change, "+") if change.texts >= LEAST_HAYSTACKS else None


def _means_line(decision: Decision) -> str | None:
    """The two means, where the reasons do not have them."""
    whole = decision.overall
    if decision.outcome in PASSING or not whole.cells or any(means(whole) in each for each in reasons(decision)):
        return None
    if decision.outcome == "worse" and interval(whole) and (whole.high or 0) >= 0:
        return f"The mean of what both runs scored would not prove this by itself. It is {means(whole)}."
    return f"The mean of what both runs scored is {means(whole)}."


def kept_line(decision: Decision) -> str | None:
    if not (kept := decision.kept):
        return None
    lengths = f"{PLAIN.from_to([kept.shortest, kept.longest])} tokens"
    lost = " Lengths beyond its window count as 0." if kept.lost_lengths else ""
    return f"It keeps {kept.share:.0%} of the baseline's area at {lengths} ({kept.low:.0%} to {kept.high:.0%}).{lost}"


def _advice(decision: Decision) -> str | None:
    if decision.more_seeds is None:
        is_too_small = decision.outcome == "inconclusive" and decision.overall.cells and not decision.doubts
        return "It needs larger runs with no limit, or a wider margin." if is_too_small else None
    if not decision.more_seeds:
        return "The runs share too few cells. If the scores hold, asking the baseline's would decide."
    grid = "run's whole grid" if decision.searched else "run"
    return f"If the scores hold, about {plural(decision.more_seeds, 'more seed')} in each {grid} would decide."


def _commands(decision: Decision, baseline: Run, candidate: Run) -> list[Block]:
    """The steps that would settle an inconclusive outcome. Each resumes a run in its own folder."""
    if decision.outcome != "inconclusive":
        return []
    if any(doubt.code == "unsent" for doubt in decision.doubts):
        return [_resume(candidate, "candidate", [])]
    if decision.more_seeds is None or not baseline.path:
        return []
    old, new = planned_seeds(baseline), planned_seeds(candidate)
    shared = set(old) & set(new) or set(old)
    unused = (seed for seed in count() if seed not in shared)
    seeds = sorted({*old, *new, *islice(unused, decision.more_seeds)})

    def grown(run: Run) -> list[str | Path]:
        search = ["--search", "grid"] if run.info.design in ("bisect", "settle") else []
        return ["--seeds", ",".join(map(str, seeds)), *search]

    follows = not decision.more_seeds or candidate.info.design == "replay"
    changed = [change.field for change in diff(baseline.info.spec, candidate.info.spec)]
    if follows and "document_depth_percents" in changed:
        return []
    steps = [_resume(baseline, "baseline", grown(baseline))] if decision.more_seeds else []
    return [*steps, _resume(candidate, "candidate", ["--baseline", baseline.path] if follows else grown(candidate))]


def _resume(run: Run, role: str, flags: list[str | Path]) -> Block:
    folder = run.path.parent.parent.parent if run.path else Path()
    config = folder / "configs" / "task_config.yaml"
    if not (run.path and run.path.parent.parent.name == "reports" and config.is_file()):
        return Line(f"Run the {role} again{' with ' if flags else ''}{Command('', flags)}.", "remark")
    if has_masked_keys(read_config(config)):
        return Command(f"Repeat the {role}'s own command with", ["--use-cache", folder, *flags])
    command = "audit" if run.info.design == "audit" else "run"
    return Command(f"With the {role}'s server up", ["evalscope-niah", command, config, "--use-cache", folder, *flags])


def described(findings: Sequence[Finding]) -> list[str]:
    """The findings in words, the greatest fall in score first. A collapse is such a fall too, and is said once."""
    collapses = [found for found in findings if found.code == "collapse"]

    def is_said(found: Finding) -> bool:
        same = [each for each in collapses if (each.shortest, each.longest) == (found.shortest, found.longest)]
        is_collapse = any(each.subset in (None, found.subset) or not found.subset for each in same)
        return found.code == "lacking" or (found.code == "score" and is_collapse)

    def fall(found: Finding) -> float:
        return found.fall if found.code in ("score", "collapse", "task") else 0

    said = [_describe(found) for found in sorted(findings, key=fall, reverse=True) if not is_said(found)]
    lacks = "; ".join(_lack(found) for found in findings if found.code == "lacking")
    return [*said, f"the run lacks what the baseline scored: {lacks}"] if lacks else said


def _describe(found: Finding) -> str:
    before, after, where = found.before or 0, found.after or 0, _where(found)
    match found.code:
        case "collapse":
            return f"the score collapsed from {before:.3f} to {after:.3f} {where}, on {plural(found.cells, 'cell')}"
        case "score":
            chance = "" if found.p_value is None else f" (p = {found.p_value:.2g})"
            return f"the score fell from {before:.3f} to {after:.3f} {where}{chance}"
        case "area":
            return f"the curve's area fell from {before:.3f} to {after:.3f} {where}"
        case "effective_length":
            return f"the effective length fell from {before:,.0f} to {after:,.0f} tokens in {_part(found)}"
        case "task":
            return f"{_part(found)} is now beyond the model: {after:.3f} with no haystack, against {before:.3f}"
        case "window":
            cells = f"{plural(found.cells, 'cell')} from {found.shortest:,} tokens on"
            return f"the server's window has no room for {cells}, where the baseline's answered"
        case "lost_cells":
            return f"{after:,.0f} of {found.cells:,} requests failed {where}, against {before:,.0f} in the baseline"
        case "garbage" | "leak":
            what = "garbage" if found.code == "garbage" else "a value from another request"
            return f"{after:,.0f} of the replies held {what} {where}, against {before:,.0f} in the baseline"
        case "drift":
            return f"the log-probabilities drifted by {after:.2g} {where}, above the limit of {before:g}"
        case "no_drift" if found.cells:
            return f"drift was measured on only {plural(found.cells, 'cell')}, as most replies part at once"
        case "no_drift":
            return "drift cannot be measured, as that needs the same prompts and `logprobs: true` in both runs"
        case "unsent":
            return f"{plural(found.cells, 'cell')} of the run are not done, and a resume sends them"
    raise ValueError(found.code)


def _lack(found: Finding) -> str:
    if found.task is None:
        return f"the subset {found.subset}"
    return f"{_part(found)} {_lengths(found)}" if found.shortest else f"the task {found.task} in {found.subset}"


def _where(found: Finding) -> str:
    return " ".join(filter(None, (_lengths(found), _part(found) and f"in {_part(found)}"))) or "over all cells"


def _part(found: Finding) -> str:
    return ", ".join(filter(None, (found.subset, found.task)))


def _lengths(found: Finding) -> str:
    ends = [tokens for tokens in (found.shortest, found.longest) if tokens]
    return f"at {PLAIN.from_to(ends)} tokens" if ends else ""
