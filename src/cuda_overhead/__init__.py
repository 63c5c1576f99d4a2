"""Measure the latency that Python adds to each CUDA driver call."""
