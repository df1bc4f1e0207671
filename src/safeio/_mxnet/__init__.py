"""The inside of `safeio.io`, `safeio.image` and `safeio.recordio`."""
