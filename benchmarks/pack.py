"""Times `safeio im2rec` beside MXNet's tools/im2rec.py, with the same list and arguments.

Each is a whole command. Its start-up, timed on a list of one image, is taken off the rate, since
importing MXNet would otherwise count against it. Ours also syncs its output to the disk and, with
--pass-through, decodes every image to check it; MXNet's does neither.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.images.data import add_data_arguments, prepare
from benchmarks.measure import (
    ROOT,
    WORK,
    Spread,
    machine,
    print_table,
    ratio,
    save_json,
    take_turns,
)

MODES = {"resize": ["--resize", "256"], "pass-through": ["--pass-through"]}


def _tools() -> dict[str, list[str]]:
    tools = {"safeio": [sys.executable, "-m", "safeio", "im2rec"]}
    peer = Path(os.environ.get("SAFEIO_PEERS", ROOT / "build" / "peers")).absolute() / "mxnet"
    if script := next(peer.glob("lib/*/site-packages/mxnet/tools/im2rec.py"), None):
        tools["MXNet"] = [str(peer / "bin" / "python"), str(script)]
    else:
        print("MXNet is absent: run benchmarks/peers.sh mxnet")
    return tools


def _seconds(tool: list[str], listed: Path, images: int, options: list[str]) -> float:
    for suffix in (".rec", ".idx"):
        listed.with_suffix(suffix).unlink(missing_ok=True)
    started = time.perf_counter()
    done = subprocess.run([*tool, str(listed.with_suffix("")), *options], capture_output=True)
    elapsed = time.perf_counter() - started
    if done.returncode or len(listed.with_suffix(".idx").read_text().splitlines()) != images:
        raise SystemExit(f"{tool[-1]} failed:\n{(done.stdout + done.stderr).decode()[-2000:]}")
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pack", description=__doc__)
    add_data_arguments(parser)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    arguments = parser.parse_args()
    folder = prepare(arguments.data, "photos", arguments.records).folder
    lines = [f"{key}\t0\t{path}\n" for key, path in enumerate(sorted(folder.rglob("*.jpg")))]
    print(f"{machine()}\n{len(lines):,} images, {arguments.threads} threads.\n")

    tools, rows, results = _tools(), [], {}
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        one, every = Path(scratch, "one.lst"), Path(scratch, "every.lst")
        one.write_text(lines[0])
        every.write_text("".join(lines))
        for mode in arguments.modes:
            options = [str(folder), "--num-thread", str(arguments.threads), *MODES[mode]]
            runs = {
                f"{name} {listed.stem}": partial(_seconds, tool, listed, count, options)
                for name, tool in tools.items()
                for listed, count in ((one, 1), (every, len(lines)))
            }
            seconds = results[mode] = take_turns(runs, arguments.rounds, warm_up=False)
            start_up = {name: min(seconds[f"{name} one"]) for name in tools}
            rates = {
                name: [len(lines) / (total - start_up[name]) for total in seconds[f"{name} every"]]
                for name in tools
            }
            rows += [
                [
                    mode,
                    name,
                    Spread.of(seconds[f"{name} every"]),
                    f"{start_up[name]:.2f}",
                    f"{Spread.of(rates[name]):,.0f}",
                    ratio(rates[name], rates["MXNet"]) if "MXNet" in rates else "",
                ]
                for name in tools
            ]
    print_table(["mode", "tool", "seconds", "start-up", "images/s", "ratio"], rows, left=2)
    save_json(WORK / "pack.json", {"images": len(lines), "seconds": results})


if __name__ == "__main__":
    main()
