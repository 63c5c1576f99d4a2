"""Running the user's program on the host driver, with the profiler inside it."""

import json
import os
import signal
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuda_overhead.cli.commands.profile import Options
from cuda_overhead.host.guard.session import Writes, guarded
from cuda_overhead.host.stage import staged
from cuda_overhead.profiler.fallback import framework_cause, missing_cuda
from cuda_overhead.profiler.record import Recording, prepare_record, read_record
from cuda_overhead.profiler.summary import shown_path
from cuda_overhead.support import programs
from cuda_overhead.support.errors import Interrupted, MeasurementError
from cuda_overhead.support.installation import built_file, cache_folder

# Loads the folder as a package of its own, so that the program's search path gains nothing of ours.
_START = """\
import sys, types
if sys.version_info < (3, 10): sys.exit("profiling needs Python 3.10 or later")
loaded, own, sys.path[:] = set(sys.modules), sys.path[:], filter(None, sys.path)
sys.modules["_cuda_overhead"] = package = types.ModuleType("_cuda_overhead")
package.__path__ = [sys.argv.pop(1)]
from _cuda_overhead.run import main
sys.path[:] = own
main(loaded)
"""


@dataclass
class Outcome:
    recording: Recording
    ending: dict[str, Any]  # what the program wrote as it ended, if it got to
    problem: str | None
    warnings: list[str]
    interrupt: Interrupted | None
    without_cuda: str | None  # the error, if the program did not use CUDA


def _where(recording: Recording) -> str:
    lines = Counter((place.file, place.line) for place in recording.recent if place.file)
    return "".join(f" at {shown_path(file)}:{line}" for (file, line), _ in lines.most_common(1))


def _problem(status: int | None, timeout: float | None, recording: Recording) -> str | None:
    if status is None:
        return (
            f"The program was stopped after {timeout:g} s{_where(recording)}. Kernels do not run "
            "here, so a loop that waits for a kernel's result never ends."
        )
    if status < 0:
        return f"The program crashed ({signal.strsignal(-status)})."
    return f"The program exited with status {status}." if status else None


def run_program(options: Options, python: Path, warn: Callable[[str], None]) -> Outcome:
    with (
        staged("program") as stage,
        programs.nameless_file() as record,
        tempfile.NamedTemporaryFile(prefix="cuda-overhead-") as ending,
    ):
        job = {
            "library": str(built_file("libprofiler.so")),
            "record": f"/proc/{os.getpid()}/fd/{record.fileno()}",
            "ending": ending.name,
            "script": options.script and str(options.script.absolute()),
            "given": str(options.script or "-m"),
            "module": options.module,
            "arguments": options.rest,
            "step": options.step,
            "warmup": 1 if options.warmup is None else options.warmup,
            "generated": [f"{cache_folder()}/"],
        }
        status, interrupt = None, None
        project = [options.script.absolute().parent] if options.script else []
        writes = Writes(options.allowed, project).also(*stage.outputs, Path(ending.name))
        with (
            programs.shared(json.dumps(job).encode()) as path,
            guarded(writes, warn, prepare_record(record)) as guard,
        ):
            command = [python, "-c", _START, Path(__file__).with_name("agent"), path]
            program = guard.wrap(command, stage.environment(os.environ))
            try:
                status = programs.run_to_errors(program, options.timeout)
            except Interrupted as stop:
                interrupt = stop
        written = json.loads(ending.read() or b"{}")
        if not (recording := read_record(record, written.get("maps", ""))):
            raise interrupt or MeasurementError(
                f"the profiler did not start in {python}. Give --python a CPython of 3.10 or later."
            )
        warnings = (findings := stage.findings()).sentences()
        calls = {name for uses in recording.uses for use in uses.values() for name in use.calls}
        cause = framework_cause(findings, written.get("frameworks", {}))
        if (without_cuda := missing_cuda(calls, findings, cause)) and cause:
            warnings.append(cause)  # it may be why the program failed
        if findings.processes() > bool(calls):
            warnings.append("Other processes used CUDA too. Only the first one is profiled.")
    problem = (
        "The program was interrupted."
        if interrupt
        else _problem(status, options.timeout, recording)
    )
    return Outcome(recording, written, problem, warnings, interrupt, without_cuda)
