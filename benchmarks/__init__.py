"""The Python cases, a file for each API area. Their twins are in cpp/benchmarks."""
