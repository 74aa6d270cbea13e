"""What an audit makes of a failed request: load that was shed, a fault, or a server that has died."""

from evalscope_niah.core.rows import Fault
from evalscope_niah.server.endpoint import Endpoint
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import PROBE_MAX_TOKENS


def diagnose(endpoint: Endpoint, failure: Failure, under_load: bool, passed_cold: bool) -> Fault | None:
    """None for a failure that any run would give a status, such as a prompt over the window."""
    if not _is_the_servers(failure):
        if failure.http_status == 429 and failure.kind in ("transient", "overloaded"):
            return "shed"
        return "failed" if failure.kind == "rejected" and passed_cold else None
    if _has_died(endpoint):
        return "died"
    is_full = failure.kind in ("overloaded", "too_long") or failure.http_status == 504
    if failure.http_status in (503, 529) or (under_load and is_full):
        return "shed"
    return None if failure.kind in ("timeout", "too_long") else "failed"


def _has_died(endpoint: Endpoint) -> bool:
    try:
        endpoint.pay(endpoint.send(endpoint.one_line, PROBE_MAX_TOKENS).usage)
    except Failure as failure:
        return _is_the_servers(failure) or failure.kind == "unsent"
    return False


def _is_the_servers(failure: Failure) -> bool:
    kinds = ("transient", "unreachable", "timeout", "overloaded", "too_long")
    return failure.kind in kinds and not failure.is_client_error
