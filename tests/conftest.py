import contextlib
import sys

import pytest

from safeio import _core

with contextlib.suppress(ModuleNotFoundError):  # The MXNet parity environment has no Hypothesis.
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("seeded")


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs a test once with each of the vector instruction sets that this processor has."""
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set("")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """A loader's default seed is torch's, which is random: make it 0, as it is without torch."""
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(0)
