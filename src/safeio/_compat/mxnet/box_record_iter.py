"""The keywords of MXNet's `ImageDetRecordIter`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from safeio._base.arguments import Path, dtype_name
from safeio._base.limits import Limits
from safeio._compat.mxnet import box_recipe
from safeio._compat.mxnet.keywords import Keywords, check_image_input, convert_keywords
from safeio._compat.mxnet.protocol import RecordIterator
from safeio._formats.source import Source
from safeio._loading.bad_records import OnError
from safeio.transforms._recipe import Recipe

_BEFORE_LABEL = 4


class ImageDetRecordIter(RecordIterator):
    """Batches of augmented images and their boxes from RecordIO files, on the native engine.

    A stored label is the header's width, an object's width, any more of the header, and then for
    each object its class, x1, y1, x2, y2 as fractions, and any extras. A batch's row of labels has
    the image's channels, height and width, the augmented label's length, that label, and padding.

    The keywords that are not listed here are `ImageRecordIter`'s. The steps come in this order.

    Args:
        label_width: The length that every label must have, or -1 for any.
        label_pad_width, label_pad_value: A label's room, by default the longest's, and its filler.
        dtype: float32 by default, or float16.
        resize: The length that the shorter side is first resized to.
        max_random_hue, max_random_saturation, max_random_illumination: Shifts in 8-bit HLS.
        max_random_contrast: Multiply by a factor within 1 -/+ this.
        random_hue_prob, random_saturation_prob, random_illumination_prob, random_contrast_prob:
            How often each of those is done.
        rand_mirror_prob: How often the image is flipped left and right.
        rand_pad_prob, max_pad_scale, fill_value: How often it is put on a grey one, up to so many
            times as wide and high.
        rand_crop_prob: How often the samplers, in random order, try to find a crop.
        num_crop_sampler: The values in each of the next keywords, unless it has one for all.
        min_crop_scales, max_crop_scales: The root of the crop's share of the area.
        min_crop_aspect_ratios, max_crop_aspect_ratios: Its width over its height.
        min_crop_overlaps, max_crop_overlaps: Some object's intersection with it, over their union.
        min_crop_sample_coverages, max_crop_sample_coverages: The same, over the crop.
        min_crop_object_coverages, max_crop_object_coverages: The same, over the object.
        max_crop_trials: A sampler's tries.
        crop_emit_mode, emit_overlap_thresh: A crop keeps the objects whose "center" it holds or,
            with "overlap", those of which it holds more than this share.
        resize_mode: "force" stretches to `data_shape`. "fit" keeps the aspect, and "shrink" also
            never enlarges; the image then lies at the top left, on black.
        mean_img: It is used only if `mean_r` and its like are 0.
        std_r, std_g, std_b, std_a: What to divide by, or 0 for nothing.
    """

    def __init__(
        self,
        *,
        path_imgrec: Path | Sequence[Path] = "./data/imgrec.rec",
        data_shape: Sequence[int] | str,
        batch_size: int,
        path_imgidx: Path | Sequence[Path] | None = "",
        path_imglist: Path | None = "",
        label_width: int = -1,
        label_pad_width: int = 0,
        label_pad_value: float = -1,
        aug_seq: str = "det_aug_default",
        round_batch: bool = True,
        num_parts: int = 1,
        part_index: int = 0,
        shuffle: bool = False,
        seed: int = 0,
        seed_aug: int | None = None,
        shuffle_chunk_size: int = 0,
        shuffle_chunk_seed: int = 0,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = None,
        preprocess_threads: int = 4,
        prefetch_buffer: int = 4,
        ctx: str = "gpu",
        device_id: int = 0,
        verbose: bool = True,
        resize: int = -1,
        inter_method: int = 1,
        max_random_hue: int = 0,
        random_hue_prob: float = 0,
        max_random_saturation: int = 0,
        random_saturation_prob: float = 0,
        max_random_illumination: int = 0,
        random_illumination_prob: float = 0,
        max_random_contrast: float = 0,
        random_contrast_prob: float = 0,
        rand_mirror_prob: float = 0,
        rand_pad_prob: float = 0,
        max_pad_scale: float = 1,
        fill_value: int = 127,
        rand_crop_prob: float = 0,
        num_crop_sampler: int = 1,
        min_crop_scales: Sequence[float] | str = (0,),
        max_crop_scales: Sequence[float] | str = (1,),
        min_crop_aspect_ratios: Sequence[float] | str = (1,),
        max_crop_aspect_ratios: Sequence[float] | str = (1,),
        min_crop_overlaps: Sequence[float] | str = (0,),
        max_crop_overlaps: Sequence[float] | str = (1,),
        min_crop_sample_coverages: Sequence[float] | str = (0,),
        max_crop_sample_coverages: Sequence[float] | str = (1,),
        min_crop_object_coverages: Sequence[float] | str = (0,),
        max_crop_object_coverages: Sequence[float] | str = (1,),
        max_crop_trials: Sequence[int] | str = (25,),
        crop_emit_mode: str = "center",
        emit_overlap_thresh: float = 0.3,
        resize_mode: str = "force",
        mean_img: Path | None = "",
        mean_r: float = 0,
        mean_g: float = 0,
        mean_b: float = 0,
        mean_a: float = 0,
        std_r: float = 0,
        std_g: float = 0,
        std_b: float = 0,
        std_a: float = 0,
        scale: float = 1,
        on_error: OnError = "raise",
        max_errors: int | float | None = None,
        layout: Literal["NCHW", "NHWC"] = "NCHW",
        output: Literal["numpy", "mxnet", "torch"] | None = None,
        device: Any = None,
        limits: Limits | None = None,
        exif: bool = True,
        **unknown: Any,
    ) -> None:
        k = convert_keywords(ImageDetRecordIter.__init__, locals(), unknown)
        check_image_input(k, "det_aug_default")
        self._open(k)

    def _choose_dtype(self, given: Any) -> str:
        return "float32" if given is None else dtype_name("dtype", given, ("float32", "float16"))

    def _prepare(self, k: Keywords, dtype: str) -> tuple[Source, Recipe]:
        step = box_recipe.make_step(k)
        source, room = box_recipe.open_rows(k)
        self._row_length = _BEFORE_LABEL + room
        return source, box_recipe.make_recipe(k, step, dtype, source)

    def _label_shape(self) -> tuple[int, ...]:
        return (self._row_length,)

    def _labels(self, delivered: Any) -> Any:
        """The engine has the rows in pairs. A cut array's first reshape makes it contiguous."""
        rows = delivered.reshape(self.batch_size, -1)[:, : self._row_length]
        return rows.reshape(-1).reshape(self.batch_size, -1)
