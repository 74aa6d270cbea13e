"""The verdict in plain sentences, for every view."""

from collections.abc import Iterator, Mapping, Sequence

from evalscope_niah.analysis.effective import MOST_SEEDS, EffectiveLength
from evalscope_niah.analysis.figures import ScoreSummary
from evalscope_niah.analysis.judge_faults import JudgeFault
from evalscope_niah.analysis.summary import Summary
from evalscope_niah.core.spelling import setting
from evalscope_niah.core.states import State
from evalscope_niah.report.wording import LengthStyle, coverage, depth_label, plural, provider_mix

MOST_NAMES = 3
NEXT_TO_NOTHING = 0.2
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


def _first_few(names: Sequence[str]) -> str:
    shown = ", ".join(names[:MOST_NAMES])
    return f"{shown}, and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else shown


def failures_line(part: ScoreSummary, style: LengthStyle) -> str | None:
    """The kinds of failure, each with the shortest length that has it."""
    kinds = []
    for kind, count in part.failures.items():
        shortest = next((entry.context_length for entry in part.by_length if kind in entry.failures), None)
        kinds.append(f"{count:,} {kind.replace('_', ' ')}" + (f" (from {style(shortest)})" if shortest else ""))
    return f"Failures: {', '.join(kinds)}." if kinds else None


def reading_line(part: ScoreSummary) -> str | None:
    lines = part.read_by.get("answer_line", 0)
    if not 0 < lines < sum(part.read_by.values()):
        return None
    return f"Replies read by their answer line: {lines:,}. Read whole: {sum(part.read_by.values()) - lines:,}."


def reach(effective: EffectiveLength, style: LengthStyle, lengths_differ: bool = False) -> str:
    """How far the model holds, and what ends that. With `lengths_differ`, another task may hold at shorter lengths."""
    tokens, limit, following = effective.tokens, effective.limited_by, style(effective.next_length or 0)
    span = f"95% range {style(effective.low)} to {style(effective.high)}"
    if limit == "task":
        return "beyond this model, even with no haystack"
    if tokens is None and effective.falls_short:
        where = "at the shortest length of one of its tasks" if lengths_differ else "even at the shortest length"
        fails = f"does not hold {where}, {following} tokens"
        fails += f" ({span})" if effective.high else ""
        return f"{fails}, although longer ones pass" if limit == "dip" else fails
    if tokens is None and limit == "window":
        return f"not measured: the shortest length, {following} tokens, is over the server's window"
    if tokens is None:
        return "not measured: too few cells were scored at the shortest length"
    line = f"holds to {style(tokens)} tokens ({span})"
    if limit == "missing":
        least = f" (95% range from {style(effective.low)})" if effective.low else ""
        line = f"holds to {style(tokens)} tokens{least}; too few cells were scored at {following} tokens"
    elif limit == "dip":
        line += f"; it dips at {following} tokens, although longer lengths pass"
    elif limit == "window":
        line += ", where the server's window ends"
    elif limit == "grid":
        line += ", the longest length tested"
    elif effective.settled is None:
        line += f"; {following} tokens falls below the threshold"
    if sent := effective.prompt_tokens:
        line += f"; the prompts there had {sent:,} tokens, and the rest was for the reply"
    return line if effective.low else f"too few cells to be sure of any length, but so far it {line}"


def _ending(part: ScoreSummary, style: LengthStyle) -> str | None:
    """How a `settle` search ended."""
    effective = part.effective_length
    if effective.settled is None or not effective.is_measured:
        return None
    if effective.settled:
        return "Settled."
    if effective.near_threshold:
        first, last = effective.near_threshold
        return f"Near the threshold {'at' if first == last else 'from'} {style.from_to([first, last])} tokens."
    return "Stopped by a cap before it settled." if part.stopped_by_cap else "Not settled."


