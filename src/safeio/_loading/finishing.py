"""What is left to do to a batch's images once the workers have written them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from safeio._outputs.batch import Batch
from safeio._outputs.tensors import import_torch
from safeio.errors import ConfigError
from safeio.transforms._recipe import Output, Recipe, Role

_Step = Callable[[Any], Any]


class Finishing:
    """Divides a recipe between the workers and the consumer's side.

    Args:
        framework: "numpy", "torch" or "mxnet".
        on_device: Whether a GPU finishes the values, so that the workers write only uint8.
        channels_first_view: Whether images that the recipe lays out as NHWC are shown as NCHW.

    Attributes:
        recipe: The workers' part.
    """

    def __init__(
        self, recipe: Recipe, framework: str, *, on_device: bool, channels_first_view: bool
    ) -> None:
        self._steps: dict[int, list[list[_Step]]] = {}  # For each image field, for each view.
        outputs = []
        for output in recipe.outputs:
            if output.role == Role.IMAGE:
                steps: list[_Step] = []
                if on_device and _device_can_finish(recipe, output):
                    steps.append(_Normalizer(recipe, output))
                    output = dataclasses.replace(output, dtype="uint8")
                elif output.dtype == "bfloat16":
                    steps.append(_bfloat16_view(framework))
                if channels_first_view:
                    steps.append(_channels_first_view(framework))
                self._steps.setdefault(output.field, []).append(steps)
            elif output.role == Role.VOLUME and output.dtype == "bfloat16":
                self._steps[output.field] = [[_bfloat16_view(framework)]]
            outputs.append(output)
        self._steps = {field: views for field, views in self._steps.items() if any(views)}
        self.recipe = dataclasses.replace(recipe, outputs=outputs)

    def __call__(self, batch: Batch) -> Batch:
        """The batch with finished images. The one given stays as it is."""
        if not self._steps:
            return batch
        values = dict(batch._values)
        for field, views in self._steps.items():
            name = batch.fields[field]
            value = values[name]
            many = isinstance(value, list)
            values[name] = list(map(_run, views, value)) if many else _run(views[0], value)
        return Batch(values, batch.index, batch.key, batch.pad, batch.lengths)


def _run(steps: list[_Step], images: Any) -> Any:
    for step in steps:
        images = step(images)
    return images


def _device_can_finish(recipe: Recipe, output: Output) -> bool:
    # A mean image is mirrored with its sample, and only the workers know which samples were.
    return (
        output.dtype not in ("uint8", "int8")
        and output.mean_image is None
        and recipe.mixing is None
        and not recipe.pad_to
        and output.stored_dtype == "uint8"
        and output.channels in (0, 1, 3, 4)
        and not any(step.touches_values for step in recipe.branches[output.branch].steps)
    )


class _Normalizer:
    """The arithmetic of the workers' output pass, in torch, with the same roundings."""

    def __init__(self, recipe: Recipe, output: Output) -> None:
        self._recipe = recipe
        self._output = output
        self._constants: Any = None

    def __call__(self, pixels: Any) -> Any:
        import torch

        recipe, output = self._recipe, self._output
        if self._constants is None:
            rows = [[*output.mean, 0, 0, 0, 0], [*output.gain, 1, 1, 1, 1]]
            values = [row[: output.channels or recipe.channels] for row in rows]
            constants = torch.tensor(values, dtype=torch.float32, device=pixels.device)
            self._constants = constants if recipe.channels_last else constants[..., None, None]
        mean, gain = self._constants
        return (pixels - mean).mul_(gain).to(getattr(torch, output.dtype))


def _bfloat16_view(framework: str) -> _Step:
    """The core gives bfloat16 as uint16, which must never reach the user."""
    if framework == "torch":
        kind = import_torch('output="torch"').bfloat16
    elif framework == "mxnet":
        raise ConfigError('output="mxnet" has no bfloat16', hint='use dtype="float16"')
    else:
        try:
            from ml_dtypes import bfloat16 as kind  # type: ignore[no-redef]
        except ImportError:
            raise ConfigError(
                "NumPy has no bfloat16 of its own",
                hint='pass output="torch", or pip install ml_dtypes',
            ) from None
    return lambda bits: bits.view(kind)


def _channels_first_view(framework: str) -> _Step:
    if framework == "mxnet":
        raise ConfigError(
            'layout="channels_last" needs strides, which MXNet\'s arrays lack',
            hint='use "NCHW" or "NHWC"',
        )
    method = "permute" if framework == "torch" else "transpose"
    return lambda images: getattr(images, method)(0, 3, 1, 2)
