"""Context and device queries."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case


@case(calls=["cuCtxGetCurrent"])
def ctx_get_current(bench: Bench) -> Status:
    get_current = driver.cuCtxGetCurrent
    for _ in bench.loop():
        status = get_current()
    return status


@case(calls=["cuCtxSetCurrent"])
def ctx_set_current(bench: Bench) -> Status:
    context, set_current = bench.context(), driver.cuCtxSetCurrent
    for _ in bench.loop():
        status = set_current(context)
    return status


@case(calls=["cuCtxGetDevice"])
def ctx_get_device(bench: Bench) -> Status:
    get_device = driver.cuCtxGetDevice
    for _ in bench.loop():
        status = get_device()
    return status


@case(calls=["cuDeviceGet"])
def device_get(bench: Bench) -> Status:
    ordinal, get = bench.device_ordinal(), driver.cuDeviceGet
    for _ in bench.loop():
        status = get(ordinal)
    return status


@case(calls=["cuDeviceGetAttribute"])
def device_get_attribute(bench: Bench) -> Status:
    device, get_attribute = bench.device(), driver.cuDeviceGetAttribute
    major = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
    for _ in bench.loop():
        status = get_attribute(major, device)
    return status


@case(calls=["cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease"])
def device_primary_ctx_retain(bench: Bench) -> Status:
    # The worker holds an outer retain, so the context is never made or reset here.
    device = bench.device()
    retain, release = driver.cuDevicePrimaryCtxRetain, driver.cuDevicePrimaryCtxRelease
    for _ in bench.loop():
        retained = retain(device)
        released = release(device)
    return [retained, released]


@case(calls=["cuCtxPushCurrent", "cuCtxPopCurrent"])
def ctx_push_pop(bench: Bench) -> Status:
    context, push, pop = bench.context(), driver.cuCtxPushCurrent, driver.cuCtxPopCurrent
    for _ in bench.loop():
        pushed = push(context)
        popped = pop()
    return [pushed, popped]


@case(calls=["cuCtxSynchronize"])
def ctx_synchronize(bench: Bench) -> Status:
    synchronize = driver.cuCtxSynchronize
    for _ in bench.loop():
        status = synchronize()
    return status


@case(calls=["cuCtxGetLimit"])
def ctx_get_limit(bench: Bench) -> Status:
    stack, get_limit = driver.CUlimit.CU_LIMIT_STACK_SIZE, driver.cuCtxGetLimit
    for _ in bench.loop():
        status = get_limit(stack)
    return status


@case(calls=["cuDeviceGetCount"])
def device_get_count(bench: Bench) -> Status:
    get_count = driver.cuDeviceGetCount
    for _ in bench.loop():
        status = get_count()
    return status
