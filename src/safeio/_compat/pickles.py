"""Keeps pickles loading when code moves.

Today's pickles name only public modules, since `publish` gives each class its public address.
Those of 0.1.0 name private ones, and `MOVED` says where each such name is now. It serves only
modules that are gone: one that still exists must keep the names that `tests/promises/` asks it for.
"""

from __future__ import annotations

import inspect
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_BARE = "types:SimpleNamespace"  # For a class that is gone, whose holder reads its attributes.

# Each module that is gone, with the names that a pickle may ask it for, and where those are now.
MOVED = {
    "safeio._batch": {"Batch": "safeio:Batch", "Sample": "safeio:Sample"},
    "safeio._hdf5.caffe_stream": {"HDF5DataIter": "safeio.caffe:HDF5DataIter"},
    "safeio._hdf5.snapshot": {
        "Snapshot": "safeio.caffe:Snapshot",
        "load_snapshot": "safeio.caffe:load_snapshot",
    },
    "safeio._hdf5.source": {"HDF5Source": "safeio:HDF5Source"},
    "safeio._limits": {"Limits": "safeio:Limits"},
    "safeio._loading.progress": {"Place": "safeio._loading.pickling:FirstPlace", "Progress": _BARE},
    "safeio._mxnet.arrays": {"Array": "safeio.io:Array"},
    "safeio._sources.base": {"Source": "safeio:Source", "_reopen": f"{__name__}:_reopen"},
    "safeio._sources.csr": {"CSR": "safeio:CSR"},
    "safeio._sources.ctf": {"CTFSource": "safeio:CTFSource", "Stream": "safeio:Stream"},
    "safeio._sources.folders": {"FolderSource": "safeio:FolderSource"},
    "safeio._sources.kaldi": {"KaldiSource": "safeio:KaldiSource"},
    "safeio._sources.records": {"RecordSource": "safeio:RecordSource"},
    "safeio._torch.worker_epochs": {"WorkerEpochs": _BARE},
}
_PACKAGES = {"safeio._hdf5", "safeio._mxnet", "safeio._sources", "safeio._torch"}


def publish(module: str, *unlisted: str) -> None:
    """Make `module` the address of the classes and functions in its `__all__`, and of `unlisted`
    ones, which users are handed but never name. An address that is public already stays."""
    members = vars(sys.modules[module])
    for name in (*members["__all__"], *unlisted):
        thing = members[name]
        if (inspect.isclass(thing) or inspect.isfunction(thing)) and "._" in thing.__module__:
            thing.__module__ = module
            for method in filter(inspect.isfunction, vars(thing).values()):
                method.__module__ = module  # As in map_batch=Batch.as_dict.


class MovedModules:
    """An import finder and loader, asked last, that stands in for the modules in `MOVED`."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in MOVED and name not in _PACKAGES:
            return None
        return ModuleSpec(name, self, is_package=name in _PACKAGES)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, home in MOVED.get(module.__name__, {}).items():
            setattr(module, name, pkgutil.resolve_name(home))


def _reopen(kind: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    return kind(**arguments)
