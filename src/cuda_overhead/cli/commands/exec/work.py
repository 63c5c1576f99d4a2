"""Running any command on the host driver."""

import os

from cuda_overhead.cli.commands.exec import Options
from cuda_overhead.host.guard.session import Writes, guarded
from cuda_overhead.host.stage import NO_KERNELS, staged
from cuda_overhead.output import Messages
from cuda_overhead.support import last_line, programs
from cuda_overhead.support.errors import InputError


def execute(options: Options) -> int:
    if not options.rest:
        raise InputError("there is no command. Write it after --, as in `exec -- python train.py`.")
    messages = Messages()
    with staged("checking" if options.strict else "program") as stage:
        messages.say(NO_KERNELS)
        with guarded(Writes(options.allowed).also(*stage.outputs), messages.warn) as guard:
            program = guard.wrap(options.rest, stage.environment(os.environ), may_outlive=True)
            status = programs.stand_in_for(program)
        for finding in stage.findings().sentences():
            messages.warn(finding)
    last_line.say()
    return programs.end_as(status)
