"""Argument types, and the options that several commands share."""

import argparse
import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from cuda_overhead.errors import InputError
from cuda_overhead.escaping import printable
from cuda_overhead.naming import ROUTES
from cuda_overhead.units import parse_ns

if TYPE_CHECKING:
    from cuda_overhead.analysis.binding_cost import Measured
    from cuda_overhead.measure.process import Launch


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)}. See `{self.prog} --help`.\n")


def add_commands(parser: argparse.ArgumentParser, modules: Sequence[ModuleType]) -> None:
    """Each module is a command, with a docstring, EXAMPLE, add_arguments() and execute()."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in modules:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=module.__doc__,
            description=module.__doc__,
            epilog=f"example:\n  {module.EXAMPLE}",
        )
        module.add_arguments(command)
        if hasattr(module, "execute"):
            command.set_defaults(execute=module.execute)


def at_least(least: int, most: int | None = None) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,12}", text) or not least <= int(text) <= (most or math.inf):
            span = f"from {least} to {most}" if most else f"of {least} or more"
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {span}")
        return int(text)

    return whole_number


def duration(text: str) -> float:
    try:
        return parse_ns(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def seconds(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return value


def seconds_or_duration(text: str) -> float:
    """A bare number is in seconds, as pyperf has it."""
    value = duration(text if text.strip()[-1:].isalpha() else f"{text}s") / 1e9
    if value > 3600:
        raise argparse.ArgumentTypeError(f"{text!r} is over the limit of an hour")
    return value


def percentage(text: str) -> float:
    """A bare number is refused: 0.05 could mean 5% or a twentieth of 1%."""
    match = re.fullmatch(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*%\s*", text)
    if not match or not 0 < float(match[1]) < 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 5%")
    return float(match[1]) / 100


def cpu_list(text: str) -> frozenset[int]:
    cpus: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,5})(?:-([0-9]{1,5}))?\s*", part)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of CPUs such as 0,2-3")
        cpus.update(span)
    # Only the kernel knows which CPUs may be used: isolated ones are not in our present mask.
    before = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, cpus)
        usable = os.sched_getaffinity(0)
    except OSError:
        usable = set()
    finally:
        os.sched_setaffinity(0, before)
    if cpus - usable:
        raise argparse.ArgumentTypeError(f"CPU {min(cpus - usable)} is not available here")
    return frozenset(cpus)


def case_file(text: str) -> str:
    if not os.path.isfile(text):  # noqa: PTH113
        raise argparse.ArgumentTypeError(f"{text!r} is not a file")
    return os.path.abspath(text)  # noqa: PTH100


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("table", "md", "csv", "json"), default="table", help="default: table"
    )


def add_rounds(parser: argparse.ArgumentParser, default: int, what: str) -> None:
    parser.add_argument(
        "-p",
        "--processes",
        type=at_least(1),
        default=default,
        metavar="N",
        help=f"{what} (default: {default})",
    )


def add_verdict_options(parser: argparse.ArgumentParser, default_target: str) -> None:
    parser.add_argument(
        "--target",
        type=duration,
        metavar="TIME",
        help=f"the overhead allowed for each call, such as 500ns (default: {default_target})",
    )
    parser.add_argument(
        "--check", action="store_true", help="exit 1 if a case is over, or if none is decided"
    )


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-b",
        "--benchmark",
        action="append",
        default=[],
        metavar="ID|AREA|GLOB",
        help="only these cases, or `core` for the 45 core ones; may be repeated",
    )
    parser.add_argument(
        "--cases",
        action="append",
        type=case_file,
        default=[],
        metavar="FILE.py",
        help="your own cases; may be repeated",
    )


def add_routes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--via",
        action="append",
        choices=(*ROUTES, "all"),
        default=[],
        help="the route to the driver (default: bindings); may be repeated",
    )


def add_driver(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--driver",
        choices=("auto", "gpu", "host"),
        default="auto",
        help="auto, the default, takes the host driver only where there is no GPU",
    )
    parser.add_argument("--device", type=at_least(0), default=0, metavar="N", help="default: 0")


def add_output_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output-dir", type=Path, default=Path(), metavar="DIR", help="default: the current folder"
    )


def add_tool(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument(
        f"--{name}",
        type=Path,
        metavar="PATH",
        help="default: on the PATH, or where it is often installed",
    )


def add_costs(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--costs",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help=f"a run's results-python.json, or a census: {purpose}",
    )
    parser.add_argument("--launch-case", metavar="ID", help="the case that stands for a launch")


def costs_from(options: argparse.Namespace) -> list["Measured"] | None:
    from cuda_overhead.analysis.binding_cost import chosen_case
    from cuda_overhead.nsight.costs import read_costs

    if options.launch_case and not options.costs:
        raise InputError("--launch-case chooses among measured cases. Add --costs FILE.")
    measured = read_costs(options.costs)
    if options.launch_case:
        chosen_case(measured, options.launch_case)  # refuse a typo before any long work
    return measured if options.costs else None


def add_inherit(parser: "argparse._ActionsContainer", whom: str) -> None:
    parser.add_argument(
        "--inherit-environ",
        action="extend",
        type=lambda names: [name.strip() for name in names.split(",")],
        default=[],
        metavar="VAR,VAR",
        help=f"more environment variables for {whom}",
    )


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("workers")
    group.add_argument(
        "--affinity",
        type=cpu_list,
        metavar="CPU_LIST",
        help="pin workers to these CPUs (default: the isolated CPUs, if there are any)",
    )
    add_inherit(group, "workers")
    group.add_argument(
        "--copy-env", action="store_true", help="give workers all the environment variables"
    )
    group.add_argument(
        "--timeout",
        type=seconds,
        default=60.0,
        metavar="SECONDS",
        help="end a worker that makes no progress for this long (default: 60)",
    )
    volume = group.add_mutually_exclusive_group()
    for short, long, level, text in (
        ("-q", "--quiet", -1, "no progress"),
        ("-v", "--verbose", 1, "more detail"),
    ):
        volume.add_argument(
            short, long, dest="verbosity", action="store_const", const=level, default=0, help=text
        )


def launch_from(options: argparse.Namespace) -> "Launch":
    from cuda_overhead.measure.process import Launch

    affinity, inherit = options.affinity or _isolated_cpus(), tuple(options.inherit_environ)
    return Launch(options.timeout, affinity, inherit, copy_all=options.copy_env)


def _isolated_cpus() -> frozenset[int]:
    """pyperf pins its workers to these by default."""
    try:
        with open("/sys/devices/system/cpu/isolated", encoding="ascii") as file:  # noqa: PTH123
            return cpu_list(file.read())
    except (OSError, argparse.ArgumentTypeError):
        return frozenset()
