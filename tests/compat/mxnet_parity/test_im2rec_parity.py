"""`safeio im2rec` beside the im2rec.py of MXNet's wheel."""

import runpy
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.data import MAGIC, encode, picture

mx = pytest.importorskip("mxnet", reason="the real MXNet is not installed")
TOOL = Path(mx.__file__).parent / "tools" / "im2rec.py"


@pytest.fixture
def both(tmp_path, monkeypatch):
    """Runs both tools with the same arguments, and returns the files that each has made."""
    folders = ["", "b", "b/inner", "B", "café's", "a b"]
    for number in range(23):
        extension = [".jpg", ".JPEG", ".png", ".bmp"][number % 4]
        channels = [3, 1, 4 if extension == ".png" else 3][number % 3]
        image = picture(40 + 3 * number, 90 - 2 * number, number, channels)
        path = tmp_path / "images" / folders[number % 6] / f"é {number}{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(image, extension.lower()) + bytes(number % 4) + MAGIC * 2)
    (tmp_path / "images" / "empty").mkdir()
    for tool in ("ours", "theirs"):
        (tmp_path / tool).mkdir()
    monkeypatch.chdir(tmp_path)

    def run(*options):
        command = [sys.executable, "-m", "safeio", "im2rec", "ours/set", "images", *options]
        subprocess.run(command, check=True, capture_output=True)
        monkeypatch.setattr(sys, "argv", ["im2rec.py", "theirs/set", "images", *options])
        if writer := runpy.run_path(str(TOOL), run_name="__main__").get("record"):
            writer.close()  # The tool leaves that to its exit.
        return [{f.name: f.read_bytes() for f in Path(t).iterdir()} for t in ("ours", "theirs")]

    return run


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--recursive --no-shuffle --exts .bmp .png",
        "--recur --chunks 3 --train-ratio=0.6 --test-ratio 0.25",
        "--recursive --train-ratio 0.75 --test-ratio 0.25",
    ],
)
def test_lists_and_passed_through_records_are_the_same_bytes(both, options):
    ours, theirs = both("--list", *options.split())
    assert ours == theirs and any(ours.values())
    ours, theirs = both("--pass-through")
    assert ours == theirs and any(name.endswith(".rec") for name in ours)


@pytest.mark.parametrize("options", [[], ["--pack-label"]])
def test_several_labels_are_packed_the_same(both, options):
    lines = ["9\t1\t2.5\t-3\té 0.jpg", "4\t7\té 6.png", "5\t0.1\t1e3\té 12.jpg"]
    for tool in ("ours", "theirs"):
        Path(tool, "set.lst").write_text("\n".join(lines))
    ours, theirs = both("--pass-through", *options)
    assert ours == theirs and len(ours) == 3


@pytest.mark.parametrize(
    "options",
    [
        "--resize 32",
        "--resize 100 --center-crop --quality 70",
        "--center-crop --color 0 --encoding .png --quality 3",
        "--resize 50 --color -1 --encoding .png",
    ],
)
def test_converted_records_hold_the_same_headers_and_pixels(both, options):
    both("--list", "--recursive")
    both(*options.split())
    ours, theirs = (
        mx.recordio.MXIndexedRecordIO(f"{tool}/set.idx", f"{tool}/set.rec", "r")
        for tool in ("ours", "theirs")
    )
    assert ours.keys == theirs.keys and len(ours.keys) == 18
    for key in ours.keys:
        got, wanted = (mx.recordio.unpack_img(f.read_idx(key), cv2.IMREAD_UNCHANGED)
                       for f in (ours, theirs))  # fmt: skip
        assert got[0] == wanted[0]
        np.testing.assert_array_equal(got[1], wanted[1])
