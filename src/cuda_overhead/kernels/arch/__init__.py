"""Kernels' figures for each compute capability."""
