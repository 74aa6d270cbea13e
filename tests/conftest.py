import os
import socket
from importlib import import_module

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


@pytest.fixture(autouse=True)
def _runs_without_pictures(request, monkeypatch):
    """The heatmaps, EvalScope's page and its closing collection take nine tenths of a small run's time."""
    if request.node.get_closest_marker("pictures") or "serve" not in request.fixturenames:
        return
    for module in ("host.evaluator", "report.comparison_files"):  # Or they would keep the stand-ins for good.
        import_module(f"evalscope_niah.{module}")
    for name in ("heatmap.draw_heatmap", "curves.draw_curves"):
        monkeypatch.setattr(f"evalscope_niah.report.render.{name}", lambda path, *_: path.write_bytes(b""))
    monkeypatch.setattr("evalscope_niah.report.render.curves.svg", lambda chart: "")
    monkeypatch.setattr("evalscope.report.gen_html_report_file", lambda folder: None)
    monkeypatch.setattr("gc.collect", lambda *_: 0)


@pytest.fixture
def captions(monkeypatch):
    """Those of the heatmaps that are drawn."""
    from evalscope_niah.report.render import heatmap

    seen, draw = [], heatmap.draw_heatmap

    def drawing(path, grid, caption, *more):
        seen.append(caption)
        draw(path, grid, caption, *more)

    monkeypatch.setattr(heatmap, "draw_heatmap", drawing)
    return seen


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
