"""Building a program for one architecture, and profiling it under ncu."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.kernels.ncu.profile import COLLECT, read_profile
from cuda_overhead.kernels.ncu.throughput import Model, Throughput, throughputs
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.programs import run_to_end


@dataclass(frozen=True)
class Profiler:
    """Builds and profiles a program, with no shell. It fills in `{cc}` and `{events}`."""

    ncu: Path
    wrapper: Sequence[str]
    build: Sequence[str]
    run: Sequence[str]
    events: int
    model: Model

    def check(self) -> None:
        # The program itself may not exist until it is built.
        for command in filter(None, [self.wrapper, self.build or self.run]):
            if "{cc}" not in command[0] and not shutil.which(command[0]):
                raise InputError(f"{command[0]} is not a program. No shell runs these commands.")

    def profile(self, cc: int) -> tuple[list[Throughput], list[str]]:
        if self.build:
            self._step("the build", self.build, cc)
        with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
            report = Path(folder, "profile.ncu-rep")
            self._step(
                "ncu",
                [*self.wrapper, str(self.ncu), *COLLECT.split(), "-o", str(report), *self.run],
                cc,
            )
            if not report.exists():
                raise MeasurementError("ncu wrote no report: the program launched no kernel")
            return throughputs(read_profile(report, self.ncu), self.model)

    def _step(self, what: str, command: Sequence[str], cc: int) -> None:
        events = str(self.events)
        filled = [part.replace("{cc}", str(cc)).replace("{events}", events) for part in command]
        try:
            done = run_to_end(filled, os.environ | {"CUDAARCHS": str(cc)})
        except OSError as error:
            raise MeasurementError(f"{what} cannot start {filled[0]}: {error.strerror}") from None
        if done.status:
            last = " ".join(done.text.strip().splitlines()[-3:])[-400:]
            raise MeasurementError(f"{what} exited with status {done.status}: {last}")
