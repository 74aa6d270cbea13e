"""Which haystack each subset and task gets. Only `auto` falls back."""

import os
from functools import cache, partial

from evalscope_niah.core.cell import Language
from evalscope_niah.core.errors import InputError
from evalscope_niah.core.notices import Notices
from evalscope_niah.core.sources import ResolvedSources
from evalscope_niah.prompts.haystacks import Haystack
from evalscope_niah.settings.model import Settings
from evalscope_niah.sources import corpus
from evalscope_niah.sources.hubs import HubError


class HaystackChoice:
    def __init__(self, settings: Settings, local_path: str | None, notices: Notices, sources: ResolvedSources) -> None:
        self._settings = settings
        self._local_path = local_path
        self._notices = notices
        self._sources = sources
        self._read = cache(self._read_corpus)

    def offline(self, subset: Language, preferred: str | None) -> Haystack | None:
        """The haystack, or None where it takes a download. `preferred` is the task's own default."""
        source, setting = self._source(subset), "haystack"
        if source.lower() == "auto" and preferred:
            source = preferred
        elif source.lower() == "auto" and self._local_path:
            source, setting = self._local_path, "local_path"
        if source.lower() in ("generated", "noise"):
            return Haystack(subset, source.lower())
        if source.lower() in ("auto", "hub"):
            return None
        location = corpus.file_of_subset(os.path.abspath(os.path.expanduser(source)), subset)
        encoding = self._settings.haystack_encoding.get(subset)
        return Haystack(subset, "files", self._read(location, location, encoding, setting, subset), location, encoding)

    def from_hub(self, subset: Language) -> Haystack:
        try:
            path = corpus.hub_file(subset)
        except HubError as error:
            if self._source(subset).lower() == "hub":
                raise InputError(f"haystack: 'hub' is not available: {error}. Try generated, or a file.") from None
            self._notices.warn(
                "haystack_substituted",
                f"The hub corpus is not available ({error}), so the haystack is generated prose.",
                fallback="generated haystack in place of the hub corpus",
            )
            return Haystack(subset, "generated")
        name = corpus.HUB_FILES[subset]
        return Haystack(subset, "hub", self._read(name, path, None, "haystack", subset), name)

    def _read_corpus(
        self, name: str, location: str, encoding: str | None, setting: str, subset: Language
    ) -> corpus.Corpus:
        warn = partial(self._notices.warn, "haystack_files")
        return corpus.read_corpus(location, encoding, setting, warn, self._sources.of(name), subset)

    def _source(self, subset: Language) -> str:
        return self._settings.haystack.get(subset, "auto")
