"""How like a query each training input is. Labels play no part."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

from evalscope_niah.text.normalise import normalise
from evalscope_niah.text.words import split_words, stem


class Bm25:
    def __init__(self, inputs: Sequence[str]) -> None:
        self._inputs = inputs
        self._index: Any = None
        self._lock = threading.Lock()

    def scores(self, query: str, among: Sequence[int]) -> list[float]:
        with self._lock:
            if self._index is None:
                import bm25s

                logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG on import.
                index = bm25s.BM25()
                index.index([_terms(text) or [text] for text in self._inputs], show_progress=False)
                self._index = index
        return list(self._index.get_scores(_terms(query) or [query])[list(among)].tolist())


class Embeddings:
    def __init__(self, inputs: Sequence[str], model: str | None, api_url: str | None, key_env: str | None) -> None:
        from evalscope_niah.grading.semantic import Embedder

        self._inputs = inputs
        self.embedder = Embedder(model, api_url, key_env)

    def scores(self, query: str, among: Sequence[int]) -> list[float]:
        vectors = self.embedder.vectors([query, *(self._inputs[at] for at in among)])
        # Rounding keeps the order the same however the texts were batched.
        return list((vectors[1:] @ vectors[0]).round(4).tolist())


def _terms(text: str) -> list[str]:
    words = (word for word in split_words(normalise(text)) if word[0].kind != "mark")
    return ["".join(stem(token.text) for token in word) for word in words]
