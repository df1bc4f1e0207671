"""info, preview and bench, on images."""

import re

import cv2
import numpy as np

from safeio import transforms as T
from safeio._tools.recipes import parse_recipe
from support.cli import jpeg, messy_folder, run, write_files
from support.data import cv2_decode, encode, picture, write_rec


def squeezed(text):
    return re.sub(r" +", " ", text)


def test_info_gives_counts_formats_sizes_and_classes():
    messy_folder("photos")
    run("pack", "photos", "set.rec", "--skip-bad")
    code, out, _ = run("info", "set.rec")
    assert code == 0
    for fact in [
        "samples 5",
        "images 3 JPEG, 2 PNG",
        "channels 3 colour, 1 grey, 1 with alpha",
        "width 33 to 120, median 50",
        "height 47 to 90, median 50",
        "0 café au lait 3 60.0%",
        "1 dog's life 2 40.0%",
    ]:
        assert fact in squeezed(out)


def test_info_samples_the_sizes_of_a_large_set_but_counts_every_label():
    write_rec("set.rec", [jpeg(0, 8, 8)] * 6000, [n % 30 if n else 99 for n in range(6000)])
    out = squeezed(run("info", "set.rec").out)
    assert "5,000 JPEG" in out and "31 different, from 0 to 99" in out and "11 more" in out
    assert "\n 99 1 0.0%" in out and "\n 0 199 3.3%" in out
    assert "6,000 JPEG" in run("info", "set.rec", "--all").out


def tiles(path, size):
    sheet = cv2.imread(path)[..., ::-1]
    tops, lefts = range(8, len(sheet), size + 40), range(8, sheet.shape[1], size + 8)
    return [(sheet[y:][:size, x : x + size], sheet[y + size :][:16, x : x + size])
            for y in tops for x in lefts]  # fmt: skip


def test_preview_shows_the_recipes_pixels_with_labels_and_crosses_out_the_bad():
    files = [encode(picture(100, 80, 0), ".png"), b"junk", encode(picture(80, 80, 2), ".png")]
    write_rec("set.rec", files, [7, 7, 123456])
    recipe = "CenterCrop(64), Normalize([0.5, 0.5, 0.5], [0.5, 0.5, 0.5])"
    code, out, _ = run("preview", "set.rec", "--recipe", recipe, "--size", 64)
    assert code == 1 and "record 1" in out
    (first, short), (bad, _), (last, long), *_ = tiles("preview.png", 64)
    np.testing.assert_array_equal(first, cv2_decode(files[0])[8:72, 18:82])
    np.testing.assert_array_equal(last, cv2_decode(files[2])[8:72, 8:72])
    assert bad[32, 32, 0] > 150 > bad[32, 32, 2]
    assert 0 < 2 * (short > 128).sum() < (long > 128).sum()
    assert run("preview", "set.rec").code == 2  # It exists.


def test_preview_repeats_a_sample_with_new_choices():
    write_files("photos", {"a/0.jpg": jpeg(0, 200, 200)})
    assert run("preview", "photos", "--repeat", 3, "--size", 48).code == 0
    assert len({tile.tobytes() for tile, _ in tiles("preview.png", 48)}) == 3


def test_a_recipe_may_be_pasted_from_a_program():
    pasted = "T.Compose([T.RandomResizedCrop((32, 48), ratio=(3/4, 4/3)), T.CenterCrop(8)])"
    expected = [T.RandomResizedCrop((32, 48), ratio=(3 / 4, 4 / 3)), T.CenterCrop(8)]
    assert repr(parse_recipe(pasted)) == repr(expected)


def test_bench_gives_a_rate_and_shares_that_add_up():
    write_rec("set.rec", [jpeg(0), jpeg(1), b"junk"])
    code, out, err = run("bench", "set.rec", "--seconds", 0.1, "--recipe", "val")
    assert (code, err) == (1, "") and "Skipped 1 bad sample" in out
    assert re.search(r"first epoch +[1-9][\d,]* samples/s", out) and "3, 224, 224)" in out
    assert 98 <= sum(map(int, re.findall(r"(\d+)%", out))) <= 102
