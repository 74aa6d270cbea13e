"""How long a reply may be, and how much of the window is kept free for it."""

from collections.abc import Sequence

from evalscope_niah.core.notices import Notices
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import Problem, Task

_SHORT_ANSWER, _WORKED_ALOUD = 256, 1024
_LOOKED_UP = ("retrieval", "association", "in-context learning")
_LEAST_ROOM = 64


def default_max_tokens(task: Task, problems: Sequence[Problem], tokenizer: Tokenizer) -> int:
    """Enough to say the expected answer three times over."""
    longest = max((tokenizer.count(" ".join(problem.expected)) for problem in problems), default=0)
    least = _SHORT_ANSWER if task.skill in _LOOKED_UP else _WORKED_ALOUD
    return max(least, -(-3 * longest // _SHORT_ANSWER) * _SHORT_ANSWER)


def room_in(window: int, max_tokens: int, needed: bool) -> int:
    """A generous budget must not make the prompt a fraction of its label. `needed`: it is no mere default."""
    return min(max_tokens, window // 4, window if needed else max(_LEAST_ROOM, window // 16))


def announce_window(window: int, over: Sequence[int], shortened: dict[int, int], notices: Notices) -> None:
    """`shortened` maps lengths to the tokens of their prompts."""
    if over:
        notices.warn(
            "over_the_window", f"The model's window is {window:,} tokens, so {_listed(over)} cannot fit: skipped."
        )
    if shortened:
        tokens = min(shortened.values())
        notices.warn(
            "room_for_the_answer",
            f"The window of {window:,} tokens holds the answer too, so at {_listed(list(shortened))} the prompts stop "
            f"at {tokens:,} tokens.",
            substitution=f"prompts of at most {tokens:,} tokens, to leave room for the answer",
        )


def _listed(lengths: Sequence[int]) -> str:
    if len(lengths) > 3:
        return f"the {len(lengths)} lengths from {min(lengths):,} to {max(lengths):,}"
    return ("lengths " if len(lengths) > 1 else "length ") + " and ".join(f"{length:,}" for length in sorted(lengths))
