"""Graphs of kernels that take 16 pointers each."""

from typing import Any

from cuda.bindings import driver

from cuda_overhead.bench.cases import BATCH, Bench, Status, case
from cuda_overhead.bench.cases.status import checked

from ._kernels import KERNELS, pointer_parameters


def node_parameters(bench: Bench) -> Any:
    node = driver.CUDA_KERNEL_NODE_PARAMS()
    node.func = bench.kernel(KERNELS, "take_16_pointers")
    node.gridDimX = node.gridDimY = node.gridDimZ = 1
    node.blockDimX = node.blockDimY = node.blockDimZ = 1
    node.kernelParams = pointer_parameters(bench, 16)
    return node


def chain(bench: Bench, length: int) -> tuple[Any, Any, Any]:
    """A graph of kernels in a row, its executable, and its last node."""
    graph = checked("cuGraphCreate", 0)
    bench.defer(checked, "cuGraphDestroy", graph)
    last: list[Any] = []
    for _ in range(length):
        last = [checked("cuGraphAddKernelNode", graph, last, len(last), node_parameters(bench))]
    executable = checked("cuGraphInstantiate", graph, 0)
    bench.defer(checked, "cuGraphExecDestroy", executable)
    return graph, executable, last[0]


def one_kernel(bench: Bench) -> tuple[Any, Any, Any]:
    return chain(bench, 1)


def eight_kernels(bench: Bench) -> tuple[Any, Any, Any]:
    return chain(bench, 8)


def time_graph_launch(bench: Bench, executable: object) -> Status:
    stream, launch = bench.stream(), driver.cuGraphLaunch
    for _ in bench.loop():
        status = launch(executable, stream)
    return status


@case(calls=["cuGraphLaunch"], batch=BATCH)
def graph_launch(bench: Bench) -> Status:
    return time_graph_launch(bench, bench.once(one_kernel)[1])


@case(calls=["cuGraphLaunch"], batch=BATCH // 8)
def graph_launch_8_kernels(bench: Bench) -> Status:
    return time_graph_launch(bench, bench.once(eight_kernels)[1])


@case(calls=["cuLaunchKernel"] * 8, batch=BATCH // 8, faster="graph.graph_launch_8_kernels")
def no_graph_8_kernels(bench: Bench) -> Status:
    kernel, stream = bench.kernel(KERNELS, "take_16_pointers"), bench.stream()
    parameters, launch = pointer_parameters(bench, 16), driver.cuLaunchKernel
    statuses = [None] * 8
    for _ in bench.loop():
        for index in (0, 1, 2, 3, 4, 5, 6, 7):
            statuses[index] = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, 0)
    return statuses


@case(calls=["cuStreamBeginCapture", "cuLaunchKernel", "cuStreamEndCapture", "cuGraphDestroy"])
def graph_capture(bench: Bench) -> Status:
    kernel, stream = bench.kernel(KERNELS, "take_nothing"), bench.stream()
    mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
    begin, end = driver.cuStreamBeginCapture, driver.cuStreamEndCapture
    launch, destroy = driver.cuLaunchKernel, driver.cuGraphDestroy
    for _ in bench.loop():
        begun = begin(stream, mode)
        launched = launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)
        ended, graph = end(stream)
        destroyed = destroy(graph)
    return [begun, launched, ended, destroyed]


@case(calls=["cuStreamIsCapturing"])
def stream_is_capturing(bench: Bench) -> Status:
    stream, is_capturing = bench.stream(), driver.cuStreamIsCapturing
    for _ in bench.loop():
        status = is_capturing(stream)
    return status


@case(calls=["cuGraphCreate", "cuGraphAddKernelNode", "cuGraphDestroy"])
def graph_build(bench: Bench) -> Status:
    parameters, add = node_parameters(bench), driver.cuGraphAddKernelNode
    create, destroy = driver.cuGraphCreate, driver.cuGraphDestroy
    for _ in bench.loop():
        created, graph = create(0)
        added = add(graph, None, 0, parameters)
        destroyed = destroy(graph)
    return [created, added, destroyed]


@case(calls=["cuGraphInstantiate", "cuGraphExecDestroy"])
def graph_instantiate(bench: Bench) -> Status:
    graph = bench.once(one_kernel)[0]
    instantiate, destroy = driver.cuGraphInstantiate, driver.cuGraphExecDestroy
    for _ in bench.loop():
        instantiated, executable = instantiate(graph, 0)
        destroyed = destroy(executable)
    return [instantiated, destroyed]


@case(calls=["cuGraphUpload"], batch=BATCH)
def graph_upload(bench: Bench) -> Status:
    executable, stream, upload = bench.once(one_kernel)[1], bench.stream(), driver.cuGraphUpload
    for _ in bench.loop():
        status = upload(executable, stream)
    return status


@case(calls=["cuGraphKernelNodeSetParams"])
def node_set_params(bench: Bench) -> Status:
    node, parameters = bench.once(one_kernel)[2], node_parameters(bench)
    set_parameters = driver.cuGraphKernelNodeSetParams
    for _ in bench.loop():
        status = set_parameters(node, parameters)
    return status


@case(calls=["cuGraphExecKernelNodeSetParams"])
def exec_node_set_params(bench: Bench) -> Status:
    _graph, executable, node = bench.once(one_kernel)
    parameters, set_parameters = node_parameters(bench), driver.cuGraphExecKernelNodeSetParams
    for _ in bench.loop():
        status = set_parameters(executable, node, parameters)
    return status


@case(calls=["cuGraphNodeSetEnabled"])
def node_set_enabled(bench: Bench) -> Status:
    (_graph, executable, node), set_enabled = bench.once(one_kernel), driver.cuGraphNodeSetEnabled
    for _ in bench.loop():
        status = set_enabled(executable, node, 1)
    return status


@case(calls=["cuGraphExecUpdate"])
def exec_update(bench: Bench) -> Status:
    (graph, executable, _node), update = bench.once(one_kernel), driver.cuGraphExecUpdate
    for _ in bench.loop():
        status = update(executable, graph)
    return status
