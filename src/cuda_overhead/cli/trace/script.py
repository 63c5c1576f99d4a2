"""Profile a Python program. Its own arguments go after --."""

import argparse
import re
import sys
from pathlib import Path

from cuda_overhead.cli import options as shared
from cuda_overhead.cli.trace import summaries
from cuda_overhead.errors import InputError, MeasurementError

EXAMPLE = "cuda-overhead trace script train.py --python .venv/bin/python --devices 0,1 -- --lr 0.1"


def _devices(text: str) -> list[str]:
    devices = [device.strip() for device in text.split(",")]
    if not all(re.fullmatch(r"[0-9]+|(GPU|MIG)-[\w/-]+", device) for device in devices):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of devices such as 0,1")
    return devices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", type=Path, metavar="SCRIPT.py")
    parser.add_argument("--python", type=Path, metavar="PATH", help="default: this interpreter")
    parser.add_argument(
        "--processes",
        type=shared.at_least(1, 256),
        metavar="N",
        help="copies to run side by side (default: one a device)",
    )
    parser.add_argument(
        "--devices", type=_devices, default=[], metavar="0,1", help="the copies take these in turn"
    )
    shared.add_inherit(parser, "nsys, whose report stores them. The script gets them all anyway")
    shared.add_output_dir(parser)
    summaries.add_arguments(parser)
    parser.set_defaults(rest=[])


def execute(options: argparse.Namespace) -> int:
    from cuda_overhead.nsight.export import read_export
    from cuda_overhead.nsight.nsys import new_folder, profile
    from cuda_overhead.nsight.scripts import script_command, script_jobs
    from cuda_overhead.report.progress import Messages
    from cuda_overhead.report.render import render, to_json
    from cuda_overhead.results.safe import write_together
    from cuda_overhead.tools import require_tool

    command = script_command(options.script, options.python, options.rest)
    summariser = summaries.Summariser.from_options(options)
    nsys, folder = require_tool("nsys", options.nsys), new_folder(options.output_dir, "script")
    copies = options.processes or len(options.devices) or 1
    jobs = script_jobs(command, copies, options.devices, folder)
    Messages().say(f"Tracing into {folder}")
    exports = profile(nsys, jobs, options.inherit_environ, Messages().warn)
    traces = [read_export(export) for export in exports]
    for job, trace in zip(jobs, traces, strict=True):
        if not (len(trace.ranges) or len(trace.calls) or len(trace.work)):
            raise MeasurementError(
                f"the trace in {job.folder} is empty: the script made no CUDA call and marked no "
                "range. See its output.txt there."
            )
    try:
        for job, trace in zip(jobs, traces, strict=True):
            write_together({job.folder / "benchmark.json": to_json(summariser.report([trace]))})
    except InputError as error:
        raise InputError(f"{error} The trace is kept: use `cuda-overhead trace read`.") from None
    report = summariser.report(traces)
    write_together({folder / "benchmark.json": to_json(report)})
    render(report, options.format, sys.stdout)
    return 0
