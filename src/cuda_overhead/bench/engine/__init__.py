"""Running arms in workers, from the parent process. Every command that measures does so here."""

from cuda_overhead.bench.engine.client import *
from cuda_overhead.bench.engine.pool import *
from cuda_overhead.bench.engine.sampler import *
from cuda_overhead.bench.engine.schedule import *
from cuda_overhead.bench.engine.selection import *
from cuda_overhead.bench.engine.timer import *
from cuda_overhead.bench.engine.values import *
