"""What a request's time says of a cache that does not report its hits."""

from typing import NamedTuple

JITTER_SECONDS = 0.03
"""Below this, a difference in time may be the client's own."""


class Timing(NamedTuple):
    seconds: float
    ttft_seconds: float | None


def came_from_a_cache(later: Timing, first: Timing, share: float = 0.6) -> bool:
    """For two requests over one text. The time to the first token tells it best, where both have one."""
    if later.ttft_seconds is not None and first.ttft_seconds is not None:
        return later.ttft_seconds < share * first.ttft_seconds - JITTER_SECONDS
    return later.seconds < share * first.seconds - JITTER_SECONDS
