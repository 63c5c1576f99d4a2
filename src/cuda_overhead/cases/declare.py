"""The decorator that declares a case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from cuda_overhead.cases.bench import Bench

# A longer run of enqueued work fills the GPU's queue, and from then on times the GPU.
BATCH = 32

# What the loop's last call returned, or a list of that for each of several calls.
Status: TypeAlias = object
Body: TypeAlias = Callable[[Bench], Status]


@dataclass(frozen=True)
class Case:
    body: Body
    calls: tuple[str, ...]
    batch: int | None
    capability: tuple[int, int]
    slow: bool
    twin: str | None


def case(
    *,
    calls: Sequence[str],
    batch: int | None = None,
    capability: tuple[int, int] = (0, 0),
    slow: bool = False,
    twin: str | None = None,
) -> Callable[[Body], Case]:
    """Declare a case. Its ID is the file's name, a dot and the function's name.

    Args:
        calls: The calls of one iteration, in order.
        batch: Iterations between drains of the context, for a case that enqueues work.
        capability: The lowest compute capability that can run it.
        slow: An iteration takes many milliseconds, so a round visits the case less often.
        twin: The ID of its C++ twin, where that is not the case's own.
    """
    return lambda body: Case(body, tuple(calls), batch, capability, slow, twin)
