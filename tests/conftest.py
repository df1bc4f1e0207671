import pytest

from safeio import _core


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs a test once with each of the vector instruction sets that this processor has."""
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set("")
