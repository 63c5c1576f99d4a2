"""Tracing copies of a user's script."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cuda_overhead_marks
from cuda_overhead.bench.drivers import choose_driver
from cuda_overhead.bench.model import Launch
from cuda_overhead.host.guard.session import EVERYWHERE, Writes
from cuda_overhead.host.stage import NO_KERNELS, staged
from cuda_overhead.output import Document, Messages, json_bytes
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.installation import built_file
from cuda_overhead.support.safe_writes import write_together
from cuda_overhead.traces.events import Trace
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
    """Make a job and a folder for each copy. The copies take the devices in turn."""
    # Only the helper goes on the script's path: our other packages could hide the user's.
    helper = folder.absolute() / "helper"
    helper.mkdir()
    shutil.copy(cuda_overhead_marks.__file__, helper / "cuda_overhead_marks.py")
    jobs = []
    search = os.pathsep.join(filter(None, [given.get("PYTHONPATH"), str(helper)]))
    for number in range(copies):
        own = folder / f"process-{number}"
        own.mkdir()
        environment = {
            **given,
            "PYTHONPATH": search,
            "BENCHMARK_PY": "1",
            "BENCHMARK_OUTPUT_DIR": str(own.absolute()),
            "CUDA_OVERHEAD_MARKS": str(built_file("libmarks.so")),
        }
        if devices:
            environment["CUDA_VISIBLE_DEVICES"] = devices[number % len(devices)]
        jobs.append(Job(command, environment, own))
    return jobs


@dataclass(frozen=True)
class ScriptTracer:
    """Runs copies of a script side by side under nsys."""

    nsys: Path
    driver: str  # auto, gpu or host
    copies: int
    devices: Sequence[str]
    allowed_writes: Sequence[Path]
    inherit: Sequence[str]
    keep_report: bool

    def trace(
        self, command: Sequence[str], script_folder: Path, output_dir: Path, summariser: Summariser
    ) -> Document:
        """Trace the command, save a summary of each copy and one of all, and return the latter."""
        folder = new_folder(output_dir, "script")
        traces = self._record(command, script_folder, folder)
        for own, trace in traces.items():
            if not (len(trace.ranges) or len(trace.calls) or len(trace.work)):
                raise MeasurementError(
                    f"the trace in {own} is empty: the script made no CUDA call and marked no "
                    "range. See its output.txt there."
                )
        try:
            for own, trace in traces.items():
                write_together({own / "benchmark.json": json_bytes(summariser.document([trace]))})
        except InputError as error:
            raise InputError(
                f"{error} The trace is kept: use `cuda-overhead trace read`."
            ) from None
        document = summariser.document(list(traces.values()))
        write_together({folder / "benchmark.json": json_bytes(document)})
        return document

    def _record(
        self, command: Sequence[str], script_folder: Path, folder: Path
    ) -> dict[Path, Trace]:
        """Run the copies, and return the trace of each by its folder."""
        messages = Messages()
        environment = dict(os.environ)
        writes = EVERYWHERE
        with ExitStack() as stack:
            if choose_driver(self.driver, Launch()).kind == "host":
                stage = stack.enter_context(staged("tracing"))

                @stack.callback
                def warn_of_findings() -> None:
                    for sentence in stage.findings().sentences():
                        messages.warn(sentence)

                environment = stage.environment(environment)
                writes = Writes(self.allowed_writes, [script_folder]).also(folder, *stage.outputs)
                messages.say(NO_KERNELS)
            jobs = script_jobs(command, self.copies, self.devices, folder, environment)
            messages.say(f"Tracing into {folder}")
            exports = profile(self.nsys, jobs, self.inherit, self.keep_report, messages.say, writes)
            return {
                job.folder: read_export(export) for job, export in zip(jobs, exports, strict=True)
            }
