"""pack and im2rec, and what is left when writing fails."""

import json
import resource
import signal
import struct
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.cli import (
    COMMAND,
    jpeg,
    messy_files,
    messy_folder,
    names_in,
    read_payloads,
    run,
    write_files,
)
from support.data import (
    MAGIC,
    cv2_decode,
    encode,
    image_record,
    picture,
    run_python,
    with_checksum,
    write_rec,
)


def test_bad_images_are_all_listed_and_fail_the_run():
    messy_folder("photos")
    write_files("photos", {"zebra/404.jpg": b"<html>Not found</html>", "zebra/z.jpg": jpeg(9)})
    code, out, _ = run("pack", "photos", "train.rec")
    assert code == 1 and "photos/dog's life/cut off.jpg" in out and "an HTML page" in out
    assert names_in(".") == ["photos"]


@pytest.mark.parametrize("threads", [1, 5])
def test_skipping_keeps_the_bytes_labels_and_names_of_the_rest(threads):
    messy_folder("photos")
    code, out, _ = run("pack", "photos", "train.rec", "--skip-bad", "--threads", threads)
    assert code == 0 and "cut off.jpg" in out
    assert read_payloads("train.rec") == {
        key: with_checksum(image_record(data, int(name.startswith("dog")), key))
        for key, (name, data) in enumerate(messy_files().items())
        if "cut off" not in name
    }
    names = json.loads(Path("train.classes.json").read_text())
    assert names == {"version": 1, "classes": ["café au lait", "dog's life"]}
    assert names_in(".") == ["photos", "train.classes.json", "train.idx", "train.rec"]


def test_a_list_keeps_its_ids_its_order_and_all_its_labels():
    write_files("images", {"a.jpg": jpeg(0), "b c.jpg": jpeg(1) + MAGIC * 3})
    Path("set.lst").write_text("70\t1.5\t2\tb c.jpg\n3\t9\ta.jpg\n")
    assert run("pack", "set.lst", "set.rec", "--root", "images").code == 0
    assert list(read_payloads("set.rec").items()) == [
        (70, with_checksum(image_record(jpeg(1) + MAGIC * 3, [1.5, 2], 70))),
        (3, with_checksum(image_record(jpeg(0), 9, 3))),
    ]


def test_a_list_whose_images_are_elsewhere_names_the_option():
    write_files("images", {"a.jpg": jpeg(0)})
    Path("set.lst").write_text("0\t1\ta.jpg\n")
    code, _, err = run("pack", "set.lst", "set.rec")
    assert code == 1 and "pass --root" in err


@pytest.mark.parametrize("label", ["nan", "-inf", "1e40"])
def test_a_label_that_a_record_cannot_hold_names_its_line(label):
    write_files(".", {"a.jpg": jpeg(0), "set.lst": f"0\t1\ta.jpg\n\n1\t{label}\ta.jpg".encode()})
    code, out, _ = run("pack", "set.lst", "set.rec")
    assert code == 1 and "set.lst, line 3" in out


def test_a_label_that_float32_would_change_is_warned_about():
    write_files(".", {"a.jpg": jpeg(0), "set.lst": b"0\t16777217\ta.jpg\n"})
    assert "2^24" in run("pack", "set.lst", "set.rec").err


