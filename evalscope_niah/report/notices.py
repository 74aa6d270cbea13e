"""A summary's substitutions, notes and warnings, with each fact said once."""

import re
from typing import Any

JUDGE_FAILED = "rule scores where the judge scorer failed"


def notices(summary: dict[str, Any]) -> list[str]:
    """A substitution's short phrase gives way to the note that explains it, and that to a warning with a count."""
    phrases, notes = summary["substitutions"], summary["notes"]
    if summary["judge_failures"]:
        phrases = without_judge_failure(phrases)
        notes = [note for note in notes if not _explains(note, JUDGE_FAILED)]
    unexplained = [phrase for phrase in phrases if not any(_explains(note, phrase) for note in notes)]
    return [*substitutions_line(unexplained), *notes, *summary["warnings"]]


def without_judge_failure(phrases: list[str]) -> list[str]:
    return [phrase for phrase in phrases if phrase != JUDGE_FAILED]


def substitutions_line(phrases: list[str]) -> list[str]:
    return [f"Substitutions: {'; '.join(phrases)}."] if phrases else []


def _explains(note: str, phrase: str) -> bool:
    """The cells file does not link a phrase to its note, so they are matched by the stems of their longer words."""
    wanted, found = ({word[:5] for word in re.findall(r"\w{4,}", text.lower())} for text in (phrase, note))
    return bool(wanted) and len(wanted & found) >= 0.75 * len(wanted)
