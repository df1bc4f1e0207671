"""Datasets for torch's own DataLoader. A `safeio.Loader` alone needs neither, and is faster."""

from safeio._compat.pickles import publish as _publish
from safeio._compat.torch.datasets import Dataset, IterableDataset
from safeio._compat.torch.detection import detection_batch

__all__ = ["Dataset", "IterableDataset", "detection_batch"]

_publish(__name__)
