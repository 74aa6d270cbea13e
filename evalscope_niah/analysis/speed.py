"""How long requests took, with those that a prefix cache served apart."""

from collections.abc import Sequence
from statistics import median

from evalscope_niah.core.figures import Figures
from evalscope_niah.core.rows import Row
from evalscope_niah.results.selection import median_ttft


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
    uncached, cached = ([row for row in timed if row.usage.is_cache_hit == hit] for hit in (False, True))
    return Speed(uncached=_timing(uncached), cached=_timing(cached))


def _timing(rows: Sequence[Row]) -> Timing | None:
    if not rows:
        return None
    seconds = median(row.duration_seconds or 0 for row in rows)
    return Timing(cells=len(rows), seconds=seconds, ttft_seconds=median_ttft(rows))
