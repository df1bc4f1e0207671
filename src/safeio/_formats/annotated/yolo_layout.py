"""Finds the images, the labels and the names of a YOLO data set."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from typing import Any

from safeio import _core
from safeio._base.arguments import as_list, did_you_mean
from safeio._base.limits import Limits
from safeio._base.optional import import_extra
from safeio._formats.annotated.choices import MOST_CLASSES, Whatever, distinct
from safeio._formats.annotated.files import files_under, lines_of, stem
from safeio._formats.folder.class_folders import has_image_name, visible_entries
from safeio._storage import files as stored
from safeio._storage.paths import storage_error
from safeio._storage.urls import is_url, lent_access, path_from
from safeio.errors import ConfigError, FormatError, MissingFileError

_YAMLS = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
NAME_FILES = ("classes.txt", "labels/classes.txt", "obj.names", "classes.names")
_SPLITS = ("train", "val", "test")
_SYNONYMS = {"val": ("valid", "validation"), "valid": ("val",), "validation": ("val", "valid")}
_MOST_YAML_BYTES = 1 << 24


@dataclasses.dataclass
class Layout:
    """
    Attributes:
        folder: Where the data set is. Keys are paths from it.
        yaml: The path of its description, if it has one.
        config: What that holds, with every scalar as a string.
    """

    folder: str
    yaml: str | None
    config: dict[str, Any]
    limits: Limits | None

    @classmethod
    def of(cls, path: str, limits: Limits | None) -> tuple[Layout, str | None]:
        """With it comes the folder or the list of images that `path` itself names, if it does."""
        if os.path.splitext(path)[1].lower() in (".yaml", ".yml") and not stored.isdir(path):
            return cls(os.path.dirname(path), path, _read_yaml(path), limits), None
        only: str | None = path
        parts = path.split(os.sep)
        inner = [i for i, part in enumerate(parts) if part in ("images", "labels")][-1:]
        if not stored.isdir(path):
            folder = os.path.dirname(path)
        elif inner and inner[0] >= len(parts) - 2 and not stored.isdir(f"{path}/images"):
            folder = os.sep.join(parts[: inner[0]]) or os.sep
            only = os.path.join(folder, "images", *parts[inner[0] + 1 :])
            only = None if parts[-1] in ("images", "labels") else only
        else:
            folder, only = path, None
        yaml = _find_yaml(folder)
        is_split = os.path.basename(folder) in (*_SPLITS, *_SYNONYMS)  # As Roboflow has them.
        if yaml is None and is_split and (yaml := _find_yaml(os.path.dirname(folder))):
            folder, only = os.path.dirname(folder), only or folder
        return cls(folder, yaml, _read_yaml(yaml) if yaml else {}, limits), only

    def places(self, split: Any) -> list[str]:
        """The folders and the lists that hold the images of `split`."""
        splits = self._splits()
        if split is Whatever.THERE_IS:
            found = [(entry, self._look_for(entry)) for each in splits.values() for entry in each]
            if present := [place for _, place in found if place]:
                return list(dict.fromkeys(present))
            split = None
        if split is None and not splits:
            images = os.path.join(self.folder, "images")
            return [images if stored.isdir(images) else self.folder]
        if split is None:
            split = next(iter(splits)) if len(splits) == 1 else "train"
        for name in (split, *_SYNONYMS.get(split, ())):
            if name in splits:
                return [self._find(name, entry) for entry in splits[name]]
        raise ConfigError(
            f"{self.yaml or self.folder} has no split {split!r}; it has "
            + (", ".join(map(repr, splits)) or "none"),
            hint=did_you_mean(split, splits) if splits else "leave out split",
        )

    def images(self, place: str) -> list[str]:
        """The absolute paths of the images in a folder or a list."""
        if stored.isdir(place):
            return [
                f"{place}/{name}" for name in sorted(files_under(place)) if has_image_name(name)
            ]
        lines = [_as_path(line) for line in lines_of(place, self.limits) if line[0] != "#"]
        probes = lines[:: max(1, len(lines) // 16)]
        # Darknet's paths start at its program's folder, as in data/obj_train_data/1.jpg, and
        # absolute ones are often another machine's: so their first folders may have to go.
        for dropped in range(max((line.count("/") for line in probes), default=0) + 1):
            for start in (os.path.dirname(place), self.folder, os.getcwd())[: 2 if dropped else 3]:
                if stored.any_file([_joined(start, line, dropped) for line in probes]):
                    return [_joined(start, line, dropped) for line in lines]
        if not lines:
            return []
        raise MissingFileError(
            f"none of the {len(probes)} images that were looked for exists, such as {lines[0]!r}",
            path=place,
            hint="each line is an image's path, absolute or from the list's own folder",
        )

    def names(self, label_folders: list[str]) -> list[str] | None:
        """None if no file says how many classes there are."""
        names, count = self.config.get("names"), self.config.get("nc")
        if count and not (isinstance(count, str) and _is_label(count)):
            raise self._refusal(f"nc must be the number of classes, not {count!r:.80}")
        if isinstance(names, dict) and all(map(_is_label, names)):
            by_label = {int(label): name for label, name in names.items()}
            names = [by_label.get(label) for label in range(max(by_label, default=-1) + 1)]
        if names:
            if not isinstance(names, list) or not all(isinstance(n, str | None) for n in names):
                raise self._refusal("names must be a list of names, or map numbers to names")
            if count and int(count) != len(names):
                raise self._refusal(f"nc is {count}, but there are {len(names)} names")
            return distinct(names)
        for folder in (self.folder, *label_folders):
            for name in NAME_FILES:
                path = os.path.join(folder, name)
                if stored.isfile(path) and (lines := lines_of(path, self.limits)):
                    return distinct(lines)
        return list(map(str, range(int(count)))) if count else None

    def keypoint_shape(self) -> tuple[int, int]:
        match self.config.get("kpt_shape"):
            case None | "":
                return 0, 3
            case [str(count), "2" | "3" as numbers] if _is_label(count):
                return int(count), int(numbers)
            case other:
                raise self._refusal(f"kpt_shape must be such as [17, 3], not {other!r:.80}")

    def _refusal(self, cause: str) -> FormatError:
        return FormatError(cause, path=self.yaml, hint="correct the file")

    def _splits(self) -> dict[str, list[str]]:
        found = {}
        for name in (*_SPLITS, *_SYNONYMS, "minival"):
            if (value := self.config.get(name)) and value not in ("null", "~", "None"):
                found[name] = as_list(value)
                if isinstance(value, dict) or not all(isinstance(v, str) for v in found[name]):
                    raise self._refusal(f"{name} must be a path or a list of paths")
        return found or dict(self._splits_on_disk())

    def _splits_on_disk(self) -> Iterator[tuple[str, list[str]]]:
        folders = visible_entries(self.folder)[0]
        if "images" in folders:
            inner, files = visible_entries(f"{self.folder}/images")
            named = [name for name in inner if name.lower().startswith(_SPLITS)]
            if named and not any(map(has_image_name, files)):
                for name in inner:  # As in train2017.
                    short = name.lower().rstrip("0123456789")
                    alone = sum(other.lower().startswith(short) for other in inner) == 1
                    yield from ((each, [f"images/{name}"]) for each in {name, *[short] * alone})
                return
        for name in (*_SPLITS, *_SYNONYMS):
            if name in folders:
                yield name, [name]
            elif stored.isfile(f"{self.folder}/{name}.txt"):
                yield name, [f"{name}.txt"]

    def _tries(self, entry: str) -> list[str]:
        base, entry = self.config.get("path"), _as_path(entry)
        starts = [os.path.join(self.folder, _as_path(base))] if isinstance(base, str) else []
        tries = [_joined(start, entry, 0) for start in (*starts, self.folder)]
        # Without the "../" of Roboflow's, or the first folders of another machine's.
        tries += [_joined(self.folder, entry, n + 1) for n in range(entry.count("/") - 1)]
        if entry.startswith("../"):
            tries.append(_joined(self.folder, entry, 1))
        return list(dict.fromkeys(tries))

    def _look_for(self, entry: str) -> str | None:
        return next(filter(stored.exists, self._tries(entry)), None)

    def _find(self, split: str, entry: str) -> str:
        if place := self._look_for(entry):
            return place
        tried = " or ".join(self._tries(entry)[:3])
        raise MissingFileError(
            f"the split {split!r} is {entry!r}, but there is no {tried}",
            path=self.yaml,
            hint="fetch the data first: `download` is never run"
            if self.config.get("download")
            else "give its path from the folder of this file",
        )


def labels_path(image: str) -> str:
    """The last folder `images` becomes `labels`. Without one, the labels lie beside the image."""
    before, found, after = image.rpartition("/images/")
    return stem(f"{before}/labels/{after}" if found else image) + ".txt"


def _is_label(text: str) -> bool:
    return text.isdecimal() and len(text) < 10 and int(text) < MOST_CLASSES


def _as_path(text: str) -> str:
    return text.strip('"').replace("\\", "/").rstrip("/")


def _joined(start: str, path: str, dropped: int) -> str:
    path = path.split("/", dropped)[-1]
    return stored.normpath(
        path_from(start, path, lent_access(None, start) if is_url(path) else b"")
    )


def _find_yaml(folder: str) -> str | None:
    paths = (os.path.join(folder, name) for name in _YAMLS)
    return next(filter(stored.isfile, paths), None)


def _read_yaml(path: str) -> dict[str, Any]:
    yaml = import_extra("yaml", "yaml", f"reading {path}")
    try:
        with stored.open(path) as file:
            text = file.read(_MOST_YAML_BYTES + 1)
        if len(text) > _MOST_YAML_BYTES:
            raise FormatError("the file is far too large to describe a data set", path=path)
        # Every scalar stays a string, so that a class may be called "no" or "007".
        config = yaml.load(text, yaml.BaseLoader)
    except OSError as error:
        raise storage_error("read it", path, error) from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "it nests too deeply")
        raise FormatError(
            f"the YAML is broken: {problem}",
            path=path,
            lineno=mark and mark.line + 1,
            colno=mark and mark.column + 1,
            hint="it has no-break spaces, as text from a web page does; make them plain ones"
            if "\xa0".encode() in text
            else "correct the file, and save it as UTF-8",
        ) from None
    if not isinstance(config, dict):
        raise FormatError(
            f"expected train:, val: and names:, but found {_core.describe(text[:1024])}", path=path
        )
    return config
