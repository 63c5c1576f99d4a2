"""Many launches through cuda.core: cuda-overhead profile examples/pipeline.py --step step"""

import time

from cuda.core import Device, LaunchConfig, Program, launch

device = Device()
device.set_current()
stream = device.create_stream()
program = Program('extern "C" __global__ void stage(float* data, int number) {}', "c++")
stage = program.compile("cubin").get_kernel("stage")
buffer, config = device.allocate(4096, stream=stream), LaunchConfig(grid=4, block=256)


def step() -> None:
    for number in range(20):
        launch(stream, config, stage, buffer, number)


step()
began = time.perf_counter_ns()
for _ in range(40_000):
    step()
print(f"{(time.perf_counter_ns() - began) / 40_000:.0f} ns a step")
