"""From a recording to the time of a step, and of each place in it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cuda_overhead.profiler.record import Beneath, Epoch, Place, Recording, Use

_SLOW = 1.5  # times the later steps' mean, which makes an early step a warm-up
_WARMUP = 1  # the epoch


@dataclass
class Loop:
    """The part of a program that the lines are of, with the profiler's own time taken out."""

    ns: float
    uses: dict[Place, Use]  # their times add up to `ns`
    moving_ns: float
    steps: int | None = None
    warmup_steps: int | None = None
    step_error_ns: float | None = None
    reference_ns: float | None = None


def _sum(epochs: Sequence[Epoch]) -> Epoch:
    return Epoch._make(map(sum, zip(Epoch(), *epochs, strict=True)))


def _merged(parts: Iterable[dict[Place, Use]]) -> dict[Place, Use]:
    merged: dict[Place, Use] = {}
    for place, use in (item for part in parts for item in part.items()):
        merged.setdefault(place, Use()).add(use)
    return {place: use for place, use in merged.items() if place.beneath != Beneath.PROFILER}


def first_steady(epochs: Sequence[Epoch]) -> int:
    """The epoch after the last slow one. At least half of the steps remain."""
    first, total = _WARMUP + 1, _sum(epochs).steps
    for number in range(first, len(epochs)):
        own, later = epochs[number], _sum(epochs[number + 1 :])
        if 2 * later.steps < total:
            break
        if own.total_ns * later.steps > _SLOW * later.total_ns * own.steps:
            first = number + 1
    return first


def stepped_loop(recording: Recording, find_warmup: bool) -> Loop | None:
    """None if no step ended."""
    epochs = recording.epochs
    if not (total := _sum(epochs).steps):
        return None
    first = first_steady(epochs) if find_warmup else _WARMUP + 1
    first = first if _sum(epochs[first:]).steps else _WARMUP
    kept, uses = _sum(epochs[first:]), _merged(recording.uses[first:])
    sampled = sum(use.ns for use in uses.values())
    own = kept.total_ns - kept.moving_ns - kept.sampling_ns - kept.steps * recording.wrapper_ns
    ns = max(0, own) * (sampled / (sampled + kept.counting_ns) if sampled else 1)
    for use in uses.values():
        use.ns *= ns / (sampled or 1)
    variance = max(0, kept.squares / kept.steps - (kept.total_ns / kept.steps) ** 2)
    error = math.sqrt(variance / (kept.steps - 1)) if kept.steps > 1 else None
    reference = kept.reference_ns / kept.references if kept.references else None
    return Loop(ns, uses, kept.moving_ns, kept.steps, total - kept.steps, error, reference)


def phase_of(place: Place, use: Use) -> Beneath:
    """A compiler also spends time in the C library, so a fair part of the samples is enough."""
    is_compiling = place.beneath != Beneath.IMPORT and use.compiler_ns > use.ns / 4
    return Beneath.COMPILER if is_compiling else place.beneath


def phase_ns(recording: Recording, phase: Beneath) -> float:
    uses = _merged(recording.uses).items()
    return sum(use.ns for place, use in uses if phase_of(place, use) == phase)


def whole_loop(recording: Recording) -> Loop:
    """All but the imports and the compilation."""
    everything = _merged(recording.uses).items()
    uses = {place: use for place, use in everything if phase_of(place, use) <= Beneath.LIBRARY}
    return Loop(sum(use.ns for use in uses.values()), uses, _sum(recording.epochs).moving_ns)
