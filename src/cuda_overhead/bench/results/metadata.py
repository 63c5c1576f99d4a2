"""The facts about this machine that result files record."""

import hashlib
from importlib.metadata import version

import pyperf

from cuda_overhead.bench.model import Metadata

# People share result files, so pyperf's host name and its keys that hold paths are left out.
_FROM_PYPERF = (
    "aslr", "cpu_affinity", "cpu_config", "cpu_count", "cpu_freq", "cpu_model_name", "perf_version",
    "platform", "python_compiler", "python_implementation",
)  # fmt: skip


def machine_id(hostname: str) -> str:
    return hashlib.sha256(hostname.encode(errors="replace")).hexdigest()[:12]


def machine_metadata() -> Metadata:
    collected = pyperf.Run([1.0]).get_metadata()
    return {
        **{key: collected[key] for key in _FROM_PYPERF if key in collected},
        "machine_id": machine_id(collected.get("hostname", "")),
        "cuda_overhead_version": version("cuda-overhead"),
        "timer": "clock_gettime(CLOCK_MONOTONIC)",
    }
