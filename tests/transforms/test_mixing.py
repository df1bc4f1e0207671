"""MixUp and CutMix."""

import numpy as np
import pytest
from scipy import stats

import safeio
from safeio import transforms as T
from support.data import encode, picture, write_rec
from support.roles import write_fields
from support.transforms import v2

COUNT = 10
IMAGES = np.stack([picture(50, 40, seed) for seed in range(COUNT)])


@pytest.fixture
def source(tmp_path):
    return write_fields(tmp_path / "a.h5", data=IMAGES, label=np.arange(COUNT))


def first(source, transforms, size=COUNT, **options):
    return next(iter(safeio.Loader(source, size, transforms=transforms, **options)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_pixels_and_labels_are_torchvisions(source, name, layout, seed):
    torch = pytest.importorskip("torch")
    before = [T.RandomHorizontalFlip(), T.Normalize(0.5, 0.2), T.RandomErasing()]
    plain = first(source, before, seed=seed)
    images, labels = first(
        source, [*before, getattr(T, name)(num_classes=COUNT)], seed=seed, layout=layout
    )
    images = images if layout == "NCHW" else images.transpose(0, 3, 1, 2)
    rows, columns = np.nonzero((images != plain[0]).any(axis=(0, 1)))
    box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    share = 1 - (box[2] - box[0]) * (box[3] - box[1]) / images[0, 0].size
    inputs = [torch.from_numpy(field) for field in plain]
    draw = {"lam": float(labels[0, 0]), "box": box, "lam_adjusted": share}
    draw |= {"labels": inputs[1], "batch_size": COUNT}
    theirs = getattr(v2(), name)(num_classes=COUNT)
    assert labels.dtype == np.float32
    for got, given in zip((images, labels), inputs, strict=True):
        np.testing.assert_allclose(got, theirs.transform(given, draw), atol=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_floats(source, dtype):
    steps = [T.MixUp(num_classes=COUNT)]
    wanted = first(source, steps, dtype="float32")[0]
    np.testing.assert_allclose(first(source, steps, dtype=dtype)[0].astype("f4"), wanted, atol=0.01)


def kept_shares(source, mix, batches=1500):
    steps = [T.CenterCrop((14, 20)), T.ToTensor(), mix]
    loader = safeio.Loader(source, 2, transforms=steps, sampler=[0, 1] * batches, seed=0)
    return np.array([batch["label"][0, 0] for batch in loader])


@pytest.mark.parametrize("alpha", [0.2, 1, 4])
def test_the_share_is_a_beta_variate(source, alpha):
    shares = kept_shares(source, T.MixUp(alpha=alpha, num_classes=2))
    edges = stats.beta(alpha, alpha).ppf(np.linspace(0, 1, 9))
    assert stats.chisquare(np.histogram(shares, edges)[0]).pvalue > 0.001


def test_cut_mix_draws_torchvisions_rectangles(source):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    theirs, image = v2().CutMix(num_classes=2), [torch.zeros(2, 3, 14, 20)]
    wanted = [theirs.make_params(image)["lam_adjusted"] for _ in range(1500)]
    got = kept_shares(source, T.CutMix(num_classes=2))
    assert stats.ks_2samp(got.round(5), np.float32(wanted).round(5)).pvalue > 0.001


def test_a_choice_is_drawn_for_each_batch(source):
    mixes = T.RandomChoice([T.MixUp(alpha=1e4, num_classes=2), T.Identity()], [3, 1])
    shares = kept_shares(source, T.RandomApply([mixes], p=0.8))
    assert np.mean(shares < 0.6) == pytest.approx(0.6, abs=0.04)
    assert np.mean(shares == 1) == pytest.approx(0.4, abs=0.04)


@pytest.mark.parametrize("threads", [1, 4])
def test_bad_rows_and_filler_are_never_mixed_in(tmp_path, threads):
    files = [b"no image" if i == 1 else encode(IMAGES[i]) for i in range(5)]
    source = safeio.RecordSource(write_rec(tmp_path / "a.rec", files, [0, 1, 2, 9, 4]))
    options = {"on_error": "skip", "last_batch": "pad", "threads": threads}
    loader = safeio.Loader(source, 6, transforms=[T.ToTensor(), T.MixUp(num_classes=5)], **options)
    (batch,) = loader
    assert (batch.index[:3].tolist(), batch.pad) == ([0, 2, 4], 3)
    assert [np.flatnonzero(row).tolist() for row in batch["label"][:3]] == [[0, 4], [0, 2], [2, 4]]
    np.testing.assert_array_equal(batch["label"][3:], np.eye(5)[batch.index[3:]])
    assert "the label is 9, but mixing takes the classes 0 to 4" in str(loader.errors[1])


def test_labels_that_are_shares_in_a_field_of_another_name(tmp_path):
    soft = np.random.default_rng(0).dirichlet([1] * 4, COUNT)
    source = write_fields(tmp_path / "a.h5", data=IMAGES, fold=np.arange(COUNT), target=soft)
    batch = first(source, [T.CutMix(labels_getter="target")], expect={"target": (4,)})
    keep = (batch["target"][1, 0] - soft[0, 0]) / (soft[1, 0] - soft[0, 0])
    wanted = keep * soft + (1 - keep) * np.roll(soft, 1, 0)
    np.testing.assert_allclose(batch["target"], wanted, atol=1e-5)
    assert batch["data"].dtype == np.uint8 and batch["fold"].tolist() == list(range(COUNT))


def test_expect_sees_the_shares(source):
    steps = [T.CutMix(num_classes=12)]
    assert first(source, steps, expect={"label": (12,)})["label"].shape == (COUNT, 12)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("MixUp(alpha=0)", "alpha must be positive"),
        ("MixUp(labels_getter=len)", "the name of the labels' field"),
        ("CutMix()", "needs num_classes"),
        ("MixUp(num_classes=3)", "it blends floats"),
        ("CutMix(num_classes=3, labels_getter='lable')", "did you mean 'label'"),
        ("[CutMix(num_classes=3), Pad(1)]", "can only come last"),
        ("Views([[CutMix(num_classes=3)]])", "can only come last"),
        ("[FiveCrop(4), CutMix(num_classes=3)]", "cannot go with views"),
        ("RandomChoice([CutMix(num_classes=3), Pad(1)])", "cannot share a choice"),
        ("RandomChoice([CutMix(num_classes=3), CutMix(num_classes=4)])", "one num_classes"),
        ("RandomOrder([CutMix(num_classes=3)])", "must come last"),
    ],
)
def test_refusals(source, code, message):
    with pytest.raises(safeio.ConfigError, match=message):
        first(source, eval(code, vars(T)))
