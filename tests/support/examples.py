"""Runs the scripts in examples/."""

import re
import runpy
import sys
from pathlib import Path
from unittest import mock

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run_here(script, *arguments):
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with mock.patch.object(sys, "argv", [script, *map(str, arguments)]):
            runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    finally:
        torch.set_num_threads(threads)


def last_result(output):
    accuracy, images = re.findall(r"accuracy ([\d.]+) on (\d+) images", output)[-1]
    return float(accuracy), int(images)
