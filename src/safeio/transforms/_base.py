"""The base of all transforms, and sequences of them."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NoReturn, TypeGuard

from safeio import _core
from safeio.errors import ConfigError

FLOATS = ("float16", "bfloat16", "float32", "float64")


@dataclasses.dataclass(frozen=True)
class Values:
    """What a transform would see in torchvision: (pixel - mean) * gain, for each channel.

    The native steps all work on pixels of the type `stored`, and the output pass applies the last
    `Values`.
    """

    mean: Sequence[float]
    gain: Sequence[float]
    dtype: str = "uint8"
    normalized: bool = False
    stored: str = "uint8"
    volume: bool = False
    mask_dtype: str | None = None

    @property
    def plain(self) -> bool:
        """Whether the pixels are 8-bit grey, RGB or RGBA, or not known yet."""
        return self.stored == "uint8" and len(self.gain) in (0, 1, 3, 4)


class Transform:
    """A description of a step, which a loader runs natively. Not for subclassing."""

    _sets_size: ClassVar[bool] = False
    _any_pixels: ClassVar[bool] = False  # Whether its step takes more than plain pixels.
    _only_points: ClassVar[bool] = False  # Whether it leaves all pixels alone.
    _volumes: ClassVar[bool] = False  # Whether it takes volumes.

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

    def _mixes(self) -> list[tuple[float, Transform | None]]:
        """If it acts on a whole batch: what it may do, with the chance of each."""
        return []


class Fork(Transform):
    """A transform with several results."""

    def __post_init__(self) -> None:
        with self._named():
            self._each()

    def _each(self) -> list[list[Transform]]:
        raise NotImplementedError


@dataclasses.dataclass
class Compose(Transform):
    """Transforms that run in order. A plain list does the same."""

    transforms: Sequence[Transform]

    def __post_init__(self) -> None:
        flatten(self)


# The callables are torchvision's and timm's own objects.
Transforms = Sequence[Any] | Transform | Callable[..., Any]


@dataclasses.dataclass
class Views(Fork):
    """Several results of one read and one decode: each entry of `views` holds one's transforms.

    The field becomes a list of batches, one for each view. Transforms before it are shared, with
    their random choices. Each view draws for itself, also in the transforms that follow.
    """

    views: Sequence[Transforms]

    def _each(self) -> list[list[Transform]]:
        if not is_list(self.views) or not self.views:
            raise ConfigError(
                f"it takes a list with the transforms of each view, not {self.views!r}",
                hint="write Views([first, second]), where each is a list of transforms",
            )
        return [flatten(view) for view in self.views]


# The translation of other packages' objects, which lies above this module since it makes ours.
translators: list[Callable[[object], Transforms]] = []


def flatten(transforms: object) -> list[Transform]:
    """The single transforms in a list or a `Compose`. Foreign ones are translated, or refused."""
    if isinstance(transforms, Compose):
        return flatten(transforms.transforms)
    if isinstance(transforms, Transform):
        return [transforms]
    if not is_list(transforms):
        return flatten(translators[0](transforms))
    parts = [flatten(entry) for entry in transforms]
    sized = [
        part
        for entry, part in zip(transforms, parts, strict=True)
        if is_list(entry) and any(single._sets_size for single in part)
    ]
    if len(sized) > 1:
        raise ConfigError(
            "several lists inside the transforms each set the image's size, as views do",
            hint="for several results, write Views([first, second]); to run one list after the "
            "other, write [*first, *second]",
        )
    return [single for part in parts for single in part]


def is_list(thing: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(thing, Sequence) and not isinstance(thing, str | bytes)


def refuse_after_normalize(values: Values) -> None:
    """For steps whose result would differ if they ran before `Normalize`, as ours all do."""
    if values.normalized:
        raise ConfigError("it cannot follow Normalize", hint="move it before Normalize")
