"""`kernels` on separate compilation, parallel builds and launch bounds."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.kernels.ptxas import demangle, parse_log
from cuda_overhead.support.tools import find_tool

INPUTS = Path(__file__).parents[1] / "data" / "inputs"
BOUNDED = """
__global__ void __launch_bounds__(32) narrow(int* p) { *p = 1; }
__global__ void __launch_bounds__(512) wide(int* p) { *p = 2; }
"""


def block(name, registers, arch="sm_80"):
    return [
        f"ptxas info    : Compiling entry function '{name}' for '{arch}'",
        f"ptxas info    : Function properties for {name}",
        f"    {8 * registers} bytes stack frame, 0 bytes spill stores, 0 bytes spill loads",
        f"ptxas info    : Used {registers} registers, used 0 barriers",
    ]


@pytest.fixture
def figures(cli):
    def run(keys, *arguments):
        done = cli("kernels", *arguments, "--format", "json")
        assert done.status == 0, done.err
        return [tuple(row[key] for key in keys.split()) for row in done.json["kernels"]]

    return run


@pytest.mark.parametrize("name", ["nvlink-overrides-ptxas", "nvlink-only"])
def test_the_linkers_figures_count(figures, name):
    flags = ["--log", INPUTS / f"{name}.log", *["--arch", "sm_80"] * name.endswith("only")]
    assert figures("registers shared_bytes occupancy", *flags) == [(238, 24000, 0.125)]


def test_each_target_is_linked_apart_and_reserved_memory_is_not_the_kernels(figures):
    lines = [*block("k", 24), *block("k", 24, "sm_90")]
    for arch, registers, shared in ("sm_80", 44, 4000), ("sm_90", 46, 5024):
        lines += [
            f"nvlink info    : Function properties for 'k': (target: {arch})",
            f"nvlink info    : used {registers} registers, used 1 barriers, 168 stack, "
            f"{shared} bytes smem, 0 bytes lmem (target: {arch})",
        ]
    Path("log").write_text("\n".join(lines))
    assert figures("arch registers shared_bytes stack_bytes", "--log", "log") == [
        ("sm_80", 44, 4000, 168),
        ("sm_90", 46, 4000, 168),
    ]


def test_a_real_linked_build_equals_the_whole_program(figures):
    if not (nvcc := find_tool("nvcc")):
        pytest.skip("needs nvcc")
    Path("k.cu").write_text(
        "static __global__ void k(int* p) { __shared__ int s[1000]; s[*p] = 1; *p = s[3]; }\n"
        "int main() { k<<<1, 1>>>(0); }"
    )
    command = [nvcc, "-arch=sm_90", "-rdc=true", "-dlink", "-Xnvlink=-v", "-Xptxas=-v", "k.cu"]
    Path("log").write_bytes(subprocess.check_output(command, stderr=subprocess.STDOUT))
    assert figures("name shared_bytes", "--log", "log") == [("k(int*)", 4000)]


def test_a_static_kernel_has_its_plain_name():
    assert demangle("__nv_static_25__1751c1ad_4_a_cu_f216f1fa__Z4nonePf") == "none(float*)"


def test_an_overlap_loses_only_the_kernels_that_it_leaves_in_doubt(cli, figures):
    assert figures("registers", "--log", INPUTS / "ptxas-parallel-build.log") == [
        (12,),
        (20,),
        (40,),
    ]
    mixed = [line for pair in zip(block("b", 20), block("c", 40), strict=True) for line in pair]
    Path("log").write_text("\n".join([*block("a", 12), *mixed, *block("d", 8)]))
    assert figures("name registers", "--log", "log") == [("a", 12), ("d", 8)]
    assert "the lines of b, c, so those are left out" in cli("kernels", "--log", "log").err
    assert cli("kernels", "--log", "log", "--occupancy-file", "out").status == 2


@given(st.permutations([0, 1, 2] * 8))
def test_no_order_of_three_compilers_lines_gives_a_wrong_figure(turns):
    truth = {("a", "sm_80"): 1, ("a", "sm_90"): 2, ("b", "sm_80"): 3}
    truth |= {("c", "sm_80"): 4, ("c", "sm_90"): 5, ("d", "sm_80"): 6}
    blocks = [block(name, registers, arch) for (name, arch), registers in truth.items()]
    compilers = [iter(blocks[n] + blocks[n + 3]) for n in range(3)]
    found = parse_log("\n".join(next(compilers[turn]) for turn in turns))
    assert len(found) == 6
    for kernel in found:
        registers = truth[kernel.mangled_name, kernel.arch]
        assert kernel.registers == (None if kernel.mixed else registers)
        assert kernel.stack_bytes in (None, 8 * registers)


@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_occupancy_keeps_within_the_launch_bounds(figures, compiler):
    if compiler == "nvcc" and not find_tool("nvcc"):
        pytest.skip("needs nvcc")
    Path("k.cu").write_text(BOUNDED)
    arguments = "block_size occupancy limited_by", "k.cu", "--compiler", compiler
    assert figures(*arguments) == [(32, 0.5, ["blocks"]), (256, 1, ["warps"])]
    assert figures(*arguments, "--block-size", "512") == [
        (512, 0, ["launch bounds"]),
        (512, 1, ["warps"]),
    ]


def test_separate_compilation_without_the_linkers_lines_is_warned_of(cli):
    lines = (INPUTS / "nvlink-overrides-ptxas.log").read_text().splitlines(keepends=True)
    Path("log").write_text("".join(line for line in lines if "nvlink" not in line))
    report = cli("kernels", "--log", "log", "--format", "json").json
    assert "-Xnvlink -v" in report["warnings"][0]
    assert "may leave out" in report["kernels"][0]["reason"]


@pytest.mark.parametrize(("last", "spills"), [("", ["before"]), ("Compile time = 1 ms", ["after"])])
def test_a_function_that_is_compiled_apart_may_be_any_callers(last, spills):
    function = ["Function properties for f", "8 bytes stack frame, 8 bytes spill stores", last]
    found = parse_log("\n".join([*block("before", 8), *function, *block("after", 24)]))
    assert [kernel.mangled_name for kernel in found if kernel.callee_spills] == spills
    assert any(kernel.unlinked for kernel in found) == bool(last)


def test_a_log_that_names_no_architecture_takes_just_one(cli):
    done = cli("kernels", "--log", INPUTS / "nvlink-only.log", "--arch=sm_80", "--arch=sm_90")
    assert (done.status, "just one --arch" in done.err) == (2, True)
