"""Other ways to launch: cuLaunchKernelEx, cooperatively, and with lookups left in the loop."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case

from ._kernels import KERNELS


def configuration(stream: object) -> Any:
    config = driver.CUlaunchConfig()
    config.gridDimX = config.gridDimY = config.gridDimZ = 1
    config.blockDimX = config.blockDimY = config.blockDimZ = 1
    config.hStream = stream
    return config


def time_launch_ex(bench: Bench, config: object) -> Status:
    kernel, launch = bench.kernel(KERNELS, "take_nothing"), driver.cuLaunchKernelEx
    for _ in bench.loop():
        status = launch(config, kernel, 0, 0)
    return status


@case(calls=["cuLaunchKernelEx"], batch=BATCH)
def launch_ex(bench: Bench) -> Status:
    return time_launch_ex(bench, configuration(bench.stream()))


@case(calls=["cuLaunchKernelEx"], batch=BATCH, attribute="COOPERATIVE_LAUNCH")
def launch_ex_attributes(bench: Bench) -> Status:
    priority, cooperative = driver.CUlaunchAttribute(), driver.CUlaunchAttribute()
    priority.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PRIORITY
    priority.value.priority = -1
    cooperative.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_COOPERATIVE
    cooperative.value.cooperative = 1
    config = configuration(bench.stream())
    config.attrs, config.numAttrs = [priority, cooperative], 2
    return time_launch_ex(bench, config)


@case(calls=["cuLaunchKernelEx"], batch=BATCH, faster="launch_forms.launch_ex")
def launch_ex_building_config(bench: Bench) -> Status:
    kernel, stream = bench.kernel(KERNELS, "take_nothing"), bench.stream()
    launch = driver.cuLaunchKernelEx
    for _ in bench.loop():
        status = launch(configuration(stream), kernel, 0, 0)
    return status


@case(calls=["cuLaunchCooperativeKernel"], batch=BATCH, attribute="COOPERATIVE_LAUNCH")
def launch_cooperative(bench: Bench) -> Status:
    kernel, stream = bench.kernel(KERNELS, "take_nothing"), bench.stream()
    launch = driver.cuLaunchCooperativeKernel
    for _ in bench.loop():
        status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0)
    return status


@case(calls=["cuLaunchKernel"], batch=BATCH)
def launch_int_handles(bench: Bench) -> Status:
    kernel, stream = int(bench.kernel(KERNELS, "take_nothing")), int(bench.stream())
    launch = driver.cuLaunchKernel
    for _ in bench.loop():
        status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)
    return status


@case(
    calls=["cuModuleGetFunction", "cuLaunchKernel"],
    batch=BATCH,
    faster="launch.launch_empty_kernel",
)
def launch_after_lookup(bench: Bench) -> Status:
    module, stream = bench.module(KERNELS), bench.stream()
    for _ in bench.loop():
        found, kernel = driver.cuModuleGetFunction(module, b"take_nothing")
        launched = driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)
    return [found, launched]
