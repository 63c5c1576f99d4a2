"""The decorator that declares a case."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, overload

from cuda.bindings import driver as cuda

from cuda_overhead.bench.cases.bench import Bench
from cuda_overhead.bench.cases.sources import TwinPlace
from cuda_overhead.bench.model import LANGUAGES, ArmId, Language
from cuda_overhead.bench.model.budgets import parse_budget

# A longer run of enqueued work fills the GPU's queue, and from then on times the GPU.
BATCH = 32
UNNAMED = "builtins"  # the framework of a user's case, which imports what it needs itself
_SMALL_BATCH = 8
_OPTIONS = (
    "attribute", "baseline", "batch", "budget", "calls", "capability", "driver", "faster",
    "needs_gpu", "slow", "twin",
)  # fmt: skip

# What the loop's last call returned, or a list of that for each of several calls.
Status: TypeAlias = object
Body: TypeAlias = Callable[[Bench], Status]


@dataclass(frozen=True)
class Case:
    body: Body
    calls: tuple[str, ...] | None = None  # a call that was only counted has an empty name
    batch: int | None = None
    twin: str | None = None
    baseline: str | None = None
    budget: str | None = None
    faster: str | None = None
    slow: bool = False
    needs_gpu: bool = False
    capability: tuple[int, int] = (0, 0)
    driver: tuple[int, int] = (0, 0)
    attribute: str | None = None
    written: Callable[..., Any] | None = None  # the function whose source stands for the case
    constants: Mapping[str, Any] = field(default_factory=dict)  # what its twin can read
    user_file: str | None = None
    why_gpu: str | None = None
    skipped: str | None = None  # why its file would not be imported
    raises: bool = False  # its calls raise on an error, so it returns no status
    twin_at: TwinPlace | None = None
    framework: str | None = None  # the module of the one that it runs through
    control: bool = False  # it measures the harness or the machine, and gets no row
    marks: list[Any] = field(default_factory=list)  # pytest's, from above the decorator

    @property
    def languages(self) -> tuple[Language, ...]:
        return LANGUAGES if self.twin else ("python",)

    @property
    def small_batch(self) -> int | None:
        """A built-in case has batches only if it enqueues work. Any case of a user's may do so."""
        if self.slow or self.batch == 1 or not (self.batch or self.user_file):
            return None
        return min(_SMALL_BATCH, max(1, self.batch // 4)) if self.batch else _SMALL_BATCH

    def batch_for(self, arm: ArmId) -> int | None:
        return self.small_batch if arm.variant == "small_batches" else self.batch


class _Declared(Case):
    """pytest puts a marker only on what looks like a function, and drops anything else."""

    @property
    def __name__(self) -> str:
        return getattr(self.written, "__name__", "")

    def __call__(self, bench: Bench) -> Status:
        return self.body(bench)

    @property
    def pytestmark(self) -> list[Any]:
        return self.marks

    @pytestmark.setter
    def pytestmark(self, marks: list[Any]) -> None:
        self.marks[:] = marks


@overload
def case(body: Body, /) -> Case: ...


@overload
def case(
    *,
    calls: Sequence[str] | int | None = None,
    batch: int | None = None,
    twin: str | None = None,
    baseline: str | None = None,
    budget: str | None = None,
    faster: str | None = None,
    slow: bool = False,
    needs_gpu: bool = False,
    capability: tuple[int, int] = (0, 0),
    driver: tuple[int, int] = (0, 0),
    attribute: str | None = None,
) -> Callable[[Body], Case]: ...


def case(body: Body | None = None, /, **options: Any) -> Case | Callable[[Body], Case]:
    """Declare a case. Its ID is the file's name, a dot and the function's name.

    Args:
        calls: How many driver calls an iteration makes, or their names in order. With names, the
            case must return each call's result. The default is its baseline's number, else 1.
        batch: Iterations between drains of the context. 0 drains only at the ends of the loop.
            The default is 32 in a user's file, and 0 for a built-in case.
        twin: The ID of a built-in case whose C++ loop is the baseline.
        baseline: The name or ID of another Python case that is the baseline.
        budget: Its own limit for an iteration, in place of the target. "2us" limits what it adds
            to its twin or baseline, or else its whole time. "1.2x" is a multiple of their time.
        faster: The ID of a case that does the same for less. An over-target row names it.
        slow: An iteration takes many milliseconds, so a round visits the case less often.
        needs_gpu: Skip it under the host driver.
        capability: The lowest compute capability that can run it.
        driver: The lowest CUDA version of the driver that can run it.
        attribute: A device attribute that must not be 0, such as "MANAGED_MEMORY".
    """
    _check(options)
    calls = options.pop("calls", None)
    names = ("",) * calls if isinstance(calls, int) else None if calls is None else tuple(calls)

    def declare(function: Body) -> Case:
        written = inspect.unwrap(function)
        if not inspect.isfunction(written):
            raise TypeError('@case goes on a function. Give options by name: twin="area.name"')
        try:
            inspect.signature(function).bind(None)
        except TypeError:
            raise TypeError(f"a case takes one argument: def {written.__name__}(bench)") from None
        if isinstance(written.__globals__.get(written.__name__), Case):
            raise ValueError(f"there is a case named {written.__name__} already")
        return _Declared(function, names, written=written, constants=written.__globals__, **options)

    return declare if body is None else declare(body)


def _check(options: Mapping[str, Any]) -> None:
    if unknown := options.keys() - _OPTIONS:
        raise TypeError(f"@case has no option {min(unknown)}. It has {', '.join(_OPTIONS)}")
    calls = options.get("calls")
    batch = options.get("batch")
    named = isinstance(calls, list | tuple) and all(isinstance(call, str) for call in calls)
    if not (calls is None or named or (type(calls) is int and 0 < calls <= 1_000_000)):
        raise ValueError('calls must be a positive number, or a list such as ["cuEventRecord"]')
    if not (batch is None or (type(batch) is int and 0 <= batch <= 1_000_000)):
        raise ValueError("batch must be a whole number from 0 to 1,000,000")
    for name in ("twin", "baseline", "faster", "attribute"):
        if not isinstance(options.get(name), str | None):
            raise TypeError(f"{name} must be a name in quotes")
    for name in ("capability", "driver"):
        if not re.fullmatch(r"\(\d+, \d+\)", repr(options.get(name, (0, 0)))):
            raise TypeError(f"{name} must be a pair of whole numbers, such as (9, 0)")
    attribute = options.get("attribute")
    if attribute and not hasattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{attribute}"):
        raise ValueError('attribute must be what follows CU_DEVICE_ATTRIBUTE_, as "MANAGED_MEMORY"')
    if options.get("twin") and options.get("baseline"):
        raise ValueError("a case has one baseline: give twin or baseline, not both")
    is_relative = options.get("budget") is not None and parse_budget(options["budget"]).times
    if is_relative and not (options.get("twin") or options.get("baseline")):
        raise ValueError(f"a budget of {options['budget']} needs a baseline: give baseline=")
