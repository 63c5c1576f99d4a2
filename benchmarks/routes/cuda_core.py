"""cuda.core, which raises on an error and chooses its own driver calls."""

import importlib
import importlib.util
from typing import Any

from cuda_overhead.bench.cases import Bench, Status
from cuda_overhead.bench.model import Route
from cuda_overhead.support.errors import Unsupported

from .._driver import warm_pool
from .._kernels import KERNELS

ROUTE = Route("cuda.core", place=2, raises=True, own_calls=True)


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


def recorded_event(bench: Bench) -> Any:
    return bench.once(core_stream).record(bench.once(core_event))


def synchronous_memory(bench: Bench) -> Any:
    """The resource that cuda.core takes on a device without pools. It has no public name."""
    package = bench.once(load_core).Buffer.__module__.rpartition(".")[0]
    for module in ("_synchronous_memory_resource", "_legacy"):
        if importlib.util.find_spec(name := f"{package}.{module}"):
            return importlib.import_module(name)._SynchronousMemoryResource(bench.device_ordinal())
    raise Unsupported("this cuda.core has no resource that calls cuMemAlloc")


def ctx_get_current(bench: Bench) -> None:
    current_device = bench.once(load_core).Device
    for _ in bench.loop():
        current_device()


def ctx_set_current(bench: Bench) -> None:
    set_current = bench.once(core_device).set_current
    for _ in bench.loop():
        set_current()


def device_get(bench: Bench) -> None:
    ordinal, get = bench.device_ordinal(), bench.once(load_core).Device
    for _ in bench.loop():
        get(ordinal)


def device_get_attribute(bench: Bench) -> None:
    properties = bench.once(core_device).properties
    for _ in bench.loop():
        properties.compute_capability_major  # noqa: B018 - the lookup is what is timed


def event_create_destroy(bench: Bench) -> None:
    create = bench.once(core_device).create_event
    for _ in bench.loop():
        create().close()


def event_query(bench: Bench) -> None:
    event = bench.once(recorded_event)
    for _ in bench.loop():
        event.is_done  # noqa: B018 - the property makes the call


def event_synchronize(bench: Bench) -> None:
    synchronize = bench.once(recorded_event).sync
    for _ in bench.loop():
        synchronize()


def stream_create_destroy(bench: Bench) -> None:
    create = bench.once(core_device).create_stream
    for _ in bench.loop():
        create().close()


def mem_alloc_free(bench: Bench) -> None:
    bench.memory(1024)  # keeps the page mapped
    allocate = bench.once(synchronous_memory).allocate
    for _ in bench.loop():
        allocate(1024).close()


def mem_alloc_async_free_async(bench: Bench) -> None:
    bench.once(warm_pool)
    stream, allocate = bench.once(core_stream), bench.once(core_device).allocate
    for _ in bench.loop():
        allocate(1024, stream=stream).close(stream)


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


def launch_256_args(bench: Bench) -> Status:
    return time_launch(bench, "take_256_pointers", bench.allocations(256, 4))


def launch_512_args(bench: Bench) -> Status:
    return time_launch(bench, "take_512_pointers", bench.allocations(512, 4))
