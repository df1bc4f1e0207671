"""The image benchmark: safeio beside MXNet, DALI, torch's DataLoader and FFCV."""
