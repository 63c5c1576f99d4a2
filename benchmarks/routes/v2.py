"""cuda.bindings._v2, which takes handles as ints, returns outputs alone and raises on an error."""

import ctypes
from typing import Any

from cuda_overhead.bench.cases import Bench
from cuda_overhead.bench.cases.v2 import load_v2
from cuda_overhead.bench.model import Route

from .._driver import warm_pool
from .._kernels import KERNELS, pack_pointers, pointer_parameters
from ..launch import Block
from ..module import SOURCE
from ..nvrtc import FILE_NAME, HEADER_NAMES, HEADERS

ROUTE = Route("v2", place=1, raises=True, census="cuda.bindings._v2.driver")


def ctx_get_current(bench: Bench) -> None:
    get_current = load_v2().ctx_get_current
    for _ in bench.loop():
        get_current()


def ctx_set_current(bench: Bench) -> None:
    context, set_current = int(bench.context()), load_v2().ctx_set_current
    for _ in bench.loop():
        set_current(context)


def ctx_get_device(bench: Bench) -> None:
    get_device = load_v2().ctx_get_device
    for _ in bench.loop():
        get_device()


def device_get(bench: Bench) -> None:
    ordinal, get = bench.device_ordinal(), load_v2().device_get
    for _ in bench.loop():
        get(ordinal)


def device_get_attribute(bench: Bench) -> None:
    device, get_attribute = int(bench.device()), load_v2().device_get_attribute
    major = load_v2().DeviceAttribute.COMPUTE_CAPABILITY_MAJOR
    for _ in bench.loop():
        get_attribute(major, device)


def device_primary_ctx_retain(bench: Bench) -> None:
    device, v2 = int(bench.device()), load_v2()
    retain, release = v2.device_primary_ctx_retain, v2.device_primary_ctx_release_v2
    for _ in bench.loop():
        retain(device)
        release(device)


def curesult_construction(bench: Bench) -> None:
    result_type = load_v2().Result
    for _ in bench.loop():
        result_type(0)


def curesult_member_access(bench: Bench) -> None:
    result_type = load_v2().Result
    for _ in bench.loop():
        result_type.SUCCESS  # noqa: B018 - the lookup is what is timed


def device_attribute_construction(bench: Bench) -> None:
    attribute_type = load_v2().DeviceAttribute
    for _ in bench.loop():
        attribute_type(1)


def event_create_destroy(bench: Bench) -> None:
    flags = int(load_v2().EventFlags.DISABLE_TIMING)
    create, destroy = load_v2().event_create, load_v2().event_destroy_v2
    for _ in bench.loop():
        destroy(create(flags))


def event_record(bench: Bench) -> None:
    event, stream, record = int(bench.event()), int(bench.stream()), load_v2().event_record
    for _ in bench.loop():
        record(event, stream)


def event_query(bench: Bench) -> None:
    event, query = int(bench.event()), load_v2().event_query
    for _ in bench.loop():
        query(event)


def event_synchronize(bench: Bench) -> None:
    event, synchronize = int(bench.event()), load_v2().event_synchronize
    for _ in bench.loop():
        synchronize(event)


def stream_create_destroy(bench: Bench) -> None:
    flags = int(load_v2().StreamFlags.NON_BLOCKING)
    create, destroy = load_v2().stream_create, load_v2().stream_destroy_v2
    for _ in bench.loop():
        destroy(create(flags))


def stream_query(bench: Bench) -> None:
    stream, query = int(bench.stream()), load_v2().stream_query
    for _ in bench.loop():
        query(stream)


def stream_synchronize(bench: Bench) -> None:
    stream, synchronize = int(bench.stream()), load_v2().stream_synchronize
    for _ in bench.loop():
        synchronize(stream)


def time_launch(bench: Bench, name: str, parameters: object) -> None:
    kernel, stream = int(bench.kernel(KERNELS, name)), int(bench.stream())
    launch = load_v2().launch_kernel
    for _ in bench.loop():
        launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, 0)


def time_pointers(bench: Bench, count: int) -> None:
    time_launch(bench, f"take_{count}_pointers", pointer_parameters(bench, count))


