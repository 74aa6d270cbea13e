"""Warnings and fallbacks. Programs go by a notice's code, and people by its text."""

import logging

from evalscope_niah.core.models import FrozenModel

logger = logging.getLogger("evalscope.niah")


class Notice(FrozenModel):
    code: str
    text: str
    subset: str | None = None
    fallback: str | None = None
    """If one thing stood in for another: a phrase that says so, short enough for a heatmap."""
    lasting: bool = False
    """Whether it stays true of the stored replies, so that a resume keeps it."""
    fails_gate: bool = False


class Notices(list[Notice]):
    """A run's notices. Each is logged once."""

    def add(self, notice: Notice) -> None:
        if all(notice.text != earlier.text for earlier in self):
            self.append(notice)
            logger.warning(notice.text)

    def warn(
        self, code: str, text: str, subset: str | None = None, fallback: str | None = None, lasting: bool = False
    ) -> None:
        self.add(Notice(code=code, text=text, subset=subset, fallback=fallback, lasting=lasting))
