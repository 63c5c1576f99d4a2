"""Running nsys, and opening its files."""

import contextlib
import json
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cuda_overhead.commands.ncu.report import REPORT_SUFFIXES
from cuda_overhead.commands.trace.events import Trace
from cuda_overhead.commands.trace.export import SQLITE_MAGIC, read_export
from cuda_overhead.commands.trace.secrets import LOADER_VARIABLES, allowed_environment, screen
from cuda_overhead.support import programs
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.files import first_bytes
from cuda_overhead.support.installation import built_file
from cuda_overhead.support.programs import Process
from cuda_overhead.support.tools import require_tool

_FLAGS = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", "--export=sqlite"]
REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path  # new and empty, so that no earlier report can be taken for this one


def new_folder(output_dir: Path, kind: str) -> Path:
    parent = output_dir / "results" / "traces"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        stamp = f"{datetime.now():%Y%m%d-%H%M%S}-{kind}-"
        folder = parent / Path(tempfile.mkdtemp(prefix=stamp, dir=parent)).name
        folder.chmod(parent.stat().st_mode)
    except OSError as error:
        raise InputError(
            f"cannot write in {parent} ({error.strerror}). Use --output-dir."
        ) from None
    return folder


def _stop(process: Process) -> None:
    """nsys starts its program in another group, and ends it only if it is asked to stop."""
    process.send_signal(signal.SIGINT)
    programs.end(process, 10)


def _start(nsys: Path, job: Job, given: Mapping[str, str], stack: contextlib.ExitStack) -> Process:
    def share(text: str) -> str:
        return stack.enter_context(programs.shared(os.fsencode(text)))

    rest = {n: v for n, v in job.environment.items() if n not in (*given, *LOADER_VARIABLES)}
    loader = {name: job.environment.get(name, "") for name in LOADER_VARIABLES}
    # LD_PRELOAD cannot hold a path with a space, so the library goes by an open file's path.
    library = stack.enter_context(built_file("libenvironment.so").open("rb"))
    hider = f"/proc/{os.getpid()}/fd/{library.fileno()}"
    details = {
        "command": job.command,
        "given": list(given),
        "loader": loader | {"LD_PRELOAD": f"{loader['LD_PRELOAD']}:{hider}"},
        "environment": share("".join(f"{n}={v}\0" for n, v in rest.items())),
        "log": str(job.folder.absolute() / "output.txt"),
    }
    starter = [sys.executable, "-I", "-S", str(Path(__file__).with_name("start.py"))]
    starter.append(share(json.dumps(details)))
    # nsys expands %p and the like anywhere in a path, so it writes in a folder with a plain one.
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cuda-overhead-")))
    stack.callback(shutil.copytree, scratch, job.folder, dirs_exist_ok=True)
    log = stack.enter_context((job.folder / "nsys.txt").open("wb"))
    command = [nsys.absolute(), "profile", *_FLAGS, "-o", scratch / "trace", *starter]
    process = programs.start(command, given, log.fileno())
    stack.callback(_stop, process)
    return process


def last_lines(text: bytes) -> str:
    lines = re.split(r"[\r\n]+", text[-20_000:].decode(errors="replace").strip())
    return "\n".join(
        [line for line in lines if not re.match(r"\[\d+/\d+\] *\[|Processing ", line)][-12:]
    )


def profile(
    nsys: Path,
    jobs: Sequence[Job],
    inherit: Collection[str],
    keep_report: bool,
    say: Callable[[str], None],
) -> list[Path]:
    """Run the jobs side by side, and return each one's SQLite export."""
    given = [allowed_environment(job.environment, inherit) for job in jobs]
    try:
        with contextlib.ExitStack() as stack:
            processes = [
                _start(nsys, job, own, stack) for job, own in zip(jobs, given, strict=True)
            ]
            statuses = [process.wait() for process in processes]
    finally:
        for job, own in zip(jobs, given, strict=True):
            if report := screen(job.folder / "trace.sqlite", job.environment.keys() - own.keys()):
                say(
                    f"keep {report} to yourself: it may hold the environment of a process that "
                    "started while nsys recorded. The SQLite export does not."
                )
    for job, status in zip(jobs, statuses, strict=True):
        log, export = job.folder / "output.txt", job.folder / "trace.sqlite"
        if not export.exists() and any(job.folder.glob("*.qdstrm")):
            raise MeasurementError(
                f"this nsys lacks its importer: it wrote a .qdstrm in {job.folder}, and no report. "
                "Install Nsight Systems whole, or name another with --nsys."
            )
        if status and log.exists():
            cause = f" ({signal.strsignal(status - 128)})" if 128 < status < 160 else ""
            raise MeasurementError(
                f"the program exited with status {status}{cause}. All its output is in {log}.",
                last_lines(log.read_bytes()),
            )
        if status or not export.exists():
            raise MeasurementError(
                f"nsys wrote no {'export' if log.exists() else 'report'} (exit status {status}). "
                "Check that it is a whole installation, or name another with --nsys.",
                last_lines((job.folder / "nsys.txt").read_bytes()),
            )
    return [job.folder / "trace.sqlite" for job in jobs]


def open_trace(path: Path, nsys: Path | None = None) -> Trace:
    """Read an export, or a report by way of a temporary export."""
    start = first_bytes(path, 64)
    if start.startswith(SQLITE_MAGIC):
        return read_export(path)
    if not start.startswith(REPORT_MAGIC):
        raise InputError(f"cannot read {path}: {_what_else(start)}.")
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
        report, export = Path(folder, "trace.nsys-rep"), Path(folder, "trace.sqlite")
        report.symlink_to(path.absolute())  # nsys goes by the suffix
        flags = ["--type=sqlite", "-o", export.name, report.name]
        command = [require_tool("nsys", nsys), "export", *flags]
        done = programs.run_to_end(command, allowed_environment(os.environ), Path(folder))
        if done.status or not export.exists():
            raise InputError(
                f"nsys cannot export {path}: it is cut short, or from a newer nsys. Copy it again, "
                "or export it as SQLite where it was made.",
                last_lines(done.output),
            )
        return read_export(export)


def _what_else(start: bytes) -> str:
    if not start:
        return "it is empty. Record the trace again"
    if start[:4] in REPORT_SUFFIXES:
        return "it is a report of Nsight Compute. Use `cuda-overhead ncu`"
    if start.startswith((b"\x1f\x8b", b"PK")):
        return "it is compressed. Unpack it first"
    return "it is neither an .nsys-rep nor its SQLite export. Name one of those"
