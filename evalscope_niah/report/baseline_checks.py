"""The gate's checks against a baseline: the decision, under the names that `check` prints."""

from evalscope_niah.analysis.decision import Decision, Rules
from evalscope_niah.report import decision as words
from evalscope_niah.report.gate import Check


def baseline_checks(decision: Decision, rules: Rules, strict: bool) -> list[Check]:
    def check(name: str, codes: tuple[str, ...], otherwise: str) -> Check:
        found = [finding for finding in decision.findings if finding.code in codes]
        if not found and any(doubt.code in codes for doubt in decision.doubts):
            reason = words.listed([doubt for doubt in decision.doubts if doubt.code in codes])
            return Check(f"baseline {name}", not strict, reason, inconclusive=True)
        return Check(f"baseline {name}", not found, words.listed(found) or otherwise)

    lacks = "; ".join(words.lack(doubt) for doubt in decision.doubts if doubt.code == "lacking")
    covers = check(
        "coverage", ("lost_cells", "unsent"), "the run has every subset, task and length that the baseline scored"
    )
    if lacks and covers.passed:
        covers = Check(covers.name, False, f"the run lacks what the baseline scored: {lacks}")
    scores = check("scores", ("score", "collapse"), words.reason(decision))
    if not decision.overall.cells:
        scores = Check(scores.name, False, "no scored cell can be compared with one of the baseline")
    elif decision.outcome == "inconclusive":
        scores = Check(scores.name, not strict, words.reason(decision), inconclusive=True)
    elif decision.outcome == "worse" and scores.passed:
        scores = Check(scores.name, True, f"the cells that both scored give {words.means(decision)}", inconclusive=True)
    checks = [
        covers,
        scores,
        check(
            "window", ("window",), "the server refused or truncated no cell at a length that the baseline's answered"
        ),
        check("replies", ("garbage", "leak"), "there is no new garbage, and no new value from another request"),
    ]
    if decision.searched:
        checks.append(check("effective length", ("effective_length",), "none fell for its scores"))
    if rules.max_drift is not None:
        checks.append(check("drift", ("drift", "no_drift"), f"it is within the limit of {rules.max_drift:g}"))
    return checks
