"""The options of `run`."""

from pathlib import Path
from typing import Literal, NamedTuple

from cuda_overhead.bench.model import ChosenEffort
from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead run --fast -b launch -b event.event_record"
TAKES_SETTINGS = True


class Options(NamedTuple):
    selection: shared.Selection = flags.NESTED
    via: list[str] = shared.VIA
    list_only: bool = flags.switch("--list", help="list the cases and measure nothing")
    language: Literal["both", "python", "cpp"] = flags.choice("--side", "both", "python", "cpp")
    bindings: str | None = shared.BINDINGS_SPEC
    hardware: shared.Hardware = flags.NESTED
    target: float | None = shared.target_flag("1us")
    check: bool = shared.CHECK
    shown: shared.Shown = flags.NESTED
    format: str = shared.FORMAT
    trace: bool = flags.switch("--trace", help="then trace the heavier cases with nsys")
    nsys: Path | None = shared.NSYS
    output_dir: Path = shared.OUTPUT_DIR
    output: Path | None = flags.path("-o", "--output", help="the file for one side")
    append: Path | None = flags.path(
        "--append", help="add the rounds to those that this file holds"
    )
    effort: ChosenEffort = flags.NESTED
    workers: shared.WorkerOptions = flags.NESTED
