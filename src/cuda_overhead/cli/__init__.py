"""The command line: arguments in, exit status out."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from cuda_overhead.cli.memory import is_out_of_memory, load_within_limits
from cuda_overhead.cli.parser import parse
from cuda_overhead.host.guard.places import GUARDED, journal_folders
from cuda_overhead.support import last_line
from cuda_overhead.support.errors import Interrupted, OverheadError
from cuda_overhead.support.escaping import printable
from cuda_overhead.support.signals import STOP_SIGNALS

_ABORT_BISECT = 128
_OUT_OF_MEMORY = (
    "out of memory. Free some, raise the limit (`ulimit -v`, `ulimit -u` for threads, or the "
    "container's), or use a smaller input."
)


def _interrupt(number: int, _frame: object) -> None:
    # A second signal must not cut short the saving of what was measured.
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise Interrupted(number)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] != ["diff"] or "--bisect" not in words:
        return _run(words)
    # git would blame the commit for a mistyped flag, or for a fault of the machine's.
    try:
        status = _run(words)
    except SystemExit as stop:
        status = int(stop.code or 0)
    return _ABORT_BISECT if status in (2, 3) else status


def _recover_killed_runs() -> None:
    if GUARDED not in os.environ and journal_folders():
        from cuda_overhead.host.guard.recovery import (
            recover,  # it is slow to import, and seldom needed
        )

        recover()


def _execute(words: list[str]) -> int:
    try:
        _recover_killed_runs()
        package, options = parse(words)
        if getattr(package, "USES_NUMPY", True):
            load_within_limits(lambda: importlib.import_module("numpy"))
        status: int = package.execute(options)
        return status
    except Exception as error:
        if not is_out_of_memory(error):
            raise
    # Only here is the traceback gone, and with it all that its frames held.
    raise OverheadError(_OUT_OF_MEMORY)


def _run(words: list[str]) -> int:
    heeded = [n for n in STOP_SIGNALS if signal.getsignal(n) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, _interrupt) for number in heeded}
    try:
        return _execute(words)
    except OverheadError as error:
        for line in error.details.splitlines():
            print(printable(line.expandtabs()), file=sys.stderr)
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return error.exit_status
    except Interrupted as interrupt:
        with suppress(OSError):  # after SIGHUP the terminal may be gone
            print("interrupted", file=sys.stderr)
        return interrupt.exit_status
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # it may be what failed
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        print(f"error: {printable(str(error))}. Check the disk and the output.", file=sys.stderr)
        return OverheadError.exit_status
    finally:
        last_line.say()
        for number, handler in handlers.items():
            signal.signal(number, handler)
