"""Run-time compilation. These call the real NVRTC under either driver."""

from cuda.bindings import nvrtc

from cuda_overhead.bench.cases import Bench, Status, case

SOURCE = b'extern "C" __global__ void empty_kernel() {}'
FILE_NAME = b"empty_kernel.cu"
HEADERS = [b"// header %d" % number for number in range(100)]
HEADER_NAMES = [b"header_%d.h" % number for number in range(100)]


def time_create_destroy(bench: Bench, headers: list[bytes], names: list[bytes]) -> Status:
    source, file, count = SOURCE, FILE_NAME, len(headers)
    create, destroy = nvrtc.nvrtcCreateProgram, nvrtc.nvrtcDestroyProgram
    for _ in bench.loop():
        created, program = create(source, file, count, headers, names)
        destroyed = destroy(program)
    return [created, destroyed]


@case(calls=["nvrtcCreateProgram", "nvrtcDestroyProgram"])
def nvrtc_create_program(bench: Bench) -> Status:
    return time_create_destroy(bench, [], [])


@case(calls=["nvrtcCreateProgram", "nvrtcDestroyProgram"])
def nvrtc_create_program_100_headers(bench: Bench) -> Status:
    return time_create_destroy(bench, HEADERS, HEADER_NAMES)


@case(calls=["nvrtcCreateProgram", "nvrtcCompileProgram", "nvrtcDestroyProgram"], slow=True)
def nvrtc_compile_program(bench: Bench) -> Status:
    options = bench.compile_options()
    source, file, count = SOURCE, FILE_NAME, len(options)
    create, destroy = nvrtc.nvrtcCreateProgram, nvrtc.nvrtcDestroyProgram
    compile_program = nvrtc.nvrtcCompileProgram
    for _ in bench.loop():
        created, program = create(source, file, 0, [], [])
        compiled = compile_program(program, count, options)
        destroyed = destroy(program)
    return [created, compiled, destroyed]
