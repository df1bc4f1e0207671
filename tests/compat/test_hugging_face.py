"""The real Accelerate and Trainer, on two ranks, and the example that uses the Trainer."""

import importlib.util
from pathlib import Path

import pytest

from safeio import transforms as T
from support.batches import small_source
from support.examples import last_result, run_here
from support.ranks import SAMPLES, expected_epochs, joined, positions, reports, run_program

if not all(map(importlib.util.find_spec, ["accelerate", "transformers", "sklearn"])):
    pytest.skip("Hugging Face's packages are not installed", allow_module_level=True)
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hugging_face")


@pytest.fixture(scope="module")
def source(folder):
    return small_source(folder / "a.rec", SAMPLES)


@pytest.fixture(scope="module")
def output(folder, source):
    run_here("pack_digits.py", folder)
    return run_program(Path(__file__).parent / "programs/under_hugging_face.py", folder)


@pytest.fixture(scope="module")
def seen(folder, output):
    return lambda name: reports(folder, name)


def test_accelerate_leaves_a_sharded_loader_as_it_is_and_resumes_it(seen, source):
    expected = [joined(expected_epochs(source, (rank, 2))) for rank in range(2)]
    assert seen("accelerate") == expected
    assert seen("accelerate-resumed") == [steps[6:] for steps in expected]


@pytest.mark.parametrize("kind", ["tuple", "dict"])
def test_a_prepared_dataloader_has_the_loaders_order(seen, source, kind):
    expected = expected_epochs(source, None, last_batch="pad")
    assert seen(f"one-{kind}") == [expected]
    assert seen(f"two-{kind}") == [[epoch[rank::2] for epoch in expected] for rank in range(2)]


@pytest.mark.parametrize("name", ["trainer", "accumulating"])
def test_the_trainers_ranks_see_each_record_once_in_a_new_order(seen, source, name):
    ranks, steps = seen(name), [T.RandomResizedCrop(8), T.ToDtype("float32")]
    for rank, run in enumerate(ranks):
        assert run["steps"] == joined(expected_epochs(source, (rank, 2), transforms=steps))
        assert run["examples"] == SAMPLES
    epochs = [positions(*(run["steps"][at : at + 4] for run in ranks)) for at in (0, 4, 8)]
    assert [sorted(epoch) for epoch in epochs] == [list(range(SAMPLES))] * 3
    assert len(set(map(tuple, epochs))) == 3


@pytest.mark.parametrize(
    ("name", "step", "done"), [("trainer", 4, 4), ("trainer", 6, 6), ("accumulating", 3, 7)]
)
def test_the_trainer_goes_on_as_if_never_stopped(seen, name, step, done):
    for whole, resumed in zip(seen(name), seen(f"{name}-{step}"), strict=True):
        assert (resumed["steps"], resumed["weights"]) == (whole["steps"][done:], whole["weights"])


def test_the_example_learns_the_digits(output):
    accuracy, images = last_result(output)
    assert accuracy >= 0.9
    assert images == 1797 // 5
