"""The verdict in plain sentences, for every view."""

from collections.abc import Mapping

from evalscope_niah.analysis.effective import EffectiveLength
from evalscope_niah.analysis.judge_faults import JudgeFault
from evalscope_niah.analysis.summary import ScoreSummary, Summary
from evalscope_niah.core.states import State
from evalscope_niah.report.wording import (
    coverage,
    depth_label,
    first_few,
    plural,
    short_length,
)

WITHHELD = {state.meaning.status for state in State if state.meaning.withheld}
MOST_NAMES = 3
NEXT_TO_NOTHING = 0.2
LIMITS = {
    "score": "limited by score",
    "window": "limited by the server's window",
    "grid": "the longest length tested",
    "missing": "limited by missing cells",
}
SKILLS = {
    "retrieval": "finds facts",
    "association": "links them by meaning",
    "multi-hop": "follows chains of them",
    "global": "combines them",
    "conversation": "recalls a turn",
    "tool use": "calls tools",
    "code": "copies code",
    "changing state": "tracks changes",
}
KINDS = {
    "lost": "lost in the long context",
    "never_could": "never could answer",
    "knew_anyway": "knew it anyway",
    "read": "read it",
    "missed": "missed",
    "right": "always right",
}


def skill_name(skill: str) -> str:
    return SKILLS[skill].replace("them", "facts") if skill in SKILLS else skill


def failures_line(part: ScoreSummary) -> str | None:
    """The kinds of failure, each with the shortest length that has it."""
    kinds = []
    for kind, count in part.failures.items():
        shortest = next((entry.context_length for entry in part.by_length if kind in entry.failures), None)
        kinds.append(f"{count:,} {kind.replace('_', ' ')}" + (f" (from {short_length(shortest)})" if shortest else ""))
    return f"Failures: {', '.join(kinds)}." if kinds else None


def reading_line(part: ScoreSummary) -> str | None:
    lines = part.read_by.get("answer_line", 0)
    if not lines:
        return None
    return f"Replies read by their answer line: {lines:,}. Read whole: {sum(part.read_by.values()) - lines:,}."


def reach(effective: EffectiveLength, scope: str = "") -> str:
    tokens, limit, following = effective.tokens, effective.limited_by, effective.next_length
    span = f"95% range {effective.low:,} to {effective.high:,}"
    if tokens is not None:
        sent = effective.prompt_tokens
        room = f"; the prompts there had {sent:,} tokens, and the rest was for the answer" if sent else ""
        below = f": {following:,} tokens falls below the threshold" if limit == "score" else ""
        doubt = "too few cells to be sure of any length, but so far " if effective.low == 0 else ""
        return f"{doubt}{scope}reliable to {tokens:,} tokens ({span}), {LIMITS[limit]}{below}{room}"
    if limit == "score":
        fails = f"{scope}not reliable even at the shortest length, {following:,} tokens"
        return f"{fails} ({span})" if effective.high else fails
    if limit == "window":
        return f"{scope}no effective length: the shortest length, {following:,} tokens, is over the server's window"
    return f"{scope}no effective length: the shortest length is not measured"


def headline(part: ScoreSummary) -> str:
    """The effective length, and what would mislead if it stood alone."""
    effective, line = part.effective_length, reach(part.effective_length)
    if part.judge_fault:
        return f"no length is proven: {judge_fault(part.judge_fault)}"
    on_average = reach(effective, "on average ")
    if effective.tokens is None and part.reliable_tasks and not effective.weakest_task:
        line = f"{on_average}, though it is on {part.reliable_tasks:,} of its tasks"
    if weakest := part.weakest_tasks:
        tasks = weakest.tasks
        names = first_few(tasks, MOST_NAMES, ", ")
        subject, has = ("task", "has") if len(tasks) == 1 else ("tasks", "have")
        length = f"only to {weakest.tokens:,} tokens" if weakest.tokens else f"{has} no effective length"
        line = f"{on_average}, but the weakest {subject}, {names}, {length}"
    elif effective.weakest_task and effective.limited_by != "grid":
        line += f"; the weakest task is {effective.weakest_task}"
    elif part.lowest_task:
        line += f"; the weakest task is {part.lowest_task.task} ({part.lowest_task.score:.2f})"
    if (rise := part.rise) and (rise.clear or part.learns_in_context):
        line += f"; best at {rise.best:,} tokens ({rise.best_score:.2f})"
    if (own := part.answerable) and own.set_aside:
        asked = plural(own.kept + own.set_aside, "question")
        line += f". That is on the {own.kept:,} of {asked} that the model answers from their context alone"
        line += f"; {own.set_aside:,} {'is' if own.set_aside == 1 else 'are'} set aside"
    return line


