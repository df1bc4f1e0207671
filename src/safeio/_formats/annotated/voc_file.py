"""One of Pascal VOC's XML files."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat

from safeio._formats.annotated.choices import plain_name
from safeio._storage import files
from safeio._storage.paths import storage_error

_FARTHEST = 1e8
_SIDES = ("xmin", "ymin", "xmax", "ymax")


class VocObject(NamedTuple):
    number: int  # From 1, as in the masks of objects.
    name: str
    box: tuple[float, float, float, float]
    difficult: bool


@dataclasses.dataclass(slots=True)
class VocFile:
    """A size of 0 is no statement. Each of `damage` is a cause, a hint and a line."""

    path: str
    image: str = ""
    width: int = 0
    height: int = 0
    objects: list[VocObject] = dataclasses.field(default_factory=list)
    damage: list[tuple[str, str, int | None]] = dataclasses.field(default_factory=list)


def read_voc(path: str, most_bytes: int) -> VocFile:
    file = VocFile(path)
    try:
        _read(file, _parse(path, most_bytes))
    except ElementTree.ParseError as error:
        cause = f"the XML is broken: {expat.ErrorString(error.code)}"
        file.damage.append((cause, "correct the file, or export it again", error.position[0]))
    except (ValueError, LookupError) as error:  # Such as an encoding that expat lacks.
        file.damage.append((f"cannot read the XML: {error}", "export it again, as UTF-8", None))
    except FileNotFoundError:
        file.damage.append(("the file is a link that leads nowhere", "mend or remove it", None))
    except OSError as error:
        raise storage_error("read it", path, error) from None
    return file


def _parse(path: str, most_bytes: int) -> ElementTree.Element:
    with files.open(path) as stream:
        if stream.seek(0, 2) > most_bytes:
            raise ValueError(f"it is past the limit record_bytes, of {most_bytes:,}")
        stream.seek(0)
        root = ElementTree.fromstring(stream.read())
    if root.tag.lower() != "annotation":
        raise ValueError(f"it starts with <{root.tag:.40}>, and not with <annotation>")
    return root


def _read(file: VocFile, root: ElementTree.Element) -> None:
    file.image = _text(root, "filename")
    width, height = (_number(_text(root, f"size/{side}")) or 0 for side in ("width", "height"))
    file.width, file.height = max(int(width), 0), max(int(height), 0)
    # Only an element's own children count: a person's <part> has a name and a box too.
    for number, element in enumerate(root.findall("object"), 1):
        name, box = plain_name(_text(element, "name")), element.find("bndbox")
        if not name or box is None:
            wrong = f"has no <{'bndbox' if name else 'name'}>"
        else:
            texts = [_text(box, side) for side in _SIDES]
            sides = [side for side in map(_number, texts) if side is not None]
            if len(sides) == len(_SIDES):
                # Pixels count from 1, and a box includes both of its ends.
                corners = sides[0] - 1, sides[1] - 1, sides[2], sides[3]
                difficult = _text(element, "difficult").lower() in ("1", "1.0", "true")
                file.objects.append(VocObject(number, name, corners, difficult))
                continue
            side, text = next(p for p in zip(_SIDES, texts, strict=True) if _number(p[1]) is None)
            wrong = f"has {text!r:.40} for its <{side}>" if text else f"has no <{side}>"
        file.damage.append((f"object {number} {wrong}", "correct the object, or remove it", None))


def _text(element: ElementTree.Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) <= _FARTHEST else None
