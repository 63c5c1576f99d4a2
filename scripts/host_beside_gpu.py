"""Set each overhead under the host driver beside the same one on a GPU.

    python scripts/host_beside_gpu.py HOST_FOLDER GPU_FOLDER

Each folder holds the two result files of a run on this machine. The goal is 10% or 25 ns.
"""

import sys
from pathlib import Path

from cuda_overhead.bench.model import LANGUAGES
from cuda_overhead.bench.results.comparison import compare
from cuda_overhead.bench.results.read import load


def main() -> None:
    pairs = (
        [load(Path(folder, f"results-{s}.json")) for s in LANGUAGES] for folder in sys.argv[1:3]
    )
    host, gpu = (compare(cpp, python, None) for cpp, python in pairs)
    on_host = {row.id: row.overhead_ns for row in host.rows}
    print(f"| case | {host.driver} driver, ns | {gpu.driver} driver, ns | within 10% or 25 ns |")
    print("| --- | --: | --: | --- |")
    met = []
    for row in gpu.rows:
        if (own := on_host.get(row.id)) is not None and row.overhead_ns is not None:
            met.append(abs(own - row.overhead_ns) <= max(0.1 * abs(row.overhead_ns), 25))
            print(
                f"| {row.id} | {own:.0f} | {row.overhead_ns:.0f} | {'yes' if met[-1] else 'no'} |"
            )
    print(f"\n{sum(met)} of {len(met)} cases meet the goal.")


if __name__ == "__main__":
    main()
