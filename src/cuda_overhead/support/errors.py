"""Errors that the user can act on. Each message names the cause and the remedy."""

import traceback
from pathlib import Path


class OverheadError(Exception):
    """Shown without a traceback."""

    exit_status = 3

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details  # another program's own words


class InputError(OverheadError):
    """Bad arguments, or a bad input file."""

    exit_status = 2


class MeasurementError(OverheadError):
    """The driver, a case, a worker or an outside tool failed."""


class Interrupted(BaseException):
    """Ctrl-C, SIGTERM or SIGHUP."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_status = 128 + signal_number


class CaseError(Exception):
    """A call failed, so the case has no valid timing."""


class Unsupported(Exception):
    """The device or the installed software cannot do this case."""


def describe_exception(error: BaseException, file: str | None) -> str:
    """The error, with the last line of `file` that led to it."""
    if isinstance(error, SyntaxError):
        place = f"{Path(error.filename or file or '').name}, line {error.lineno or 1}"
        return f"{place}: SyntaxError: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    frame = ([frame for frame in frames if frame.filename == file] or frames)[-1]
    code = f" `{frame.line}`" if frame.line and frame.filename == file else ""
    place = f"{Path(frame.filename).name}, line {frame.lineno}{code}"
    return f"{place}: {type(error).__name__}: {str(error)[:600]}"
