"""Compiling a file for one architecture, for the compiler's log and the PTX."""

import math
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.bench.engine import ask
from cuda_overhead.bench.model import Launch
from cuda_overhead.bench.protocol import Compile, DescribeNvrtc
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.programs import run_to_end
from cuda_overhead.support.text_files import read_text
from cuda_overhead.support.tools import find_tool, require_tool

# cuda.pathfinder finds a conda environment's headers by that variable, even if it is not active.
_COMPILING = Launch(math.inf, variables={"CONDA_PREFIX": sys.prefix}, copy_all=True)


@dataclass(frozen=True)
class Compiler:
    nvcc: Path | None  # None stands for NVRTC
    name: str
    architectures: Sequence[int]
    flags: Sequence[str]

    def compile(self, source: Path, arch: str) -> tuple[str, str]:
        """The `ptxas -v` output, and the PTX. An error holds the compiler's own words."""
        text = read_text(source)
        if int(re.sub(r"\D", "", arch)) not in self.architectures:
            known = ", ".join(f"sm_{number}" for number in self.architectures)
            raise InputError(f"{self.name} cannot compile for {arch}. Choose from {known}.")
        log, ptx = self._nvcc(source, arch) if self.nvcc else self._nvrtc(source, text, arch)
        if ptx is None:
            remedy = (
                "Correct it" if self.nvcc else "Correct it, or install nvcc if it has host code"
            )
            if not self.nvcc and re.search(r'source file "(cuda|coop|mma)', log):
                remedy = "Give CUDA's headers with -I, or run `pip install nvidia-cuda-runtime`"
            if "Unresolved extern function" in log:
                remedy = "Build it with -rdc=true -Xptxas -v -Xnvlink -v, and give that --log"
            raise InputError(
                f"{self.name} cannot compile {source} for {arch}. {remedy}.", log.strip()
            )
        return log, ptx

    def texts(self, source: Path) -> list[str]:
        """The source, and the headers beside it or under -I that it may include."""
        folders = [Path(flag[2:]) for flag in self.flags if flag.startswith("-I")]
        files = [source.resolve()]
        texts = []
        for file in files:
            texts.append(read_text(file))
            for name in re.findall(r'#\s*include\s*["<]([^">\n]+)', texts[-1]):
                found = ((folder / name).resolve() for folder in (file.parent, *folders))
                files += [
                    path for path in dict.fromkeys(found) if path.is_file() and path not in files
                ]
        return texts

    def _nvcc(self, source: Path, arch: str) -> tuple[str, str | None]:
        # nvcc gives its arguments to a shell, which would expand these characters.
        if risky := [a for a in (str(source.absolute()), *self.flags) if re.search(r'[$`"\\]', a)]:
            raise InputError(
                f"nvcc would let a shell expand {risky[0]}. Rename it, or use --compiler nvrtc."
            )
        with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
            flags = ["-cubin", "-x", "cu", f"-arch={arch}", "-Xptxas=-v", *self.flags]
            flags += ["--keep", "--keep-dir", folder, "-o", f"{folder}/out.cubin"]
            done = run_to_end([self.nvcc, *flags, source.absolute()])
            ptx = "".join(file.read_text("latin-1") for file in Path(folder).glob("*.ptx"))
        return done.text, None if done.status else ptx

    def _nvrtc(self, source: Path, text: str, arch: str) -> tuple[str, str | None]:
        flags = [f"-arch={arch}", "--ptxas-options=-v", "--no-cache", *self.flags]
        flags.append(f"-I{source.parent}")
        return ask(_COMPILING, Compile(text, source.name, flags))


def choose_compiler(wanted: str, includes: Sequence[Path], defines: Sequence[str]) -> Compiler:
    flags = [*(f"-I{folder.absolute()}" for folder in includes), *(f"-D{name}" for name in defines)]
    if wanted == "nvcc" or (wanted == "auto" and find_tool("nvcc")):
        nvcc = require_tool("nvcc")
        version, codes = (run_to_end([nvcc, f]).text for f in ("--version", "--list-gpu-code"))
        if not (release := re.search(r"V(\d[\d.]+)", version)) or "sm_" not in codes:
            raise MeasurementError(f"{nvcc} does not work, or is too old. Use --compiler nvrtc.")
        numbers = sorted({int(number) for number in re.findall(r"sm_(\d+)", codes)})
        return Compiler(nvcc, f"nvcc {release[1]}", numbers, flags)
    version, numbers = ask(_COMPILING, DescribeNvrtc())
    return Compiler(None, f"NVRTC {version}", numbers, flags)
