"""An audit in sentences, as a table, and as checks for CI."""

from typing import Any

from evalscope_niah.analysis.summary import DesignVerdict
from evalscope_niah.audit.verdict import LEAST_RIGHT, Audit, AuditFinding, ConditionLength
from evalscope_niah.core.cell import Condition
from evalscope_niah.core.models import Check, Table
from evalscope_niah.report.wording import plural, short_length

_UNPROVEN = {
    "cold": "the server's cache served these requests",
    "cached": "neither the server's counts nor its timings show a cache hit",
    "follow_up": "no request was answered",
    "concurrent": "the timings do not show that the server worked on two at once",
}
_DOUBTS = {
    "covered": "not judged apart from the finding above",
    "incomplete": "not proven, as too many requests have no answer",
    "weak_model": f"not proven, as fewer than {LEAST_RIGHT} replies were right cold (--task uuid is easier)",
}
_WRONG = {"miss": "wrong", "decoy": "another key's code", "near_miss": "a character or two wrong"}


def verdict(audit: Audit) -> DesignVerdict:
    headline, lines = _outcome(audit), _lines(audit)
    findings = [found.model_dump() | {"reproducer": found.reproducer} for found in audit.findings]
    return DesignVerdict(
        headline=headline,
        lines=lines,
        remarks=_remarks(audit),
        table=Table("", *_table(audit)),
        reproducers={f"{found.condition}, {found.kind}": found.reproducer for found in audit.findings},
        stored={"verdict": " ".join([headline, *lines]), **audit.model_dump(), "findings": findings},
    )


def _outcome(audit: Audit) -> str:
    if audit.findings:
        return "Not sound."
    is_proven = all(result.status == "passed" for result in audit.conditions.values())
    if audit.earlier_crashes:
        return "No finding now, but the server died before the resume."
    return (
        "Sound."
        if is_proven and all(seen.asked_again for seen in audit.unconfirmed)
        else "No finding, but not every condition is proven."
    )


def _lines(audit: Audit) -> list[str]:
    return [f"{_name(audit, name)}: {_result(audit, name)}." for name in audit.conditions]


def _remarks(audit: Audit) -> list[str]:
    found = list(audit.earlier_crashes)
    for seen in audit.unconfirmed:
        state = "Not confirmed when asked again" if seen.asked_again else "Seen, but not yet asked again"
        found.append(f"{state}: {_name(audit, seen.condition).lower()}, {_describe(seen)}.")
    blind = [
        short_length(length.context_length)
        for length in audit.conditions["cold"].by_length
        if length.cells and not length.right
    ]
    if blind and not audit.findings:
        found.append(f"No reply was right cold at {', '.join(blind)}, so a drop there would go unseen.")
    reach = audit.conditions["cold"].effective_length
    if reach.tokens and not reach.low:
        found.append("An audit asks too few cells to be sure of the model's own length. `run --auto` settles that.")
    changed = {
        name: sum(length.changed_replies for length in result.by_length) for name, result in audit.conditions.items()
    }
    if counts := [f"{count:,} {name}" for name, count in changed.items() if count]:
        found.append(
            f"Replies in other words than when cold, with the same score, are no finding: {', '.join(counts)}."
        )
    return found


def _table(audit: Audit) -> tuple[list[str], list[list[Any]]]:
    """Right answers by length and condition, and the speed of the cold requests."""
    by_length = [{length.context_length: length for length in result.by_length} for result in audit.conditions.values()]
    rows = [
        [
            cold.context_length,
            *(_tally(lengths.get(cold.context_length)) for lengths in by_length),
            cold.ttft_seconds and f"{cold.ttft_seconds:.2f} s",
            *(
                rate and (f"{rate / 1000:.0f}k/s" if rate >= 10_000 else f"{rate:.0f}/s")
                for rate in (cold.prefill_tokens_per_second, cold.decode_tokens_per_second)
            ),
        ]
        for cold in audit.conditions["cold"].by_length
    ]
    return ["tokens", *audit.conditions, "TTFT", "prefill", "decode"], rows


def checks(audit: Audit, strict: bool) -> list[Check]:
    """A condition that the server cannot show, such as a cache that it lacks, fails only a strict gate."""
    passing = ("passed",) if strict else ("passed", "not exercised")
    return [
        Check(
            f"audit {name}", result.status in passing, _result(audit, name), result.status not in ("passed", "failed")
        )
        for name, result in audit.conditions.items()
    ]


def _name(audit: Audit, condition: Condition) -> str:
    names = {"cold": "Cold", "cached": "From the cache", "follow_up": "In a later turn"}
    return names.get(condition, f"{audit.concurrency or 'Several'} at once")


def _result(audit: Audit, condition: Condition) -> str:
    own = audit.conditions[condition]
    clauses = [_describe(found) for found in audit.findings if found.condition == condition]
    if own.status == "not exercised":
        clauses.append(f"not exercised, as {_UNPROVEN[condition]}")
    elif condition == "cold":
        tokens = own.effective_length.tokens
        weak = "no fault, though the model is not reliable at any length"
        if tokens or own.status == "passed":
            clauses.append(f"reliable to {short_length(tokens)}" if tokens else weak)
        if own.doubt:
            clauses.append(_DOUBTS[own.doubt])
    elif own.status != "failed":
        clauses.append(_DOUBTS[own.doubt] if own.doubt else "no worse than cold")
    if own.status == "passed" and (
        left := [length for length in own.by_length if (length.cells or length.shed) and not length.exercised]
    ):
        clauses.append(f"not exercised at {', '.join(short_length(length.context_length) for length in left)}")
    if shed := [length for length in own.by_length if length.shed]:
        count = plural(sum(length.shed for length in shed), "request")
        clauses.append(f"the server shed {count} with an error, from {short_length(shed[0].context_length)}")
    return "; ".join(clauses)


def _describe(found: AuditFinding) -> str:
    length, count = short_length(found.context_length), f"{len(found.rows):,} of {found.of:,}"
    if found.kind == "crash":
        return f"the server died at {length}" if found.server_died else f"the server fails from {length} ({count})"
    if found.kind == "leak":
        return f"{count} replies hold another request's code, from {length}"
    if found.kind == "garbage":
        return f"garbage from {length} ({count})"
    return f"{_WRONG[found.kind]} from {length} ({count} that were right cold)"


def _tally(at: ConditionLength | None) -> str | None:
    if at is None:
        return None
    replies = at.cells + at.statuses.get("cut_off", 0)
    parts = [f"{at.right}/{replies}" if replies else None, f"{at.shed} shed" if at.shed else None]
    return ", ".join(filter(None, parts)) or None
