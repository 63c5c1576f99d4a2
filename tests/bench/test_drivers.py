"""Choosing a driver. Each test puts its own libcuda.so.1 first on the library path."""

import sys
from pathlib import Path

import pytest

from cuda_overhead.bench.drivers import decide
from cuda_overhead.bench.protocol import SystemDriver
from cuda_overhead.support.errors import MeasurementError

SMOKE = ("run", "--debug-single-value", "-b", "launch_16_args")


def test_no_driver_falls_back_unless_a_gpu_was_asked_for():
    assert decide("auto", SystemDriver("missing")).kind == "host"
    with pytest.raises(MeasurementError, match="needs a GPU"):
        decide("gpu", SystemDriver("missing"))


def test_a_driver_with_a_device_is_used(cli, disguised_driver):
    done = cli("run", "--debug-single-value", "--format", "json", LD_LIBRARY_PATH=disguised_driver)
    assert (done.status, done.json["driver"]) == (0, "gpu"), done.err


def test_no_device_falls_back():
    choice = decide("auto", SystemDriver("loaded", status=100))
    assert choice.announcement.startswith("Using the host driver, because the NVIDIA driver sees")


def test_nvidias_real_library_without_a_device(cli):
    folder = Path(sys.prefix, "cuda-compat")
    if not folder.exists():
        pytest.skip("needs conda-forge's cuda-compat")
    done = cli(*SMOKE, LD_LIBRARY_PATH=folder, CUDA_VISIBLE_DEVICES="")
    assert done.status == 0
    assert "\nDriver: host, because the NVIDIA driver sees no device" in done.out


@pytest.mark.parametrize(("code", "remedy"), [(803, "Reboot"), (34, "stubs"), (999, "nvidia-smi")])
def test_a_broken_driver_is_an_error(cli, disguised_driver, code, remedy):
    fault = f"cuInit:always:1:{code}"
    done = cli(*SMOKE, LD_LIBRARY_PATH=disguised_driver, CUDA_OVERHEAD_HOST_FAULT=fault)
    assert (done.status, done.out) == (3, "")
    assert remedy in done.err


def test_a_damaged_library_is_an_error(cli, tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(b"not a library" * 100)
    done = cli(*SMOKE, LD_LIBRARY_PATH=tmp_path)
    assert done.status == 3
    assert "does not load" in done.err


def test_a_driver_older_than_nvrtc_is_an_error(smoke):
    done = smoke("-b", "device_get", CUDA_OVERHEAD_HOST_VERSION="11080")
    assert done.status == 3
    assert "Update the NVIDIA driver" in done.err


def test_a_preloaded_driver_is_not_taken_for_the_host_driver(smoke, disguised_driver):
    done = smoke("-b", "device_get", LD_PRELOAD=disguised_driver / "libcuda.so.1")
    assert done.status == 3
    assert "LD_PRELOAD" in done.err
