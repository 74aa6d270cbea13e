"""Where in a slice of the haystack each needle and decoy goes."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from evalscope_niah.core.cell import Cell
from evalscope_niah.prompts.stream import PROSE, best_cut
from evalscope_niah.prompts.tokens.index import TokenIndex
from evalscope_niah.tasks.base import DOCUMENT_BREAK, Layout, Problem

DOCUMENT = re.compile(re.escape(DOCUMENT_BREAK))
_AT_A_BREAK = re.compile(r"(?:[.!?…。！？][\"'’”)\]」』）》]*|\n)\s*\Z")
_LONGEST_LINE = 4000
_UNSPACED_SCRIPT = re.compile("[\u2e80-\u9fff\uff00-\uffef“”]")


@dataclass(frozen=True)
class Insert:
    text: str
    depth_percent: float
    tokens: int = 0
    """For a decoy, what it adds to the haystack. 0 for a needle, which depth does not count."""
    needle: int | None = None
    owner: Cell | None = None
    """In a shared haystack, the cell whose needle it is."""


def needles_of(cell: Cell, problem: Problem) -> list[Insert]:
    count, depth = len(problem.needles), cell.depth_percent
    depths = problem.depths or [depth + number * (100 - depth) / count for number in range(count)]
    pairs = enumerate(zip(problem.needles, depths, strict=True))
    return [Insert(text, depth, needle=number, owner=cell) for number, (text, depth) in pairs]


def among_others(
    needles: Sequence[Insert], size: Callable[[str], int], haystack: int, spare: Mapping[Cell, int]
) -> tuple[list[Insert], bool]:
    """Several cells' needles in order, at the depths of the haystack alone; and whether all got their places.

    To one cell the others' needles count as haystack. Its first needle has its exact place, and later ones give way.
    `spare` is what each cell's question leaves over, by which its haystack is longer.
    """
    ordered = sorted(needles, key=lambda needle: needle.depth_percent)
    sizes: Counter[Cell | None] = Counter()
    foreign_before = []
    for needle in ordered:
        foreign_before.append(sizes.total() - sizes[needle.owner])
        sizes[needle.owner] += size(needle.text)
    wanted = []
    for needle, before in zip(ordered, foreign_before, strict=True):
        assert needle.owner
        whole = haystack + spare[needle.owner] + sizes.total() - sizes[needle.owner]
        wanted.append(haystack if needle.depth_percent == 100 else needle.depth_percent / 100 * whole - before)
    firsts = [0, *(position for needle, position in zip(ordered, wanted, strict=True) if not needle.needle), haystack]
    placed, passed, previous = [], 1, 0.0
    for needle, position in zip(ordered, wanted, strict=True):
        previous = max(previous, min(position, firsts[passed], haystack))
        passed += not needle.needle
        placed.append(replace(needle, depth_percent=100 * previous / max(1, haystack)))
    return placed, firsts == sorted(firsts)


def place(
    index: TokenIndex, start: int, end: int, needles: Sequence[Insert], decoys: Sequence[Insert], layout: Layout
) -> list[tuple[int, Insert]]:
    """Every insert with its offset, in the order of the text. `decoys` come sorted by depth."""
    first = index.tokens_before(start)
    hay = index.tokens_before(end) - first
    decoy_tokens = [0, *accumulate(decoy.tokens for decoy in decoys)]
    decoy_depths = [decoy.depth_percent for decoy in decoys]
    total = hay + decoy_tokens[-1]
    # Of the 1 point or 25 tokens allowed, some is kept for the tokens that seams add or merge.
    slack = int(max(25, total / 100)) - min(12, 3 + len(needles) + len(decoys))

    def cut(token: float, low: int, high: int) -> int:
        if token <= 0 or token >= hay:
            return low if token <= 0 else high
        ideal = min(max(index.offset_of(first + round(token)), low), high)
        left = start if token <= slack else index.offset_of(first + round(token) - slack)
        right = end if token + slack >= hay else index.offset_of(first + round(token) + slack)
        window = (min(max(left, low), ideal), max(min(right, high), ideal))
        if layout == "lines":
            window = (max(low, ideal - _LONGEST_LINE), min(high, ideal + _LONGEST_LINE))
        found = best_cut(index.stream, *window, ideal, cut_kinds(layout))
        if found is None:
            return low if layout == "lines" else ideal
        return found

    placed: list[tuple[int, Insert]] = []
    previous, used = start, 0
    for needle in [*needles, None]:
        offset, upto = end, len(decoys)
        if needle is not None:
            wanted = needle.depth_percent / 100 * total
            upto = max(used, bisect_left(decoy_depths, needle.depth_percent))
            # Near either end the haystack cannot make up for a decoy, so the decoy changes sides.
            while upto > used and decoy_tokens[upto] > wanted:
                upto -= 1
            while upto < len(decoys) and wanted - decoy_tokens[upto] - hay > decoys[upto].tokens / 2:
                upto += 1
            offset = cut(wanted - decoy_tokens[upto], previous, end)
        for decoy in decoys[used:upto]:
            previous = cut(decoy.depth_percent / 100 * hay, previous, offset)
            placed.append((previous, decoy))
        if needle is not None:
            placed.append((offset, needle))
        previous, used = offset, upto
    return placed


def cut_kinds(layout: Layout) -> Sequence[re.Pattern[str]]:
    if layout == "lines":
        return (re.compile("\n"),)
    return (DOCUMENT, *PROSE) if layout == "documents" else PROSE


def padded(text: str, before: str, after: str, layout: Layout) -> str:
    """An insert with just the space that keeps it apart from the characters on either side."""
    if layout == "lines":
        return ("\n" if before[-1:] not in ("", "\n") else "") + text + ("\n" if after else "")
    if layout == "documents":
        opening = DOCUMENT_BREAK if before and not before.endswith(DOCUMENT_BREAK) else ""
        return opening + text + (DOCUMENT_BREAK if after else "")
    # Where the haystack had to be cut within a sentence, as at its end, the insert must not read as the rest of that.
    starts_apart = not before or text.startswith("\n") or _AT_A_BREAK.search(before)
    opening = _gap(before[-1:], text[:1]) if starts_apart else "\n"
    return opening + text + _gap(text[-1:], after[:1])


def _gap(left: str, right: str) -> str:
    if not left or not right or left.isspace() or right.isspace():
        return ""
    return "" if _UNSPACED_SCRIPT.match(left) and _UNSPACED_SCRIPT.match(right) else " "
