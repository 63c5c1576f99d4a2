"""Running loops between marks, at each of which callgrind writes out its count."""

from cuda_overhead.protocol import Side, Slice
from cuda_overhead.worker.session import Session


def _roomy_pools() -> list[object]:
    """Objects that leave CPython's allocator a half-empty pool of each size, while they live.

    An allocation that fills a pool costs more instructions, and whether it does is chance.
    """
    made: list[object] = [object() for _ in range(1100)]
    made += [number + 1000 for number in range(600)]
    made += [bytes(size - 33) for size in range(48, 513, 16) for _ in range(20_000 // size)]
    del made[::2]
    return made


def run_marked(session: Session, case: str, side: Side, loops: int) -> None:
    """After the first count, they are of `loops` and twice that in turn, three times over.

    A garbage collection can fall in any one of them, so the reader takes the least of each.
    """
    session.time(Slice(case, side, 1))  # fixtures
    # CPython tunes code over its first calls, and the harness's own must be past that too.
    for _ in range(0 if session.cases[case].slow else 10):
        session.time(Slice(case, side, 4))
    held = _roomy_pools()
    for count in (loops, 2 * loops) * 3:
        session.native.mark()
        session.time(Slice(case, side, count))
    session.native.mark()
    del held
