"""Finds the images in a folder, in torchvision's order."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from safeio._base.arguments import did_you_mean
from safeio._base.wording import first_few
from safeio._storage import files
from safeio._storage.paths import storage_error
from safeio._storage.urls import is_url
from safeio.errors import FormatError, MissingFileError, SchemaError

TORCHVISION_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
EXTENSIONS = (*TORCHVISION_EXTENSIONS, ".gif", ".avif", ".jp2", ".j2k", ".jpx")
_ANY_IMAGE = (*EXTENSIONS, ".jfif", ".jpe", ".heic", ".heif", ".jxl", ".exr", ".dcm")
_FILE_NAME = re.compile(r".*\.[a-z][a-z0-9]{0,3}")  # Not "001.Crow" or "St.Bernard".


class Listing(NamedTuple):
    """A folder's images. Pickles hold it, so it is a stored format.

    Attributes:
        names: The paths from the folder, each ended by a zero byte.
        runs: The label and the count of each class folder's paths. None if they have no labels.
    """

    classes: list[str]
    names: bytes
    runs: list[tuple[int, int]] | None


class _Entries(NamedTuple):
    folders: list[str]
    files: list[str]
    dead_links: list[str]  # They are among the files too.


def scan_folder(
    folder: str, classes: Sequence[str] | None, given: tuple[str, ...] | None
) -> tuple[Listing, list[tuple[str, str]]]:
    """The images, and notices of what is left out.

    Class folders that hold any of ImageFolder's kinds of image give just its samples, unless other
    extensions are `given`.
    """
    extensions = given or TORCHVISION_EXTENSIONS
    top = _entries(folder)
    found: dict[str, list[str]] = {name: [] for name in top.folders}
    others: list[str] = []
    dead: list[str] = []

    def images(prefix: str, entries: _Entries) -> list[str]:
        rest = [f for f in entries.files if not f.lower().endswith(extensions)]
        others.extend(prefix + f for f in rest if f.lower().endswith(_ANY_IMAGE))
        dead.extend(prefix + f for f in entries.dead_links if not f.lower().endswith(extensions))
        return [prefix + f for f in entries.files if f.lower().endswith(extensions)]

    loose = images("", top)
    for name in dead:
        if name in (classes or ()) or not (classes or _FILE_NAME.fullmatch(name)):
            raise _dead_class(os.path.join(folder, name))
    each = files.at_once if is_url(folder) else map
    walks = each(lambda name: sorted(_walk(folder, name, (os.path.realpath(folder),))), top.folders)
    for name, walked in zip(top.folders, walks, strict=True):
        for inner, entries in walked:
            found[name] += images(f"{inner}/", entries)

    if given is None and not any(found.values()) and (others or not loose):
        return scan_folder(folder, classes, EXTENSIONS)

    left_out = {
        "images, which extensions= could add, are left out because of their extension": others,
        "links lead nowhere, and are left out": dead,
    }
    if any(found.values()):
        listing = _numbered(folder, found, classes)
        left_out["images are in no class folder, and are left out"] = loose
        if classes is None:
            left_out["classes hold no image, but keep their numbers"] = [
                name for name in found if not found[name]
            ]
    elif loose:
        listing = Listing(list(classes or ()), _joined(loose), None)
    else:
        raise _no_images(folder, others or [f"{name}/" for name in found] + top.files, extensions)
    return listing, [
        (what, f"in {folder}, some {what}: {first_few(names)}")
        for what, names in left_out.items()
        if names
    ]


def has_image_name(name: str) -> bool:
    return name.lower().endswith(EXTENSIONS)


def visible_entries(folder: str) -> tuple[list[str], list[str]]:
    """The sorted names of the folders and of the files in `folder`, but for hidden ones."""
    return _entries(folder)[:2]


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _entries(folder: str) -> _Entries:
    if is_url(folder):
        folders, names = ([n for n in kind if not _is_hidden(n)] for kind in files.entries(folder))
        return _Entries(folders, names, [])
    found = _Entries([], [], [])
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if _is_hidden(entry.name):
                    continue
                is_folder = not entry.is_symlink() and entry.is_dir()
                if entry.is_symlink():
                    try:
                        entry.stat()
                        is_folder = entry.is_dir()
                    except OSError:
                        found.dead_links.append(entry.name)
                (found.folders if is_folder else found.files).append(entry.name)
    except OSError as error:
        raise storage_error("read the folder", folder, error) from None
    return _Entries(*map(sorted, found))


def _walk(root: str, inner: str, above: tuple[str, ...]) -> Iterator[tuple[str, _Entries]]:
    folder = os.path.join(root, inner)
    identity = os.path.realpath(folder)
    if identity in above:
        raise FormatError(
            f"a link leads back to {identity}, which holds it", path=folder, hint="remove the link"
        )
    entries = _entries(folder)
    yield inner, entries
    for name in entries.folders:
        yield from _walk(root, f"{inner}/{name}", (*above, identity))


def _numbered(folder: str, found: dict[str, list[str]], classes: Sequence[str] | None) -> Listing:
    labels = {name: label for label, name in enumerate(found if classes is None else classes)}
    if unknown := [name for name, images in found.items() if images and name not in labels]:
        raise SchemaError(
            f"some class folders are not among the {len(labels):,} classes that were given: "
            + first_few(unknown),
            path=folder,
            hint=did_you_mean(unknown[0], labels.keys() - found.keys())
            or "add them to classes, or move them out of the folder",
        )
    runs = [(labels[name], len(images)) for name, images in found.items() if images]
    return Listing(list(labels), b"".join(map(_joined, found.values())), runs)


def _joined(names: list[str]) -> bytes:
    return os.fsencode("\0".join([*names, ""]))


def _dead_class(link: str) -> MissingFileError:
    return MissingFileError(
        f"the class folder {os.path.basename(link)} is a link to {os.readlink(link)}, which is out "
        "of reach; without it, the classes after it would get other numbers",
        path=link,
        hint="mount its disk, or mend the link; if it is no class, remove it",
    )


def _no_images(folder: str, found: list[str], extensions: tuple[str, ...]) -> FormatError:
    records = any(name.lower().endswith(".rec") for name in found)
    return FormatError(
        f"the folder has no images; it holds {first_few(found) or 'nothing'}",
        path=folder,
        hint="for .rec files, use safeio.RecordSource"
        if records
        else f"an image's name must end in one of {' '.join(extensions)}; extensions= names others",
    )