def test_resizing_gives_cv2s_pixels_upright():
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    plain = jpeg(0, 90, 60)
    turned = plain[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + plain[2:]
    write_files("photos", {"a/0.jpg": plain, "a/1.jpg": turned})
    assert run("pack", "photos", "small.rec", "--resize", 20, "--encoding", "png").code == 0
    packed = read_payloads("small.rec")
    for key, (data, size) in enumerate([(plain, (30, 20)), (turned, (20, 30))]):
        expected = cv2.resize(cv2_decode(data), size, interpolation=cv2.INTER_AREA)
        np.testing.assert_array_equal(cv2_decode(packed[key][24:]), expected)


def test_every_kind_of_image_becomes_a_jpeg_of_the_asked_size():
    messy_folder("photos")
    write_files("photos", {"long/thread.png": encode(picture(3000, 1), ".png")})
    code, out, _ = run("pack", "photos", "set.rec", "--resize", 32, "--quality", 50, "--skip-bad")
    assert code == 0 and "96000x32" in out
    images = [payload[24:] for payload in read_payloads("set.rec").values()]
    assert [(i[:2], min(cv2_decode(i).shape[:2])) for i in images] == [(b"\xff\xd8", 32)] * 5


def test_output_is_replaced_only_on_request_and_only_by_a_whole_set():
    write_files("photos", {"a/0.jpg": jpeg(0)})
    assert run("pack", "photos", "set.rec").code == 0
    before = read_payloads("set.rec")
    write_files(".", {"photos/a/1.jpg": b"junk", "set.lst": b"5\t1\tphotos/a/0.jpg\n"})
    refused = run("pack", "set.lst", "set.rec")
    assert refused.code == 2 and "--force" in refused.err
    assert run("pack", "photos", "set.rec", "--force").code == 1
    assert read_payloads("set.rec") == before
    assert run("pack", "set.lst", "set.rec", "--force").code == 0
    assert list(read_payloads("set.rec")) == [5] and not Path("set.classes.json").exists()


@pytest.fixture(params=["pack", "repair"])
def writing(request):
    """The arguments of a command that writes 40 records into the folder `out`."""
    files = [jpeg(seed) for seed in range(40)]
    write_files("photos", {f"a/{n}.jpg": data for n, data in enumerate(files)})
    write_rec("in.rec", files)
    Path("out").mkdir()
    return [request.param, "photos" if request.param == "pack" else "in.rec", "out/set.rec"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_run_leaves_no_output_and_can_be_run_again(writing, number):
    done = run_python(
        """
        import os, signal, sys
        from safeio._cli import main
        from safeio._formats.recordio.packed_set import PackedSet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        number, write = int(sys.argv.pop()), PackedSet.write

        def write_until_killed(self, payload, key):
            write(self, payload, key)
            if int(key) == 20:
                os.kill(os.getpid(), number)

        PackedSet.write = write_until_killed
        main()
        """,
        *writing,
        int(number),
    )
    assert done.returncode != 0 and "Traceback" not in done.stderr
    left = names_in("out")
    assert all(name.endswith(".partial") for name in left)
    assert bool(left) == (number == signal.SIGKILL)
    if left:
        assert run(*writing).code == 0
        assert not any(name.endswith(".partial") for name in names_in("out"))


def test_running_out_of_room_leaves_the_old_output(writing):
    Path("out/set.rec").write_bytes(b"old")
    done = subprocess.run(
        [*COMMAND, *writing, "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stderr.startswith("error: cannot write the file")
    assert names_in("out") == ["set.rec"] and Path("out/set.rec").read_bytes() == b"old"


def test_im2rec_lists_each_folder_that_has_images_as_a_class():
    write_files("in", dict.fromkeys(["b/2.PNG", "b/1.jpg", "b/x.bmp", "a/deep/0.jpeg"], b""))
    Path("in/b/loop").symlink_to("..")
    code, out, _ = run("im2rec", "set", "in", "--list", "--recursive", "--no-shuffle")
    assert (code, out) == (0, "a/deep 0\nb 1\n")
    assert Path("set.lst").read_text() == (
        "0\t0.000000\ta/deep/0.jpeg\n1\t1.000000\tb/1.jpg\n2\t1.000000\tb/2.PNG\n"
    )
    forgot = run("im2rec", "set", "in", "--list")
    assert forgot.code == 1 and "--recursive" in forgot.err


@pytest.mark.parametrize(("mode", "keys"), [("--pass-through", [1, 2]), ("--resize=8", [1])])
def test_im2rec_reports_bad_images_and_packs_what_it_can(mode, keys):
    write_files("in", {"good.jpg": jpeg(0), "junk.jpg": b"junk"})
    Path("set.lst").write_text("1\t0\tgood.jpg\n2\t0\tjunk.jpg\n3\t0\tgone.jpg\n")
    code, out, _ = run("im2rec", "set", "in", mode)
    assert code == 1 and "junk.jpg" in out and "gone.jpg" in out and "line 3 of" in out
    assert list(read_payloads("set.rec")) == keys
