"""The frozen values that every other part shares. Nothing here imports another part."""

from cuda_overhead.model.arms import *
from cuda_overhead.model.cases import *
from cuda_overhead.model.core_cases import *
from cuda_overhead.model.launch import *
from cuda_overhead.model.progress import *
from cuda_overhead.model.results import *
