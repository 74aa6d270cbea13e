"""The shape of a language's word lists and sentence patterns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Chore(NamedTuple):
    """A verb phrase in the forms that patterns ask for."""

    do: str
    did: str
    doing: str = ""


@dataclass(frozen=True)
class Scene:
    """What belongs together in one paragraph."""

    people: Sequence[str]
    slots: Mapping[str, Sequence[str | Chore]]


@dataclass(frozen=True)
class Grammar:
    """Patterns name slots: a scene's, the shared ones, or the paragraph's two people, `who` and `other`."""

    scenes: Sequence[Scene]
    slots: Mapping[str, Sequence[str]]
    openings: Sequence[str]
    middles: Sequence[str]
    endings: Sequence[str]
    sentence_gap: str
    noise: Sequence[str]


def phrases(text: str) -> list[str]:
    """The items of a list that is written with bars or line ends between them."""
    return [phrase.strip() for line in text.splitlines() for phrase in line.split("|") if phrase.strip()]
