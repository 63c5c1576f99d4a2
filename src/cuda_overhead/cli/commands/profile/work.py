"""Profiling a program, and keeping the profile however the program ends."""

import re
from functools import partial

from cuda_overhead.bench.results.read import marked
from cuda_overhead.cli.commands.profile import Options
from cuda_overhead.host.stage import NO_KERNELS
from cuda_overhead.output import Messages, json_bytes, show
from cuda_overhead.profiler.document import profile_document
from cuda_overhead.profiler.prices import measure_prices
from cuda_overhead.profiler.program import Outcome, run_program
from cuda_overhead.profiler.summary import summarise
from cuda_overhead.profiler.timing import stepped_loop, whole_loop
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.safe_writes import require_writable, write_together
from cuda_overhead.support.tools import require_python, require_script


def _check(options: Options) -> None:
    if bool(options.script) == bool(options.module):
        hint = " Write the script before --allow-writes." if options.allowed else ""
        raise InputError(
            f"name a script, or a module with -m. Its own arguments go after --.{hint}"
        )
    if options.step is not None and not re.fullmatch(r"\w+([.:]\w+)*", options.step):
        raise InputError(
            f"{options.step!r} is no function's name. Write `step` or `Model.forward`."
        )
    if options.warmup is not None and not options.step:
        raise InputError("--warmup-steps needs a step. Name its function with --step.")
    inputs = [require_script(options.script)] if options.script else []
    for path in options.output, marked(options.output, "partial"):
        require_writable(path, inputs)


def _failure(options: Options, outcome: Outcome, steps: int | None) -> BaseException | None:
    if outcome.interrupt:
        return outcome.interrupt
    if outcome.problem:
        return MeasurementError(f"t{outcome.problem[1:]} The profile is of what ran until then.")
    if not options.step or steps:
        return None
    if outcome.ending.get("steps"):
        return MeasurementError(
            f"no call of {options.step} returned, so the profile is of the whole program. A step "
            "that raises or exits is no step: name one that returns."
        )
    return InputError(
        f"no function named {options.step} ran, so the profile is of the whole program. Give "
        "--step a plain `def` of your own files: no generator, coroutine or pytest test."
    )


def execute(options: Options) -> int:
    _check(options)
    python, messages = require_python(options.python), Messages()
    messages.say(NO_KERNELS)
    outcome = run_program(options, python, messages.warn)
    if outcome.without_cuda and not outcome.problem:
        raise MeasurementError(outcome.without_cuda)
    recording = outcome.recording
    loop = stepped_loop(recording, options.warmup is None) or whole_loop(recording)
    profile = summarise(
        recording,
        loop,
        str(options.script or options.module),
        partial(measure_prices, loop.reference_ns),
    )
    profile.step, profile.ended = options.step, outcome.problem
    profile.python_version = outcome.ending.get("python", profile.python_version)
    profile.warnings += outcome.warnings
    if len(names := outcome.ending.get("steps", [])) > 1:
        profile.warnings.append(f"Each of these counted as a step: {', '.join(names)}. Name one.")
    # The profile of a run that failed never replaces a whole one.
    failure = _failure(options, outcome, loop.steps)
    path = marked(options.output, "partial") if failure else options.output
    write_together({path: json_bytes(document := profile_document(profile))})
    messages.say(f"Wrote {path}")
    show(document, options.format)
    if failure:
        raise failure
    return 0
