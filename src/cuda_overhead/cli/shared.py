"""The options that several commands share."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from cuda_overhead.bench.model import VERDICTS, Launch
from cuda_overhead.bench.routes import routes
from cuda_overhead.cli import flags

FORMAT = flags.choice("--format", "table", "md", "csv", "json")
VIA = flags.repeated(
    "--via",
    choices=(*routes(), "all"),
    help="the route to the driver (default: bindings); may be repeated",
)
OUTPUT_DIR = flags.path(
    "--output-dir", default=Path(), metavar="DIR", help="default: the current folder"
)
CHECK = flags.switch("--check", help="exit 1 if a case is over, or if none is decided")
DATABASE = flags.path(metavar="DB.csv", help="made if it is missing")
_USUAL_PLACES = "default: on the PATH, or where it is often installed"
NSYS = flags.path("--nsys", metavar="PATH", help=_USUAL_PLACES)
NCU = flags.path("--ncu", metavar="PATH", help=_USUAL_PLACES)
PYTHON = flags.path("--python", metavar="PATH", help="default: this interpreter")
BINDINGS_SPEC = flags.plain(
    "--bindings",
    metavar="SPEC",
    help="measure another cuda-bindings or project: any BASE of `diff` but a saved file",
)
LAUNCH_CASE = flags.plain("--launch-case", metavar="ID", help="the case that stands for a launch")
ALLOW_WRITES = flags.repeated(
    "--allow-writes",
    type=flags.named_path,
    nargs="?",
    const=Path("/"),
    metavar="PATH",
    help="keep what the program writes in this file or folder, or with no PATH anywhere; may be "
    "repeated. By default its changes to files are undone",
)


def target_flag(default: str) -> Any:
    text = f"the overhead allowed for each call, such as 500ns (default: {default})"
    return flags.plain("--target", type=flags.duration, metavar="TIME", help=text)


def rounds_flag(default: int, what: str) -> Any:
    return flags.number("-p", "--processes", default=default, help=f"{what} (default: {default})")


def costs_flag(purpose: str, others: str = "or a census") -> Any:
    text = f"a run's results-python.json, {others}: {purpose}"
    return flags.repeated("--costs", type=Path, metavar="FILE", help=text)


def inherit_flag(whom: str, group: str = "") -> Any:
    return flags.plain(
        "--inherit-environ",
        action="extend",
        type=lambda names: [name.strip() for name in names.split(",")],
        default=[],
        metavar="VAR,VAR",
        help=f"more environment variables for {whom}",
        group=group,
    )


_AUTO = "auto, the default, takes the host driver only where there is no GPU"
DRIVER = flags.choice("--driver", "auto", "gpu", "host", help=_AUTO)


class Selection(NamedTuple):
    patterns: list[str] = flags.repeated(
        "-b",
        "--benchmark",
        metavar="ID|AREA|GLOB",
        help="only these cases, or `core` for the 45 core ones; may be repeated",
    )
    case_files: list[str] = flags.repeated(
        "--cases", type=flags.case_file, metavar="FILE.py", help="your own cases; may be repeated"
    )


class Shown(NamedTuple):
    every_row: bool = flags.switch("--all", help="on a terminal, do not fold the rows that pass")
    verdicts: list[str] = flags.repeated(
        "--only", choices=VERDICTS, metavar="VERDICT", help="only the rows with it; may be repeated"
    )
    order: str | None = flags.plain(
        "--sort",
        choices=("verdict", "overhead", "python", "name"),
        help="default: verdict, with the misses first. In JSON and CSV: name",
    )


class Hardware(NamedTuple):
    driver: str = DRIVER
    device: int = flags.number("--device", least=0, default=0, help="default: 0")


class WorkerOptions(NamedTuple):
    affinity: frozenset[int] | None = flags.plain(
        "--affinity",
        type=flags.cpu_list,
        metavar="CPU_LIST",
        help="pin workers to these CPUs (default: the isolated CPUs, if there are any)",
        group="workers",
    )
    inherit: list[str] = inherit_flag("workers", "workers")
    copy_env: bool = flags.switch(
        "--copy-env", help="give workers all the environment variables", group="workers"
    )
    timeout: float = flags.time_limit(
        "--timeout", 60, "end a worker that makes no progress for this long", "workers"
    )
    verbosity: int = flags.one_of(
        flags.preset("-q", "--quiet", const=-1, default=0, help="no progress", group="workers"),
        flags.preset("-v", "--verbose", const=1, default=0, help="more detail", group="workers"),
    )

    def launch(self) -> Launch:
        affinity = self.affinity or isolated_cpus()
        return Launch(self.timeout, affinity, tuple(self.inherit), copy_all=self.copy_env)


def isolated_cpus() -> frozenset[int]:
    """pyperf pins its workers to these by default."""
    try:
        return flags.cpu_list(Path("/sys/devices/system/cpu/isolated").read_text("ascii"))
    except (OSError, argparse.ArgumentTypeError):
        return frozenset()
