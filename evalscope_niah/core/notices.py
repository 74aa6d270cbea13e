"""Warnings and substitutions, each logged once and kept for the summary."""

import logging
from dataclasses import dataclass, field

logger = logging.getLogger("evalscope.niah")


@dataclass
class Notices:
    notes: list[str] = field(default_factory=list)
    substitutions: list[str] = field(default_factory=list)

    def warn(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            logger.warning(note)

    def substitute(self, phrase: str, explanation: str) -> None:
        """`phrase` is short enough for a heatmap."""
        if phrase not in self.substitutions:
            self.substitutions.append(phrase)
        self.warn(explanation)
