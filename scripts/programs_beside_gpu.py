"""Profile the example programs on a GPU and on the host driver, and set their figures side by side.

    python scripts/programs_beside_gpu.py OUT [gpu|host]

It writes programs-beside-gpu.md into OUT. `host` rehearses it with no GPU.
"""

import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from cuda_overhead.support.units import format_ns

EXAMPLES = Path(__file__).parents[1] / "examples"
# With the package that each needs.
PROGRAMS = {
    "simulation.py": "cuda.bindings",
    "pipeline.py": "cuda.core",
    "transformer.py": "torch",
    "gpt2.py": "transformers",
}
COUNTS = ("launches", "waits", "copies")


def profile(name: str, driver: str) -> Any:
    """The profile's own file is not kept, since it has the paths of this machine's libraries."""
    flags = ["--driver", driver, "--steps", "100", "--format", "json"]
    command = [sys.executable, "-m", "cuda_overhead", "profile", str(EXAMPLES / name), *flags]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder)
    return json.loads(done.stdout)


def main(out: Path, driver: str) -> None:
    rows = [
        f"| program | driver | a step | waiting | {' | '.join(COUNTS)} |",
        "| --- | --- | --: | --: | --: | --: | --: |",
    ]
    for name in (name for name, needs in PROGRAMS.items() if importlib.util.find_spec(needs)):
        for each in dict.fromkeys(["host", driver]):
            found = profile(name, each)
            times = (format_ns(found[key]) for key in ("step_ns", "gpu_wait_ns"))
            counts = (f"{found[f'{count}_per_step']:g}" for count in COUNTS)
            rows.append(f"| {' | '.join([name, found['driver'], *times, *counts])} |")
            (out / "programs-beside-gpu.md").write_text("\n".join(rows) + "\n")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:] or ["gpu"])
