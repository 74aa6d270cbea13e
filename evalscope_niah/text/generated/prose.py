"""Endless seeded text. It holds no digit, proper name or food, so nothing in it can pass for a needle."""

from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import TypeVar

from evalscope_niah.core.cell import Language
from evalscope_niah.core.randomness import Rng
from evalscope_niah.text.generated.chinese import CHINESE
from evalscope_niah.text.generated.english import ENGLISH

VERSION = 1
"""Recipes record it. Any change to the text of a seed needs a new one."""

# A sentence has well over 10 tokens, so this many span more than 200k.
_UNREPEATED_SENTENCES = 20_000
_GRAMMARS = {"english": ENGLISH, "chinese": CHINESE}

T = TypeVar("T")


def prose(language: Language, seed: int) -> Iterator[str]:
    """Paragraphs of village life, each with its own separator."""
    grammar, rng = _GRAMMARS[language], Rng("prose", language, seed)
    shared = {name: _deck(items, rng) for name, items in grammar.slots.items()}
    scenes = [
        (scene.people, shared | {name: _deck(items, rng) for name, items in scene.slots.items()})
        for scene in grammar.scenes
    ]
    openings, middles, endings = (_deck(part, rng) for part in (grammar.openings, grammar.middles, grammar.endings))
    recent: OrderedDict[str, None] = OrderedDict()
    for people, decks in _deck(scenes, rng):
        who, other = rng.sample(people, 2)
        slots = _Slots(decks, who=who, other=other)
        plan = [openings, *[middles] * rng.between(2, 5), endings]
        sentences = [_first_new((pattern.format_map(slots) for pattern in patterns), recent) for patterns in plan]
        yield grammar.sentence_gap.join(sentence[0].upper() + sentence[1:] for sentence in sentences) + "\n\n"


def noise(language: Language, seed: int) -> Iterator[str]:
    """The same few short sentences, line after line. The seed picks which comes first."""
    grammar = _GRAMMARS[language]
    start = seed % len(grammar.noise)
    return repeat(grammar.sentence_gap.join([*grammar.noise[start:], *grammar.noise[:start]]) + "\n")


def _deck(items: Sequence[T], rng: Rng) -> Iterator[T]:
    """Endless draws, none of which repeats any of the last `len(items) // 2`, so a paragraph does not echo itself."""
    pool = rng.shuffled(items)
    resting = deque(pool.pop() for _ in range(len(pool) // 2))
    while True:
        position = rng.below(len(pool))
        resting.append(pool[position])
        pool[position] = resting.popleft()
        yield resting[-1]


class _Slots(dict[str, object]):
    def __init__(self, decks: Mapping[str, Iterator[object]], **fixed: str) -> None:
        super().__init__(fixed)
        self._decks = decks

    def __missing__(self, name: str) -> object:
        return next(self._decks[name])


def _first_new(drafts: Iterator[str], recent: OrderedDict[str, None]) -> str:
    """The first draft that is not among the `recent` sentences, which it then joins."""
    sentence = next(draft for draft in drafts if draft not in recent)
    recent[sentence] = None
    if len(recent) > _UNREPEATED_SENTENCES:
        recent.popitem(last=False)
    return sentence
