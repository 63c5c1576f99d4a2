"""`trace script`: tracing a Python program under Nsight Systems."""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.cli import flags, shared
from cuda_overhead.cli.commands.trace import KEEP_REPORT, SummaryOptions

EXAMPLE = "cuda-overhead trace script train.py --python .venv/bin/python --devices 0,1 -- --lr 0.1"


def _devices(text: str) -> list[str]:
    devices = [device.strip() for device in text.split(",")]
    if not all(re.fullmatch(r"[0-9]+|(GPU|MIG)-[\w/-]+", device) for device in devices):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of devices such as 0,1")
    return devices


class Options(NamedTuple):
    script: Path = flags.path(metavar="SCRIPT.py")
    python: Path | None = shared.PYTHON
    processes: int | None = flags.number(
        "--processes", most=256, help="copies to run side by side (default: one a device)"
    )
    devices: list[str] = flags.plain(
        "--devices",
        type=_devices,
        default=[],
        metavar="0,1",
        help="the copies take these in turn",
    )
    driver: str = shared.DRIVER
    allowed: list[Path] = shared.ALLOW_WRITES
    inherit: list[str] = shared.inherit_flag(
        "nsys, whose report stores them. The script gets them all anyway"
    )
    keep_report: bool = KEEP_REPORT
    output_dir: Path = shared.OUTPUT_DIR
    summary: SummaryOptions = flags.NESTED
    nsys: Path | None = shared.NSYS
    format: str = shared.FORMAT
    rest: list[str] = flags.AFTER_DASHES


def execute(options: Options) -> int:
    from cuda_overhead.output import show
    from cuda_overhead.support.tools import require_python, require_script, require_tool
    from cuda_overhead.traces.script import ScriptTracer
    from cuda_overhead.traces.summariser import Summariser

    command = [
        str(require_python(options.python)),
        str(require_script(options.script)),
        *options.rest,
    ]
    summariser = Summariser(**options.summary._asdict())
    tracer = ScriptTracer(
        nsys=require_tool("nsys", options.nsys),
        driver=options.driver,
        copies=options.processes or len(options.devices) or 1,
        devices=options.devices,
        allowed_writes=options.allowed,
        inherit=options.inherit,
        keep_report=options.keep_report,
    )
    document = tracer.trace(command, options.script.parent, options.output_dir, summariser)
    return show(document, options.format)
