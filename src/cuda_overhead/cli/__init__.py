"""The command line: arguments in, exit status out.

Each command imports what it needs only when it runs, so that --help is quick.
"""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from cuda_overhead.cli import (
    census,
    compare,
    diff,
    doctor,
    kernels,
    ncu,
    report,
    run,
    selftest,
    sweep,
    trace,
    verify,
)
from cuda_overhead.cli.options import Parser, add_commands
from cuda_overhead.errors import Interrupted, OverheadError
from cuda_overhead.escaping import printable

_COMMANDS = (
    run,
    compare,
    census,
    diff,
    sweep,
    trace,
    kernels,
    ncu,
    report,
    verify,
    selftest,
    doctor,
)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("cuda-overhead", version("cuda-overhead"))
        parser.exit()


def _parser() -> Parser:
    parser = Parser(
        prog="cuda-overhead",
        description="Measure the latency that Python adds to each CUDA driver call.",
        epilog="example:\n  cuda-overhead run --fast",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    add_commands(parser, _COMMANDS)
    return parser


def parse(arguments: list[str]) -> argparse.Namespace:
    """For two commands, what follows -- belongs to another program."""
    passes_on = arguments[:1] == ["kernels"] or arguments[:2] == ["trace", "script"]
    if not passes_on or "--" not in arguments:
        return _parser().parse_args(arguments)
    split = arguments.index("--")
    options = _parser().parse_args(arguments[:split])
    options.rest = arguments[split + 1 :]
    return options


def _interrupt(number: int, _frame: object) -> None:
    # A second signal must not cut short the saving of what was measured.
    for other in (signal.SIGINT, signal.SIGTERM):
        signal.signal(other, signal.SIG_IGN)
    raise Interrupted(number)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    options = parse(list(sys.argv[1:] if arguments is None else arguments))
    handlers = {n: signal.signal(n, _interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        status: int = options.execute(options)
        sys.stdout.flush()
        return status
    except OverheadError as error:
        for line in error.details.splitlines():
            print(printable(line.expandtabs()), file=sys.stderr)
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return error.exit_status
    except Interrupted as interrupt:
        print("interrupted", file=sys.stderr)
        return interrupt.exit_status
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # it may be what failed
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        print(f"error: {printable(str(error))}. Check the disk and the output.", file=sys.stderr)
        return OverheadError.exit_status
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
