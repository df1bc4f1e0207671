"""Datasets for torch's own DataLoader. A `safeio.Loader` alone needs neither, and is faster."""

from safeio._compat.pickles import publish as _publish
from safeio._compat.torch.datasets import Dataset, IterableDataset

__all__ = ["Dataset", "IterableDataset"]

_publish(__name__)
