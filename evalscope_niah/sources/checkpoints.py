"""What a model's folder says of its window."""

import json
from pathlib import Path

_SIZES = ("max_position_embeddings", "n_positions", "seq_length")


def checkpoint_window(folder: str | Path) -> int | None:
    try:
        config = json.loads((Path(folder) / "config.json").read_bytes())
    except (OSError, ValueError):
        return None
    config = {**config, **(config.get("text_config") or {})}
    stated = next((size for name in _SIZES if isinstance(size := config.get(name), int) and size > 1), None)
    scaling = config.get("rope_scaling") or config.get("rope_parameters") or {}
    # Llama 3 and Gemma 3 state the window that they have with the factor.
    included = scaling.get("rope_type", scaling.get("type")) == "llama3" or "gemma3" in str(config.get("model_type"))
    if stated and scaling.get("factor") and not included:
        return max(stated, int(scaling["factor"] * scaling.get("original_max_position_embeddings", stated)))
    return stated
