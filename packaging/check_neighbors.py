"""Check that safeio works beside cv2, h5py, hdf5plugin, torch and mxnet, in any import order.

Those bring their own OpenCV, libjpeg, HDF5, libstdc++ or pybind11. Each order runs in a new
process, in which every package then does some work. Packages that are not installed are left out.
"""

import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

NEIGHBORS = ("cv2", "h5py", "hdf5plugin", "torch", "mxnet")


@contextmanager
def raises(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind:
        return
    sys.exit(f"{kind.__name__} was not raised")


def read_images(folder: Path) -> None:
    cv2, safeio = sys.modules["cv2"], sys.modules["safeio"]
    (folder / "class").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (40, 56, 3), dtype=np.uint8)
    files = [folder / "class" / f"a.{kind}" for kind in ("bmp", "jpg", "png", "tiff", "webp")]
    for file in files:
        cv2.imwrite(str(file), pixels)
    jpeg = files[1].read_bytes()
    (folder / "class" / "cut.jpg").write_bytes(jpeg[: len(jpeg) // 2])
    loader = safeio.Loader(safeio.FolderSource(folder), batch_size=len(files), layout="NHWC")
    batches = iter(loader)
    expected = np.stack([cv2.imread(str(file))[..., ::-1] for file in files])
    np.testing.assert_array_equal(next(batches)["data"], expected)
    with raises(safeio.DecodeError):
        next(batches)
    with raises(cv2.error):
        cv2.resize(pixels, (0, 0))


def read_hdf5(path: Path) -> None:
    h5py, safeio = sys.modules["h5py"], sys.modules["safeio"]
    filters = {"gzip": {"compression": "gzip"}, "szip": {"compression": "szip"}}
    if plugins := sys.modules.get("hdf5plugin"):
        filters |= {"zstd": plugins.Zstd(), "lz4": plugins.LZ4(), "blosc": plugins.Blosc()}
    values = np.arange(8 * 512, dtype=np.int32).reshape(8, 512)
    with h5py.File(path, "w") as file:
        for name, options in filters.items():
            file.create_dataset(name, data=values, chunks=(4, 512), **options)
    batch = next(iter(safeio.Loader(safeio.HDF5Source(path, list(filters)), batch_size=8)))
    with h5py.File(path) as file:
        for name in filters:
            np.testing.assert_array_equal(batch[name], values)
            np.testing.assert_array_equal(file[name], values)


def use_frameworks() -> None:
    if torch := sys.modules.get("torch"):
        with raises(IndexError):
            torch.ones(2).sum(dim=3)
    if mxnet := sys.modules.get("mxnet"):
        assert mxnet.image.imresize(mxnet.nd.ones((8, 8, 3)), 4, 4).asnumpy().sum() == 48


def run_order(scope: str, modules: list[str]) -> None:
    for name in modules:
        # The worst case: cv2 and h5py offer their symbols to whatever is loaded after them.
        shares = scope == "global" and name in ("cv2", "h5py", "safeio")
        sys.setdlopenflags(os.RTLD_NOW | (os.RTLD_GLOBAL if shares else os.RTLD_LOCAL))
        importlib.import_module(name)
    with tempfile.TemporaryDirectory() as folder:
        read_images(Path(folder))
        read_hdf5(Path(folder) / "data.h5")
    use_frameworks()


def main() -> None:
    present = [name for name in NEIGHBORS if importlib.util.find_spec(name)]
    if not {"cv2", "h5py"} <= set(present):
        sys.exit(f"{sys.executable} needs cv2 and h5py, which write this check's files")
    for scope in ("local", "global"):
        for order in (["safeio", *present], [*present, "safeio"]):
            subprocess.run([sys.executable, __file__, scope, *order], check=True, timeout=600)
            print(f"works with {scope} symbols:", ", ".join(order), flush=True)


if __name__ == "__main__":
    run_order(sys.argv[1], sys.argv[2:]) if sys.argv[1:] else main()