def time_packed(bench: Bench, count: int) -> None:
    _values, packed = pack_pointers(list(map(int, bench.allocations(count, 4))))
    time_launch(bench, f"take_{count}_pointers", packed)


def time_512(bench: Bench, name: str, value: object, c_type: type) -> None:
    time_launch(bench, name, ((value,) * 512, (c_type,) * 512))


def launch_empty_kernel(bench: Bench) -> None:
    time_launch(bench, "take_nothing", 0)


def launch_small_kernel(bench: Bench) -> None:
    time_launch(bench, "store_float", ((bench.memory(4),), (None,)))


def launch_16_args(bench: Bench) -> None:
    time_pointers(bench, 16)


def launch_256_args(bench: Bench) -> None:
    time_pointers(bench, 256)


def launch_512_args(bench: Bench) -> None:
    time_pointers(bench, 512)


def launch_16_args_pre_packed(bench: Bench) -> None:
    time_packed(bench, 16)


def launch_512_args_pre_packed(bench: Bench) -> None:
    time_packed(bench, 512)


def launch_512_bools(bench: Bench) -> None:
    time_512(bench, "take_512_bools", True, ctypes.c_bool)


def launch_512_ints(bench: Bench) -> None:
    time_512(bench, "take_512_ints", 123, ctypes.c_int)


def launch_512_doubles(bench: Bench) -> None:
    time_512(bench, "take_512_doubles", 1.2345, ctypes.c_double)


def launch_512_bytes(bench: Bench) -> None:
    time_512(bench, "take_512_bytes", 127, ctypes.c_byte)


def launch_512_longlongs(bench: Bench) -> None:
    time_512(bench, "take_512_longlongs", 2**63 - 2, ctypes.c_longlong)


def launch_2048b(bench: Bench) -> None:
    block = Block.from_buffer_copy(bytes(range(256)) * 8)
    time_launch(bench, "take_2048_bytes", ((block,), (None,)))


def mem_alloc_free(bench: Bench) -> None:
    bench.memory(1024)  # keeps the page mapped
    allocate, free = load_v2().mem_alloc_v2, load_v2().mem_free_v2
    for _ in bench.loop():
        free(allocate(1024))


def mem_alloc_async_free_async(bench: Bench) -> None:
    bench.once(warm_pool)
    allocate, free = load_v2().mem_alloc_async, load_v2().mem_free_async
    stream = int(bench.stream())
    for _ in bench.loop():
        free(allocate(1024, stream), stream)


def memcpy_htod(bench: Bench) -> None:
    device, host, copy = int(bench.memory(8)), bench.host_array(8), load_v2().memcpy_htod_v2
    for _ in bench.loop():
        copy(device, host, 8)


def memcpy_dtoh(bench: Bench) -> None:
    device, host, copy = int(bench.memory(8)), bench.host_array(8), load_v2().memcpy_dtoh_v2
    for _ in bench.loop():
        copy(host, device, 8)


def memcpy_dtod(bench: Bench) -> None:
    (destination, source), copy = map(int, bench.allocations(2, 8)), load_v2().memcpy_dtod_v2
    for _ in bench.loop():
        copy(destination, source, 8)


def memcpy_dtod_async(bench: Bench) -> None:
    destination, source = map(int, bench.allocations(2, 8))
    stream, copy = int(bench.stream()), load_v2().memcpy_dtod_async_v2
    for _ in bench.loop():
        copy(destination, source, 8, stream)


def module_load_unload(bench: Bench) -> None:
    cubin, load, unload = bench.cubin(SOURCE), load_v2().module_load_data, load_v2().module_unload
    for _ in bench.loop():
        unload(load(cubin))


def module_get_function(bench: Bench) -> None:
    module, get_function = int(bench.module(SOURCE)), load_v2().module_get_function
    for _ in bench.loop():
        get_function(module, b"empty_kernel")


def func_get_attribute(bench: Bench) -> None:
    kernel, get_attribute = int(bench.kernel(SOURCE, "empty_kernel")), load_v2().func_get_attribute
    threads = load_v2().FunctionAttribute.MAX_THREADS_PER_BLOCK
    for _ in bench.loop():
        get_attribute(threads, kernel)


