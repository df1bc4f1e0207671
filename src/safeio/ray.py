"""A source as a Ray Data dataset, for inference over a cluster."""

from safeio._compat.pickles import publish as _publish
from safeio._compat.ray.reading import read

__all__ = ["read"]

_publish(__name__)
