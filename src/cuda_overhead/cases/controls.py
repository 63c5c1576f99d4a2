"""Arms that measure the harness and the machine. They run in every round and get no row."""

from cuda_overhead.cases import Bench, Status, case


def spin(bench: Bench) -> Status:
    for _ in bench.loop():
        pass
    return []


@case(calls=[])
def empty_loop(bench: Bench) -> Status:
    return spin(bench)


@case(calls=[], batch=1)
def empty_batches(bench: Bench) -> Status:
    """Its excess over the empty loop is what starting and stopping a batch costs."""
    return spin(bench)


@case(calls=[])
def reference(bench: Bench) -> Status:
    """Only the twin is timed, so that the figure does not depend on the interpreter."""
    return spin(bench)
