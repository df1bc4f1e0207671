"""Batches as torchvision's detection models take them."""

from __future__ import annotations

from typing import Any

from safeio._base.notices import Notices
from safeio._outputs.batch import Batch
from safeio._outputs.tensors import as_tensor, import_torch
from safeio.errors import ConfigError

_notices = Notices()
_BACKGROUND = (
    "an object has the label 0, which torchvision's detection models take for the background; "
    "open the source with classes=['background', *source.classes]"
)


def detection_batch(batch: Batch) -> tuple[list[Any], list[dict[str, Any]]]:
    """For `map_batch`: a list of images and a list of targets, without any padding.

    An image is a tensor of (C, H, W), and uint8 becomes float32 from 0 to 1. A target has float32
    `boxes`, int64 `labels`, the batch's other fields, and `image_id`: the key or, if that is no
    number, the position. With `masks="instances"` it has `masks`, uint8 of (N, H, W).
    """
    torch = import_torch("detection_batch")
    fields = {name: as_tensor(name, batch[name]) for name in batch.fields}
    image_name = _image_field(batch, fields)
    lengths = {name: counts.tolist() for name, counts in batch.lengths.items()}
    fields["boxes"], fields["labels"] = fields["boxes"].float(), fields["labels"].long()
    named = isinstance(batch.key, list)
    fields.setdefault("image_id", as_tensor("key", batch.index if named else batch.key))

    def row_of(name: str, row: int) -> Any:
        match lengths[name][row] if name in lengths else None:
            case [height, width]:
                return fields[name][row][..., :height, :width]
            case int(count):
                return fields[name][row][:count]
        return fields[name][row]

    targets = [{name: row_of(name, row) for name in fields} for row in range(len(batch.index))]
    images = [target.pop(image_name) for target in targets]
    for target in targets:
        if "instances" in target and "mask" in target:
            numbers = target.pop("instances").int()[:, None, None]
            target["masks"] = (target.pop("mask").int() == numbers).view(torch.uint8)
    if targets and (torch.cat([target["labels"] for target in targets]) == 0).any():
        _notices.give([("background", _BACKGROUND)])
    return [image / 255 if image.dtype == torch.uint8 else image for image in images], targets


def _image_field(batch: Batch, fields: dict[str, Any]) -> str:
    if "boxes" not in fields or "labels" not in fields:
        raise ConfigError(
            "detection_batch needs the fields 'boxes' and 'labels', but the batch has "
            + ", ".join(map(repr, batch.fields)),
            hint="name them so with the source's fields=",
        )
    if isinstance(fields["boxes"], list):
        raise ConfigError("detection_batch takes one view of each image, and not several")
    for name, value in fields.items():
        if getattr(value, "ndim", 0) == 4 and name != "keypoints":
            if value.shape[1] > 4 >= value.shape[3]:
                raise ConfigError("detection_batch needs channels first", hint="leave out layout")
            return name
    raise ConfigError("detection_batch needs a field of images, of (B, C, H, W)")