def headline(part: ScoreSummary, style: LengthStyle) -> str:
    """The effective length, and what would mislead if it stood alone."""
    effective = part.effective_length
    if part.judge_fault:
        return f"no length is proven: {judge_fault(part.judge_fault)}."
    if effective.limited_by == "task":
        which = "every" if len(part.pooled_tasks) > 1 else "the"
        return f"no length can be measured, as {which} task is {reach(effective, style)}."
    line = reach(effective, style, part.lengths_differ)
    if not effective.is_measured and effective.limited_by == "missing" and _the_cap_came_first(part):
        line = "not measured: the cap came first"
    if weakest := part.weakest_tasks:
        subject = "task is" if len(weakest.tasks) == 1 else "tasks are"
        line += f"; the weakest {subject} {_first_few(weakest.tasks)}"
    if part.unmeasured_tasks:
        line += f"; not measured: {_first_few(part.unmeasured_tasks)}"
    if (rise := part.rise) and part.learns_in_context:
        line += f"; best at {style(rise.best)} tokens ({rise.best_score:.2f})"
    said = [f"{line}.", _questions_left_out(part), _ending(part, style), provider_mix(part.providers)]
    return " ".join(filter(None, said))


def _questions_left_out(part: ScoreSummary) -> str | None:
    own = part.answerable
    if not own or not (own.set_aside or own.unscored):
        return None
    line = f"That is on the {own.kept:,} of {plural(own.kept + own.set_aside + own.unscored, 'question')}"
    if not own.set_aside:
        return f"{line} that were scored."
    aside = f"{own.set_aside:,} {'is' if own.set_aside == 1 else 'are'} set aside"
    unscored = f", and {own.unscored:,} had no score" if own.unscored else ""
    return f"{line} that the model answers from their context alone; {aside}{unscored}."


def task_line(part: ScoreSummary, style: LengthStyle, with_length: bool) -> str:
    """What a task scores with no haystack, at its effective length, and at the longest one that was asked."""
    effective, base = part.effective_length, part.base.score if part.base else None
    if effective.limited_by == "task":
        right = round((base or 0) * part.base_cells, 1)
        return f"Beyond this model: {right:g} of {part.base_cells:,} with no haystack."
    if not effective.is_measured:
        known = "" if base is None else f" {base:.0%} with no haystack."
        return f"Not measured: {_why_not_measured(part)}.{known}"
    scores = _scores_to_show(part)
    shown = {effective.tokens or min(scores), effective.next_length if effective.falls_short else None, max(scores)}
    shown.add(part.reference_length if part.base_statuses else None)
    clauses = [f"{score:.0%} at {style(tokens)}" for tokens, score in scores.items() if tokens in shown]
    line = ", ".join(clauses if base is None else [f"{base:.0%} with no haystack", *clauses]) + "."
    if part.base_statuses and base is None:
        line += f" With no haystack: {coverage(part.base_statuses)}."
    if part.base_statuses and part.reference_length:
        line += f" The threshold is a share of its score at {style(part.reference_length)}."
    if not with_length or part.judge_fault:
        return line
    holds = f"Holds to {style(effective.tokens)}" if effective.tokens else "Holds at no length"
    span = f"{style(effective.low)} to {style(effective.high)}"
    if effective.limited_by == "missing":
        span = f"from {style(effective.low)}"
    if effective.near_threshold:
        span += ", near the threshold"
    elif effective.is_open:
        span += ", not settled"
    then = ", then dips" if effective.limited_by == "dip" and effective.tokens else ""
    return f"{line} {holds}{f' (range {span})' if effective.high else ''}{then}."


def _scores_to_show(part: ScoreSummary) -> dict[int, float]:
    """The plain means, as on the heatmap. `settle` asks too few cells for those, unless all its answers agree."""
    effective = part.effective_length
    scores = {each.context_length: each.score for each in part.by_length if each.score is not None}
    if effective.settled is not None and effective.limited_by != "dip" and not {*scores.values()} <= {0, 1}:
        scores = {each.context_length: each.score or 0 for each in part.curve}
    if effective.limited_by == "missing":
        scores.pop(effective.next_length or 0, None)
    return scores


def _why_not_measured(part: ScoreSummary) -> str:
    if part.effective_length.limited_by == "window":
        return "its shortest length is over the server's window"
    return "the cap came first" if _the_cap_came_first(part) else coverage(part.statuses)


