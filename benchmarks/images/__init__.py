"""The image benchmark: safeio beside MXNet, DALI, a DataLoader, FFCV, TurboLoader and SPDL."""
