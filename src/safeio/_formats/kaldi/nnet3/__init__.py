"""Checks Kaldi's nnet3 examples against the network that they are to train."""

from safeio._formats.kaldi.nnet3.check import check_model

__all__ = ["check_model"]
