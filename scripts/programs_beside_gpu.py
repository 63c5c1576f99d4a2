"""Profile the example programs on a GPU and on the host driver, and set their figures side by side.

    python scripts/programs_beside_gpu.py OUT [gpu|host]

It writes the profiles and programs-beside-gpu.md into OUT. `host` rehearses it with no GPU.
"""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from cuda_overhead.support.units import format_ns

EXAMPLES = Path(__file__).parents[1] / "examples"
# With the package that each needs.
PROGRAMS = {
    "simulation.py": "cuda",
    "pipeline.py": "cuda",
    "transformer.py": "torch",
    "gpt2.py": "transformers",
}
COUNTS = ("launches", "waits", "copies")


def profile(name: str, driver: str, output: Path) -> Any:
    """It runs in the examples' folder, so that the profile names no path of theirs."""
    flags = ["--driver", driver, "--steps", "100", "--format", "json", "-o", str(output)]
    command = [sys.executable, "-m", "cuda_overhead", "profile", name, *flags]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=EXAMPLES).stdout
    )


def main(out: Path, driver: str) -> None:
    rows = [
        f"| program | driver | a step | waiting | {' | '.join(COUNTS)} |",
        "| --- | --- | --: | --: | --: | --: | --: |",
    ]
    for name in (name for name, needs in PROGRAMS.items() if importlib.util.find_spec(needs)):
        for each in dict.fromkeys(["host", driver]):
            found = profile(name, each, out.resolve() / f"profile-{Path(name).stem}-{each}.json")
            times = (format_ns(found[key]) for key in ("step_ns", "gpu_wait_ns"))
            counts = (f"{found[f'{count}_per_step']:g}" for count in COUNTS)
            rows.append(f"| {' | '.join([name, found['driver'], *times, *counts])} |")
            (out / "programs-beside-gpu.md").write_text("\n".join(rows) + "\n")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:] or ["gpu"])
