"""An audit in sentences, and as checks for CI."""

from dataclasses import dataclass
from typing import Literal

from evalscope_niah.analysis.summary import DesignVerdict
from evalscope_niah.audit.baseline import AgainstBaseline
from evalscope_niah.audit.verdict import LEAST_RIGHT, Audit, AuditFinding, ConditionResult
from evalscope_niah.core.cell import CONDITIONS, Condition
from evalscope_niah.core.models import Check
from evalscope_niah.report.decision import means, reasons
from evalscope_niah.report.wording import LengthStyle, plural

_NAMES = {"cold": "Cold", "cached": "From the cache", "partial": "Half from the cache", "follow_up": "In a later turn"}
_NO_HIT = "neither the server's counts nor its timings show a cache hit"
_UNPROVEN = {
    "cold": "the server's cache served these requests",
    "cached": _NO_HIT,
    "partial": f"{_NO_HIT} on the first half alone",
    "follow_up": "no request was answered",
    "concurrent": "the timings do not show that the server worked on two at once",
}
_WRONG = {"miss": "wrong", "decoy": "another key's code", "near_miss": "a character or two wrong"}


@dataclass(frozen=True)
class AuditVerdict(DesignVerdict):
    audit: Audit


def verdict(audit: Audit) -> AuditVerdict:
    findings = [found.model_dump() | {"reproducer": found.reproducer} for found in audit.findings]
    said = [headline(audit)[0], *(f"{label}: {text}" for label, text in results(audit).items()), *not_covered(audit)]
    stored = {"verdict": " ".join(said), **audit.model_dump(), "findings": findings}
    if audit.baseline:
        stored["outcome"] = audit.baseline.decision.outcome
    return AuditVerdict(headline(audit)[1] == "failed", stored, audit)


def headline(audit: Audit) -> tuple[str, Literal["passed", "failed", "unproven"]]:
    against = audit.baseline.result if audit.baseline else "alike"
    if audit.findings or against == "worse":
        return "Not sound.", "failed"
    if audit.earlier_crashes:
        return "No finding now, but the server died before the resume.", "unproven"
    if against == "differs":
        return "No finding, but this build differs from the baseline.", "unproven"
    is_proven = all(result.status == "passed" for result in audit.conditions.values())
    if not is_proven or _lengths_cut(audit) or not all(seen.asked_again for seen in audit.unconfirmed):
        return "No finding, but not every condition is proven.", "unproven"
    if against == "undecided":
        return "No finding, but it is not proven to be as good as the baseline.", "unproven"
    return "Sound.", "passed"


def results(audit: Audit) -> dict[str, str]:
    """The sentence on each condition, and on the baseline, by its name."""
    said = {name_of(audit, name): f"{result_of(audit, name)}." for name in audit.conditions}
    return said | ({"Against the baseline": f"{_against(audit.baseline)}."} if audit.baseline else {})


def not_covered(audit: Audit) -> list[str]:
    """What a verdict with no finding leaves open."""
    if headline(audit)[1] == "failed":
        return []
    cold = audit.conditions["cold"].by_length
    style = style_of(audit)
    answered = [length.context_length for length in cold if length.cells]
    gaps = [f"lengths beyond {style(answered[-1])}"] if answered else []
    if blind := [length.context_length for length in cold if length.cells and not length.right]:
        gaps.append(f"a drop at {_listed(audit, blind)}, where no reply was right cold")
    gaps += [f"the condition {name}" for name in CONDITIONS if name not in audit.conditions]
    if not audit.baseline:
        gaps.append(
            "a fault that hurts all conditions alike, such as a wrong RoPE base. "
            "For that, give an audit of a trusted build as --baseline"
        )
    return [f"This does not cover {', or '.join(gaps)}."] if gaps else []


def remarks(audit: Audit) -> list[str]:
    found = list(audit.earlier_crashes)
    for seen in audit.unconfirmed:
        state = "Not confirmed when asked again" if seen.asked_again else "Seen, but not yet asked again"
        found.append(f"{state}: {name_of(audit, seen.condition).lower()}, {describe(audit, seen)}.")
    reach = audit.conditions["cold"].effective_length
    if reach.tokens and not reach.low:
        found.append("An audit asks too few cells to be sure of the model's own length. `run --auto` settles that.")
    changed = {name: sum(at.changed_replies for at in own.by_length) for name, own in audit.conditions.items()}
    if counts := ", ".join(f"{count:,} {name}" for name, count in changed.items() if count):
        found.append(f"Replies in other words than when cold, with the same score, are no finding: {counts}.")
    return found


