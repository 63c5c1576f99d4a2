"""What the host driver needs to know from NVIDIA's installed headers."""

import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

TYPEDEF = re.compile(
    r"typedef\s+CUresult\s*\(\s*CUDAAPI\s*\*\s*PFN_(cu\w+?)_v(\d+)(_pt(?:ds|sz))?\s*\)\s*\((.*?)\);",
    re.DOTALL,
)
ENUM = re.compile(r"typedef\s+enum\s*\w*\s*\{\s*(\w+)[^}]*\}\s*(\w+)\s*;")
STATUS = re.compile(r"^\s*(CUDA_SUCCESS|CUDA_ERROR_\w+)\s*=\s*(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """One version of one driver function."""

    name: str
    version: int
    revision: int  # 2 for the symbol that ends in _v2
    stream_suffix: str  # _ptds or _ptsz for a per-thread default stream, else empty
    parameters: tuple[tuple[str, str], ...]  # the type and the name of each

    @property
    def body(self) -> str:
        return self.name if self.revision == 1 else f"{self.name}_v{self.revision}"

    @property
    def symbol(self) -> str:
        return self.body + self.stream_suffix


def split_parameters(text: str) -> tuple[tuple[str, str], ...]:
    parts = [] if text.strip() in ("", "void") else text.replace("CUDAAPI", "").split(",")
    found = [re.fullmatch(r"\s*(.*[\s*])(\w+)\s*", part, re.DOTALL) for part in parts]
    return tuple(
        (match[1].strip(), match[2]) if match else (part.strip(), f"unnamed_{index}")
        for index, (part, match) in enumerate(zip(parts, found, strict=True))
    )


def read_entries(folder: Path) -> list[Entry]:
    """List every function version. The n-th version of a name is the symbol NAME_vn."""
    text = "".join(file.read_text("utf-8") for file in sorted(folder.glob("cuda*Typedefs.h")))
    found = {(m[1], int(m[2]), m[3] or ""): m[4] for m in TYPEDEF.finditer(text)}
    versions = defaultdict(list)
    for name, version, suffix in found:
        if not suffix:
            versions[name].append(version)
    return [
        Entry(
            name, at, max(1, sum(v <= at for v in versions[name])), suffix, split_parameters(text)
        )
        for (name, at, suffix), text in sorted(found.items())
    ]


@dataclass(frozen=True)
class Declarations:
    """What a program that includes cuda.h can name."""

    words: set[str]
    first_members: dict[str, str]  # by enum
    statuses: list[tuple[str, str]]


def read_declarations(compiler: str, folder: Path) -> Declarations:
    command = [compiler, "-E", "-P", "-x", "c++", str(folder / "cuda.h")]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    members = {enum: member for member, enum in ENUM.findall(text) if enum.startswith("CU")}
    return Declarations(set(re.findall(r"\w+", text)), members, STATUS.findall(text))
