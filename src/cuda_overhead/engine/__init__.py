"""Running arms in workers, from the parent process. Every command that measures does so here."""

from cuda_overhead.engine.client import *
from cuda_overhead.engine.pool import *
from cuda_overhead.engine.sampler import *
from cuda_overhead.engine.schedule import *
from cuda_overhead.engine.selection import *
from cuda_overhead.engine.timer import *
from cuda_overhead.engine.values import *
