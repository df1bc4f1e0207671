"""Which axis of each dataset holds the samples, and whether the fields then agree."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Literal

from safeio._formats.hdf5.headers import DatasetInfo
from safeio.errors import SchemaError

AxisOrder = Literal["c", "matlab"]


@dataclasses.dataclass(frozen=True)
class Reading:
    """One way to take the fields' datasets, of which each field has one in each of its files."""

    datasets: Mapping[str, list[DatasetInfo]]
    order: AxisOrder
    sample_axes: Mapping[str, int]

    def axes(self, field: str) -> list[int]:
        """The stored axes as they are delivered, that of the samples first."""
        axes = list(range(len(self.datasets[field][0].shape)))
        if self.order == "matlab":
            axes.reverse()
        return [axes.pop(self.sample_axes[field] if len(axes) > 1 else 0), *axes]

    def rows(self, field: str) -> list[int]:
        axis = self.axes(field)[0]
        return [info.shape[axis] for info in self.datasets[field]]

    def disagreement(self) -> SchemaError | None:
        for field in self.datasets:
            if error := self._within(field):
                return error
        first, *others = self.datasets
        return next(filter(None, (self._between(first, other) for other in others)), None)

    def _within(self, field: str) -> SchemaError | None:
        first, *others = self.datasets[field]
        rank, axis = len(first.shape), self.sample_axes[field]
        if rank > 1 and not -rank <= axis < rank:
            return _error(
                f"sample_axis is {axis}, but {first} has only {rank} axes",
                first,
                "count from the end, as in sample_axis=-1, or give a dict with each field's axis",
            )
        axes = self.axes(field)[1:]
        for info in others:
            if (
                len(info.shape) != rank
                or any(info.shape[i] != first.shape[i] for i in axes)
                or (info.cell, info.varying) != (first.cell, first.varying)
            ):
                return _error(
                    f"the files disagree on the shape of a sample: {first} in {first.path}, but "
                    f"{info} in {info.path}",
                    info,
                    "only the number of samples may differ between the files of a list",
                )
        return None

    def _between(self, one: str, other: str) -> SchemaError | None:
        ours, theirs = self.datasets[one], self.datasets[other]
        rows = self.rows(one), self.rows(other)
        hint = "name only those that belong together, with fields=[...], or set sample_axis"
        if len(ours) == len(theirs):  # The files pair up, so equal totals could hide a shift.
            for a, b, count_a, count_b in zip(ours, theirs, *rows, strict=True):
                if count_a != count_b:
                    where = "" if a.path == b.path else f" in {a.path}"
                    return _error(
                        f"the datasets disagree on the number of samples: {a}{where} has "
                        f"{count_a}, but {b} has {count_b}",
                        b,
                        hint,
                    )
        elif sum(rows[0]) != sum(rows[1]):
            return _error(
                f"the fields disagree on the number of samples: {ours[0]} has {sum(rows[0])} in "
                f"{len(ours)} files, but {theirs[0]} has {sum(rows[1])} in {len(theirs)}",
                theirs[0],
                hint,
            )
        return None


def choose_reading(
    datasets: Mapping[str, list[DatasetInfo]],
    order: AxisOrder | None,
    sample_axes: Mapping[str, int],
) -> Reading:
    """The reading that was asked for or, for a .mat file, the only one that fits."""
    as_stored = Reading(datasets, "c", sample_axes)
    as_matlab = Reading(datasets, "matlab", sample_axes)
    stored_error, matlab_error = as_stored.disagreement(), as_matlab.disagreement()
    firsts = [infos[0] for infos in datasets.values()]
    if order is None and any(info.matlab_class for info in firsts):
        if stored_error is None and matlab_error is None:
            if any(as_stored.axes(field) != as_matlab.axes(field) for field in datasets):
                raise _ambiguous(as_stored, as_matlab)
        elif stored_error is not None:
            order = "matlab"
    if order == "matlab":
        if matlab_error is None:
            return as_matlab
        matlab_error.cause += ", with the axes reversed as MATLAB shows them"
        if stored_error is None:
            matlab_error.hint = 'they agree as they are stored: pass order="c"'
        raise matlab_error
    if stored_error is None:
        return as_stored
    if matlab_error is None:
        _explain_matlab(stored_error, as_matlab)
    raise stored_error


def _error(cause: str, info: DatasetInfo, hint: str) -> SchemaError:
    return SchemaError(cause, path=info.path, dataset=info.name, hint=hint)


def _explain_matlab(error: SchemaError, reading: Reading) -> None:
    firsts = [infos[0] for infos in reading.datasets.values() if len(infos[0].shape) > 1]
    example = firsts[0]
    size = "x".join(map(str, reversed(example.shape)))
    error.cause += (
        f". They agree when read backwards: MATLAB reverses the axes when it writes HDF5, so its "
        f"{size} array is stored as {example.shape}"
    )
    permutes = ", ".join(map(_permute, firsts))
    error.hint = f'pass order="matlab" to read it as it is, or in MATLAB save {permutes} instead'


def _permute(info: DatasetInfo) -> str:
    backwards = " ".join(str(axis) for axis in range(len(info.shape), 0, -1))
    return f"permute({info.name.split('/')[-1]}, [{backwards}])"


def _ambiguous(as_stored: Reading, as_matlab: Reading) -> SchemaError:
    field, (info, *_) = next(iter(as_stored.datasets.items()))

    def outcome(reading: Reading) -> str:
        shape = tuple(info.shape[axis] for axis in reading.axes(field)[1:])
        return f'order="{reading.order}" for {sum(reading.rows(field))} samples of {shape}'

    return _error(
        f"this .mat file can be read in two ways: MATLAB reverses the axes, and shows {info} as "
        f"{'x'.join(map(str, reversed(info.shape)))}",
        info,
        f"pass {outcome(as_matlab)}, or {outcome(as_stored)}",
    )
