"""Tracing copies of a user's script."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import cuda_overhead_marks
from cuda_overhead.bench.drivers import choose_driver
from cuda_overhead.bench.model import Launch
from cuda_overhead.cli.commands.trace.script import Options
from cuda_overhead.host.guard.session import EVERYWHERE, Writes
from cuda_overhead.host.stage import NO_KERNELS, staged
from cuda_overhead.output import Messages, json_bytes, show
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.installation import built_file
from cuda_overhead.support.safe_writes import write_together
from cuda_overhead.support.tools import require_python, require_script, require_tool
from cuda_overhead.traces.nsys.export import read_export
from cuda_overhead.traces.nsys.run import Job, new_folder, profile
from cuda_overhead.traces.summariser import Summariser


def script_jobs(
    command: Sequence[str],
    copies: int,
    devices: Sequence[str],
    folder: Path,
    given: Mapping[str, str],
) -> list[Job]:
    """The copies take the devices in turn."""
    # Only the helper goes on the script's path: our other packages could hide the user's.
    (helper := folder.absolute() / "helper").mkdir()
    shutil.copy(cuda_overhead_marks.__file__, helper / "cuda_overhead_marks.py")
    jobs, search = [], os.pathsep.join(filter(None, [given.get("PYTHONPATH"), str(helper)]))
    for number in range(copies):
        (own := folder / f"process-{number}").mkdir()
        environment = {
            **given,
            "PYTHONPATH": search,
            "BENCHMARK_PY": "1",
            "BENCHMARK_OUTPUT_DIR": str(own.absolute()),
            "CUDA_OVERHEAD_MARKS": str(built_file("libmarks.so")),
            **({"CUDA_VISIBLE_DEVICES": devices[number % len(devices)]} if devices else {}),
        }
        jobs.append(Job(command, environment, own))
    return jobs


def execute(options: Options) -> int:
    command = [
        str(require_python(options.python)),
        str(require_script(options.script)),
        *options.rest,
    ]
    summariser = Summariser(options.summary)
    nsys, folder = require_tool("nsys", options.nsys), new_folder(options.output_dir, "script")
    copies, given, messages = (
        options.processes or len(options.devices) or 1,
        dict(os.environ),
        Messages(),
    )
    writes = EVERYWHERE
    with ExitStack() as stack:
        if choose_driver(options.driver, Launch()).kind == "host":
            stage = stack.enter_context(staged("tracing"))
            stack.callback(lambda: list(map(messages.warn, stage.findings().sentences())))
            given = stage.environment(given)
            writes = Writes(options.allowed, [options.script.parent]).also(folder, *stage.outputs)
            messages.say(NO_KERNELS)
        jobs = script_jobs(command, copies, options.devices, folder, given)
        messages.say(f"Tracing into {folder}")
        exports = profile(nsys, jobs, options.inherit, options.keep_report, messages.say, writes)
        traces = list(map(read_export, exports))
    for job, trace in zip(jobs, traces, strict=True):
        if not (len(trace.ranges) or len(trace.calls) or len(trace.work)):
            raise MeasurementError(
                f"the trace in {job.folder} is empty: the script made no CUDA call and marked no "
                "range. See its output.txt there."
            )
    try:
        for job, trace in zip(jobs, traces, strict=True):
            write_together(
                {job.folder / "benchmark.json": json_bytes(summariser.document([trace]))}
            )
    except InputError as error:
        raise InputError(f"{error} The trace is kept: use `cuda-overhead trace read`.") from None
    document = summariser.document(traces)
    write_together({folder / "benchmark.json": json_bytes(document)})
    return show(document, options.format)
