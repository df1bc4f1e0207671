"""The native steps for a run of transforms, in an order that they can keep."""

from __future__ import annotations

from safeio import _core
from safeio.errors import ConfigError
from safeio.transforms._base import FLOATS, Transform, Values


def values_along(singles: list[Transform], values: Values) -> list[Values]:
    """`values`, and then those after each transform."""
    seen = [values]
    for transform in singles:
        with transform._named():
            seen.append(transform._values(seen[-1]))
    return seen


def native_steps(singles: list[Transform], first: Values, final: Values) -> list[_core.Step]:
    steps: list[_core.Step] = []
    seen = values_along(singles, first)
    for transform, before, values in zip(singles, seen, seen[1:], strict=False):
        with transform._named():
            has_step = type(transform)._step is not Transform._step
            if has_step and before.volume and not transform._volumes:
                raise ConfigError(
                    "it takes images, and not volumes",
                    hint="volumes take crops of three sizes, RandomFlip, RandomGain, RandomNoise "
                    "and Normalize",
                )
            if has_step and len(before.gain) > 4:
                _refuse_deep(transform, before)
            if (step := transform._step(values, final)) is None:
                continue
            if not step.touches_values or values.dtype not in FLOATS[:3]:
                _refuse_deep(transform, before)
            if not (step.touches_values or transform._only_points):
                refuse_after_erasing(steps)
            steps.append(step)
    return steps


def _refuse_deep(transform: Transform, values: Values) -> None:
    if not (values.plain or transform._any_pixels):
        raise ConfigError(
            f"it takes 8-bit grey, RGB or RGBA, but the images have {len(values.gain)} "
            f"channel{'s' * (len(values.gain) > 1)} of {values.stored}",
            hint="do it in a Lambda, or leave out keep_depth",
        )


def refuse_after_erasing(steps: list[_core.Step]) -> None:
    if any(step.touches_values for step in steps):
        raise ConfigError(
            "it cannot follow a RandomErasing of floats",
            hint="move RandomErasing to the end, or before ToTensor and Normalize",
        )
