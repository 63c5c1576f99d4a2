"""Write the host driver's entry points and lookup tables from NVIDIA's installed headers.

Usage: generate.py HEADER_FOLDER OUTPUT BODY_FILE...
"""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

TYPEDEF = re.compile(
    r"typedef\s+CUresult\s*\(\s*CUDAAPI\s*\*\s*PFN_(cu\w+?)_v(\d+)(_pt(?:ds|sz))?\s*\)\s*\((.*?)\);",
    re.DOTALL,
)
BODY = re.compile(r"^inline CUresult (cu\w+)\(", re.MULTILINE)
STATUS = re.compile(r"^\s*(CUDA_SUCCESS|CUDA_ERROR_\w+)\s*=\s*(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """One version of one driver function."""

    name: str
    version: int
    revision: int  # 2 for the symbol that ends in _v2
    stream_suffix: str  # _ptds or _ptsz for a per-thread default stream, else empty
    parameters: str

    @property
    def body(self) -> str:
        return self.name if self.revision == 1 else f"{self.name}_v{self.revision}"

    @property
    def symbol(self) -> str:
        return self.body + self.stream_suffix


def read_entries(typedefs: str) -> list[Entry]:
    """List every function version. The n-th version of a name is the symbol NAME_vn."""
    found = {(m[1], int(m[2]), m[3] or ""): m[4] for m in TYPEDEF.finditer(typedefs)}
    versions = defaultdict(list)
    for name, version, suffix in found:
        if not suffix:
            versions[name].append(version)
    return [
        Entry(name, version, max(1, sum(v <= version for v in versions[name])), suffix, parameters)
        for (name, version, suffix), parameters in sorted(found.items())
    ]


def define(entry: Entry, bodies: set[str]) -> str:
    """Define an entry point. Its assembler name avoids the renaming macros of cuda.h."""
    if entry.body in bodies:
        parameters = entry.parameters
        names = [] if parameters == "void" else re.findall(r"(\w+)\s*(?:,|$)", parameters)
        site = f'Site{{"{entry.name}", "{entry.symbol}", "{" ".join(names)}"}}'
        call = f"enter<&api::{entry.body}>({', '.join([site, *names])})"
    else:
        parameters, call = "", f'unsupported(Site{{"{entry.name}", "{entry.symbol}", ""}})'
    head = f"CUresult entry_{entry.symbol}({parameters})"
    return f'EXPORT {head} __asm__("{entry.symbol}");\n{head} {{ return {call}; }}'


def generate(headers: Path, body_files: list[Path]) -> str:
    entries = read_entries((headers / "cudaTypedefs.h").read_text("utf-8"))
    bodies = {name for file in body_files for name in BODY.findall(file.read_text("utf-8"))}
    if unknown := bodies - {entry.body for entry in entries}:
        sys.exit(f"cudaTypedefs.h lacks {', '.join(sorted(unknown))}. Use CUDA 13 headers.")
    statuses = STATUS.findall((headers / "cuda.h").read_text("utf-8"))
    return "\n".join(
        [
            *(f'#include "api/{file.name}"' for file in body_files),
            "namespace host {",
            *(define(entry, bodies) for entry in {e.symbol: e for e in entries}.values()),
            "const std::vector<Symbol> kSymbols = {",
            *(
                f'  {{"{e.name}", {e.version}, {str(bool(e.stream_suffix)).lower()}, '
                f"reinterpret_cast<void*>(&entry_{e.symbol})}},"
                for e in entries
            ),
            "};",
            "const std::map<int, const char*> kStatusNames = {",
            *(f'  {{{code}, "{name}"}},' for name, code in statuses),
            "};",
            "}  // namespace host\n",
        ]
    )


if __name__ == "__main__":
    folder, output, *files = map(Path, sys.argv[1:])
    output.write_text(generate(folder, files), "utf-8")