def _the_cap_came_first(part: ScoreSummary) -> bool:
    return part.stopped_by_cap and part.statuses.keys() <= {"ok", "skipped"}


def judge_fault(fault: JudgeFault) -> str:
    if fault.kind == "denies":
        did = f"denied {fault.replies:,} of the {fault.of:,} replies that hold the answer word for word"
    else:
        did = f"credited {fault.replies:,} of the {fault.of:,} replies that plainly give no answer"
    return f"the judge cannot be trusted, as it {did}"


def verdict(part: ScoreSummary, style: LengthStyle) -> str:
    """One line on a subset, skill or task of the summary."""
    clauses = [headline(part, style)]
    if band := part.weak_depths:
        first, last = depth_label(band.first), depth_label(band.last)
        where = f"depth {first}%" if first == last else f"depths {first} to {last}%"
        clauses.append(f"It is weakest at {where} ({band.score:.2f} against {band.elsewhere:.2f} elsewhere).")
    if needle := part.weak_needle:
        scores = f"{needle.score:.2f} against {needle.elsewhere:.2f} for the others"
        clauses.append(f"Needle {needle.needle} of {needle.of} is found least ({scores}).")
    return " ".join(clauses)


def skills_verdict(skills: Mapping[str, ScoreSummary], style: LengthStyle) -> str:
    """Such as "finds facts to 128k, combines them to 16k". It leaves out the skills that were not measured."""
    clauses: list[str] = []
    failing = []
    for skill in dict.fromkeys(name for name in (*SKILLS, *skills) if name in skills):
        effective, action = skills[skill].effective_length, SKILLS.get(skill, f"handles {skill}")
        alone = action.replace("them", "facts")
        if effective.tokens:
            bound = "at least " if effective.limited_by in ("grid", "missing") else ""
            clauses.append(f"{action if clauses else alone} to {bound}{style(effective.tokens)}")
        elif effective.is_measured:
            failing.append(alone)
    if failing:
        clauses.append(f"{'and ' if clauses else ''}has no effective length where it {' or '.join(failing)}")
    return ", ".join(clauses)


def caveats(part: ScoreSummary, style: LengthStyle) -> list[str]:
    """What the scores leave out. Every picture carries these."""
    effective, lines = part.effective_length, []
    if assumed := effective.assumed:
        span = style.from_to(assumed)
        lines.append(f"Assumed to pass, as a longer one did: {plural(len(assumed), 'length')} ({span} tokens).")
    if records := part.records:
        lines.append(
            f"Lengths are compared on the {records.compared:,} of {records.all:,} records that fit at every "
            "tested length."
        )
    return lines


def remarks(part: ScoreSummary, style: LengthStyle) -> list[str]:
    """How to read the verdict, and how to sharpen it."""
    lines = []
    if part.judge_fault:
        return [
            f"Resume with {setting('rerun_review')} and another judge, or with {setting('scorer', 'rule')}. "
            "The model is not asked again."
        ]
    if (own := part.answerable) and own.set_aside:
        lines.append(f"{plural(own.set_aside, 'question')} failed even with no haystack, which says nothing of length.")
    task, part = part.effective_length.weakest_task, part.weakest or part
    effective = part.effective_length
    if effective.limited_by == "task":
        return [*lines, _why_it_is_beyond(part)]
    if effective.tokens is None and effective.falls_short:
        lines += filter(None, [_why_the_shortest_fails(part, style, task)])
    if effective.settled is None:
        lines += _how_to_sharpen(part, style)
    return lines


