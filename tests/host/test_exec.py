"""`exec`, and the host driver as programs see it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / "tests" / "programs"
CHECKS = re.findall(r"^def (check_\w+)", (PROGRAMS / "driver_checks.py").read_text(), re.M)
EXEC = [sys.executable, "-m", "cuda_overhead", "exec"]
START = "from cuda.bindings.driver import *; cuInit(0); cuCtxCreate(None, 0, 0); "


def run(*command, flags=(), **settings):
    words = [*EXEC, *flags, "--", *map(str, command)]
    return subprocess.run(words, capture_output=True, text=True, **settings)


@pytest.fixture(scope="module", params=[[], ["--strict"]], ids=["plain", "strict"])
def outcomes(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("checks") / "found.json"
    flags = [*request.param, "--allow-writes", file]
    done = run(sys.executable, PROGRAMS / "driver_checks.py", file, flags=flags)
    assert done.returncode == 0, done.stderr
    return json.loads(file.read_text())


@pytest.mark.parametrize("name", CHECKS)
def test_the_driver_does_as_the_header_says(outcomes, name):
    assert outcomes[name] is None, outcomes[name]


def test_streams_and_status_are_the_programs():
    done = run("sh", "-c", "cat; echo wrong >&2; exit 7", input="--strict\n")
    assert (done.returncode, done.stdout) == (7, "--strict\n")
    assert done.stderr.count("kernels do not run") == 1 and done.stderr.endswith("wrong\n")


def test_a_signal_reaches_the_program_and_its_death_is_ours():
    assert run("sh", "-c", "kill -SEGV $$").returncode == -signal.SIGSEGV
    code = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*EXEC, "--", "sh", "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == 9


@pytest.mark.parametrize(("command", "status"), [([], 2), (["no-such-program"], 127), (["/"], 126)])
def test_a_command_that_cannot_run(command, status):
    done = run(*command)
    assert done.returncode == status and "error: " in done.stderr and "Traceback" not in done.stderr


def test_what_a_grandchild_could_not_do_is_named():
    code = START + "cuIpcCloseMemHandle(1); cuIpcCloseMemHandle(1); cuMemFree(8)"
    plain, strict = (
        run("sh", "-c", '"$0" -I -c "$1"; true', sys.executable, code, flags=f)
        for f in ([], ["--strict"])
    )
    assert plain.stderr.count("does not support cuIpcCloseMemHandle.") == 1
    assert "cuMemFree" not in plain.stderr and "cuMemFree failed, because" in strict.stderr


def test_a_library_with_the_runtime_built_in_is_named():
    done = run(sys.executable, "-c", "from cuda.bindings import runtime; runtime.cudaFree(0)")
    assert "cuda.bindings.runtime cannot work without a GPU" in done.stderr


def test_the_users_sitecustomize_runs_and_cache_folders_become_ours(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own')")
    code = """import os; print(os.environ['TRITON_CACHE_DIR'])
os.environ['TORCHINDUCTOR_CACHE_DIR'] = '/kept'; print(os.environ['TORCHINDUCTOR_CACHE_DIR'])"""
    given = os.environ | {"TRITON_CACHE_DIR": "/kept"}
    done = run(
        "sh",
        "-c",
        'PYTHONPATH="$PYTHONPATH:$2" "$0" -c "$1"',
        sys.executable,
        code,
        tmp_path,
        env=given,
    )
    first, *folders = done.stdout.split()
    assert (
        first == "own"
        and [f.startswith(given["CUDA_OVERHEAD_CACHE"]) for f in folders] == [True] * 2
    )


def test_the_runtime_serves_a_program_in_cpp(tmp_path):
    headers = next(Path(sys.prefix).glob("lib/*/site-packages/nvidia/cu13/include"))
    compiler, program = os.environ.get("CXX", "g++"), tmp_path / "program"
    flags = [f"-I{headers}", f"-I{ROOT / 'cpp/host_runtime'}", "-l:libcudart.so.13", "-o", program]
    built = run(
        "sh", "-c", '"$0" -L"${LIBRARY_PATH%%:*}" "$@"', compiler, PROGRAMS / "runtime.cpp", *flags
    )
    assert built.returncode == 0, built.stderr
    done = run(program)
    assert (done.returncode, done.stdout) == (0, "NVIDIA H100 (host driver), out of memory\n")
    assert "does not support cudaIpcCloseMemHandle." in done.stderr


@pytest.mark.sanitizer
def test_threads_under_thread_sanitizer(tmp_path):
    flags = "-fsanitize=thread -O0"
    configure = [
        "cmake",
        "-S",
        ROOT / "cpp",
        "-B",
        tmp_path,
        "-GNinja",
        f"-DCMAKE_CXX_FLAGS={flags}",
    ]
    subprocess.run(
        [*configure, "-DCMAKE_BUILD_TYPE=None", f"-DPython_EXECUTABLE={sys.executable}"], check=True
    )
    subprocess.run(["ninja", "-C", tmp_path, "host_driver_program", "host_driver_fast"], check=True)
    headers = re.search(r"CUDA_HEADERS:PATH=(.*)", (tmp_path / "CMakeCache.txt").read_text())[1]
    source, program = PROGRAMS / "threads.cpp", tmp_path / "threads"
    link = [f"-I{headers}", f"-L{tmp_path}/host_driver/fast", "-l:libcuda.so.1", "-o", program]
    subprocess.run([os.environ.get("CXX", "g++"), *flags.split(), source, *link], check=True)
    # Its shadow memory does not fit every kernel's random layout.
    fixed = ["setarch", "-R"] if shutil.which("setarch") else []
    for build, arguments in ("program", ["contents"]), ("fast", []):
        path = {"LD_LIBRARY_PATH": f"{tmp_path}/host_driver/{build}:{sys.prefix}/lib"}
        done = subprocess.run(
            [*fixed, program, *arguments], env=os.environ | path, capture_output=True
        )
        assert (done.returncode, done.stderr.decode()) == (0, "")


def test_a_signal_to_the_group_arrives_once():
    code = """import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [15]); print(flush=True)
signal.sigwait([15]); sys.exit(bool(signal.sigtimedwait([15], 0.3)))"""
    command = [*EXEC, "--", sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGTERM)
    assert process.returncode == 0


def test_it_nests_and_waits_for_a_child_that_outlives_the_program():
    later = '(sleep 1; "$0" -c "$1") &'
    done = run(
        *EXEC, "--", "sh", "-c", later, sys.executable, START + "print(cuMemAlloc(1)[0].name)"
    )
    assert done.stdout == "CUDA_SUCCESS\n" and "Error" not in done.stderr


@pytest.mark.parametrize(("flags", "survives"), [([], False), (["--allow-writes"], True)])
def test_a_daemon_is_stopped_unless_it_may_write_anywhere(flags, survives):
    done = run("sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!", flags=flags)
    daemon = int(done.stdout)
    assert psutil.pid_exists(daemon) == survives
    assert ("left sleep running" in done.stderr) != survives
    if survives:
        os.kill(daemon, signal.SIGKILL)
