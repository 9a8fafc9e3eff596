import pytest
from hypothesis import HealthCheck, settings

from sigmapath._labelers import base as _labelers

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(params=["elimination", "cg"])
def solver(request, monkeypatch):
    """Runs a test through each solver, whatever the size of its graph."""
    monkeypatch.setattr(_labelers, "ALLOW_EXACT_ELIMINATION", request.param == "elimination")
    return request.param
