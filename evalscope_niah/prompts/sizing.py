"""Brings a problem to an exact length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from evalscope_niah.core.errors import DoesNotFit
from evalscope_niah.core.messages import Count, Request
from evalscope_niah.prompts.placement import DOCUMENT, Insert, cut_kinds, padded, place
from evalscope_niah.prompts.recipe import Recipe
from evalscope_niah.prompts.stream import PROSE, Stream, best_cut
from evalscope_niah.prompts.tokens.index import Span, TokenIndex
from evalscope_niah.prompts.tokens.tokenizer import Tokenizer
from evalscope_niah.tasks.base import Layout

Placed = Sequence[tuple[int, Insert]]
SLACK = 16
_ATTEMPTS = 24
_SURROUNDINGS = 60
_LONGEST_DOCUMENT = 200_000


@dataclass(frozen=True)
class PlacedNeedle:
    depth_percent: float | None
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Prompt:
    recipe: Recipe
    request: Request
    tokens: int
    needles: Sequence[PlacedNeedle] = ()
    details: dict[str, Any] = field(default_factory=dict)
    """What the task adds to the row."""
    placed: Placed = ()


def count_request(
    tokenizer: Tokenizer, request: Request, index: TokenIndex | None = None, spans: Sequence[Span] = (), turn: int = -1
) -> int:
    """The request's tokens. `spans` are the indexed stretches of message number `turn`, and need no tokenizing."""
    content = request.messages[turn].content
    if tokenizer.template is None:
        texts = [message.content for message in request.messages]
        del texts[turn]
        texts += request.tool_texts
        return (index.count(content, spans) if index else tokenizer.count(content)) + sum(map(tokenizer.count, texts))
    text = tokenizer.template.render(request)
    # Many templates trim a message. Its outermost characters lie in seams, which are tokenized anyway.
    core = content.strip()
    at = text.find(core) if index else -1
    if index is None or at < 0:
        return tokenizer.count(text)
    shift = at - content.index(core[:1])
    return index.count(text, [span._replace(position=span.position + shift) for span in spans])


def without_haystack(count: Count, blank: Recipe, inserts: Sequence[Insert], layout: Layout) -> Prompt:
    placed = [(0, insert) for insert in inserts]
    nothing = Stream([])
    recipe = _with_inserts(blank, nothing, placed, layout)
    request = recipe.render(nothing)
    needles = [PlacedNeedle(None) for insert in inserts if insert.needle is not None]
    return Prompt(recipe, request, count(request), needles)


