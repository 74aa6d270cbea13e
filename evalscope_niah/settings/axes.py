"""The lengths and depths that the settings describe."""

import numpy as np

from evalscope_niah.settings.model import MAX_TOKENS, Settings

UNKNOWN_WINDOW = 128_000


def lengths(settings: Settings) -> list[int]:
    if settings.context_lengths is not None:
        return sorted(set(settings.context_lengths))
    low, high = settings.context_lengths_min, settings.context_lengths_max
    if low < 1:
        return [low, high]  # Refused later, when the least length that fits is known.
    points = _spread(low, high, settings.context_lengths_num_intervals, settings.context_lengths_scale)
    return sorted({int(point) for point in np.round(points)})


def ladder(settings: Settings, window: int | None) -> list[int]:
    """1k, 1.5k, 2k, 3k, 4k, 6k and so on up to the window, so that two steps are a doubling."""
    low, top = ladder_ends(settings, window)
    rungs = (low * halves * 2**power // 2 for power in range(24) for halves in (2, 3))
    return [*(rung for rung in rungs if rung * 1.15 < top), top]


def ladder_ends(settings: Settings, window: int | None) -> tuple[int, int]:
    given = settings.model_fields_set
    if "context_lengths_max" in given:
        top = min(window or MAX_TOKENS, settings.context_lengths_max)
    else:
        top = min(window or UNKNOWN_WINDOW, MAX_TOKENS)
    low = settings.context_lengths_min if "context_lengths_min" in given or top >= 4000 else 500
    return max(1, low), top


def depths(settings: Settings) -> list[float]:
    points = settings.document_depth_percents
    if points is None:
        scale = settings.document_depth_percent_scale
        low, high = settings.document_depth_percent_min, settings.document_depth_percent_max
        spread = _spread(low, high, settings.document_depth_percent_intervals, scale)
        # Whole percents as in the built-in, but for the sigmoid, whose points crowd at the ends.
        points = np.round(spread, 3 if scale == "sigmoid" else 0).tolist()
    return sorted({int(point) if float(point).is_integer() else point for point in points})


def _spread(low: float, high: float, count: int, scale: str) -> np.ndarray:
    if scale == "log":
        return np.geomspace(low, high, count)
    if scale == "sigmoid":
        curve = 1 / (1 + np.exp(-6 * (np.linspace(0, 1, count) - 0.5)))
        first, last = 1 / (1 + np.exp(3)), 1 / (1 + np.exp(-3))
        return low + (high - low) * np.clip((curve - first) / (last - first), 0, 1)
    return np.linspace(low, high, count)
