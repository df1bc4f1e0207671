"""Datasets for torch's own DataLoader."""
