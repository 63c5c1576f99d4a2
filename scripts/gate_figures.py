"""Measure the gate: `diff main .` on the example, the plugin's cost, and a tree's rebuild.

    python scripts/gate_figures.py example [--runs 20] [--busy]
    python scripts/gate_figures.py plugin [--runs 40]
    python scripts/gate_figures.py rebuild /path/to/cuda-python

`example` plants idle statements in the launcher, as many as first measure 10%.
`rebuild` works in a clone, with an empty cache.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from busy import other_core_busy

from cuda_overhead.gate.environments.checkout import working_tree
from cuda_overhead.gate.environments.wheels import build_wheel

EXAMPLE = Path(__file__).parents[1] / "examples" / "gated"
STORE = "        self._slot.value = pointer\n"
SMALL_FILES = ("cuda/bindings/utils/_ptx_utils.py", "cuda/bindings/_internal/utils.pyx")


def timed(*command: str) -> tuple[float, bytes]:
    started = time.monotonic()
    output = subprocess.check_output(command)
    return time.monotonic() - started, output


def diff() -> tuple[float, list[dict[str, float | str]]]:
    flags = ["--driver=host", "--format=json", "-q"]
    seconds, output = timed(sys.executable, "-m", "cuda_overhead", "diff", "main", ".", *flags)
    return seconds, json.loads(output)["cases"]


def example(runs: int) -> None:
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    author = ["-c", "user.name=figures", "-c", "user.email=figures@example.invalid"]
    for words in ["init", "-qb", "main"], ["add", "."], [*author, "commit", "-qm", "Start"]:
        subprocess.check_call(["git", *words])
    library = Path("launchlib.py")
    clean = library.read_text()

    def plant(statements: int) -> None:
        library.write_text(clean.replace(STORE, STORE + "        self._head\n" * statements))

    plant(100)
    statements = round(0.1 / (float(diff()[1][0]["change"]) / 100))
    for _ in range(2):  # the first few cost more than their share
        plant(statements)
        change = statistics.median(float(diff()[1][0]["change"]) for _ in range(3))
        statements = round(statements * 0.1 / change)
    for title, count in ("no change", 0), (f"{statements} statements planted", statements):
        plant(count)
        seconds, results = zip(*(diff() for _ in range(runs)), strict=True)
        verdicts = [{row["verdict"] for row in rows} for rows in results]
        changes = [float(rows[0]["change"]) for rows in results]
        print(f"{title}: {statistics.median(seconds):.1f} s, at most {max(seconds):.1f} s")
        print(f"  measured as {min(changes):+.1%} to {max(changes):+.1%}", end="")
        print(f", median {statistics.median(changes):+.1%}")
        for verdict in "slower", "faster", "inconclusive":
            print(f"  runs with a row {verdict}: {sum(verdict in v for v in verdicts)} of {runs}")


def plugin(runs: int) -> None:
    for number in range(20):
        Path(f"test_{number}.py").write_text("def test_it():\n    assert True\n")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # other plugins only add noise
    without = [sys.executable, "-m", "pytest", "-q"]
    command = [*without, "-p", "cuda_overhead"]
    timed(*command)
    pairs = [(timed(*command)[0], timed(*without)[0]) for _ in range(runs)]
    loaded, plain = (1e3 * statistics.quantiles(own, n=10)[0] for own in zip(*pairs, strict=True))
    print(f"10th percentiles: {loaded:.0f} ms with the plugin, and {plain:.0f} ms without")
    print(f"median difference in a pair: {1e3 * statistics.median(a - b for a, b in pairs):.0f} ms")


def rebuild(tree: Path) -> None:
    subprocess.check_call(["git", "clone", "-q", tree, "tree"])

    def build() -> float:
        started = time.monotonic()
        build_wheel(working_tree(Path("tree")), "the tree", lambda text: None)
        return time.monotonic() - started

    print(f"first build: {(first := build()):.0f} s", flush=True)
    for name in SMALL_FILES:
        with Path("tree/cuda_bindings", name).open("a") as file:
            file.write("\nEDITED = 1\n")
        print(f"after an edit to {name}: {(took := build()):.1f} s, {took / first:.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figure", choices=("example", "plugin", "rebuild"))
    parser.add_argument("tree", nargs="?", type=lambda text: Path(text).absolute())
    parser.add_argument("--runs", type=int)
    parser.add_argument("--busy", action="store_true", help="keep another core busy")
    options = parser.parse_args()
    if options.figure == "rebuild" and not options.tree:
        parser.error("rebuild needs a checkout of cuda-python")
    with tempfile.TemporaryDirectory() as scratch, other_core_busy(options.busy):
        os.environ["CUDA_OVERHEAD_CACHE"] = f"{scratch}/cache"
        (folder := Path(scratch, "project")).mkdir()
        os.chdir(folder)
        if options.figure == "example":
            example(options.runs or 20)
        elif options.figure == "plugin":
            plugin(options.runs or 40)
        else:
            rebuild(options.tree)


if __name__ == "__main__":
    main()
