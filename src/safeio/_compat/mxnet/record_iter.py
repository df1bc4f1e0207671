"""The keywords of MXNet's `ImageRecordIter`, and its two variants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from safeio._base.arguments import Path
from safeio._base.limits import Limits
from safeio._compat.mxnet.keywords import read_keywords
from safeio._compat.mxnet.protocol import RecordIterator
from safeio._loading.bad_records import OnError
from safeio._storage.urls import StorageOptions


class ImageRecordIter(RecordIterator):
    """Batches of augmented images from RecordIO files, with MXNet's keywords and protocol.

    Any value may also be given as a string. An unknown keyword is ignored, with a warning. Batches
    are a function of the keywords and the epoch; threads and timing never change them.

    Args:
        path_imgrec: A .rec file, a folder of them, or paths joined by ";".
        data_shape: (channels, height, width) of an image, with 1, 3 or 4 channels.
        batch_size: Rows in every batch.
        path_imgidx: The index. It saves a scan, and is never required.
        path_imglist: A .lst whose labels, by record id, replace the packed ones.
        label_width: Labels a record.
        aug_seq: The augmenter: "aug_default" is the only one.
        round_batch: Whether the last batch is filled from the next pass, which goes on from there.
            Otherwise it is filled with repeats. Either way `pad` counts those rows.
        num_parts, part_index: Which contiguous part to read. All have as many batches.
        shuffle: Whether each pass over the part has a new random order.
        seed: Of the order and, without `seed_aug`, of the augmentation.
        seed_aug: Of the augmentation.
        shuffle_chunk_size, shuffle_chunk_seed: Accepted; the whole part is shuffled.
        data_name, label_name: The names in `provide_data` and `provide_label`.
        dtype: float32 by default; also float16, uint8 (the pixels) and int8 (less their mean).
        preprocess_threads: Worker threads.
        prefetch_buffer: Batches made ahead.
        ctx, device_id: Accepted; see `device`.
        verbose: Whether opening is logged, at the INFO level of the logger "safeio".
        resize: The length that the shorter side is first resized to.
        inter_method: 0 nearest, 1 bilinear, 2 cubic, 3 area, 4 Lanczos, 9 by size, 10 at random.
        rand_crop: Whether the crop is placed at random, and not in the middle.
        random_resized_crop: Cut a part of random area and aspect, and resize it to `data_shape`.
        min_random_area, max_random_area: That part's fraction of the image.
        min_aspect_ratio, max_aspect_ratio: That part's aspect, or else a stretch of the image.
            Without the first, the range is 1 -/+ the second.
        min_crop_size, max_crop_size: Cut a square with a side in this range, and resize it.
        min_random_scale, max_random_scale: Scale the image by a factor in this range.
        min_img_size, max_img_size: Bounds on the sides of the scaled image.
        max_rotate_angle: Rotate by up to this many degrees, either way.
        rotate: Rotate by this many degrees instead, if it is positive.
        rotate_list: Rotate by one of these instead, as in "0,90,180".
        max_shear_ratio: Shear by up to this ratio, either way.
        pad: A border on all sides, before the crop.
        fill_value: The grey of that border, and of what rotation uncovers.
        mirror, rand_mirror: Flip left and right always, or half of the time.
        brightness, contrast, saturation: Change each by a factor within 1 -/+ this.
        pca_noise: The deviation of noise along ImageNet's principal colours.
        random_h, random_s, random_l: Shift hue (of 180), saturation and lightness by up to this.
        mean_img: A file with a mean image to subtract. If it is missing, it is computed and saved.
        mean_r, mean_g, mean_b, mean_a: Means to subtract, without `mean_img`.
        std_r, std_g, std_b, std_a: What to divide by.
        scale: What to multiply by.
        max_random_contrast: After the mean, multiply by a factor within 1 -/+ this.
        max_random_illumination: Then add up to this much, either way.
        on_error: "raise" or "skip" a bad record. Going on after an error loses no good record.
        max_errors: How many records may be skipped, as a count or a fraction. By default the
            larger of 100 and 1% of them.
        layout: "NCHW" or "NHWC".
        output: "mxnet" if the program has imported it, else "numpy"; or "torch".
        device: A GPU, such as "cuda", on which batches arrive as torch tensors.
        storage_options: For URLs: the arguments of fsspec's file system, such as credentials.
        limits: Ceilings on what the input may claim.
        exif: Whether images of 1 or 3 channels are turned as their orientation tag says.

    Attributes:
        batch_size: Rows in every batch.
        provide_data, provide_label: Lists of one `DataDesc`.
    """

    def __init__(
        self,
        *,
        path_imgrec: Path | Sequence[Path],
        data_shape: Sequence[int] | str,
        batch_size: int,
        path_imgidx: Path | Sequence[Path] | None = "",
        path_imglist: Path | None = "",
        label_width: int = 1,
        aug_seq: str = "aug_default",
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
        rand_crop: bool = False,
        random_resized_crop: bool = False,
        min_random_area: float = 1,
        max_random_area: float = 1,
        min_aspect_ratio: float | None = None,
        max_aspect_ratio: float = 0,
        min_crop_size: int = -1,
        max_crop_size: int = -1,
        min_random_scale: float = 1,
        max_random_scale: float = 1,
        min_img_size: float = 0,
        max_img_size: float = 1e10,
        max_rotate_angle: int = 0,
        rotate: int = -1,
        rotate_list: Sequence[int] | str = "",
        max_shear_ratio: float = 0,
        pad: int = 0,
        fill_value: int = 255,
        mirror: bool = False,
        rand_mirror: bool = False,
        brightness: float = 0,
        contrast: float = 0,
        saturation: float = 0,
        pca_noise: float = 0,
        random_h: int = 0,
        random_s: int = 0,
        random_l: int = 0,
        mean_img: Path | None = "",
        mean_r: float = 0,
        mean_g: float = 0,
        mean_b: float = 0,
        mean_a: float = 0,
        std_r: float = 1,
        std_g: float = 1,
        std_b: float = 1,
        std_a: float = 1,
        scale: float = 1,
        max_random_contrast: float = 0,
        max_random_illumination: float = 0,
        on_error: OnError = "raise",
        max_errors: int | float | None = None,
        layout: Literal["NCHW", "NHWC"] = "NCHW",
        output: Literal["numpy", "mxnet", "torch"] | None = None,
        device: Any = None,
        storage_options: StorageOptions = None,
        limits: Limits | None = None,
        exif: bool = True,
        **unknown: Any,
    ) -> None:
        self._open(read_keywords(ImageRecordIter.__init__, locals(), unknown))


class ImageRecordUInt8Iter(ImageRecordIter):
    """An `ImageRecordIter` that gives uint8: the pixels as they are."""

    _fixed_dtype = "uint8"


class ImageRecordInt8Iter(ImageRecordIter):
    """An `ImageRecordIter` that gives int8: the pixels less their rounded mean, saturated."""

    _fixed_dtype = "int8"
