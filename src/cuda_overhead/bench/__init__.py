"""The benchmarks: cases, the engine that times them, its workers, and result files."""
