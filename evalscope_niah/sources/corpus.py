"""The text of a haystack that comes from files or from the hub."""

import glob
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evalscope_niah.core.cell import Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import ResolvedSource
from evalscope_niah.sources import hubs
from evalscope_niah.sources.decoding import IsDocument, NotText, decode, read_bytes
from evalscope_niah.text.normalise import language_of

HUB_CORPUS = "AI-ModelScope/Needle-in-a-Haystack-Corpus"
HUB_FILES = {"english": "PaulGraham_Essays.txt", "chinese": "Journey_to_the_West.txt"}
MAX_BYTES = 1024**3


@dataclass(frozen=True)
class Corpus:
    text: str
    sha256: str


def read_corpus(
    location: str,
    encoding: str | None,
    setting: str,
    warn: Callable[[str], None],
    source: ResolvedSource | None = None,
    subset: Language | None = None,
) -> Corpus:
    """A file, or a folder's or glob's text files in the order of their paths, with a blank line between two.

    Where some of them are in the `subset`'s language, the others are left to the other subset.
    """
    # A subset whose file of the hub corpus is in a folder reads just that, so one found here is the other subset's.
    others = {Path(location, name) for name in HUB_FILES.values()}
    files = [file for file in _files(location, setting) if file not in others]
    if not files and (other := next(filter(Path.is_file, others), None)):
        raise InputError(
            f"{setting}: {location!r} holds only {other.name}, which is the other subset's. Set subset_list."
        )
    size = sum(file.stat().st_size for file in files)
    if size > MAX_BYTES:
        raise InputError(f"{setting}: {location!r} holds {size / 1024**3:.1f} GB of files. The limit is 1 GB.")
    texts, left_out = [], []
    source = source or ResolvedSource()
    for file in source.files_among(files):
        found = source.format_of(file)
        try:
            texts.append(decode(read_bytes(file), file, encoding, "haystack_encoding", warn, found, not source.literal))
        except NotText as error:
            source.files.remove(found)
            if os.path.isfile(location):
                raise InputError(f"{setting}: {error}") from None
            left_out.append((file, error))
    texts = [text for text in texts if text.strip()]
    if not source.first_format:
        texts = [text for text in texts if language_of([text]) == subset] or texts
    text = "\n\n".join(texts)
    if not text:
        cause = left_out[0][1] if left_out else "Give a file, folder or glob with some plain text."
        raise InputError(f"{setting}: {location!r} is empty: it holds no text. {cause}")
    if left_out:
        names = ", ".join(file.name for file, _ in left_out)
        example = next((error for _, error in left_out if isinstance(error, IsDocument)), left_out[0][1])
        warn(f"{setting}: {len(left_out):,} of the files are not plain text, and are left out: {names}. {example}")
    return Corpus(text, hashlib.sha256(text.encode()).hexdigest())


def file_of_subset(location: str, subset: str) -> str:
    """The subset's own file if the folder is a copy of the hub corpus, else the location itself."""
    own = Path(location, HUB_FILES[subset])
    return str(own) if own.is_file() else location


def hub_file(subset: str) -> str:
    """The path of the subset's file of the hub corpus, downloaded if need be. Raises `HubError`."""
    name = HUB_FILES[subset]
    folder = hubs.cached("ModelScope", HUB_CORPUS, [name], "dataset")
    if folder is None or not (folder / name).is_file():
        folder = hubs.download("ModelScope", HUB_CORPUS, [name], "dataset")
    if not (folder / name).is_file():
        raise hubs.HubError(f"ModelScope did not deliver {name}")
    return str(folder / name)


def _files(location: str, setting: str) -> list[Path]:
    path = Path(location)
    if os.path.isfile(path):
        return [path]
    roots = [path] if os.path.isdir(path) else [Path(match) for match in glob.glob(location, recursive=True)]
    if not roots:
        raise InputError(
            f"{setting}: {location!r} does not exist. "
            "Allowed: a file, a folder, a glob, or for haystack also auto, hub, generated and noise."
        )
    files = {root for root in roots if root.is_file()}
    for root in filter(Path.is_dir, roots):
        for folder, inner, names in os.walk(root):
            inner[:] = [name for name in inner if not _hidden(name)]
            files.update(Path(folder, name) for name in names)
    return sorted((file for file in files if file.is_file() and not _hidden(file.name)), key=lambda file: file.parts)


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "desktop.ini", "thumbs.db")
