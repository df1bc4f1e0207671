"""A format is an entry of the registry, and the tools need nothing else of it."""

import json
import os
from pathlib import Path

import pytest

import safeio
from safeio import _core
from safeio._base.limits import native_limits
from safeio._formats import registry
from safeio._formats.entry import Format
from support.cli import jpeg, run, write_files
from support.data import write_rec


class AlbumSource(safeio.Source):
    """A first line of "ALBUM", and then JSON that gives each class its files."""

    def __init__(self, path, limits=None):
        album = json.loads(Path(path).read_text().removeprefix("ALBUM"))
        self.classes = list(album)
        names = "".join(f"{name}\0" for files in album.values() for name in files)
        images = _core.folder.ImageList(names.encode(), list(enumerate(map(len, album.values()))))
        root, labels = os.fsencode(os.path.dirname(path)), _core.LabelOptions(None, None)
        native = _core.folder.FolderSource(images, root, labels, native_limits(limits))
        super().__init__(native, limits, path=path)


class Album(Format):
    name, phrase, source = "Album", "an album", AlbumSource

    def has_signature(self, file):
        return file.text.startswith(b"ALBUM\n")

    def facts(self, source):
        yield "pages", str(len(source.classes))

    def audit(self, target, problems):
        if '"..' in Path(target.path).read_text():
            problems.append(safeio.FormatError("a name leads out of the album", path=target.path))
        return target


@pytest.fixture
def album():
    files = {f"{i}.jpg": jpeg(i) for i in range(3)}
    classes = {"cats": ["0.jpg", "1.jpg"], "dogs": ["2.jpg"]}
    write_files(".", {**files, "pets": f"ALBUM\n{json.dumps(classes)}".encode()})
    registry.FORMATS.append(Album())
    yield "pets"
    registry.FORMATS.pop()


def test_a_new_format_is_described(album):
    result = run("info", album)
    rows = [line.split() for line in result.out.splitlines()]
    assert result.code == 0
    for row in ["format", "Album"], ["samples", "3"], ["pages", "2"], ["images", "3", "JPEG"]:
        assert row in rows
    assert [row[:3] for row in rows[-2:]] == [["0", "cats", "2"], ["1", "dogs", "1"]]


def test_a_new_format_is_checked_in_another_process(album, own_process):
    report = safeio.check(AlbumSource(os.path.abspath(album)))
    assert (report.ok, report.format, report.samples) == (True, "Album", 3)

    Path("1.jpg").write_bytes(jpeg(1)[:700])
    Path(album).write_text(Path(album).read_text().replace("0.jpg", f"../{Path.cwd().name}/0.jpg"))
    result = run("check", album, "--classes", 1, "--json")
    problems = [(problem["type"], problem["record"]) for problem in result.json["problems"]]
    assert result.code == 1 and result.json["format"] == "Album"
    assert problems == [("FormatError", None), ("DecodeError", 1), ("SchemaError", 2)]


def test_a_new_format_is_previewed_timed_and_offered(album):
    assert "Drew 3 samples" in run("preview", album).out
    assert "from a set of 3" in run("bench", album, "--seconds", 0.01, "--batch-size", 2).out
    assert "is Album data, but packing" in run("pack", album, "out.rec").err
    assert " or an album" in run("info", "0.jpg").err


def test_a_source_of_no_known_format_is_refused(album):
    source = AlbumSource(os.path.abspath(album))
    with pytest.raises(safeio.ConfigError, match="no format"):
        safeio.check(safeio.Source(source._native, None))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "folder",
    [
        "RecordIO_src",
        "dataset/WAVEFORMS",
        "PAR1",
        "BZh",
        "GIF8",
        "raw_ftyp",
        "训练数据集图像",
    ],
)
def test_a_list_is_a_list_whatever_its_names_say(folder, encoding):
    h5py = pytest.importorskip("h5py")
    write_files(folder, {"a.jpg": jpeg(0)})
    with h5py.File(f"{folder}/a.h5", "w") as file:
        file["data"] = [1.0, 2.0, 3.0]
    for line, found in ("a.jpg 1", ("image list", 1)), ("a.h5", ("HDF5", 3)):
        Path("list").write_text(f"{folder}/{line}\r\n", encoding)
        report = safeio.check("list")
        assert report.ok and (report.format, report.samples) == found


def test_the_hint_for_records_goes_by_their_bytes():
    write_rec("records", [jpeg(0)])
    Path("notes").write_text("about RecordIO.\n")
    for name, hint in ("records", "RecordSource"), ("notes", "plain number"):
        with pytest.raises(safeio.FormatError) as caught:
            safeio.FolderSource(name)
        assert hint in caught.value.hint
