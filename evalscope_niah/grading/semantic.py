"""Embedding similarity, from a local sentence-transformers model or an OpenAI-compatible endpoint."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalscope_niah.core.errors import InputError
from evalscope_niah.sources import hubs

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BATCH = 10  # The most that some hosted endpoints take at once.
_LONGEST_TEXT = 4000
_VECTORS_KEPT = 100_000


class Embedder:
    def __init__(self, model: str | None = None, api_url: str | None = None, api_key_env: str | None = None) -> None:
        if api_url and not model:
            raise InputError("embedding_api_url needs embedding_model, the name of the model at that address.")
        self.name = model or DEFAULT_MODEL
        self._url = api_url and api_url.rstrip("/").removesuffix("/embeddings")
        self._key_variable = api_key_env
        self._backend: Any = None
        self._vectors: dict[str, np.ndarray] = {}
        self._lock = threading.Lock()

    def check(self) -> None:
        """Loads or reaches the model now, so that a fault shows before any request is paid for."""
        self.vectors(["ready"])

    def similarity(self, reply: str, references: Sequence[str]) -> float:
        """The cosine to the nearest reference, from 0 to 1."""
        references = [reference.strip() for reference in references if reference.strip()]
        if not reply.strip() or not references:
            return 0.0
        vectors = self.vectors([reply.strip(), *references])
        return round(float(np.clip((vectors[1:] @ vectors[0]).max(), 0, 1)), 4)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """One vector of length 1 per text. Each text is embedded once."""
        with self._lock:
            if len(self._vectors) > _VECTORS_KEPT:
                self._vectors.clear()
            if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
                embed = self._from_endpoint if self._url else self._from_local_model
                found = np.asarray(embed([text[:_LONGEST_TEXT] for text in new]), dtype=np.float32)
                found /= np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-12)
                self._vectors.update(zip(new, found, strict=True))
            return np.stack([self._vectors[text] for text in texts])

    def _from_local_model(self, texts: list[str]) -> Any:
        self._backend = self._backend or _load(self.name)
        return self._backend.encode(texts, show_progress_bar=False)

    def _from_endpoint(self, texts: list[str]) -> Any:
        import openai

        key = os.environ.get(self._key_variable, "").strip() if self._key_variable else "EMPTY"
        if not key:
            raise InputError(f"embedding_api_key_env: the environment variable {self._key_variable} is not set.")
        vectors = []
        # No message quotes the server, which may echo the key.
        try:
            self._backend = self._backend or openai.OpenAI(base_url=self._url, api_key=key, timeout=60)
            for start in range(0, len(texts), _BATCH):
                batch = texts[start : start + _BATCH]
                reply = self._backend.embeddings.create(model=self.name, input=batch, encoding_format="float")
                vectors += [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]
            array = np.asarray(vectors, dtype=np.float32)
            if array.ndim == 2 and len(array) == len(texts) and array.size and np.isfinite(array).all():
                return array
        except openai.APIStatusError as error:
            setting = "embedding_api_key_env" if error.status_code in (401, 403) else "embedding_model and the address"
            raise InputError(f"embedding_api_url answered with HTTP {error.status_code}. Check {setting}.") from None
        except openai.APIConnectionError:
            raise InputError("embedding_api_url cannot be reached. Check the address and the server.") from None
        except (AttributeError, TypeError, ValueError):
            pass
        raise InputError("embedding_api_url did not answer with one embedding per text. Give its base, such as …/v1.")


def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(
            'Local embeddings need pip install ".[semantic]" in the project. Or set embedding_api_url.'
        ) from None
    folder = os.path.expanduser(name)
    try:
        return SentenceTransformer(folder, local_files_only=True)
    except Exception as error:
        cause = error
    if not os.path.exists(folder):
        order: tuple[hubs.Hub, ...] = ("Hugging Face", "ModelScope")
        try:
            # Repositories often hold the same weights in several formats.
            found = hubs.fresh_or_cached(order, name, ["*.json", "*.txt", "*.model", "*.safetensors"])
            if not any(found.glob("*.safetensors")):
                found = hubs.fresh_or_cached(order, name, ["*pytorch_model.bin"])
            return SentenceTransformer(str(found))
        except (hubs.HubError, OSError, ValueError) as error:
            cause = error
    raise InputError(f"embedding_model: {name!r} cannot be loaded: {' '.join(str(cause).split())[:400]}.")
