"""The cases that gate launchlib: run `pytest`, or `cuda-overhead diff main .`"""

from launchlib import Launch

from cuda_overhead import Bench, Status, case

SOURCE = 'extern "C" __global__ void clear(int* flag) { *flag = 0; }'


def make_launch(bench: Bench) -> Launch:
    return Launch(bench.kernel(SOURCE, "clear"), bench.stream())


@case(budget="20us")
def plain(bench: Bench) -> Status:
    launch, pointer = bench.once(make_launch), int(bench.memory(4))
    for _ in bench.loop():
        status = launch(pointer)
    return status


@case(baseline="plain", budget="2x")
def checked(bench: Bench) -> None:
    launch, pointer = bench.once(make_launch), int(bench.memory(4))
    for _ in bench.loop():
        launch.checked(pointer)
