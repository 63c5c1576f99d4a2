"""The command line: arguments in, exit status out.

Each command imports what it needs only when it runs, so that --help is quick.
"""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from cuda_overhead.cli import census, compare, diff, doctor, run, selftest, sweep, verify
from cuda_overhead.cli.options import Parser, add_command
from cuda_overhead.errors import Interrupted, OverheadError
from cuda_overhead.report.text import printable

_COMMANDS = (run, compare, census, diff, sweep, verify, selftest, doctor)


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
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = add_command(commands, name, module.__doc__ or "", module.EXAMPLE)
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    return parser


def _interrupt(number: int, _frame: object) -> None:
    # A second signal must not cut short the saving of what was measured.
    for other in (signal.SIGINT, signal.SIGTERM):
        signal.signal(other, signal.SIG_IGN)
    raise Interrupted(number)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    options = _parser().parse_args(arguments)
    handlers = {n: signal.signal(n, _interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        status: int = options.execute(options)
        sys.stdout.flush()
        return status
    except OverheadError as error:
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
