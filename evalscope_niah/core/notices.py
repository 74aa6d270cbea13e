"""Warnings and substitutions. Programs go by a notice's code, and people by its text."""

import logging

from pydantic import BaseModel, ConfigDict

logger = logging.getLogger("evalscope.niah")


class Notice(BaseModel):
    model_config = ConfigDict(frozen=True)

    code: str
    text: str
    subset: str | None = None
    substitution: str | None = None
    """Where one thing stood in for another: that, in a phrase short enough for a heatmap."""


class Notices(list[Notice]):
    """A run's notices. Each is logged once."""

    def add(self, notice: Notice) -> None:
        if all(notice.text != earlier.text for earlier in self):
            self.append(notice)
            logger.warning(notice.text)

    def warn(self, code: str, text: str, subset: str | None = None, substitution: str | None = None) -> None:
        self.add(Notice(code=code, text=text, subset=subset, substitution=substitution))
