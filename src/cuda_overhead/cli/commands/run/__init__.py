"""The options of `run`."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from cuda_overhead.cli import flags, shared

EXAMPLE = "cuda-overhead run --fast -b launch -b event.event_record"
TAKES_SETTINGS = True
_GROUP = "effort, as in pyperf"


def _preset(name: str, text: str) -> Any:
    return flags.preset(f"--{name}", const=name, help=text, group=_GROUP)


def _count(short: str, name: str, least: int, text: str) -> Any:
    return flags.number(short, f"--{name}", least=least, help=text, group=_GROUP)


class EffortOptions(NamedTuple):
    preset: str | None = flags.one_of(
        _preset("fast", "8 rounds of 5 values: rougher, still with verdicts"),
        _preset("rigorous", "twice the rounds"),
        _preset("debug-single-value", "one iteration of each case, as a smoke test"),
    )
    processes: int | None = _count(
        "-p", "processes", 1, "rounds, each in a fresh worker (default: 20)"
    )
    values: int | None = _count("-n", "values", 1, "values of each case in a round (default: 10)")
    loops: int | None = _count(
        "-l", "loops", 0, "iterations in a value; 0, the default, calibrates to 0.2 ms"
    )
    warmups: int | None = _count(
        "-w", "warmups", 0, "values that each round discards first (default: 1)"
    )
    min_time: float | None = flags.plain(
        "--min-time",
        type=flags.seconds_or_duration,
        metavar="SECONDS",
        help="the least time of a value, such as 0.1 or 5ms (default: about 0.2ms)",
        group=_GROUP,
    )
    isolated: bool = flags.switch(
        "--isolated", help="cross-check under a stock pyperf.Runner (slow)", group=_GROUP
    )

    def counts(self) -> dict[str, int]:
        """Those that were given, by pyperf's names."""
        given = {name: getattr(self, name) for name in ("processes", "values", "loops", "warmups")}
        return {name: count for name, count in given.items() if count is not None}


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
    effort: EffortOptions = flags.NESTED
    workers: shared.WorkerOptions = flags.NESTED
