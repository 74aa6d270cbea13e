"""A decision against a baseline, in sentences."""

from collections.abc import Sequence

from evalscope_niah.analysis.decision import Decision
from evalscope_niah.analysis.losses import Finding
from evalscope_niah.report.wording import first_few, plural, span

MOST_NAMED = 3
WORDS = {"worse": "Worse", "no_worse": "No worse", "inconclusive": "Inconclusive"}


def headline(decision: Decision) -> str:
    return f"{WORDS[decision.outcome]}: {reason(decision)}."


def reason(decision: Decision) -> str:
    if decision.outcome == "worse":
        falls = [doubt for doubt in decision.doubts if doubt.code == "effective_length"]
        return listed([*decision.findings, *falls[:1]])
    if decision.outcome == "no_worse":
        return f"any drop in the mean score is under {decision.max_drop:g}, at {means(decision)}"
    if not decision.overall.cells:
        return "no scored cell can be compared with one of the baseline"
    doubts = [listed(decision.doubts)] if decision.doubts else []
    if -(decision.overall.low or 0) >= decision.max_drop:
        doubts.append(f"a drop of {decision.max_drop:g} is not ruled out by {means(decision)}")
    advice = ""
    if decision.searched:
        advice = ". A search sends few cells, so run the full grid"
    if decision.more_seeds:
        advice += f". If the scores hold, about {plural(decision.more_seeds, 'more seed')} in each run would decide"
    return "; ".join(doubts) + advice


def means(decision: Decision) -> str:
    whole = decision.overall
    interval = f"the difference's 95% interval is {span(whole, '+')}"
    return f"{whole.candidate:.3f} against {whole.baseline:.3f} on {plural(whole.cells, 'cell')} ({interval})"


def listed(findings: Sequence[Finding]) -> str:
    """A collapse is a drop in the score too, and is said once."""
    collapsed = {(found.shortest, found.longest) for found in findings if found.code == "collapse"}
    texts = [
        describe(found)
        for found in findings
        if found.code != "score" or (found.shortest, found.longest) not in collapsed
    ]
    return first_few(texts, MOST_NAMED, "; ")


def describe(found: Finding) -> str:
    before, after, where = found.before or 0, found.after or 0, _where(found)
    match found.code:
        case "collapse":
            return f"the score collapsed from {before:.3f} to {after:.3f} {where}, on {plural(found.cells, 'cell')}"
        case "score":
            return f"the score fell from {before:.3f} to {after:.3f} {where} (p = {found.p_value:.2g})"
        case "effective_length":
            return f"the effective length fell from {before:,.0f} to {after:,.0f} tokens in {_part(found)}"
        case "task":
            return f"{_part(found)} is now beyond the model: {after:.3f} with no haystack, against {before:.3f}"
        case "window":
            cells = f"{plural(found.cells, 'cell')} from {found.shortest:,} tokens on"
            return f"the server refused or truncated {cells}, where the baseline's answered"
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
            return f"{plural(found.cells, 'cell')} of the run are not done, so resume it"
        case "lacking":
            return f"the run lacks {lack(found)}"


def lack(found: Finding) -> str:
    if found.task is None:
        return f"the subset {found.subset}"
    return f"{_part(found)} {_lengths(found)}" if found.shortest else f"the task {found.task} in {found.subset}"


def _where(found: Finding) -> str:
    return " ".join(filter(None, (_lengths(found), _part(found) and f"in {_part(found)}"))) or "over all cells"


def _part(found: Finding) -> str:
    return ", ".join(filter(None, (found.subset, found.task)))


def _lengths(found: Finding) -> str:
    ends = dict.fromkeys(f"{tokens:,}" for tokens in (found.shortest, found.longest) if tokens)
    return f"at {' to '.join(ends)} tokens" if ends else ""
