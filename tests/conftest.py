import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(params=["auto", "cg"])
def solver(request):
    """Graphs small enough for an oracle are eliminated exactly, unless CG is asked for."""
    return request.param
