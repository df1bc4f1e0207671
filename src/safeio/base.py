"""The name under which programs written for MXNet catch errors of input."""

from safeio.errors import SafeIOError as MXNetError

__all__ = ["MXNetError"]
