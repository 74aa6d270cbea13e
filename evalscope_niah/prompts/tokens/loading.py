"""Finds the tokenizer that `tokenizer_path` stands for."""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Request
from evalscope_niah.prompts.tokens.tokenizer import ChatTemplate, FastTokenizer, SlowTokenizer, Tokenizer
from evalscope_niah.sources import hubs
from evalscope_niah.sources.checkpoints import checkpoint_window

FALLBACK = "Qwen/Qwen3-0.6B"
_VOCABULARIES = ("tokenizer.json", "vocab.*", "merges.txt", "*.model", "*.tiktoken", "tekken.json")
_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.*", "config.json")
_ALLOWED = "Allowed: a folder, a tokenizer.json, a ModelScope or Hugging Face id, auto or estimate."


@dataclass(frozen=True)
class TokenizerChoice:
    path: str = "auto"
    model: str = ""
    trust_remote_code: bool = False
    chat_template: str | None = None
    template_variables: dict[str, Any] = field(default_factory=dict)

    def load_offline(self) -> Tokenizer | None:
        """The first choice if it is on this machine, else None: finding out takes a download."""
        if self.path == "estimate":
            return Tokenizer()
        name = self._candidates()[0]
        place = _on_this_machine(name)
        if place is None:
            if not _is_hub_id(name):
                raise InputError(f"tokenizer_path: {name!r} does not exist. {_ALLOWED}")
            return None
        try:
            return self._open(name, place)
        except InputError:
            if self.path != "auto":
                raise
            return None

    def load(self) -> tuple[Tokenizer, list[str]]:
        """The first candidate that loads, and why the earlier ones did not."""
        failures: list[str] = []
        for name in self._candidates():
            try:
                return self._open(name, _on_this_machine(name) or self._download(name)), failures
            except InputError as error:
                if self.path != "auto":
                    raise
                failures.append(str(error).removeprefix("tokenizer_path: ").removesuffix(_ALLOWED).strip())
        return Tokenizer(), failures

    def _candidates(self) -> list[str]:
        if self.path != "auto":
            return [self.path]
        # A bare name such as "gpt-4o" is a service's, even if some hub repository shares it.
        own = os.path.isdir(self.model) or ("/" in self.model and _is_hub_id(self.model))
        return list(dict.fromkeys([self.model, FALLBACK] if own else [FALLBACK]))

    def _download(self, repo: str) -> Path:
        files = [*_VOCABULARIES, *_SETTINGS, *(["*.py"] if self.trust_remote_code else [])]
        try:
            return hubs.fresh_or_cached(_hubs_for(repo), repo, files, needed="tokenizer*")
        except hubs.HubError as error:
            raise InputError(f"tokenizer_path: {repo!r} cannot be loaded: {error}. {_ALLOWED}") from None

    def _open(self, name: str, place: Path) -> Tokenizer:
        try:
            tokenizer = self._read(place)
        except Exception as error:
            cause = " ".join(str(error).split())[:200]
            if "trust_remote_code" in str(error):
                cause = "it needs its own Python code; set trust_remote_code to true to run that"
            raise InputError(f"tokenizer_path: {name!r} cannot be loaded: {cause}. {_ALLOWED}") from None
        tokenizer.name = name
        if name != FALLBACK or self.model == FALLBACK:
            tokenizer.models_window = checkpoint_window(place if place.is_dir() else place.parent)
        return tokenizer

    def _read(self, place: Path) -> Tokenizer:
        folder = place if place.is_dir() else place.parent
        file = place if place.is_file() else folder / "tokenizer.json"
        config = {**_json(folder / "special_tokens_map.json"), **_json(folder / "tokenizer_config.json")}
        if file.is_file():
            tokenizer, vocabulary = _from_json(file, config), [file]
        else:
            vocabulary = _vocabulary_files(folder)
            if not vocabulary:
                raise ValueError("it holds no tokenizer files")
            tokenizer = _from_transformers(folder, self.trust_remote_code)

        source = self.chat_template or _template_source(folder, config)
        if source:
            specials = {key: _content(value) for key, value in config.items() if key.endswith("_token")}
            variables = {key: value for key, value in specials.items() if isinstance(value, str)}
            tokenizer.template = ChatTemplate(source, {**variables, **self.template_variables})
            tokenizer.template.render(Request.single_turn("system", "user"))
        digest = hashlib.sha256((source or "").encode())
        for path in vocabulary:
            digest.update(path.read_bytes())
        tokenizer.sha256 = digest.hexdigest()
        return tokenizer


def _from_json(file: Path, config: dict[str, Any]) -> Tokenizer:
    import tokenizers

    backend = tokenizers.Tokenizer.from_buffer(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    # Some checkpoints list their chat markers only in the config.
    added = [_content(token) for token in config.get("added_tokens_decoder", {}).values()]
    missing = [token for token in added if backend.token_to_id(token) is None]
    if missing:
        backend.add_special_tokens(missing)
    return FastTokenizer(backend)


def _from_transformers(folder: Path, trust_remote_code: bool) -> Tokenizer:
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code, local_files_only=True)
    if hasattr(loaded, "backend_tokenizer"):
        return FastTokenizer(loaded.backend_tokenizer)
    return SlowTokenizer(lambda text: loaded.encode(text, add_special_tokens=False, verbose=False))


def _template_source(folder: Path, config: dict[str, Any]) -> str | None:
    if (folder / "chat_template.jinja").is_file():
        return (folder / "chat_template.jinja").read_text("utf-8-sig")
    source = config.get("chat_template") or _json(folder / "chat_template.json").get("chat_template")
    if isinstance(source, list):
        return next((entry["template"] for entry in source if entry["name"] == "default"), None)
    return source


def _on_this_machine(name: str) -> Path | None:
    path = os.path.expanduser(name)
    if os.path.exists(path):
        return Path(path)
    for hub in reversed(_hubs_for(name)) if _is_hub_id(name) else ():
        folder = hubs.cached(hub, name, ["tokenizer_config.json"])
        if folder and (folder / "tokenizer_config.json").is_file() and _vocabulary_files(folder):
            return folder
    return None


def _hubs_for(repo: str) -> tuple[hubs.Hub, ...]:
    return ("ModelScope", "Hugging Face") if "/" in repo else ("Hugging Face",)


def _is_hub_id(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name)) and not name.endswith(".json")


def _vocabulary_files(folder: Path) -> list[Path]:
    return sorted({file for pattern in _VOCABULARIES for file in folder.glob(pattern)})


def _json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _content(token: Any) -> Any:
    return token.get("content") if isinstance(token, dict) else token
