"""The prompt that a stored recipe stands for."""

import logging
from typing import Any

from pydantic import ValidationError

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.core.sources import ResolvedSources
from evalscope_niah.prompts.haystacks import open_stream
from evalscope_niah.prompts.recipe import RECIPE_VERSIONS, Recipe
from evalscope_niah.prompts.stream import Stream
from evalscope_niah.sources.corpus import HUB_FILES, Corpus, file_of_subset, hub_file, read_corpus
from evalscope_niah.sources.hubs import HubError
from evalscope_niah.tasks.optional import filler_of
from evalscope_niah.tasks.registry import create_task, task_class, task_names

_MOVED = "If it has moved, give its new place with --corpus."

logger = logging.getLogger("evalscope.niah")


def reconstruct(
    stored: dict[str, Any],
    sha256: str | None,
    sources: ResolvedSources | None = None,
    moved_to: str | None = None,
    task: str | None = None,
) -> Request:
    """The request of a stored recipe. A user's own class must be named in `task`: a cells file imports no code."""
    sources = sources or ResolvedSources()
    if stored.get("version") not in RECIPE_VERSIONS:
        raise InputError(f"The recipe has version {stored.get('version')}. Upgrade evalscope-niah to rebuild it.")
    errors = []
    for encoding in (None, *sources.default.other_encodings):
        try:
            recipe = Recipe.from_json(stored)
            request = recipe.render(_stream(recipe.haystack, moved_to, task, encoding, sources.model_copy(deep=True)))
            if request.sha256 == sha256:
                return request
            raise InputError("The rebuilt prompt does not match prompt_sha256: the recipe or its data has changed.")
        except (KeyError, TypeError, ValidationError) as error:
            raise InputError(f"The row's recipe is damaged: {error!r}.") from None
        except InputError as error:
            errors.append(error)
        if recipe.haystack["kind"] not in ("files", "task"):
            break
    raise errors[0]


def _stream(
    description: dict[str, Any], moved_to: str | None, task: str | None, encoding: str | None, sources: ResolvedSources
) -> Stream:
    kind = description["kind"]
    if kind == "none":
        return Stream([])
    if kind == "task":
        return _filler(description, moved_to, task, encoding, sources)
    description = {**description, "encoding": description.get("encoding") or encoding}
    return open_stream(description, _corpus(description, moved_to, sources) if kind in ("files", "hub") else None)


def _corpus(description: dict[str, Any], moved_to: str | None, sources: ResolvedSources) -> Corpus:
    subset = description["language"]
    source = sources.of(description.get("location") or HUB_FILES[subset])
    try:
        if moved_to:
            places = [file_of_subset(moved_to, subset), moved_to]
        else:
            places = [description["location"] if description["kind"] == "files" else hub_file(subset)]
        for place in dict.fromkeys(places):
            corpus = read_corpus(place, description.get("encoding"), "corpus", logger.warning, source, subset)
            if corpus.sha256 == description["sha256"]:
                return corpus
    except (HubError, InputError) as error:
        raise InputError(f"The run's corpus cannot be read: {str(error).split(' Allowed:')[0]} {_MOVED}") from None
    raise InputError(f"The corpus at {places[0]} has changed: it is not the text that the run used. {_MOVED}")


def _filler(
    description: dict[str, Any], moved_to: str | None, given: str | None, encoding: str | None, sources: ResolvedSources
) -> Stream:
    name = description["task"]
    if given is None and name not in task_names():
        raise InputError(f"The prompt needs the task {name!r}. Name its class with --task {description['class']}.")
    kind = task_class(given or name)
    args = dict(description["args"])
    if moved_to and kind.data_argument:
        args[kind.data_argument] = moved_to
    if encoding and "encoding" in kind.Args.model_fields:
        args["encoding"] = encoding
    try:
        task = create_task(given or name, args, sources)
    except InputError as error:
        raise InputError(f"{error} {_MOVED}") from None
    return Stream(filler_of(task, description["language"], description["spec"]))