def checks(audit: Audit, strict: bool) -> list[Check]:
    """A check for each condition. What cannot be shown, such as a cache that the server lacks, fails only if strict."""
    passing = ("passed",) if strict else ("passed", "not exercised")
    found = [
        Check(f"audit {name}", own.status in passing, result_of(audit, name), own.status not in ("passed", "failed"))
        for name, own in audit.conditions.items()
    ]
    if (cut := _lengths_cut(audit)) and not audit.findings:
        found.append(Check("audit window", not strict, f"the server cut the prompts at {_listed(audit, cut)}", True))
    if against := audit.baseline:
        # Whoever sets a limit on the drift does not want to pass where it was not measured.
        is_unmeasured = any(doubt.code == "no_drift" for doubt in against.decision.doubts)
        passed = against.result == "alike" or (against.result == "undecided" and not (strict or is_unmeasured))
        found.append(Check("audit baseline", passed, _against(against), against.result in ("differs", "undecided")))
    return found


def name_of(audit: Audit, condition: Condition) -> str:
    return _NAMES.get(condition, f"{audit.concurrency or 'Several'} at once")


def result_of(audit: Audit, condition: Condition) -> str:
    own, style = audit.conditions[condition], style_of(audit)
    clauses = [describe(audit, found) for found in audit.findings if found.condition == condition]
    if own.status == "not exercised":
        clauses.append(f"not exercised, as {_UNPROVEN[condition]}")
    elif condition == "cold" and (tokens := own.effective_length.tokens):
        if not any(at.status == "failed" and at.context_length <= tokens for at in own.by_length):
            clauses.append(f"holds to {style(tokens)}")
    elif own.status == "passed":
        weak = "no fault, though the model holds at no length"
        clauses.append(weak if condition == "cold" else "no worse than cold")
    if own.doubt:
        clauses.append(_doubt(audit, own))
    if own.status == "passed":
        if left := [at.context_length for at in own.by_length if (at.cells or at.shed) and not at.exercised]:
            clauses.append(f"not exercised at {_listed(audit, left)}")
        if blind := [at.context_length for at in own.by_length if at.doubt and condition != "cold"]:
            clauses.append(f"not proven at {_listed(audit, blind)}, where no reply was right cold")
        if cut := _lengths_cut(audit):
            clauses.append(f"not judged at {style.from_to(cut)}, as the server cut the prompts")
    if shed := [length for length in own.by_length if length.shed]:
        count = plural(sum(length.shed for length in shed), "request")
        clauses.append(f"the server shed {count} with an error, from {style(shed[0].context_length)}")
    return "; ".join(clauses)


def describe(audit: Audit, found: AuditFinding) -> str:
    length, count = style_of(audit)(found.context_length), f"{len(found.rows):,} of {found.of:,}"
    if found.against_baseline:
        return f"{_WRONG.get(found.kind, found.kind)} from {length} ({count} that were right in the baseline)"
    if found.kind == "crash":
        return f"the server died at {length}" if found.server_died else f"the server fails from {length} ({count})"
    if found.kind == "truncated":
        return f"the server cuts prompts that fit its published window, from {length} ({count})"
    if found.kind == "leak":
        return f"{count} replies hold another request's code, from {length}"
    if found.kind == "garbage":
        return f"garbage from {length} ({count})"
    return f"{_WRONG[found.kind]} from {length} ({count} that were right cold)"


def _doubt(audit: Audit, own: ConditionResult) -> str:
    if own.doubt == "covered":
        return "not judged apart from the finding above"
    if own.doubt == "weak_model":
        return f"not proven, as fewer than {LEAST_RIGHT} replies were right cold (--task uuid is easier)"
    if own.doubt == "off_topic":
        lengths = [at.context_length for at in own.by_length if at.doubt == "off_topic"]
        return f"not proven, as most replies at {_listed(audit, lengths)} have nothing to do with the question"
    if unsent := sum(at.unsent for at in own.by_length):
        return f"not proven, as the audit stopped with {plural(unsent, 'cell')} still to do"
    return "not proven, as too many requests have no reply"


def _against(against: AgainstBaseline) -> str:
    decision, change, noise = against.decision, against.change, against.noise
    clauses = reasons(decision)
    if against.result in ("alike", "differs") and decision.outcome == "inconclusive" and not decision.doubts:
        clauses = [f"no drop in the score is proven, at {means(decision.overall)}"]
    if change and change.drift:
        itself = f", and the baseline's from its own by {noise.drift.mean:.2g}" if noise and noise.drift else ""
        clauses.append(f"the log-probabilities drift by {change.drift.mean:.2g}{itself}")
    elif not any(doubt.code == "no_drift" for doubt in decision.doubts):
        clauses.append("drift is not measured, as that needs two audits with log-probabilities")
    if against.result == "differs":
        clauses.append("if that is meant, as with another quantisation, allow it with --max-drift")
    elif against.result == "undecided":
        clauses.append("more --seeds in both audits would tell more")
    return f"{against.result}; {'; '.join(clauses)}"


def _lengths_cut(audit: Audit) -> list[int]:
    return [at.context_length for at in audit.conditions["cold"].by_length if "truncated" in at.statuses]


def style_of(audit: Audit) -> LengthStyle:
    return LengthStyle.of({at.context_length for own in audit.conditions.values() for at in own.by_length})


def _listed(audit: Audit, lengths: list[int]) -> str:
    return ", ".join(map(style_of(audit), lengths))
