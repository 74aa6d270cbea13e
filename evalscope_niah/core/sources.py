"""What was resolved of a user's files, so that a resume and `reconstruct` read them as the run did, with no guess."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from evalscope_niah.core.models import optional


class FunctionSpan(NamedTuple):
    """A function's lines in its file."""

    name: str
    lead: int
    """Where its decorators begin. With braces: its comments, annotations, and a return type on a line of its own."""
    start: int
    end: int


class FileFormat(BaseModel):
    """How a file was read. That holds for these very bytes only: a file that was saved again is read like a new one."""

    name: str
    sha256: str
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    functions: list[FunctionSpan] | None = optional()
    """Where a source file's functions lie. Another release of its grammar may cut it otherwise."""


class ResolvedSource(BaseModel):
    """How one corpus, table or repository was read. A reader looks here first, and else writes down its guess."""

    files: list[FileFormat] = Field(default_factory=list)
    columns: dict[str, list[str]] = Field(default_factory=dict)
    """The columns of each role."""
    literal: bool = False
    """Whether to take the data as it stands: nothing is mended or unnested, and the first of two columns wins."""
    first_format: bool = False
    """Whether the run is of format 1, which recorded nothing of its files. They are then read as it read them."""
    ignored_columns: list[str] = Field(default_factory=list)
    other_encodings: list[str] = Field(default_factory=list)
    """Encodings to try where none is recorded, and the detected one does not rebuild a prompt."""

    def format_of(self, path: Path) -> FileFormat:
        digest = _digest(path)
        known = next((file for file in reversed(self.files) if file.sha256 == digest), None)
        if known is None:
            known = FileFormat(name=path.name, sha256=digest)
            self.files.append(known)
        return known

    def files_among(self, paths: Sequence[Path]) -> list[Path]:
        """The recorded files, if they are all still there. Otherwise all of the paths."""
        recorded = {file.sha256 for file in self.files}
        digests = {path: _digest(path) for path in paths if recorded}
        if recorded and recorded <= set(digests.values()):
            return [path for path in paths if digests[path] in recorded]
        return list(paths)


class ResolvedSources(BaseModel):
    by_name: dict[str, ResolvedSource] = Field(default_factory=dict)
    default: ResolvedSource = Field(default_factory=ResolvedSource)
    """What a source that has no entry yet starts from."""

    def of(self, name: str) -> ResolvedSource:
        if name not in self.by_name:
            self.by_name[name] = self.default.model_copy(deep=True)
        return self.by_name[name]


def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    except OSError:  # Its reader names the cause.
        return ""
