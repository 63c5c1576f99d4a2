"""Running loops between marks, at each of which callgrind writes out its count."""

from cuda_overhead.protocol import Side, Slice
from cuda_overhead.worker.session import Session


def run_marked(session: Session, case: str, side: Side, loops: int) -> None:
    """The second and third counts differ by `loops` iterations, and by nothing else."""
    session.time(Slice(case, side, 1))  # fixtures
    # CPython tunes code over its first calls, and the harness's own must be past that too.
    for _ in range(0 if session.cases[case].slow else 10):
        session.time(Slice(case, side, 4))
    for count in (loops, 2 * loops):
        session.native.mark()
        session.time(Slice(case, side, count))
    session.native.mark()
