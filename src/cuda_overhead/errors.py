"""Errors that the user can act on. Each message names the cause and the remedy."""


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
    """Ctrl-C or SIGTERM."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_status = 128 + signal_number
