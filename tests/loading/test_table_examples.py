"""Fine-tuning from a CSV file, and then predicting for a folder."""

import csv
from pathlib import Path

import numpy as np
import pytest

from support.data import encode, picture
from support.examples import last_result, run_here

pytest.importorskip("torchvision")

TINTS = {"rose": 0, "fern, green": 1, "iris": 2}


def write_flower(path, kind, seed):
    image = picture(40 + seed % 7, 36, seed) // 3
    image[..., TINTS[kind]] += np.uint8(150)
    Path(path).write_bytes(encode(image))


def test_what_is_learnt_from_a_table_is_predicted_by_file_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("new").mkdir()
    known = [(f"{i}.jpg", kind) for i, kind in enumerate([*TINTS] * 20)]
    unknown = {f"new {i}.jpg": kind for i, kind in enumerate([*TINTS] * 2)}
    for seed, (name, kind) in enumerate(known):
        write_flower(name, kind, seed)
    for seed, (name, kind) in enumerate(unknown.items(), 100):
        write_flower(f"new/{name}", kind, seed)
    Path("new/a broken one.jpg").write_text("gone")
    with open("train.csv", "w", newline="") as file:
        csv.writer(file).writerows([("file", "species"), *known])

    # At a higher rate, the outcome turns on how this processor rounds torch's sums.
    small = ["--size", 32, "--batch-size", 16, "--epochs", 10, "--learning-rate", 1e-4]
    run_here("finetune_csv.py", "train.csv", "--label-column", "species", *small)
    accuracy, images = last_result(capsys.readouterr().out)
    assert (accuracy > 0.9, images) == (True, 12)

    run_here("predict_folder.py", "model.pt", "new", "--batch-size", 4)
    assert "unreadable files: 1" in capsys.readouterr().out
    with open("predictions.csv", newline="") as file:
        assert {row["file"]: row["class"] for row in csv.DictReader(file)} == unknown
