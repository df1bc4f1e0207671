"""Finds the images in a folder of class folders, in torchvision's order."""

from __future__ import annotations

import os
from collections.abc import Iterator

from safeio._storage.paths import storage_error
from safeio.errors import FormatError

# torchvision's, so that both see the same samples.
EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
_OTHER_IMAGES = (".gif", ".jfif", ".jpe", ".heic", ".heif", ".avif", ".jp2", ".jxl", ".exr", ".dcm")


def scan_classes(folder: str) -> tuple[dict[str, list[bytes]], list[tuple[str, str]]]:
    """Each class with its images' paths relative to `folder`, and notices of what is left out."""
    names, loose = visible_entries(folder)
    classes: dict[str, list[bytes]] = {}
    others = []
    for name in names:
        images = classes[name] = []
        for inner, files in sorted(_walk(folder, name, (os.path.realpath(folder),))):
            images += [os.fsencode(f"{inner}/{f}") for f in files if has_image_name(f)]
            others += [f"{inner}/{f}" for f in files if f.lower().endswith(_OTHER_IMAGES)]
    unclassed = [name for name in loose if has_image_name(name)]
    if not any(classes.values()):
        raise _no_images(folder, others or [f"{name}/" for name in names] + loose, unclassed)
    left_out = {
        "classes hold no image, but keep their numbers": [c for c in names if not classes[c]],
        "images are in no class folder, and are left out": unclassed,
        "images are left out because of their extension": others,
    }
    return classes, [
        (what, f"in {folder}, some {what}: {_first_few(found)}")
        for what, found in left_out.items()
        if found
    ]


def has_image_name(name: str) -> bool:
    return name.lower().endswith(EXTENSIONS)


def visible_entries(folder: str) -> tuple[list[str], list[str]]:
    """The sorted names of the folders and of the files in `folder`, but for hidden ones."""
    folders: list[str] = []
    files: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.name.startswith(".") and entry.name != "__MACOSX":
                    is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                    (folders if is_folder else files).append(entry.name)
    except OSError as error:
        raise storage_error("read the folder", folder, error) from None
    return sorted(folders), sorted(files)


def _walk(root: str, inner: str, above: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    folder = os.path.join(root, inner)
    identity = os.path.realpath(folder)
    if identity in above:
        raise FormatError(
            f"a link leads back to {identity}, which holds it", path=folder, hint="remove the link"
        )
    folders, files = visible_entries(folder)
    yield inner, files
    for name in folders:
        yield from _walk(root, f"{inner}/{name}", (*above, identity))


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _no_images(folder: str, found: list[str], unclassed: list[str]) -> FormatError:
    if unclassed:
        return FormatError(
            f"the folder holds images ({_first_few(unclassed)}), but no class folder that does",
            path=folder,
            hint="pass the folder above it, move the images into one folder a class, or list them "
            "with their labels in a .lst file",
        )
    records = any(name.lower().endswith(".rec") for name in found)
    return FormatError(
        f"the folder has no images in class folders; it holds {_first_few(found) or 'nothing'}",
        path=folder,
        hint="for .rec files, use safeio.RecordSource"
        if records
        else f"an image's name must end in one of {' '.join(EXTENSIONS)}",
    )
