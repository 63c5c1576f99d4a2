"""cuda.core, which raises on an error and chooses its own driver calls."""

import importlib
from typing import Any

from cuda_overhead.cases import Bench, Status
from cuda_overhead.cases.status import Unsupported

from .._kernels import KERNELS


def load_core(bench: Bench) -> Any:
    try:
        core = importlib.import_module("cuda.core")
    except ImportError as error:
        if error.name == "cuda.core":
            raise Unsupported("cuda.core is not installed. Run `pip install cuda-core`") from None
        raise Unsupported(f"cuda.core does not import: {error}") from None
    if not hasattr(core, "Device"):
        raise Unsupported("cuda.core is missing or older than 0.5. Run `pip install -U cuda-core`")
    core.Device(bench.device_ordinal()).set_current()
    return core


def core_device(bench: Bench) -> Any:
    return bench.once(load_core).Device(bench.device_ordinal())


def core_stream(bench: Bench) -> Any:
    return bench.once(load_core).Stream.from_handle(int(bench.stream()))


def core_event(bench: Bench) -> Any:
    event = bench.once(core_device).create_event()
    bench.defer(event.close)
    return event


def core_code(bench: Bench) -> Any:
    return bench.once(load_core).ObjectCode.from_cubin(bench.cubin(KERNELS))


def ctx_get_current(_bench: Bench, _route: str) -> Status:
    raise Unsupported("cuda.core keeps its context, so Device.context makes no driver call")


def event_record(bench: Bench, _route: str) -> Status:
    event, record = bench.once(core_event), bench.once(core_stream).record
    for _ in bench.loop():
        record(event)
    return None


def stream_synchronize(bench: Bench, _route: str) -> Status:
    synchronize = bench.once(core_stream).sync
    for _ in bench.loop():
        synchronize()
    return None


def memcpy_dtod_async(bench: Bench, _route: str) -> Status:
    wrap = bench.once(load_core).Buffer.from_handle
    destination, source = (wrap(int(pointer), 8) for pointer in bench.allocations(2, 8))
    stream, copy = bench.once(core_stream), destination.copy_from
    for _ in bench.loop():
        copy(source, stream=stream)
    return None


def time_launch(bench: Bench, name: str, allocations: tuple[Any, ...]) -> Status:
    core, stream = bench.once(load_core), bench.once(core_stream)
    kernel, launch = bench.once(core_code).get_kernel(name), core.launch
    # The function itself takes *args, so a ready tuple is the cheapest way to call it.
    arguments = (stream, core.LaunchConfig(grid=1, block=1), kernel, *map(int, allocations))
    for _ in bench.loop():
        launch(*arguments)
    return None


def launch_empty_kernel(bench: Bench, _route: str) -> Status:
    return time_launch(bench, "take_nothing", ())


def launch_small_kernel(bench: Bench, _route: str) -> Status:
    return time_launch(bench, "store_float", (bench.memory(4),))


def launch_16_args(bench: Bench, _route: str) -> Status:
    return time_launch(bench, "take_16_pointers", bench.allocations(16, 4))
