"""Kaldi's tables and models."""
