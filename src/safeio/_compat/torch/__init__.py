"""Datasets for torch's own DataLoader."""

try:
    import torch  # noqa: F401
except ImportError as error:  # It stays an ImportError, which programs catch.
    error.msg += ": safeio.torch needs it, so pip install 'safeio-loader[torch]'"
    raise