@dataclass(frozen=True)
class Sizer:
    """Makes prompts of `target - SLACK` to `target` tokens from one haystack."""

    tokenizer: Tokenizer
    index: TokenIndex
    layout: Layout
    count: Count | None = None
    """A server's, where the length is to be in its tokens and not the tokenizer's."""

    def sized(
        self,
        blank: Recipe,
        inserts: Sequence[Insert],
        target: int,
        room: int,
        slack: int = SLACK,
        arranged: Callable[[int], list[Insert]] | None = None,
    ) -> Prompt:
        """About `room` tokens are haystack. `arranged` gives needles whose depths depend on the haystack's size."""
        index, layout = self.index, self.layout
        needles = [insert for insert in inserts if insert.needle is not None]
        decoys = sorted((insert for insert in inserts if insert.needle is None), key=attrgetter("depth_percent"))
        hay = room - 2
        placed: Placed = []
        start, end, placed_for = 0, 0, None
        with index.lock:
            for attempt in range(_ATTEMPTS):
                hay = max(0, hay)
                # With many inserts, small corrections move only the end: every new seam changes the count a little.
                is_fragile = len(placed) > SLACK or slack < SLACK
                place_again = placed_for is None or not is_fragile or abs(hay - placed_for) > SLACK / 2
                if place_again and layout == "documents" and needles:
                    start = _start_for_whole_documents(index, round(hay * needles[0].depth_percent / 100))
                old_end, end = end, _end(index, start, hay, max(0, slack - 5 - 3 * attempt), layout)
                if place_again:
                    needles = arranged(hay + sum(decoy.tokens for decoy in decoys)) if arranged else needles
                    placed, placed_for = place(index, start, end, needles, decoys, layout), hay
                else:
                    placed = _with_end_moved(placed, old_end, end)
                prompt, hay = self._measured(replace(blank, start=start, end=end), placed, target, slack, attempt)
                if prompt:
                    return prompt
        raise _uncut(target)

    def resized(self, recipe: Recipe, placed: Placed, target: int) -> Prompt:
        """A haystack that is laid out, with another question. Only its end moves, and only if it must."""
        with self.index.lock:
            for attempt in range(_ATTEMPTS):
                prompt, hay = self._measured(recipe, placed, target, SLACK, attempt)
                if prompt:
                    return prompt
                end = _end(self.index, recipe.start, max(0, hay), max(0, 11 - 3 * attempt), self.layout)
                recipe, placed = replace(recipe, end=end), _with_end_moved(placed, recipe.end, end)
        raise _uncut(target)

    def _measured(
        self, cut: Recipe, placed: Placed, target: int, slack: int, attempt: int
    ) -> tuple[Prompt | None, int]:
        """The prompt if its length is right, and the haystack's tokens to try next."""
        index = self.index
        recipe = _with_inserts(cut, index.stream, placed, self.layout)
        joined, spans = recipe.render_joined(index.stream)
        request = recipe.split(joined)
        ours = count_request(self.tokenizer, request, None if cut.in_turns else index, spans, recipe.haystack_turn)
        tokens = self.count(request) if self.count else ours
        shortfall = target - tokens - 2 - attempt % (slack // 2)
        hay = index.tokens_before(cut.end) - index.tokens_before(cut.start) + shortfall * ours // tokens
        if not target - slack <= tokens <= target:
            return None, hay
        needles = _describe_needles(index, recipe, placed, joined.messages[recipe.haystack_turn].content, spans)
        return Prompt(recipe, request, tokens, needles, placed=placed), hay


def _uncut(target: int) -> DoesNotFit:
    return DoesNotFit(f"The haystack could not be cut to {target:,} tokens.")


def _with_end_moved(placed: Placed, old_end: int, end: int) -> Placed:
    return [(end if offset == old_end else min(offset, end), insert) for offset, insert in placed]


def _end(index: TokenIndex, start: int, hay: int, leeway: int, layout: Layout) -> int:
    if not hay:
        return start
    last = index.tokens_before(start) + hay
    low, high = max(start, index.offset_of(max(0, last - leeway))), index.offset_of(last)
    return best_cut(index.stream, low, high, high, (*cut_kinds(layout), *PROSE)) or high


def _start_for_whole_documents(index: TokenIndex, tokens_before_needle: int) -> int:
    """The offset to start the haystack at, so that a break between two documents falls at the needle's depth."""
    ideal = index.offset_of(tokens_before_needle)
    cut = best_cut(index.stream, ideal, ideal + _LONGEST_DOCUMENT, ideal, (DOCUMENT,))
    if cut is None or not tokens_before_needle:
        return 0
    token = max(0, index.tokens_before(cut) - tokens_before_needle)
    start = index.offset_of(token)
    return best_cut(index.stream, start, index.offset_of(token + 4), start) or start


def _with_inserts(recipe: Recipe, stream: Stream, placed: Placed, layout: Layout) -> Recipe:
    inserts: list[tuple[int, str]] = []
    for offset, insert in placed:
        follows_another = inserts and inserts[-1][0] == offset
        before = inserts[-1][1] if follows_another else stream.slice(max(recipe.start, offset - 16), offset)
        after = stream.slice(offset, min(recipe.end, offset + 1))
        inserts.append((offset, padded(insert.text, before, after, layout)))
    return replace(recipe, inserts=inserts)


def _describe_needles(
    index: TokenIndex, recipe: Recipe, placed: Placed, user: str, spans: Sequence[Span]
) -> list[PlacedNeedle]:
    first = index.tokens_before(recipe.start)
    total = index.tokens_before(recipe.end) - first + sum(insert.tokens for _, insert in placed)
    opens, closes = spans[0].position, spans[-1].position + spans[-1].end - spans[-1].start
    needles = []
    decoy_tokens = 0
    for (offset, insert), span, following in zip(placed, spans, spans[1:], strict=False):
        decoy_tokens += insert.tokens
        if insert.needle is not None:
            share = (index.tokens_before(offset) - first + decoy_tokens) / max(1, total)
            # What pads the needle belongs to its surroundings.
            begins = user.index(insert.text, span.position + span.end - span.start, following.position)
            ends = begins + len(insert.text)
            before, after = user[max(opens, begins - _SURROUNDINGS) : begins], user[ends : ends + _SURROUNDINGS]
            needles.append(PlacedNeedle(round(100 * share, 3), before, after[: max(0, closes - ends)]))
    return needles
