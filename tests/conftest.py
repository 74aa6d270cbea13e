import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from tests.support.server import Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")

# A port that is ours and never listens, so that no test reaches ModelScope.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
CLOSED_URL = f"http://127.0.0.1:{_closed.getsockname()[1]}"
os.environ["MODELSCOPE_ENDPOINT"] = CLOSED_URL
for name in ("EVALSCOPE_NIAH", "EVALSCOPE_API_KEY", "OPENAI_API_KEY", "JUDGE_API_KEY"):
    os.environ.pop(name, None)


@pytest.fixture
def closed_url():
    return CLOSED_URL


@pytest.fixture
def serve():
    """Starts loopback servers, and stops them after the test."""
    servers = []

    def start(*args, **options):
        servers.append(Server(*args, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
