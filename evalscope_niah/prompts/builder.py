"""From a cell to its problem and its prompt."""

import hashlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from evalscope_niah.core.cell import AFTER_COLD, Cell, Language
from evalscope_niah.core.errors import DoesNotFit, InputError
from evalscope_niah.core.messages import Count
from evalscope_niah.core.randomness import Rng
from evalscope_niah.prompts import sizing
from evalscope_niah.prompts.haystacks import Haystack, open_stream
from evalscope_niah.prompts.placement import Insert, among_others, needles_of
from evalscope_niah.prompts.recipe import Recipe
from evalscope_niah.prompts.sizing import Placed, Prompt, Sizer
from evalscope_niah.prompts.stream import Stream
from evalscope_niah.prompts.tokens.index import TokenIndex
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import Layout, Problem, SharedHaystack, Task
from evalscope_niah.tasks.optional import Fitted, filler_of
from evalscope_niah.text import templates

_INDEXES_KEPT, _LAYOUTS_KEPT = 64, 4
_LEAST_SLACK = 3


@dataclass(frozen=True)
class PromptOptions:
    """What the user set. A subset that is absent keeps its default."""

    system: Mapping[str, str | None] = field(default_factory=dict)
    template: Mapping[str, str] = field(default_factory=dict)
    distractors: Mapping[str, list[str]] = field(default_factory=dict)
    shuffled: bool = False
    nonce: str | None = None


