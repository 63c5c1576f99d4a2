"""A program's profile. Its fields are the keys of the JSON output, which is also the saved file."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from cuda_overhead.support.errors import InputError

FORMAT = "profile-1"
Amount = Annotated[float, msgspec.Meta(ge=0, lt=1e18)]


class CallCount(msgspec.Struct):
    name: str
    count: Amount
    each_ns: Amount | None = None  # with the Python around it


class Line(msgspec.Struct):
    """Where a step is named, its figures are per step."""

    file: str
    line: int
    time_ns: Amount
    share: Amount
    calls: Amount
    remedy: str | None = None
    saving_ns: Amount | None = None
    launches: Amount = 0
    by_name: dict[str, Amount] = {}
    source: str = ""


class Profile(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    driver: str = "host"
    program: str
    step: str | None = None
    wall_ns: Amount
    import_ns: Amount = 0
    compile_ns: Amount = 0
    loop_ns: Amount = 0  # the counted steps, or with no step, all but imports and compilation
    steps: int | None = None  # those that count, after the warm-up
    warmup_steps: int | None = None
    step_ns: Amount | None = None
    step_error_ns: Amount | None = None  # the standard error of that mean
    reference_ns: Amount | None = None  # a fixed piece of Python, timed between the steps
    calls_per_step: Amount | None = None
    launches_per_step: Amount | None = None
    graph_saving_ns: Amount | None = None
    samples: int = 0
    python_version: str = "unknown"
    ended: str | None = None  # how, if not well
    warnings: list[str] = []
    calls: list[CallCount]
    lines: list[Line]


def is_profile(document: Any) -> bool:
    return isinstance(document, dict) and str(document.get("format")).startswith("profile-")


def parse_profile(path: Path | str, document: Any) -> Profile:
    if document["format"] != FORMAT:
        raise InputError(f"cannot read {path}: it is not {FORMAT}. Upgrade cuda-overhead.")
    try:
        return msgspec.convert(document, Profile)
    except msgspec.ValidationError as error:
        raise InputError(f"cannot read {path}: it is damaged ({error}). Profile again.") from None
