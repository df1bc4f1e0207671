"""The base of all transforms, and sequences of them."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NoReturn, TypeGuard

from safeio import _core
from safeio.errors import ConfigError

_IN_PYTHON = "safeio.torch.Dataset(source, transform=...) runs any Python transform"


@dataclasses.dataclass(frozen=True)
class Values:
    """What a transform would see in torchvision: (pixel - mean) * gain, for each channel.

    The native steps all work on 8-bit pixels, and the output pass applies the last `Values`.
    """

    mean: Sequence[float]
    gain: Sequence[float]
    dtype: str = "uint8"
    normalized: bool = False


class Transform:
    """A description of a step, which a loader runs natively. Not for subclassing."""

    _sets_size: ClassVar[bool] = False

    def __post_init__(self) -> None:
        # The number of channels is not known yet, so there are no values for any.
        with self._named():
            self._step(self._values(Values((), ())), Values((), ()))

    def __call__(self, *inputs: Any) -> NoReturn:
        raise ConfigError(
            f"{type(self).__name__} describes a step for a loader, and cannot be called",
            hint="pass it in Loader(transforms=...), or use torchvision's class on single images",
        )

    @contextlib.contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            raise ConfigError(f"{type(self).__name__}: {error.cause}", hint=error.hint) from None

    # Arguments are checked where these two use them, so a changed attribute is checked too.

    def _values(self, before: Values) -> Values:
        """The values after this transform."""
        return before

    def _step(self, values: Values, final: Values) -> _core.Step | None:
        """The native step, given the values at its place and at the end."""
        return None


@dataclasses.dataclass
class Compose(Transform):
    """Transforms that run in order. A plain list does the same."""

    transforms: Sequence[Transform]

    def __post_init__(self) -> None:
        flatten(self)


Transforms = Sequence[Transform] | Transform


@dataclasses.dataclass
class Views(Transform):
    """Several results of one read and one decode: each entry of `views` holds one's transforms.

    The field becomes a list of batches, one for each view. Transforms before it are shared, with
    their random choices. Each view draws for itself, also in the transforms that follow.
    """

    views: Sequence[Transforms]

    def __post_init__(self) -> None:
        with self._named():
            self._each()

    def _each(self) -> list[list[Transform]]:
        if not _is_list(self.views) or not self.views:
            raise ConfigError(
                f"it takes a list with the transforms of each view, not {self.views!r}",
                hint="write Views([first, second]), where each is a list of transforms",
            )
        return [flatten(view) for view in self.views]


def flatten(transforms: object) -> list[Transform]:
    """The single transforms in a list or a `Compose`. Anything foreign is a `ConfigError`."""
    if isinstance(transforms, Compose):
        return flatten(transforms.transforms)
    if isinstance(transforms, Transform):
        return [transforms]
    if not _is_list(transforms):
        raise _foreign(transforms)
    parts = [flatten(entry) for entry in transforms]
    sized = [
        part
        for entry, part in zip(transforms, parts, strict=True)
        if _is_list(entry) and any(single._sets_size for single in part)
    ]
    if len(sized) > 1:
        raise ConfigError(
            "several lists inside the transforms each set the image's size, as views do",
            hint="for several results, write Views([first, second]); to run one list after the "
            "other, write [*first, *second]",
        )
    return [single for part in parts for single in part]


def _is_list(thing: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(thing, Sequence) and not isinstance(thing, str | bytes)


def refuse_after_normalize(values: Values) -> None:
    """For steps whose result would differ if they ran before `Normalize`, as ours all do."""
    if values.normalized:
        raise ConfigError("it cannot follow Normalize", hint="move it before Normalize")


def _foreign(thing: object) -> ConfigError:
    if isinstance(thing, type) and issubclass(thing, Transform):
        name = thing.__name__
        return ConfigError(f"{name} is a class, not a transform", hint=f"write {name}(...)")
    if not callable(thing):
        return ConfigError(f"transforms must be a list of safeio.transforms, not {thing!r}")
    kind = type(thing)
    name = getattr(thing, "__name__", kind.__name__)
    if not kind.__module__.startswith("torchvision"):
        return ConfigError(
            f"the loader's threads run no Python, so they cannot call {name}",
            hint=f"apply it to each batch; or {_IN_PYTHON}",
        )
    if name in sys.modules["safeio.transforms"].__all__:
        return ConfigError(
            f"this {name} is torchvision's own, which the loader's threads cannot run",
            hint="change the import to `from safeio import transforms`: the arguments are the same",
        )
    return ConfigError(
        f"safeio.transforms has no {name}, and the loader's threads cannot run torchvision's",
        hint=f"apply it to each batch; or {_IN_PYTHON}",
    )