class PromptBuilder:
    def __init__(
        self,
        tokenizer: Tokenizer,
        tasks: Mapping[str, Task],
        haystacks: Mapping[tuple[Language, str], Haystack],
        options: PromptOptions,
    ) -> None:
        self.tokenizer = tokenizer
        self._task_names: dict[str, dict[str, Any]] = {}
        self._tasks = tasks
        self._haystacks = haystacks
        self._options = options
        self._count = lru_cache(maxsize=1 << 17)(tokenizer.count)
        self._count_bare = partial(sizing.count_request, tokenizer)
        self._shared_index = lru_cache(maxsize=_INDEXES_KEPT)(self._new_index)
        self._laid_out = lru_cache(maxsize=_LAYOUTS_KEPT)(self._lay_out)
        self._lock, self._layout_lock = threading.Lock(), threading.Lock()

    def name_tasks(self, arguments: Mapping[str, dict[str, Any]]) -> None:
        """Takes each task's portable arguments. With those and its import path, a recipe makes the task again."""
        for name, args in arguments.items():
            kind = type(self._tasks[name])
            self._task_names[name] = {"task": name, "class": f"{kind.__module__}:{kind.__name__}", "args": args}

    def bare(self, cell: Cell, problem: Problem, count: Count | None = None) -> Prompt:
        """The prompt with no haystack at all. Only a base keeps the other needles of its shared haystack."""
        blank, layout = self._blank(cell, problem), problem.layout
        if cell.is_base:
            owner = replace(cell, repeat=0)
            problems = problem.shared_text.problems if problem.shared_text else {owner: problem}
            inserts = sorted(self._inserts(problems, layout), key=lambda insert: insert.depth_percent)
            inserts = [each if each.owner == owner else replace(each, needle=None) for each in inserts]
        else:
            inserts = self._inserts({cell: problem}, layout)
        return sizing.without_haystack(count or self._count_bare, blank, inserts, layout)

    def build(self, cell: Cell, problem: Problem, target: int, count: Count | None = None) -> Prompt:
        """The prompt at the `target` length, which is in a server's tokens given its `count`. Raises `DoesNotFit`."""
        if cell.is_base or problem.layout == "bare":
            return self.bare(cell, problem, count)
        blank, layout = self._blank(cell, problem), problem.layout
        if problem.shared_text and len(problem.shared_text.problems) > 1:
            return self._from_shared_haystack(replace(cell, repeat=0), blank, problem, target, count)
        inserts = self._inserts({cell: problem}, layout)
        room = _room(target, sizing.without_haystack(count or self._count_bare, blank, inserts, layout).tokens)
        is_follow_up = cell.condition == "follow_up"
        if layout == "fitted":
            blank = blank.as_later_turn(cell.subset) if is_follow_up else blank
            return self._fitted(cell, problem, blank, target, room, count)
        description, index = self._haystack(cell, problem)
        sizer = Sizer(self.tokenizer, index, layout, count)
        prompt = sizer.sized(replace(blank, haystack=description), inserts, target, room)
        if is_follow_up:
            return sizer.resized(prompt.recipe.as_later_turn(cell.subset), prompt.placed, target)
        return prompt

    def frame(self, cell: Cell, problem: Problem) -> tuple[str, str]:
        """All the text before the haystack, and after it."""
        blank = self._blank(cell, problem)
        opening, closing = templates.frame(blank.template, blank.question)
        earlier, later = ("".join(turn.content for turn in turns) for turns in (blank.earlier_turns, blank.later_turns))
        return (blank.system or "") + earlier + opening, closing + later

    def decoys(self, problems: Mapping[Cell, Problem]) -> list[tuple[str, float]]:
        """The text and depth of each decoy in one haystack: those of its cells' problems, and the user's."""
        decoys = [(decoy.text, decoy.depth_percent) for problem in problems.values() for decoy in problem.decoys]
        cell, problem = next(iter(problems.items()))
        if problem.layout in ("prose", "documents") and cell.subset in self._options.distractors:
            rng = Rng("distractors", cell.subset, cell.context_length, float(cell.depth_percent), cell.seed)
            decoys += [(text, 100 * rng.random()) for text in self._options.distractors[cell.subset]]
        return decoys

    def _from_shared_haystack(
        self, cell: Cell, blank: Recipe, problem: Problem, target: int, count: Count | None
    ) -> Prompt:
        with self._layout_lock:
            sizer, recipe, placed = self._laid_out(problem.shared_text, target, count)
        own = [
            (offset, insert if insert.owner in (cell, None) else self._decoy(insert.text, 0, problem.layout))
            for offset, insert in placed
        ]
        return sizer.resized(replace(blank, haystack=recipe.haystack, start=recipe.start, end=recipe.end), own, target)

    def _lay_out(self, text: SharedHaystack, target: int, count: Count | None) -> tuple[Sizer, Recipe, Placed]:
        """Sizes a shared haystack for its longest question. The others take it as it is, if the slack allows."""
        layout = next(iter(text.problems.values())).layout
        inserts = self._inserts(text.problems, layout)
        blanks = {cell: self._blank(cell, replace(own, shared_text=text)) for cell, own in text.problems.items()}
        counter = count or self._count_bare
        frames = {cell: sizing.without_haystack(counter, blank, [], layout).tokens for cell, blank in blanks.items()}
        longest = max(frames, key=frames.__getitem__)
        spread = frames[longest] - min(frames.values())
        is_same = spread <= sizing.SLACK - _LEAST_SLACK
        room = _room(target, sizing.without_haystack(counter, blanks[longest], inserts, layout).tokens)
        spare = {cell: 0 if is_same else frames[longest] - tokens for cell, tokens in frames.items()}
        needles, decoys = [each for each in inserts if each.owner], [each for each in inserts if not each.owner]

        def arranged(tokens: int) -> list[Insert]:
            return among_others(needles, lambda text: self._decoy(text, 0, layout).tokens, tokens, spare)[0]

        description, index = self._haystack(longest, text.problems[longest])
        sizer = Sizer(self.tokenizer, index, layout, count)
        blank, slack = replace(blanks[longest], haystack=description), sizing.SLACK - (spread if is_same else 0)
        prompt = sizer.sized(blank, decoys, target, room, slack, arranged)
        return sizer, prompt.recipe, prompt.placed

    def haystack_text(self, cell: Cell, problem: Problem, first_token: int, last_token: int) -> str:
        _, index = self._haystack(cell, problem)
        with index.lock:
            return index.stream.slice(index.offset_of(first_token), index.offset_of(last_token))

    def _haystack(self, cell: Cell, problem: Problem) -> tuple[dict[str, Any], TokenIndex]:
        if problem.filler is None:
            with self._lock:
                return self._shared_index(self._haystacks[cell.subset, cell.task], cell.seed)
        stream = Stream(filler_of(self._tasks[cell.task], cell.subset, problem.filler))
        return self._describe_filler(cell, problem.filler), TokenIndex(stream, self.tokenizer)

    def _new_index(self, haystack: Haystack, seed: int) -> tuple[dict[str, Any], TokenIndex]:
        description = haystack.describe(seed, self._options.shuffled)
        return description, TokenIndex(open_stream(description, haystack.corpus), self.tokenizer)

    def _fitted(
        self, cell: Cell, problem: Problem, blank: Recipe, target: int, budget: int, count: Count | None
    ) -> Prompt:
        """The fullest prompt of whole items. It takes several tries, as joined items count otherwise than alone."""
        task = self._tasks[cell.task]
        if not isinstance(task, Fitted):
            raise InputError(
                f"task: {task.name} gave a Problem with the fitted layout, so it needs `fit` and `filler`."
            )
        best: Prompt | None = None
        too_much, enough, last_spec = None, None, None
        for attempt in range(12):
            spec, details = task.fit(cell, problem, budget, self._count)
            if spec == last_spec and best:
                break
            text = "".join(task.filler(cell.subset, spec))
            recipe = replace(blank, haystack=self._describe_filler(cell, spec), end=len(text))
            request = recipe.render(Stream([text]))
            ours = self._count_bare(request)
            tokens = count(request) if count else ours
            if tokens > target:
                too_much = budget
            else:
                enough, last_spec = budget, spec
                if best is None or tokens > best.tokens:
                    best = Prompt(recipe, request, tokens, details=details)
            budget += (target - tokens) * ours // tokens - (attempt * attempt if tokens > target else 0)
            if too_much is not None and enough is not None and not enough < budget < too_much:
                budget = (enough + too_much) // 2
            if budget == enough:
                break
        if best is None:
            raise DoesNotFit(f"No whole items fit in {target:,} tokens.")
        return best

    def _describe_filler(self, cell: Cell, spec: dict[str, Any]) -> dict[str, Any]:
        return {"kind": "task", "language": cell.subset, **self._task_names.get(cell.task, {}), "spec": spec}

    def _blank(self, cell: Cell, problem: Problem) -> Recipe:
        options = self._options
        tagged = next(iter(problem.shared_text.problems)) if problem.shared_text else cell
        tagged = replace(tagged, condition="cold") if cell.condition in AFTER_COLD else tagged
        users_template = None if problem.in_turns else options.template.get(cell.subset)
        return Recipe(
            haystack={"kind": "none"},
            tokenizer={"name": self.tokenizer.name, "sha256": self.tokenizer.sha256},
            system=options.system.get(cell.subset, problem.system or templates.SYSTEM_PROMPTS[cell.subset]) or None,
            template=users_template or problem.template or templates.TEMPLATES[cell.subset],
            question=problem.question,
            salt=options.nonce and _tag(f"{options.nonce}{tagged}"),
            earlier_turns=tuple(problem.earlier_turns),
            later_turns=tuple(problem.later_turns),
            tools=tuple(problem.tools),
            in_turns=problem.in_turns,
        )

    def _inserts(self, problems: Mapping[Cell, Problem], layout: Layout) -> list[Insert]:
        needles = [needle for cell, problem in problems.items() for needle in needles_of(cell, problem)]
        return needles + [self._decoy(text, depth, layout) for text, depth in self.decoys(problems)]

    def _decoy(self, text: str, depth: float, layout: Layout) -> Insert:
        return Insert(text, depth, self._count(text + "\n" if layout == "lines" else text))


def _tag(seed: str) -> str:
    """Digits and letters in turn, which take a token each, so that the haystack after any tag is cut alike."""
    return "".join(f"{byte % 10}{'abcdef'[byte // 10 % 6]}" for byte in hashlib.sha256(seed.encode()).digest()[:6])


def _room(target: int, bare: int) -> int:
    if bare + sizing.SLACK > target:
        raise DoesNotFit(f"The question and needles need {bare + sizing.SLACK:,} tokens, and are never cut.")
    return target - bare
