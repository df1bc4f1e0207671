"""Turns ImageDetRecordIter's keywords into a source and a recipe for the engine."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

import numpy as np

from safeio import _core
from safeio._base.arguments import one_of, whole_number
from safeio._compat.mxnet.keywords import Keywords, require
from safeio._compat.mxnet.recipe import image_output
from safeio._compat.mxnet.source import open_records, read_list
from safeio._formats.source import Source
from safeio.errors import SchemaError
from safeio.transforms._recipe import Branch, Output, Recipe, Role

_JITTERS = ("hue", "saturation", "illumination", "contrast")
_CROP_RANGES = ("scales", "aspect_ratios", "overlaps", "sample_coverages", "object_coverages")
_RESIZE_MODES = ("force", "shrink", "fit")
_MOST_TRIALS = 100_000  # Of all samplers, for one image.


def open_rows(k: Keywords) -> tuple[Source, int]:
    """Also the room that a row has for a label."""
    records = open_records(k, "varying")
    labelled: _core.Source = records._native
    place: dict[str, Any]
    if k.path_imglist:
        path, lines = read_list(k.path_imglist, k.limits)
        counts, by_id = lines.label_counts, np.argsort(lines.ids, kind="stable")
        labels = np.split(lines.labels.astype(np.float32), np.cumsum(counts))
        table = np.concatenate([labels[i] for i in by_id]), [0, *np.cumsum(counts[by_id]).tolist()]
        labelled = _core.mxnet.relabel(labelled, os.fsencode(path), lines.ids[by_id], *table)
        place = {"path": path, "lineno": int(lines.linenos[counts.argmax()])}
    else:
        counts = np.concatenate([scan[1] for scan in records._scan_labels()])
        place = labelled.locate(int(counts.argmax()))
    longest = k.label_width if k.label_width > 0 else int(counts.max())
    if 0 < k.label_pad_width < longest:
        cause = f"a label has {longest:,} numbers, but label_pad_width is {k.label_pad_width:,}"
        raise SchemaError(cause, hint="leave label_pad_width out, or raise it", **place)
    room = max(longest, k.label_pad_width)
    rows = _core.mxnet.box_rows(labelled, room, max(k.label_width, 0), k.label_pad_value)
    return Source(rows, k.limits), room


def make_step(k: Keywords) -> _core.Step:
    channels, height, width = k.data_shape
    for name, value in vars(k).items():
        if name.endswith("_prob"):
            require(value <= 1, f"{name} is a probability, so it cannot be {value:g}")
    jitters = [(getattr(k, f"max_random_{n}"), getattr(k, f"random_{n}_prob")) for n in _JITTERS]
    for name, jitter in zip(_JITTERS[:3], jitters, strict=False):
        require(channels > 1 or not all(jitter), f"max_random_{name} needs colour, not 1 channel")
    require(k.max_pad_scale >= 1, f"max_pad_scale must be at least 1, not {k.max_pad_scale:g}")
    by_overlap = one_of("crop_emit_mode", k.crop_emit_mode, ("center", "overlap")) == "overlap"
    return _core.mxnet.detection(
        _core.Size(width, height),
        resize=k.resize,
        inter_method=k.inter_method,
        jitters=jitters,
        rand_mirror_prob=k.rand_mirror_prob,
        rand_pad_prob=k.rand_pad_prob,
        max_pad_scale=k.max_pad_scale,
        fill_value=min(max(k.fill_value, 0), 255),
        rand_crop_prob=k.rand_crop_prob,
        samplers=_samplers(k),
        emit_overlap=k.emit_overlap_thresh if by_overlap else None,
        resize_mode=_RESIZE_MODES.index(one_of("resize_mode", k.resize_mode, _RESIZE_MODES)),
        label_pad_value=k.label_pad_value,
    )


def make_recipe(k: Keywords, step: _core.Step, dtype: str, source: Source) -> Recipe:
    """`source` is read only if a mean image has to be computed."""
    channels, row = k.data_shape[0], Output(field=1, role=Role.KEYPOINTS)
    pixels = Recipe(
        branches=[Branch([step])],
        outputs=[Output(), row],
        channels=channels,
        exif=k.exif and channels != 4,
    )
    values = vars(k) | {f"std_{c}": getattr(k, f"std_{c}") or 1 for c in "rgba"}
    if any(getattr(k, f"mean_{c}") for c in "rgba"):
        values["mean_img"] = ""
    outputs = [image_output(Keywords(**values), dtype, source, pixels), row]
    return dataclasses.replace(pixels, outputs=outputs, channels_last=k.layout == "NHWC")


def _samplers(k: Keywords) -> list[tuple[Any, ...]]:
    count = whole_number("num_crop_sampler", k.num_crop_sampler, 0, _MOST_TRIALS)

    def each(name: str) -> Any:
        given = getattr(k, name)
        require(
            len(given) in (1, count) or not count,
            f"{name} has {len(given)} values, but num_crop_sampler is {count}",
        )
        return (given * count)[:count]

    ranges = []
    for name in _CROP_RANGES:
        ranges.append(list(zip(each(f"min_crop_{name}"), each(f"max_crop_{name}"), strict=True)))
        for least, most in ranges[-1]:
            require(
                least <= most, f"min_crop_{name} has {least:g}, above max_crop_{name}'s {most:g}"
            )
    require(
        max(k.max_crop_scales, default=0) <= 1,
        f"max_crop_scales must be at most 1: {k.max_crop_scales}",
    )
    trials = each("max_crop_trials")
    whole_number("the sum of max_crop_trials", sum(trials), 0, _MOST_TRIALS)
    return list(zip(*ranges, trials, strict=True))