def judge_fault(fault: JudgeFault) -> str:
    if fault.kind == "denies":
        did = f"denied {fault.replies:,} of the {fault.of:,} replies that hold the answer word for word"
    else:
        did = f"credited {fault.replies:,} of the {fault.of:,} replies that plainly give no answer"
    return f"the judge cannot be trusted, as it {did}"


def verdict(part: ScoreSummary) -> str:
    """One line on a subset, skill or task of the summary."""
    clauses = [headline(part)]
    if band := part.weak_depths:
        first, last = depth_label(band.first), depth_label(band.last)
        where = f"depth {first}%" if first == last else f"depths {first} to {last}%"
        clauses.append(f"weakest at {where} ({band.score:.2f} against {band.elsewhere:.2f} elsewhere)")
    if needle := part.weak_needle:
        scores = f"{needle.score:.2f} against {needle.elsewhere:.2f} for the others"
        clauses.append(f"needle {needle.needle} of {needle.of} is found least ({scores})")
    return "; ".join(clauses)


def skills_verdict(skills: Mapping[str, ScoreSummary]) -> str:
    """Such as "finds facts to 128k, combines them to 16k"."""
    clauses: list[str] = []
    unreliable = []
    for skill in [*(name for name in SKILLS if name in skills), *(name for name in skills if name not in SKILLS)]:
        effective = skills[skill].effective_length
        if not effective.tokens:
            unreliable.append(skill)
            continue
        action = SKILLS.get(skill, f"handles {skill}")
        bound = "at least " if effective.limited_by in ("grid", "missing") else ""
        length = short_length(effective.tokens)
        clauses.append(f"{action if clauses else action.replace('them', 'facts')} to {bound}{length}")
    if unreliable:
        clauses.append(
            f"{'and ' if clauses else ''}has no effective length where it {' or '.join(map(_action, unreliable))}"
        )
    return ", ".join(clauses)


def _action(skill: str) -> str:
    return skill_name(skill) if skill in SKILLS else f"handles {skill}"


def caveats(part: ScoreSummary) -> list[str]:
    """What the scores leave out. Every picture carries these."""
    effective, lines = part.effective_length, []
    if part.sampled:
        lines.append("A search chose the cells, so the score covers only the sampled ones.")
    if assumed := effective.assumed:
        span = f"{assumed[0]:,}" if len(assumed) == 1 else f"{assumed[0]:,} to {assumed[-1]:,}"
        lines.append(f"Assumed to pass, as a longer one did: {plural(len(assumed), 'length')} ({span} tokens).")
    if effective.weakest_task:
        lines.append(
            "The effective length is that of the weakest task. Each task's search "
            "assumes that the lengths below one that passed would pass too."
        )
    if records := part.records:
        lines.append(
            f"Lengths are compared on the {records.compared:,} of {records.all:,} records that fit at every "
            "tested length."
        )
    return lines


