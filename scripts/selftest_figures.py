"""Measure how often `selftest` passes. Run nothing beside it.

python scripts/selftest_figures.py
"""

import json
import subprocess
import sys

RUNS = 20


def main() -> None:
    command = [sys.executable, "-m", "cuda_overhead", "selftest", "-q", "--format", "json"]
    passes = 0
    for _ in range(RUNS):
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        passes += report["passed"]
        for check in (check for check in report["checks"] if not check["passed"]):
            print(check, flush=True)
    print(f"selftest passed {passes} times in {RUNS}")


if __name__ == "__main__":
    main()
