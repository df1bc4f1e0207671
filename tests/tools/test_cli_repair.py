"""repair and index."""

from pathlib import Path

import numpy as np
import pytest

import safeio
from support.cli import jpeg, names_in, read_payloads, run
from support.data import MAGIC, image_record, write_payloads, write_rec


def test_repair_keeps_keys_and_bytes_lists_the_rest_and_leaves_its_input():
    files = [jpeg(0), jpeg(1)[:900], jpeg(2) + MAGIC * 4, b"", jpeg(4)]
    labels, keys = [0, 1, [2, 0.5], 3, float("nan")], [50, 40, 30, 20, 10]
    write_rec("in.rec", files, labels, keys)
    Path("in.classes.json").write_text('{"version": 1, "classes": ["a"]}')
    before = Path("in.rec").read_bytes(), Path("in.idx").read_bytes()
    code, out, _ = run("repair", "in.rec", "out.rec")
    assert code == 0 and "(key 40," in out and "(key 20," in out and "dropped 2" in out
    kept = [(keys[i], image_record(files[i], labels[i], keys[i])) for i in (0, 2, 4)]
    assert list(read_payloads("out.rec").items()) == kept
    assert (Path("in.rec").read_bytes(), Path("in.idx").read_bytes()) == before
    assert Path("out.classes.json").exists()


@pytest.mark.parametrize("seed", range(6))
def test_records_outside_the_damage_survive_with_the_keys_of_the_index(seed):
    random = np.random.default_rng(seed)
    payloads = {f"k{n}": image_record(jpeg(n, 32 + n), n) for n in range(12)}  # Every id is 0.
    offsets = write_payloads("in.rec", list(payloads.values()), list(payloads))
    data = bytearray(Path("in.rec").read_bytes())
    victim = int(random.integers(3, 8))
    start = offsets[victim] + int(random.integers(0, 8))
    stop = start + int(random.integers(300, 700))
    data[start:stop] = [b"", bytes(stop - start), random.bytes(1001)][seed % 3]
    Path("in.rec").write_bytes(data[:-100])

    assert run("repair", "in.rec", "out.rec").code == 0
    del payloads[f"k{victim}"], payloads["k11"]
    assert read_payloads("out.rec") == payloads


def test_insightface_metadata_is_kept():
    images = {key: image_record(jpeg(key), key // 3, key) for key in (1, 2, 3, 4)}
    images[2] = images[2][:500]
    ranges = {0: [5, 7], 5: [1, 3], 6: [3, 5]}
    payloads = {**images, **{key: image_record(b"", pair, key) for key, pair in ranges.items()}}
    write_payloads("in.rec", list(payloads.values()), list(payloads))
    code, _, err = run("repair", "in.rec", "out.rec")
    del payloads[2]
    assert code == 0 and read_payloads("out.rec") == payloads and "gaps" in err
    assert len(safeio.RecordSource("out.rec")) == 3
    assert safeio.check("out.rec").ok


@pytest.mark.parametrize("output", ["in.rec", "./in.REC", "link.rec", "in.idx"])
def test_repair_never_writes_over_its_input(output):
    write_rec("in.rec", [jpeg(0)])
    Path("link.rec").symlink_to("in.rec")
    code, _, err = run("repair", "in.rec", output, "--force")
    assert code == 2 and "part of the input" in err


def test_repair_of_nothing_good_writes_nothing():
    write_rec("in.rec", [b"junk"])
    assert run("repair", "in.rec", "out.rec").code == 1
    assert names_in(".") == ["in.idx", "in.rec"]


@pytest.mark.parametrize("old", [None, "", "junk 1 x\n", "0\t0\n1\t400\n2\t900\n", "7\t0\n"])
def test_index_takes_the_keys_from_the_records(old):
    write_rec("set.rec", [jpeg(0), jpeg(1) + MAGIC * 2, b"junk"], keys=[7, 3, 2**40])
    right = Path("set.idx").read_text()
    Path("set.idx").unlink() if old is None else Path("set.idx").write_text(old)
    assert run("index", "set.rec", *["--force"] * (old is not None)).code == 0
    assert Path("set.idx").read_text() == right


@pytest.mark.parametrize("payload", [b"any text that is longer than a header", image_record(b"")])
def test_records_without_ids_of_their_own_are_numbered(payload):
    write_payloads("set.rec", [payload] * 3, index=False)
    code, _, err = run("index", "set.rec")
    assert code == 0 and "count from 0" in err
    assert read_payloads("set.rec") == dict.fromkeys(range(3), payload)


def test_index_writes_the_keys_of_an_old_one_as_whole_numbers():
    offsets = write_payloads("set.rec", [b"a", b"b"], ["3.000000", "1.001E+03"])
    assert run("index", "set.rec", "--force").code == 0
    assert Path("set.idx").read_text() == f"3\t0\n1001\t{offsets[1]}\n"


def test_index_reports_damage_and_check_still_finds_it():
    offsets = write_payloads(
        "set.rec", [image_record(jpeg(n), n, n) for n in range(4)], index=False
    )
    with open("set.rec", "r+b") as file:
        file.seek(offsets[2])
        file.write(bytes(8))
    code, out, _ = run("index", "set.rec")
    assert code == 1 and f"byte {offsets[2]:,}" in out
    assert list(read_payloads("set.rec")) == [0, 1, 3]
    assert [problem.offset for problem in safeio.check("set.rec").problems] == [offsets[2]]
