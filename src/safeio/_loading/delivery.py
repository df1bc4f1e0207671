"""Gives an engine's batches as NumPy arrays, torch tensors or MXNet arrays, or on a GPU.

    delivery = Delivery(source, recipe, output="torch", device="cuda", batch_size=256, threads=8)
    stream = delivery.run(order)   # An iterator of `Batch`, with `delivered` and `close()`.
    delivery.engine                # For `errors`, `stats`, `batch_size` and `pipeline.fields`.
    delivery.close()

It makes the engine itself, since for a GPU the workers run another recipe: they write uint8, and
the device finishes the values. Keywords other than `output`, `device` and `channels_first_view`
are the engine's. `index` and `key` stay NumPy's, and `lengths` stay on the host.
"""

from __future__ import annotations

import dataclasses
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from safeio._base.arguments import one_of
from safeio._formats.source import Shape, Source
from safeio._loading.engine import BatchStream, Engine
from safeio._loading.feeder import Feeder, Link, Uploader
from safeio._loading.order import Order
from safeio._outputs.batch import Batch
from safeio._outputs.tensors import as_tensor, import_torch
from safeio.errors import ConfigError
from safeio.transforms._recipe import Recipe

Output = Literal["numpy", "torch", "mxnet"]
_Convert = Callable[[str, Any], Any]


class HostStream(Iterator[Batch]):
    """The batches of one order, in host memory. Its attributes are those of a `Feeder`."""

    early_skips = 0

    def __init__(self, stream: BatchStream, finish: Callable[[Batch], Batch]) -> None:
        self._stream = stream
        self._finish = finish

    def __next__(self) -> Batch:
        return self._finish(next(self._stream))

    @property
    def delivered(self) -> int:
        return self._stream.delivered

    def close(self) -> None:
        self._stream.close()


Stream = HostStream | Feeder


class Delivery:
    """An engine, and the form in which its batches reach the consumer.

    Args:
        output: By default "torch" if there is a device, else "numpy".
        channels_first_view: Whether images that the recipe lays out as NHWC are shown as NCHW.

    Attributes:
        shapes: Each field's sample shape, as the consumer sees it.
    """

    def __init__(
        self,
        source: Source,
        recipe: Recipe | None,
        *,
        output: Output | None = None,
        device: Any = None,
        channels_first_view: bool = False,
        **engine_options: Any,
    ) -> None:
        if output is None:
            output = "numpy" if device is None else "torch"
        self.output: Output = one_of("output", output, ("numpy", "torch", "mxnet"))
        if device is not None and output != "torch":
            raise ConfigError(
                f'a device takes torch tensors, so it cannot go with output="{output}"'
            )
        convert = _converter(self.output)
        self.link = None if device is None else _open_link(device)
        steps: list[Callable[[Any], Any]] = []
        if recipe is not None:
            if self.link is not None and _device_can_finish(recipe):
                steps.append(_Normalizer(recipe))
                recipe = dataclasses.replace(recipe, dtype="uint8")
            elif recipe.dtype == "bfloat16":
                steps.append(_bfloat16_view(self.output))
            if channels_first_view:
                steps.append(_channels_first_view(self.output))
        self.engine = Engine(source, recipe, **engine_options)
        if convert is not None:  # A type that the framework lacks is refused now.
            for field in self.engine.pipeline.fields:
                convert(field.name, np.zeros(1, field.dtype))
        self.shapes: dict[str, Shape] = source._shapes(self.engine.pipeline.fields)
        if recipe is not None and channels_first_view:
            first, (height, width, channels) = next(iter(self.shapes.items()))
            self.shapes[first] = (channels, height, width)
        self._finish = functools.partial(_finish, convert, steps)
        self._feeders: weakref.WeakSet[Feeder] = weakref.WeakSet()
        self._uploader: Uploader | None = None

    def run(self, order: Order, first_batch: int = 0) -> Stream:
        if self.link is None:
            return HostStream(self.engine.run(order, first_batch), self._finish)
        if self._uploader is None:
            self._uploader = Uploader(self.link, self.engine)
        feeder = Feeder(self._uploader, self._finish, order, first_batch)
        self._feeders.add(feeder)
        return feeder

    def close(self) -> None:
        """End all live iterators."""
        for feeder in list(self._feeders):
            feeder.close()
        self.engine.close()


def _finish(convert: _Convert | None, steps: list[Callable[[Any], Any]], batch: Batch) -> Batch:
    """Convert every field, and take the first one through `steps`."""
    if convert is not None:
        batch = batch._converted(convert)
    for step in steps:
        first = batch.fields[0]
        batch._values[first] = step(batch[first])
    return batch


def _converter(output: Output) -> _Convert | None:
    if output == "torch":
        import_torch('output="torch"')
        return as_tensor
    if output == "mxnet":
        from safeio._outputs.mxnet_arrays import to_mxnet

        return lambda _, value: to_mxnet(value)
    return None


def _open_link(device: Any) -> Link | None:
    """None for the CPU."""
    torch = import_torch("device")
    try:
        parsed = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    except (RuntimeError, TypeError):
        parsed = None
    if parsed is None or parsed.type not in ("cpu", "cuda"):
        raise ConfigError(
            f'device must be "cpu", "cuda", "cuda:N" or a GPU\'s number, not {device!r}',
            hint='for another kind of device, pass output="torch" and move each batch with .to()',
        )
    if parsed.type == "cpu":
        return None
    from safeio._outputs.cuda import CudaLink

    return CudaLink(parsed)


def _device_can_finish(recipe: Recipe) -> bool:
    # A mean image is mirrored with its sample, and only the workers know which samples were.
    return (
        recipe.dtype not in ("uint8", "int8")
        and recipe.mean_image is None
        and not any(step.touches_values for step in recipe.steps)
    )


class _Normalizer:
    """The arithmetic of the workers' output pass, in torch, with the same roundings."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._constants: Any = None

    def __call__(self, pixels: Any) -> Any:
        import torch

        recipe = self._recipe
        if self._constants is None:
            rows = [[*recipe.mean, 0, 0, 0, 0], [*recipe.gain, 1, 1, 1, 1]]
            values = [row[: recipe.channels] for row in rows]
            constants = torch.tensor(values, dtype=torch.float32, device=pixels.device)
            self._constants = constants if recipe.channels_last else constants[..., None, None]
        mean, gain = self._constants
        return (pixels - mean).mul_(gain).to(getattr(torch, recipe.dtype))


def _bfloat16_view(output: Output) -> Callable[[Any], Any]:
    """The core gives bfloat16 as uint16, which must never reach the user."""
    if output == "torch":
        kind = import_torch('output="torch"').bfloat16
    elif output == "mxnet":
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


def _channels_first_view(output: Output) -> Callable[[Any], Any]:
    if output == "mxnet":
        raise ConfigError(
            'layout="channels_last" needs strides, which MXNet\'s arrays lack',
            hint='use "NCHW" or "NHWC"',
        )
    method = "permute" if output == "torch" else "transpose"
    return lambda images: getattr(images, method)(0, 3, 1, 2)
