"""Write the list of built-in cases, which is the last section of docs/cases.md.

python scripts/list_cases.py
"""

from collections import Counter
from itertools import groupby
from pathlib import Path

from cuda_overhead.bench.model import BINDINGS, CORE_CALLS, CaseInfo, Launch
from cuda_overhead.bench.protocol import Setup
from cuda_overhead.gate.diff.listing import list_cases

PAGE = Path(__file__).parents[1] / "docs" / "cases.md"
HEADING = "## The built-in cases\n"
INTRODUCTION = """
A case's ID is its area, a dot and its name. `-b` takes an ID, an area or a name, and `-b core`
takes the cases in bold. The area `torch` runs only if it is named. Each heading links to its
cases' source. `python scripts/list_cases.py` writes this section.
"""


def row(case: CaseInfo) -> str:
    name = f"`{case.id.partition('.')[2]}`"
    counted = Counter(filter(None, case.calls)).items()
    calls = ", ".join(f"{count} × {call}" if count > 1 else call for call, count in counted)
    against = "C++" if case.twin else f"`{case.baseline}`" if case.baseline else "no baseline"
    return f"| {f'**{name}**' if case.id in CORE_CALLS else name} | {calls} | {against} |\n"


def page() -> str:
    found = list_cases(Launch(), Setup("fast", 0, [])).cases.values()
    cases = sorted((case for case in found if case.route == BINDINGS), key=lambda case: case.id)
    areas = "".join(
        f"\n### [{area}](../benchmarks/{area}.py)\n\n"
        "| case | calls in an iteration | timed against |\n| --- | --- | --- |\n"
        + "".join(map(row, own))
        for area, own in groupby(cases, lambda case: case.id.partition(".")[0])
    )
    before = PAGE.read_text("utf-8").partition(HEADING)[0]
    return before + HEADING + INTRODUCTION + areas


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
