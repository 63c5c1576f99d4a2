"""Arms that measure the harness and the machine. They run in every round and get no row."""

import ctypes

from cuda_overhead.bench.cases import Bench, Status, case

_ABS = ctypes.CDLL(None).abs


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
    """The unit of `relative`. Any change to it needs a new REFERENCE_KIND.

    It does the interpreter's kind of work, so a machine's slow state slows it as it does the cases.
    """
    call = _ABS
    for _ in bench.loop():
        call(1)
    return []