def remarks(part: ScoreSummary) -> list[str]:
    """How to read the verdict, and how to sharpen it."""
    effective, lines = part.effective_length, []
    if part.judge_fault:
        return ["Resume with --rerun-review and another judge, or with scorer: rule. The model is not asked again."]
    if (own := part.answerable) and own.set_aside:
        lines.append(f"{plural(own.set_aside, 'question')} failed even with no haystack, which says nothing of length.")
    lengths = {entry.context_length: entry for entry in part.by_length}
    following = lengths.get(effective.next_length or 0)
    if effective.tokens is None and effective.limited_by == "score":
        lines.append(_why_the_shortest_fails(part))
    if following and following.outcome == "unsettled" and effective.limited_by == "missing":
        lines.append(f"Too few cells at {effective.next_length:,} tokens were sent to settle it at this threshold.")
    if effective.settled is False:
        lines.append("Not settled: a range still spans more than two steps of the grid. Resume with --search settle.")
    if effective.weakest_task or effective.settled is not None:
        return lines
    unclear = []
    for tokens in (effective.tokens, effective.next_length):
        if tokens and effective.low < tokens <= effective.high and lengths[tokens].more_seeds != 0:
            seeds = lengths[tokens].more_seeds
            if seeds:
                unclear.append(f"about {plural(seeds, 'more seed')} would show whether {tokens:,} tokens passes")
            elif lengths[tokens].outcome in ("pass", "fail"):
                unclear.append(f"{tokens:,} tokens scores too near the threshold for 100 more seeds to tell")
    if unclear:
        lines.append(f"If the scores hold, {', and '.join(unclear)}. A resume with --search settle adds seeds.")
    return lines


def _why_the_shortest_fails(part: ScoreSummary) -> str:
    rise, learns = part.rise, part.learns_in_context
    shortest = next(entry for entry in part.by_length if entry.score is not None)
    if 2 * shortest.failures.get("garbage", 0) > sum(shortest.failures.values()):
        return "Even at the shortest length the failures are mostly garbage, so the serving build is the likely cause."
    if rise and (rise.clear or learns):
        scores = (
            f"The score rises from {rise.shortest_score:.2f} at {rise.shortest:,} tokens to "
            f"{rise.best_score:.2f} at {rise.best:,}, the best length"
        )
        if not learns:
            return f"{scores}, so a long context is not the cause. Read a few replies at the shortest length."
        if rise.clear:
            return f"{scores}: short prompts hold too few examples."
        return f"{scores}. Short prompts may hold too few examples, but the rise is within noise. Add queries."
    if learns and sum(entry.score is not None for entry in part.by_length) < 2:
        return (
            "The shortest length may hold too few examples, and no longer one was scored. Run them with search: grid."
        )
    if (own := part.answerable) and own.never_could == own.set_aside:
        return "The model can answer from the context alone, so the haystack is the cause. Try shorter lengths."
    if own:
        return (
            f"{own.never_could:,} of the {plural(own.kept, 'question')} fail even from their context alone, so the "
            "questions, their answers or the prompt template are the likely cause. Read a few replies."
        )
    if any((entry.score or 0) > NEXT_TO_NOTHING for entry in part.by_length):
        return "Some replies are right, so the model can do the task, but not often enough. Try shorter lengths."
    return (
        "Next to nothing is right at any length, so the task or the prompt template is the likely cause, not the "
        "context length. Read a few replies."
    )


def interruption(summary: Summary) -> str | None:
    if State.PENDING not in summary.unscored:
        return None
    left, cells = summary.unscored[State.PENDING].cells, sum(summary.statuses.values())
    return (
        f"This run was interrupted: {left:,} of its {plural(cells, 'cell')} are not done. Resume it with --use-cache."
    )


def score_line(part: ScoreSummary) -> str:
    if part.score is None:
        return f"No score: {coverage(part.statuses)}."
    line = f"Score {part.score:.3f} (95% interval {part.low:.3f} to {part.high:.3f}); {coverage(part.statuses)}."
    scored = part.statuses["ok"]
    replies = scored + sum(count for status, count in part.statuses.items() if status in WITHHELD)
    if replies > scored and part.score:
        line += f" If the replies with no score are wrong, it is {part.score * scored / replies:.3f}."
    return line
