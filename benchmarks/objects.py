"""Making the bindings' handle objects and structs, alone and on the way to a call."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case


@case(calls=["cuStreamQuery"], faster="stream.stream_query")
def wrap_stream_and_query(bench: Bench) -> Status:
    number, wrap, query = int(bench.stream()), driver.CUstream, driver.cuStreamQuery
    for _ in bench.loop():
        status = query(wrap(number))
    return status


@case(calls=["cuMemcpyDtoD"], batch=BATCH, faster="memory.memcpy_dtod")
def wrap_pointers_and_copy(bench: Bench) -> Status:
    wrap, copy = driver.CUdeviceptr, driver.cuMemcpyDtoD
    destination, source = map(int, bench.allocations(2, 8))
    for _ in bench.loop():
        status = copy(wrap(destination), wrap(source), 8)
    return status


@case(calls=[])
def deviceptr_from_int(bench: Bench) -> Status:
    number, wrap = int(bench.memory(8)), driver.CUdeviceptr
    for _ in bench.loop():
        wrap(number)
    return []


@case(calls=[])
def int_from_stream(bench: Bench) -> Status:
    stream = bench.stream()
    for _ in bench.loop():
        int(stream)
    return []


@case(calls=[])
def launch_config_construction(bench: Bench) -> Status:
    struct = driver.CUlaunchConfig
    for _ in bench.loop():
        struct()
    return []


@case(calls=[])
def kernel_node_params_construction(bench: Bench) -> Status:
    struct = driver.CUDA_KERNEL_NODE_PARAMS
    for _ in bench.loop():
        struct()
    return []
