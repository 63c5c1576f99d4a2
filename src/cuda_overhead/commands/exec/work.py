"""Running any command on the host driver."""

import os

from cuda_overhead.commands.exec import Options
from cuda_overhead.environments.stage import NO_KERNELS, staged
from cuda_overhead.output import Messages
from cuda_overhead.support import programs
from cuda_overhead.support.errors import InputError

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # as a shell has them


def execute(options: Options) -> int:
    if not options.rest:
        raise InputError("there is no command. Write it after --, as in `exec -- python train.py`.")
    messages = Messages()
    with staged("checking" if options.strict else "program") as stage:
        messages.say(NO_KERNELS)
        try:
            status = programs.stand_in_for(options.rest, stage.environment(os.environ))
        except OSError as error:
            problem = InputError(
                f"cannot run {options.rest[0]} ({error.strerror}). Name a program."
            )
            problem.exit_status = (
                _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
            )
            raise problem from None
        for finding in stage.findings().sentences():
            messages.warn(finding)
    return programs.end_as(status)
