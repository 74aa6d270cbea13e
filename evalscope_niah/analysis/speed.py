"""How long requests took, with those that a prefix cache served apart."""

from collections.abc import Sequence
from statistics import median

from evalscope_niah.core.figures import Figures
from evalscope_niah.core.rows import Row
from evalscope_niah.results.selection import median_ttft

# Nearly every request finds its system prompt in the cache.
_HIT_SHARE = 0.2


class Timing(Figures):
    """Medians."""

    cells: int
    seconds: float
    ttft_seconds: float | None


class Speed(Figures):
    uncached: Timing | None
    """Also the requests of a server that does not report its hits."""
    cached: Timing | None


def speed(rows: Sequence[Row]) -> Speed:
    timed = [row for row in rows if row.status == "ok" and row.duration_seconds]
    uncached, cached = ([row for row in timed if _is_hit(row) == hit] for hit in (False, True))
    return Speed(uncached=_timing(uncached), cached=_timing(cached))


def _is_hit(row: Row) -> bool:
    return (row.usage.cached_tokens or 0) > _HIT_SHARE * (row.usage.input_tokens or 0)


def _timing(rows: Sequence[Row]) -> Timing | None:
    if not rows:
        return None
    seconds = median(row.duration_seconds or 0 for row in rows)
    return Timing(cells=len(rows), seconds=seconds, ttft_seconds=median_ttft(rows))
