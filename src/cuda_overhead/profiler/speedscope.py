"""A profile's stacks in speedscope's file format."""

import json
from collections import defaultdict
from typing import Any

from cuda_overhead.profiler.profile import Frame, Profile

_SCHEMA = "https://www.speedscope.app/file-format-schema.json"


def _frame(frame: Frame) -> dict[str, Any]:
    if frame.line:
        return {"name": frame.name, "file": frame.file, "line": frame.line}
    return {"name": f"{frame.file} ({frame.name})" if frame.file else frame.name}


def speedscope_bytes(profile: Profile) -> bytes:
    """Return the file, which has each process by time, by launches and by blocked time."""
    paths: list[list[int]] = []
    weighed = defaultdict[tuple[int, str], list[tuple[list[int], float]]](list)
    for node in profile.stacks:
        paths.append([*(paths[node.parent] if node.parent >= 0 else []), node.frame])
        process, *stack = paths[-1]
        weights = {"time": node.time_ns, "launches": node.launches, "blocked time": node.blocked_ns}
        for what, weight in weights.items():
            if weight:
                weighed[process, what].append((stack or [process], weight))
    profiles = [
        {
            "type": "sampled",
            "name": f"{profile.frames[process].name}: {what}"
            + (" a step" if profile.steps else ""),
            "unit": "none" if what == "launches" else "nanoseconds",
            "startValue": 0,
            "endValue": sum(weight for _, weight in samples),
            "samples": [stack for stack, _ in samples],
            "weights": [weight for _, weight in samples],
        }
        for (process, what), samples in sorted(weighed.items(), key=lambda i: i[0][1] != "time")
    ]
    document = {
        "$schema": _SCHEMA,
        "name": f"{profile.program}, on the {profile.driver} driver",
        "exporter": "cuda-overhead",
        "shared": {"frames": list(map(_frame, profile.frames))},
        "profiles": profiles,
    }
    return json.dumps(document).encode()