def time_programs(bench: Bench, headers: list[bytes], names: list[bytes]) -> None:
    source, file, nvrtc = SOURCE.encode(), FILE_NAME, load_v2("nvrtc")
    create, destroy = nvrtc.create_program, nvrtc.destroy_program
    for _ in bench.loop():
        destroy(create(source, file, headers, names))


def nvrtc_create_program(bench: Bench) -> None:
    time_programs(bench, [], [])


def nvrtc_create_program_100_headers(bench: Bench) -> None:
    time_programs(bench, HEADERS, HEADER_NAMES)


def nvrtc_compile_program(bench: Bench) -> None:
    source, file, options = SOURCE.encode(), FILE_NAME, bench.compile_options()
    nvrtc = load_v2("nvrtc")
    create, build, destroy = nvrtc.create_program, nvrtc.compile_program, nvrtc.destroy_program
    for _ in bench.loop():
        program = create(source, file)
        build(program, options)
        destroy(program)


def pointer_get_attribute(bench: Bench) -> None:
    pointer, get_attribute = int(bench.memory(256 * 1024)), load_v2().pointer_get_attribute
    memory_type = load_v2().PointerAttribute.MEMORY_TYPE
    for _ in bench.loop():
        get_attribute(memory_type, pointer)


def pointer_get_attributes(bench: Bench) -> None:
    pointer, get_attributes = int(bench.memory(256 * 1024)), load_v2().pointer_get_attributes
    kind = load_v2().PointerAttribute
    attributes = (kind.MEMORY_TYPE, kind.DEVICE_POINTER, kind.HOST_POINTER, kind.BUFFER_ID)
    for _ in bench.loop():
        get_attributes(attributes, pointer)


def array(bench: Bench, c_type: Any, *values: int) -> int:
    """The address of a C array that lasts as long as the worker."""
    made = (c_type * len(values))(*values)
    bench.defer(id, made)
    return ctypes.addressof(made)


def layout(bench: Bench, *shape: tuple[int, ...]) -> list[int]:
    """A tensor's address, then those of its dimensions, its strides and its element strides."""
    dimensions, strides = (bench.once(array, ctypes.c_uint64, *sizes) for sizes in shape)
    steps = bench.once(array, ctypes.c_uint32, *[1] * len(shape[0]))
    return [int(bench.memory(1 << 20)), dimensions, strides, steps]


def tensor_map_encode_tiled(bench: Bench) -> None:
    address, shape, strides, steps = layout(bench, (128, 128), (512,))
    box, encode = bench.once(array, ctypes.c_uint32, 64, 64), load_v2().tensor_map_encode_tiled
    dtype = load_v2().TensorMapDataType.TENSOR_MAP_DATA_TYPE_FLOAT32
    for _ in bench.loop():
        encode(dtype, 2, address, shape, strides, box, steps, 0, 0, 0, 0)


def tensor_map_encode_im2col(bench: Bench) -> None:
    address, shape, strides, steps = layout(bench, (32, 64, 64), (64, 4096))
    corner, encode = bench.once(array, ctypes.c_int, 0), load_v2().tensor_map_encode_im2col
    dtype = load_v2().TensorMapDataType.TENSOR_MAP_DATA_TYPE_FLOAT16
    for _ in bench.loop():
        encode(dtype, 3, address, shape, strides, corner, corner, 32, 32, steps, 0, 0, 0, 0)


def tensor_map_encode_im2col_wide(bench: Bench) -> None:
    address, shape, strides, steps = layout(bench, (32, 64, 64), (64, 4096))
    encode, mode = load_v2().tensor_map_encode_im2col_wide, load_v2().TensorMapIm2ColWideMode.W
    dtype = load_v2().TensorMapDataType.TENSOR_MAP_DATA_TYPE_FLOAT16
    swizzle = load_v2().TensorMapSwizzle.TENSOR_MAP_SWIZZLE_128B
    for _ in bench.loop():
        encode(dtype, 3, address, shape, strides, 0, 0, 32, 32, steps, 0, mode, swizzle, 0, 0)
