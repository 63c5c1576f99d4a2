"""Planting pauses of known length, and seeing whether a run counts them."""

from dataclasses import replace

from cuda_overhead.bench.drivers import Choice
from cuda_overhead.bench.engine import Effort, Member, read_catalogue, select
from cuda_overhead.bench.model import Row
from cuda_overhead.bench.results.comparison import compare
from cuda_overhead.bench.run.measurement import Run
from cuda_overhead.bench.run.plan import Plan
from cuda_overhead.bench.selftest.trials import Check
from cuda_overhead.stats.verdict import DEFAULT_TARGET_NS
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.installation import benchmarks_folder
from cuda_overhead.support.progress import Progress

PLANTED_FILE = benchmarks_folder() / "selftest" / "planted.py"
PAUSES = (2, 5_000), (10, 5_000), (100, 20_000)  # milliseconds, once in so many calls
_TOLERANCE = 0.2


def assess_pause(row: Row, steady_ns: float, pause_ms: int, every: int) -> Check:
    """Check a row's sustained overhead against a steady one plus the planted pause's share."""
    nominal = pause_ms * 10**6 // every
    real = steady_ns + nominal
    found = row.sustained_ns or 0
    expected = "within" if real < DEFAULT_TARGET_NS else "over"
    reason = None
    if abs(found - real) > _TOLERANCE * real:
        reason = f"it is off by {found / real - 1:+.0%}, and {_TOLERANCE:.0%} is allowed"
    elif row.verdict != expected and abs(real / DEFAULT_TARGET_NS - 1) > _TOLERANCE:
        reason = f"the verdict should be {expected}"
    interval = row.sustained_low_ns, row.sustained_high_ns
    check = Check("python", 32, nominal, real, found, *interval, row.verdict, not reason, reason)
    return replace(check, pause_ns=pause_ms * 10**6, pause_every=every)


def check_pauses(driver: Choice, member: Member, progress: Progress) -> list[Check]:
    """Run the cases with planted pauses, and check each."""
    setup = replace(member.setup, case_files=[str(PLANTED_FILE)])
    cases = select(read_catalogue(member.launch, setup), [])
    run = Run(Plan(cases, driver, setup, member.launch, effort=Effort(rounds=8)), progress)
    run.measure()
    if run.failed:
        raise MeasurementError(
            f"the selftest failed in {run.failed[0]}. Run `cuda-overhead doctor`."
        )
    results = run.results()
    rows = {row.id: row for row in compare(results["cpp"], results["python"], None).rows}
    steady = rows["planted.steady"].overhead_ns or 0
    return [
        assess_pause(rows[f"planted.pause_{ms}_ms_in_{every}"], steady, ms, every)
        for ms, every in PAUSES
    ]
