"""What is known of the model's context window, before the run and from refusals."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalscope_niah.core.cell import Cell
from evalscope_niah.core.rows import Row
from evalscope_niah.planning.plan import Plan

_MODEL_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
_PATIENCE_SECONDS = 3


def published_window(get: Callable[[str], Any], base_url: str, model: str) -> int | None:
    """vLLM and SGLang list it with their models, llama.cpp at /props and TGI at /info. `get` gives JSON or None."""
    root = base_url.removesuffix("/v1")
    found: list[Any] = []

    def ask() -> None:
        listed = _dig(get(f"{base_url}/models"), "data")
        entries = listed if isinstance(listed, list) else []
        entry = next((entry for entry in entries if _dig(entry, "id") == model), None)
        found.extend(_dig(entry, name) for name in _MODEL_FIELDS)
        if not any(found):
            properties = get(f"{root}/props")
            found.extend([_dig(properties, "n_ctx"), _dig(properties, "default_generation_settings", "n_ctx")])
        if not any(found):
            found.append(_dig(get(f"{root}/info"), "max_total_tokens"))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PATIENCE_SECONDS)
    return _first_size(list(found))


def checkpoint_window(folder: str) -> int | None:
    try:
        config = json.loads((Path(folder) / "config.json").read_bytes())
    except (OSError, ValueError):
        return None
    config = {**config, **(config.get("text_config") or {})}
    stated = _first_size([config.get(name) for name in ("max_position_embeddings", "n_positions", "seq_length")])
    scaling = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if stated and scaling.get("factor") and scaling.get("rope_type", scaling.get("type")) != "llama3":
        return max(stated, int(scaling["factor"] * scaling.get("original_max_position_embeddings", stated)))
    return stated


class Window:
    def __init__(self, plan: Plan, tokens: int | None, enforced: bool) -> None:
        """`enforced`: the server refuses what does not fit. A local checkpoint would answer nonsense."""
        self._plan = plan
        self._tokens = tokens
        self._longest = tokens if enforced or tokens is None else tokens - 1
        self._refused: dict[tuple[str, str], Counter[int]] = {}
        self._accepted: dict[tuple[str, str], int] = {}
        if tokens:
            self._announce(tokens)

    def refuse(self, cell: Cell) -> None:
        if cell.context_length:
            self._refused.setdefault((cell.subset, cell.task), Counter())[cell.context_length] += 1

    def accept(self, cell: Cell) -> None:
        line = (cell.subset, cell.task)
        self._accepted[line] = max(cell.context_length, self._accepted.get(line, 0))

    def rules_out(self, cell: Cell) -> str | None:
        if self._longest and self._plan.target(cell) > self._longest:
            return f"It does not fit the model's window of {self._tokens:,} tokens."
        line = (cell.subset, cell.task)
        accepted = self._accepted.get(line, 0)
        # One refusal among answers at the same length may be a passing fault, which the next length will show.
        for length, refusals in sorted(self._refused.get(line, {}).items()):
            if accepted + (refusals == 1) <= length < cell.context_length:
                return f"The server refused {length:,} tokens as too long."
        return None

    def belies(self, cell: Cell, row: Row) -> bool:
        """llama.cpp says "context size exceeded", with a 500, also while other requests fill its cache."""
        is_server_error = row.status == "too_long" and (row.reason or "").startswith("HTTP 5")
        return is_server_error and cell.context_length < self._accepted.get((cell.subset, cell.task), 0)

    def _announce(self, window: int) -> None:
        plan, room = self._plan, self._plan.job.max_tokens or 1
        targets = {cell.context_length: plan.target(cell) for cell in plan.cells}
        beyond = sorted(length for length, target in targets.items() if target > window)
        tight = sorted(length for length, target in targets.items() if window - room < target <= window)
        if beyond:
            plan.notices.warn(f"The model's window is {window:,} tokens, so {_listed(beyond)} cannot fit: skipped.")
        if tight:
            plan.notices.warn(
                f"The model's window of {window:,} tokens leaves no room for the answer at {_listed(tight)}. "
                f"Set reserve_tokens to {max(1, tight[-1] - window + (plan.job.max_tokens or 256))} or more."
            )


def _listed(lengths: list[int]) -> str:
    if len(lengths) > 8:
        return f"the {len(lengths)} lengths from {lengths[0]:,} to {lengths[-1]:,}"
    return ("lengths " if len(lengths) > 1 else "length ") + " and ".join(f"{length:,}" for length in lengths)


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _first_size(values: list[Any]) -> int | None:
    return next((value for value in values if isinstance(value, int) and value > 1), None)
