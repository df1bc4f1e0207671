"""What all commands share: exit codes, terminals and pipes, and the demo."""

import os
import pty
import re
import subprocess

import cv2
import numpy as np
import pytest

import safeio
from safeio import transforms as T
from support.cli import COMMAND, jpeg, messy_folder, names_in, run, write_files
from support.data import run_python, write_rec


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        try:
            while part := os.read(ours, 65536):
                shown += part
        except OSError:  # The other end has closed.
            pass
    os.close(ours)
    return shown.decode()


def test_demo_needs_neither_cv2_nor_pillow_and_leaves_nothing():
    done = run_python(
        """
        import sys
        sys.modules.update(cv2=None, PIL=None, torch=None, h5py=None)
        sys.argv = ["safeio", "demo"]
        from safeio._cli import main
        main()
        """
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"safeio.DecodeError: .*\n  in .*demo.rec, record 137 \(key 137", done.stdout)
    assert re.findall(r"skipped record (\d+)", done.stdout) == ["137", "300", "451"]
    assert re.search(r"[1-9][\d,]* images/s", done.stdout)
    assert names_in(".") == []


def test_the_library_imports_neither_typer_nor_rich():
    done = run_python("import sys, safeio; print({'typer', 'rich', 'click'} & set(sys.modules))")
    assert done.stdout.strip() == "set()"


def test_version_names_libraries_and_vector_instructions():
    code, out, _ = run("--version")
    assert code == 0 and out.startswith(f"safeio {safeio.__version__}\n")
    for library in ("libjpeg-turbo", "libpng", "libtiff", "OpenCV", "HDF5", "libdeflate"):
        assert re.search(rf"{library} +\d+\.\d+", out)
    assert safeio._core.instruction_sets()[0] in out


def test_a_new_user_gets_from_a_messy_folder_to_training(own_process):
    messy_folder("my photos")
    assert run("check", "my photos").code == 1
    failed = run("pack", "my photos", "train.rec")
    assert failed.code == 1 and "--skip-bad" in failed.out
    assert run("pack", "my photos", "train.rec", "--skip-bad").code == 0
    assert "dog's life" in run("info", "train.rec").out
    assert run("preview", "train.rec", "-o", "sheet.png").code == 0
    assert cv2.imread("sheet.png") is not None
    assert run("check", "train.rec", "--classes", 2).code == 0
    assert run("repair", "train.rec", "copy.rec").code == 0
    loader = safeio.Loader(safeio.RecordSource("copy.rec"), 2, transforms=[T.Resize((8, 8))])
    assert np.concatenate([labels for _, labels in loader]).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["check", "trian.rec"], "did you mean"),
        (["check", "train.idx"], "is an index"),
        (["check", "train.rec", "--classes", "0"], "--classes"),
        (["check", "train.rec", "--root", "."], "no argument 'root'"),
        (["check", "train.rec", "--label", "lable"], "did you mean 'label'"),
        (["check", "train.rec", "--model=absent"], "no such file or folder"),
        (["check", "ark:absent"], "no such file or folder"),
        (["preview", "train.rec", "-o", "absent/a.png"], "no such file or folder"),
        (["chekc"], "chekc"),
        (["pack", "train.rec", "out.rec"], "class folders or a list"),
        (["pack", "photos", "absent/out.rec"], "no such file or folder"),
        (["pack", "photos", "photos"], "part of the input"),
        (["pack", "photos", "out.rec", "--encoding", "png", "--quality", "5"], "for JPEG"),
        (["repair", "photos", "out.rec"], "is a folder"),
        (["index", "train.rec"], "--force"),
        (["preview", "train.rec", "-o", "sheet.gif"], ".png or .jpg"),
        (["preview", "train.rec", "--recipe", "trian"], "did you mean 'train'"),
        (["preview", "train.rec", "--recipe", "Resise(3)"], "did you mean 'Resize'"),
        (["preview", "train.rec", "--recipe", "Resize(len('a'))"], "no transform 'len'"),
        (["bench", "train.rec", "--recipe", "Resize("], "cannot read the recipe"),
        (["bench", "train.rec", "--recipe", "Resize()"], "cannot make Resize()"),
        (["im2rec", "set", "photos"], "--list first"),
        (["im2rec", "set"], "root"),
    ],
)
def test_wrong_usage_is_exit_code_2_with_a_remedy(arguments, said):
    write_rec("train.rec", [jpeg(0)])
    write_files("photos", {"a/0.jpg": jpeg(0)})
    code, _, err = run(*arguments)
    assert code == 2 and said in re.sub(r"\x1b\[[\d;]*m", "", err)
    assert names_in(".") == ["photos", "train.idx", "train.rec"]


HOSTILE = "[bold red]x\x1b[31m\x1b]0;title\x07:smile:"


def test_names_stay_text_in_a_pipe():
    write_files(
        "photos", {f"{HOSTILE}/{HOSTILE}.jpg": b"\x1b[2J", f"{HOSTILE}/\udcff.jpg": jpeg(0)}
    )
    for command in (["check"], ["info"], ["preview"], ["pack", "--skip-bad"]):
        _, out, err = run(command[0], "photos", *command[1:], *["o.rec"] * (command[0] == "pack"))
        assert "[bold red]x\\x1b[31m\\x1b]0;title\\x07:smile:" in out
        assert not re.search(r"[\x00-\x09\x0b-\x1f]", out + err)
    assert "[bold red]x\\x1b[31m" in run("info", "o.rec").out


def test_a_terminal_gets_a_bar_the_first_problems_and_names_as_text():
    write_files("photos", {f"a/{HOSTILE}{n}.jpg": b"" for n in range(12)})
    shown = on_terminal("check", "photos")
    assert "Checking" in shown and "left" in shown and "and 2 more; pass --all" in shown
    assert "[bold red]x\\x1b[31m\\x1b]0;title\\x07:smile:" in shown and "\x1b]0;" not in shown


def test_a_closed_pipe_and_an_ascii_locale_give_no_traceback():
    write_files("photos", {"é/é.jpg": b""})
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "check", "photos"], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (1, b"") and b"\\xe9.jpg" in done.stdout

    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "--version"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""
