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

import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from safeio import _core
from safeio._base.arguments import one_of
from safeio._base.wording import quoted
from safeio._formats.source import Shape, Source
from safeio._loading.engine import BatchStream, Engine
from safeio._loading.feeder import Feeder, Link, Uploader
from safeio._loading.finishing import Finishing
from safeio._loading.order import Order
from safeio._outputs.batch import Batch
from safeio._outputs.tensors import as_tensor, import_torch
from safeio.errors import ConfigError
from safeio.transforms._recipe import Recipe, Role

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
        shapes: Each field's sample shape, as the consumer sees it; under views, a list of them.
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
        finishing = None
        if recipe is not None:
            finishing = Finishing(
                recipe,
                self.output,
                on_device=self.link is not None,
                channels_first_view=channels_first_view,
            )
            recipe = finishing.recipe
        self.engine = Engine(source, recipe, **engine_options)
        if convert is not None:  # A type that the framework lacks is refused now.
            for field in self.engine.pipeline.fields:
                convert(field.name, np.zeros(1, field.dtype))
        self.shapes = _shapes(self.engine, channels_first_view)
        self._finish = functools.partial(_finish, convert, finishing)
        self._feeders: weakref.WeakSet[Feeder] = weakref.WeakSet()
        self._uploader: Uploader | None = None

    def run(self, order: Order, first_batch: int = 0) -> Stream:
        if self.link is None:
            return HostStream(self.engine.run(order, first_batch), self._finish)
        if self._uploader is None:
            self._uploader = Uploader(self.link, self.engine)
        self._uploader.refuse_if_inherited()
        feeder = Feeder(self._uploader, self._finish, order, first_batch)
        self._feeders.add(feeder)
        return feeder

    def close(self) -> None:
        """End all live iterators, and free the pinned memory. A later run pins anew."""
        for feeder in list(self._feeders):
            feeder.close()
        self.engine.close()
        uploader, self._uploader = self._uploader, None
        if uploader is not None:
            uploader.close()


def _finish(convert: _Convert | None, finishing: Finishing | None, batch: Batch) -> Batch:
    if convert is not None:
        batch = batch._converted(convert)
    return finishing(batch) if finishing else batch


def _shapes(engine: Engine, channels_first_view: bool) -> dict[str, Any]:
    source, recipe, forms = engine.source, engine.recipe, engine.pipeline.fields
    if recipe is None:
        return source._shapes(forms)
    roles = {output.field: output.role for output in recipe.outputs}

    def shape(field: int, form: _core.Field) -> Shape:
        sides = [None if side < 0 else side for side in form.shape]
        turned = channels_first_view and roles[field] == Role.IMAGE
        return tuple(sides[-1:] + sides[:-1] if turned else sides)

    shapes: dict[str, Any] = source._shapes(source._stored)
    if recipe.mixing is not None:
        shapes[source._names[recipe.mixing.label_field]] = (recipe.mixing.classes,)
    for field, form in enumerate(recipe.by_field(forms)):
        if field in roles:
            shapes[source._names[field]] = (
                [shape(field, view) for view in form]
                if isinstance(form, list)
                else shape(field, form)
            )
    return shapes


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
            f'device must be "cpu", "cuda", "cuda:N" or a GPU\'s number, not {quoted(device)}',
            hint='for another kind of device, pass output="torch" and move each batch with .to()',
        )
    if parsed.type == "cpu":
        return None
    from safeio._outputs.cuda import CudaLink

    return CudaLink(parsed)
