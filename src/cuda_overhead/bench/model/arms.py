"""What is measured, and the record of one measurement."""

from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

Language = Literal["cpp", "python"]  # flags and files call it the side
LANGUAGES: tuple[Language, Language] = ("cpp", "python")
LANGUAGE_NAMES = {"cpp": "C++", "python": "Python"}
ROLES = ("base", "head")  # of the two environments of a diff
BINDINGS = "bindings"

Reading = TypeVar("Reading")


class Route(NamedTuple):
    """A way to the driver. A file in benchmarks/routes declares one, with literal arguments."""

    name: str
    place: int = 100  # in lists of routes
    raises: bool = False  # on a failed call, where others return its status
    own_calls: bool = False  # it chooses its driver calls, which may differ from the twin's
    census: str | None = None  # a module whose functions `census` can time
    framework: str | None = None  # the module that it needs, if it is a framework's
    beside: str | None = None  # the route that it is the fast form of, and is chosen with
    needs_gpu: bool = False


class Form(NamedTuple):
    """A case by one route, which gets a row."""

    case: str
    route: str = BINDINGS

    def __str__(self) -> str:
        return self.case if self.route == BINDINGS else f"{self.case}[{self.route}]"


class ArmId(NamedTuple):
    """One loop that is measured."""

    case: str
    route: str = BINDINGS
    language: Language = "python"
    environment: str = ""  # its role, where there are several
    variant: Literal["usual", "small_batches", "watch", "control"] = "usual"

    @property
    def form(self) -> Form:
        return Form(self.case, self.route)


EMPTY_LOOP = ArmId("controls.empty_loop", variant="control")
EMPTY_BATCHES = ArmId("controls.empty_batches", variant="control")
REFERENCE = ArmId("controls.reference", variant="control")
PLAIN_CALL = ArmId("controls.plain_call", language="cpp", variant="control")


class Slice(NamedTuple):
    """One loop of an arm, after `lead` unmeasured iterations that warm the caches."""

    arm: ArmId
    loops: int
    lead: int = 0
    warmup: bool = False


class Timing(NamedTuple):
    """What the clock reads for a slice."""

    elapsed_ns: int  # on the clock
    drain_ns: int  # off the clock, waiting for the device
    batches: int


@dataclass(frozen=True)
class Sample(Generic[Reading]):
    """An instrument's reading of one slice, be it a case's or a control's."""

    arm: ArmId
    round: int
    started_ns: int  # by the monotonic clock, which all processes share
    loops: int
    value: Reading
    warmup: bool = False
