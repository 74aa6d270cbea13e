"""Whether the model gives a fixed needle's answer with no needle in its prompt. It could then pass without reading."""

from collections.abc import Iterable
from contextlib import suppress

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.messages import Request
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.running.allowance import Allowance
from evalscope_niah.running.asker import Asker
from evalscope_niah.server.failures import Failure
from evalscope_niah.text.templates import WITHOUT_TEXT, frame


def check_known_answers(
    plan: Plan, rows: Iterable[Row], replies: dict[str, str], asker: Asker | None, allowance: Allowance
) -> None:
    """Asks once a run, and only where some cell scored. `replies` keeps the answers, for a resume to grade again."""
    scored = {(row.subset, row.task) for row in rows if row.score}
    for subset in plan.subsets:
        for name, task in plan.tasks.items():
            if not task.fixed_needles or (subset, name) not in scored:
                continue
            cell, key = Cell(subset, name, 0, 0, 0), f"{subset}/{name}"
            problem = plan.problem(cell)
            if key not in replies and asker:
                system = plan.builder.bare(cell, problem).request.system
                request = Request.single_turn(system, "".join(frame(WITHOUT_TEXT[subset], problem.question)))
                tokens = count_request(plan.builder.tokenizer, request)
                max_tokens = allowance.max_tokens(cell, 3 * tokens)
                with suppress(Failure):
                    outcome = asker.read(asker.probe(request, tokens, max_tokens), max_tokens)
                    if outcome.status is None:
                        replies[key] = outcome.response or ""
            if key in replies and task.grade(problem, replies[key]).score:
                plan.notices.warn(
                    "known_answer",
                    f"The model gave the {subset} answer with no needle in its prompt, so its scores may not show that "
                    "it read the text. Use a needle that cannot be guessed, or a task such as multi_key.",
                    subset,
                )
