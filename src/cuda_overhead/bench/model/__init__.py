"""The frozen values that every other part shares. Nothing here imports another part."""

from cuda_overhead.bench.model.arms import *
from cuda_overhead.bench.model.cases import *
from cuda_overhead.bench.model.choices import *
from cuda_overhead.bench.model.core_cases import *
from cuda_overhead.bench.model.launch import *
from cuda_overhead.bench.model.results import *
