"""`kernels`, and occupancy against NVIDIA's own headers."""

import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_overhead.kernels.compilers import choose_compiler
from cuda_overhead.kernels.occupancy import MULTIPROCESSORS, occupancy
from cuda_overhead.support.tools import find_tool
from ptxas_logs import NEW_LOG

SOURCE = """
#include "size.h"
__device__ __noinline__ float pick(float* p, int i) {
  float a[32];
  for (int k = 0; k < 32; k++) a[k] = p[k];
  return a[i];
}
template <int N> __global__ void staged(float* p) {
  __shared__ float s[N];
  s[threadIdx.x] = p[0];
  __syncthreads();
  p[1] = pick(s, p[2]);
}
template __global__ void staged<SIZE * SCALE>(float*);
extern "C" __global__ void plain() {}
"""
OLD_LOG = """make: nvcc -Xptxas -v old.cu\r
ptxas info    : Compiling entry function '_Z3oldPf' for 'sm_13'\r
ptxas info    : Used 5 registers, 12+0 bytes lmem, 8+16 bytes smem, 4 bytes cmem[1]\r
"""
CALCULATOR = """
#include <cuda_occupancy.h>
#include <cstdio>
int main() {
  cudaOccDeviceProp p;
  cudaOccFuncAttributes f;
  int cc, block, kib, shared;
  while (scanf("%d %d %d %d %d %d %d", &cc, &p.maxThreadsPerMultiprocessor, &kib, &block,
               &f.numRegs, &shared, &f.numBlockBarriers) == 7) {
    p.computeMajor = cc / 10, p.computeMinor = cc % 10, p.warpSize = 32, p.numSms = 1;
    p.maxThreadsPerBlock = f.maxThreadsPerBlock = 1024;
    p.regsPerBlock = p.regsPerMultiprocessor = 65536;
    p.sharedMemPerBlock = 48 * 1024, p.sharedMemPerMultiprocessor = kib * 1024;
    p.reservedSharedMemPerBlock = cc >= 80 ? 1024 : 0, f.sharedSizeBytes = shared;
    cudaOccDeviceState state;
    cudaOccResult r;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&r, &p, &f, &state, block, 0)) return 1;
    printf("%d %u\\n", r.activeBlocksPerMultiprocessor, r.limitingFactors);
  }
}
"""
FACTORS = {"warps": 1, "registers": 2, "shared memory": 4, "blocks": 8, "barriers": 16}


def header(pattern):
    if not (found := next(Path(sys.prefix).glob(f"targets/*/include/{pattern}"), None)):
        pytest.skip(f"needs conda-forge's {pattern}")
    return found


@pytest.fixture
def source(cli):
    Path("my headers").mkdir()
    Path("my headers/size.h").write_text("#define SIZE 5000\n")
    Path("k.cu").write_text(SOURCE)
    return ["k.cu", "-I", "my headers", "-D", "SCALE=2"]


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_figures_from_the_real_compilers(cli, source, compiler):
    if compiler == "nvcc" and not find_tool("nvcc"):
        pytest.skip("needs nvcc")
    done = cli("kernels", *source, "--arch", "8.6", "--compiler", compiler, "--format", "json")
    plain, staged = done.json["kernels"]
    assert (plain["name"], plain["shared_bytes"], plain["occupancy"]) == ("plain", 0, 1)
    assert (staged["name"], staged["arch"]) == ("void staged<10000>(float*)", "sm_86")
    assert (staged["shared_bytes"], staged["stack_bytes"]) == (40000, 128)
    assert (staged["occupancy"], staged["limited_by"]) == (pytest.approx(1 / 3), ["shared memory"])


def test_with_no_file_it_takes_the_suites_kernels(cli):
    rows = cli("kernels", "--compiler", "nvrtc", "--format", "json").json["kernels"]
    assert {"take_nothing", "take_512_pointers"} <= {row["name"] for row in rows}


def test_a_compile_error_is_shown_as_given(cli):
    Path("bad.cu").write_text("__global__ void k() {\n  absent();\n}\n")
    done = cli("kernels", "bad.cu", "--compiler", "nvrtc")
    assert done.status == 2
    assert 'bad.cu(2): error: identifier "absent" is undefined\n' in done.err


def test_saved_logs_old_and_new(cli):
    Path("log").write_bytes((OLD_LOG + NEW_LOG).encode("utf-16"))
    old, new = cli("kernels", "--log", "log", "--format", "json").json["kernels"]
    assert (old["name"], old["shared_bytes"], old["stack_bytes"], old["occupancy"]) == (
        "old(float*)",
        24,
        12,
        None,
    )
    assert [new[f"{key}_bytes"] for key in ("shared", "stack", "spill_store", "spill_load")] == [
        0,
        96,
        88,
        92,
    ]
    assert (new["occupancy"], new["limited_by"]) == (0.25, ["registers"])
    assert "a device function" in new["reason"]
    for length in (150, -8):
        Path("log").write_text(NEW_LOG[:length])
        assert "cut short" in cli("kernels", "--log", "log").err
    Path("log").write_text(
        NEW_LOG.replace("barriers,", "barriers, 256 bytes cumulative stack size,")
    )
    assert (
        cli("kernels", "--log", "log", "--format", "json").json["kernels"][0]["stack_bytes"] == 256
    )
    assert "would replace" in cli("kernels", "--log", "log", "--occupancy-file", "log").err


