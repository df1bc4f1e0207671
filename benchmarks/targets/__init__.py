"""Segmentation, detection, float images and volumes, beside DataLoaders."""
