"""Caffe's snapshots in HDF5 format."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path
from safeio._base.limits import Limits, native_limits
from safeio._formats.hdf5.fields import missing_dataset
from safeio._formats.hdf5.headers import describe_file
from safeio._storage.missing import missing_file
from safeio._storage.native_errors import fault_of
from safeio._storage.paths import existing_path
from safeio.errors import FormatError, HDF5Error, SchemaError

_Blobs = list[NDArray[Any]]


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """What a snapshot holds. Of weights alone, `iteration` and `step` are None.

    Attributes:
        iteration: Iterations done.
        step: The step of the learning-rate schedule.
        history: The solver's blobs, in Caffe's order.
        weights: The blobs of each layer that has any: usually its weights, then its bias.
        diffs: The gradients, in the same form, if they were saved.
        weights_path: The file that those came from, or None if the state names none.
    """

    iteration: int | None = None
    step: int | None = None
    history: _Blobs = dataclasses.field(default_factory=list, repr=False)
    weights: dict[str, _Blobs] = dataclasses.field(default_factory=dict, repr=False)
    diffs: dict[str, _Blobs] = dataclasses.field(default_factory=dict, repr=False)
    weights_path: str | None = None


def load_snapshot(path: Path, *, limits: Limits | None = None) -> Snapshot:
    """Read a .solverstate.h5, with the weights that it points to, or a .caffemodel.h5.

    The weights are looked for beside the state first, so a pair that was moved still loads.
    """
    file = _File(existing_path("path", path), limits)
    if not file.names & {"iter", "current_step", "learned_net"}:
        return _weights(file)
    weights = Snapshot()
    if "learned_net" in file.names:
        weights = _weights(_File(_find_weights(file), limits))
    return dataclasses.replace(
        weights,
        iteration=file.number("iter"),
        step=file.number("current_step"),
        history=file.groups("history").get("", []),
    )


class _File:
    def __init__(self, path: str, limits: Limits | None) -> None:
        self.path = path
        self._limits = limits
        try:
            self.names = {info.name for info in describe_file(path, None, limits)}
        except (FormatError, HDF5Error) as error:
            if fault_of(error) == _core.Fault.CUT_SHORT:
                error.cause = f"the snapshot is cut off or damaged: {error.cause}"
                error.hint = "a run that is killed while it saves leaves this; use an earlier one"
            elif path.endswith((".caffemodel", ".solverstate")):
                error.hint = "Caffe saves protobuf unless its solver has `snapshot_format: HDF5`"
            raise

    def array(self, name: str) -> NDArray[Any]:
        if name not in self.names:
            raise missing_dataset(self.path, name, self._limits)
        return _core.hdf5.read_array(*self._address(name))

    def text(self, name: str) -> str:
        return _core.hdf5.read_text(*self._address(name))

    def number(self, name: str) -> int:
        value = self.array(name)
        if value.size != 1 or value.dtype.kind not in "iu":
            raise SchemaError(
                f"a snapshot has one whole number here, not {value.dtype} of shape {value.shape}",
                path=self.path,
                dataset=name,
            )
        return int(value.item())

    def groups(self, root: str) -> dict[str, _Blobs]:
        """The numbered blobs of `root` and of each group under it, in the order of the numbers."""
        numbers: dict[str, list[tuple[int, str]]] = {}
        for name in sorted(self.names):
            group, _, number = name.rpartition("/")
            if f"{group}/".startswith(f"{root}/") and number.isdecimal() and len(number) < 20:
                numbers.setdefault(group[len(root) + 1 :], []).append((int(number), name))
        # A layer lacks the blobs that it shares, but the solver's history has no gaps.
        for expected, (number_found, _) in enumerate(sorted(numbers.get("", []))):
            if number_found != expected:
                raise missing_dataset(self.path, f"{root}/{expected}", self._limits)
        return {g: [self.array(name) for _, name in sorted(n)] for g, n in numbers.items()}

    def _address(self, name: str) -> tuple[bytes, bytes, _core.Limits]:
        return os.fsencode(self.path), os.fsencode(name), native_limits(self._limits)


def _weights(file: _File) -> Snapshot:
    weights = file.groups("data")
    if not weights:
        raise SchemaError(
            "this is no Caffe snapshot: it has neither 'iter' nor blobs such as 'data/conv1/0', "
            f"but {', '.join(map(repr, sorted(file.names)[:5])) or 'no dataset at all'}",
            path=file.path,
            hint="for training data, use safeio.HDF5Source or safeio.caffe.HDF5DataIter",
        )
    return Snapshot(weights=weights, diffs=file.groups("diff"), weights_path=file.path)


def _find_weights(state: _File) -> str:
    # Caffe writes the pair into one folder, so the file beside the state is the surest.
    written = state.text("learned_net")
    beside = os.path.join(os.path.dirname(state.path), written.replace("\\", "/").split("/")[-1])
    for candidate in beside, written:
        if os.path.isfile(candidate):
            return existing_path("path", candidate)
    error = missing_file(beside)
    error.cause = (
        f"the snapshot's weights are gone: {state.path} points to {written}, which is neither "
        "there nor beside it"
    )
    error.hint = "put that file back, or use a snapshot that has both its files"
    error.suggestions = [near for near in error.suggestions if ".solverstate" not in near]
    raise error