def test_a_simulator_gets_its_file_and_variables(cli, source):
    Path("results/macsim").mkdir(parents=True)
    Path("results/macsim/earlier").write_text("kept")
    code = """
import os, pathlib, sys
names = "KERNEL_INFO_PATH", "TRACE_PATH", "USE_KERNEL_NAME", "COMPUTE_VERSION"
pathlib.Path("seen").write_text("|".join([*map(os.getenv, names), *sys.argv[1:]]))
sys.exit(5)
"""
    flags = ("--compiler", "nvrtc", "--occupancy-file", "occupancy.txt")
    assert cli("kernels", *source, *flags, "--", sys.executable, "-c", code, "$HOME; x").status == 5
    assert (
        Path("seen").read_text()
        == f"{Path.cwd()}/occupancy.txt|{Path.cwd()}/results/macsim/|1|9.0|$HOME; x"
    )
    assert re.fullmatch(
        r"plain \d+ 0\n_Z6stagedILi10000EEvPf \d+ 40000\n", Path("occupancy.txt").read_text()
    )
    assert [file.read_text() for file in Path("results").glob("macsim.*/*")] == ["kept"]


def test_occupancy_equals_nvidias_calculator(tmp_path, monkeypatch):
    include, program = header("cuda_occupancy.h").parent, tmp_path / "calculator"
    compiler = os.environ.get("CXX") or shutil.which("c++")
    subprocess.run(
        [compiler, "-xc++", "-", f"-I{include}", "-o", program],
        input=CALCULATOR,
        text=True,
        check=True,
    )
    version = int(re.search(r"#define CUDA_VERSION (\d+)", (include / "cuda.h").read_text())[1])
    known = [50, 52, 61, 70, 101, *choose_compiler("nvrtc", [], []).architectures]
    known += [107] if version >= 13040 else []
    grid = list(
        itertools.product(
            known, (1, 32, 33, 96, 256, 400, 768, 1024), (0, 8, 33, 40, 65, 72, 168, 255),
            (0, 1, 3000, 7169, 20000, 49152, 49153), (0, 1, 3, 16),
        )
    )  # fmt: skip
    if version < 13030:  # NVIDIA then changed the number of sm_103's barriers
        older = MULTIPROCESSORS[103]._replace(barriers_per_block=2)
        monkeypatch.setitem(MULTIPROCESSORS, 103, older)
    lines = (
        f"{cc} {MULTIPROCESSORS[cc].threads} {MULTIPROCESSORS[cc].shared_kib} "
        f"{' '.join(map(str, rest))}"
        for cc, *rest in grid
    )
    answers = subprocess.check_output([program], input="\n".join(lines), text=True).splitlines()
    for point, answer in zip(grid, answers, strict=True):
        blocks, factors = map(int, answer.split())
        found = occupancy(*point)
        own = sum(FACTORS[name] for name in found.limited_by)
        # Where barriers alone set the limit, NVIDIA's flags also keep the runner-up.
        assert (found.blocks, own) == (blocks, 16 if own == 16 else factors), point


def test_multiprocessor_limits_equal_cccls():
    text = header("cccl/cuda/__device/arch_traits.h").read_text()
    limits = {}
    for cc, body in re.findall(
        r"arch_traits<arch_id::sm_(\d+)>\(\) noexcept\s*\{(.*?)\n\}", text, re.S
    ):
        like = re.search(r"arch_traits<arch_id::sm_(\d+)>", body)
        own = re.findall(r"max_(threads|blocks|shared_memory)_per_multiprocessor\s*= (\d+)", body)
        limits[int(cc)] = (limits[int(like[1])] if like else {}) | {k: int(v) for k, v in own}
    for cc in choose_compiler("nvrtc", [], []).architectures:
        assert MULTIPROCESSORS[cc][:3] == tuple(
            limits[cc][k] for k in ("threads", "blocks", "shared_memory")
        ), cc


@pytest.mark.parametrize(("number", "blocks"), [(100, 16), (103, 8), (107, 4)])
def test_barriers_limit_blocks_as_in_cuda_13_5(number, blocks):
    found = occupancy(number, block_size=32, registers=8, shared=0, barriers=4)
    assert (found.blocks, found.limited_by) == (blocks, ["barriers"])


def test_nvrtc_finds_the_headers_of_an_inactive_environment_and_of_cuda_home(cli, monkeypatch):
    header("cccl/cuda/std/cstdint")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    Path("home/include").mkdir(parents=True)
    Path("home/include/own.h").touch()
    Path("k.cu").write_text("#include <cuda/std/cstdint>\n#include <own.h>\n__global__ void k() {}")
    done = cli("kernels", "k.cu", "--compiler", "nvrtc", CUDA_HOME=Path("home").absolute())
    assert done.status == 0, done.err
