"""What the calls that a remedy leaves in place cost on this machine."""

from typing import NamedTuple

from cuda_overhead.bench.engine import Effort, Group, Member, Schedule, Timer, WorkerPool
from cuda_overhead.bench.model import ArmId, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.stats.estimate import series_cost
from cuda_overhead.stats.relative import Ratios
from cuda_overhead.support.errors import MeasurementError

_ARMS = ArmId("launch.launch_16_args_packed_address"), ArmId("graph.graph_launch_8_kernels")


class Prices(NamedTuple):
    packed_launch_ns: float
    graph_launch_ns: float


def measure_prices(reference_ns: float | None) -> Prices:
    """With the reference's time in the program, they are for the machine's state then."""
    member = Member(Launch(), Setup("program"))
    timer = Timer(WorkerPool({"": member}), Schedule([Group(_ARMS)], Effort(rounds=1, values=50)))
    timer.calibrate()
    timer.run()
    if member.lost:
        raise MeasurementError(f"{next(iter(member.lost.values()))}. Run `cuda-overhead doctor`.")
    series = [timer.series()[arm] for arm in _ARMS]
    return Prices(
        *(reference_ns * Ratios(s).cost() if reference_ns else series_cost(s) for s in series)
    )