def _how_to_sharpen(part: ScoreSummary, style: LengthStyle) -> Iterator[str]:
    """What more cells would show at the effective length and at the next one."""
    effective, can_help, unclear = part.effective_length, False, []
    for at in part.by_length:
        tokens = f"{style(at.context_length)} tokens"
        is_next = at.context_length == effective.next_length
        if is_next and at.outcome == "unsettled" and effective.limited_by == "missing":
            yield f"Too few cells at {tokens} were sent to settle it at this threshold."
        if (is_next or at.context_length == effective.tokens) and effective.low < at.context_length <= effective.high:
            if at.more_seeds:
                can_help = True
                unclear.append(f"about {plural(at.more_seeds, 'more seed')} would show whether {tokens} passes")
            elif at.more_seeds is None and at.outcome in ("pass", "fail"):
                unclear.append(f"{tokens} scores too near the threshold for {MOST_SEEDS} more seeds to tell")
    if unclear and "benchmark" not in part.scorers:  # Another benchmark has no seeds to add.
        how = f" A resume with {setting('search', 'settle')} adds seeds." if can_help else ""
        yield f"If the scores hold, {', and '.join(unclear)}.{how}"


def _why_it_is_beyond(part: ScoreSummary) -> str:
    if 2 * part.base_failures.get("garbage", 0) > sum(part.base_failures.values()):
        return "Even with no haystack the failures are mostly garbage, so the serving build is the likely cause."
    if part.answerable:
        return "The questions, their answers or the prompt template are the likely cause. Read a few replies."
    return (
        f"Read a few replies on the page. If they are sane, choose an easier task, such as {setting('task', 'uuid')}."
    )


def _why_the_shortest_fails(part: ScoreSummary, style: LengthStyle, task: str | None) -> str | None:
    """The likely cause, or None where too few cells leave it open. `task` names it, if it is one of several."""
    rise, learns = part.rise, part.learns_in_context
    shortest = next(entry for entry in part.by_length if entry.score is not None)
    if 2 * shortest.failures.get("garbage", 0) > sum(shortest.failures.values()):
        return "Even at the shortest length the failures are mostly garbage, so the serving build is the likely cause."
    if rise and (rise.clear or learns):
        scores = (
            f"The score rises from {rise.shortest_score:.2f} at {style(rise.shortest)} tokens to "
            f"{rise.best_score:.2f} at {style(rise.best)}, the best length"
        )
        if not learns:
            return f"{scores}, so a long context is not the cause. Read a few replies at the shortest length."
        if rise.clear:
            return f"{scores}: short prompts hold too few examples."
        return f"{scores}. Short prompts may hold too few examples, but the rise is within noise. Add queries."
    if learns and sum(entry.score is not None for entry in part.by_length) < 2:
        grid = setting("search", "grid")
        return f"The shortest length may hold too few examples, and no longer one was scored. Run them with {grid}."
    relative = f"{setting('threshold_mode', 'relative')} shows what length costs it."
    if part.base and (part.base.score or 0) < part.effective_length.pass_mark and not part.reference_length:
        return f"It misses the threshold even with no haystack. {relative}"
    if part.effective_length.high:
        return None
    if part.base and not part.reference_length:
        return "The model reaches the threshold with no haystack, so the haystack is the cause. Try shorter lengths."
    if any((entry.score or 0) > NEXT_TO_NOTHING for entry in part.by_length):
        return f"Some replies are right, but too few. {relative}"
    return (
        f"Next to nothing is right{f' in {task}' if task else ''} at any length, so the task or the prompt template is "
        "the likely cause, not the context length. Read a few replies."
    )


def interruption(summary: Summary) -> str | None:
    if State.PENDING not in summary.unscored:
        return None
    left, cells = summary.unscored[State.PENDING].cells, sum(summary.statuses.values())
    return f"This run was interrupted: {left:,} of its {plural(cells, 'cell')} are not done."


def score_line(part: ScoreSummary) -> str:
    if part.score is None:
        return f"No score: {coverage(part.statuses)}."
    line = f"Score {part.score:.3f} (95% interval {part.low:.3f} to {part.high:.3f}); {coverage(part.statuses)}."
    scored = part.statuses["ok"]
    if part.tasks_beyond:
        line += f" The score leaves out {_first_few(part.tasks_beyond)}."
    replies = scored + part.withheld
    if replies > scored and part.score:
        line += f" If the replies with no score are wrong, it is {part.score * scored / replies:.3f}."
    return f"{line} A search chose the cells, so the score covers only those." if part.sampled else line
