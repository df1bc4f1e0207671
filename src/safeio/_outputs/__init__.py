"""Batches and samples, and their forms for NumPy, torch, CUDA and MXNet."""
