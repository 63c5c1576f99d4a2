"""What a Python case is written with."""

from cuda_overhead.bench.cases.bench import Bench
from cuda_overhead.bench.cases.declare import BATCH, Status, case

__all__ = ["BATCH", "Bench", "Status", "case"]
