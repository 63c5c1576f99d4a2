"""Compiling a file for one architecture, for the sake of the compiler's log."""

import importlib.util
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.errors import InputError, MeasurementError
from cuda_overhead.text_files import read_text
from cuda_overhead.tools import find_tool, require_tool


def suite_kernels() -> Path:
    spec = importlib.util.find_spec("cuda_overhead.benchmarks")
    assert spec and spec.origin
    return Path(spec.origin).with_name("kernels.cu")


@dataclass(frozen=True)
class Compiler:
    nvcc: Path | None  # None stands for NVRTC
    name: str
    architectures: Sequence[int]
    flags: Sequence[str]

    def log(self, source: Path, arch: str) -> str:
        """The `ptxas -v` output. An error holds the compiler's own words."""
        text = read_text(source)
        if int(re.sub(r"\D", "", arch)) not in self.architectures:
            known = ", ".join(f"sm_{number}" for number in self.architectures)
            raise InputError(f"{self.name} cannot compile for {arch}. Choose from {known}.")
        failed, log = self._nvcc(source, arch) if self.nvcc else self._nvrtc(source, text, arch)
        if failed:
            remedy = (
                "Correct it" if self.nvcc else "Correct it, or install nvcc if it has host code"
            )
            if not self.nvcc and re.search(r'source file "(cuda|coop|mma)', log):
                remedy = "Give CUDA's headers with -I, or run `pip install nvidia-cuda-runtime`"
            raise InputError(
                f"{self.name} cannot compile {source} for {arch}. {remedy}.", log.strip()
            )
        return log

    def texts(self, source: Path) -> list[str]:
        """The source, and the headers beside it or under -I that it may include."""
        folders = [Path(flag[2:]) for flag in self.flags if flag.startswith("-I")]
        files, texts = [source.resolve()], []
        for file in files:
            texts.append(read_text(file))
            for name in re.findall(r'#\s*include\s*["<]([^">\n]+)', texts[-1]):
                found = ((folder / name).resolve() for folder in (file.parent, *folders))
                files += [
                    path for path in dict.fromkeys(found) if path.is_file() and path not in files
                ]
        return texts

    def _nvcc(self, source: Path, arch: str) -> tuple[bool, str]:
        with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
            # nvcc gives its arguments to a shell, which would expand these characters.
            if risky := [
                a for a in (str(source.absolute()), *self.flags) if re.search(r'[$`"\\]', a)
            ]:
                raise InputError(
                    f"nvcc would let a shell expand {risky[0]}. Rename it, or use --compiler nvrtc."
                )
            command = [
                str(self.nvcc),
                "-cubin",
                "-x",
                "cu",
                f"-arch={arch}",
                "-Xptxas=-v",
                *self.flags,
            ]
            command += ["-o", f"{folder}/out.cubin", str(source.absolute())]
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.returncode != 0, done.stdout.decode(errors="replace")

    def _nvrtc(self, source: Path, text: str, arch: str) -> tuple[bool, str]:
        from cuda.bindings import nvrtc

        from cuda_overhead.cases.device import fetch
        from cuda_overhead.cases.status import checked

        roots = [Path(sys.prefix, f"targets/{platform.machine()}-linux/include")]
        roots += [Path(entry, "nvidia/cu13/include") for entry in sys.path]
        roots.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include"))
        folders = [
            source.parent,
            *(f for root in roots for f in (root, root / "cccl") if f.is_dir()),
        ]
        flags = [f"-arch={arch}", "--ptxas-options=-v", "--no-cache", *self.flags]
        options = [flag.encode() for flag in (*flags, *(f"-I{folder}" for folder in folders))]
        program = checked("nvrtcCreateProgram", text.encode(), source.name.encode(), 0, [], [])
        try:
            (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
            return status != 0, fetch("ProgramLog", program).rstrip(b"\0").decode(errors="replace")
        finally:
            checked("nvrtcDestroyProgram", program)


def choose_compiler(wanted: str, includes: Sequence[Path], defines: Sequence[str]) -> Compiler:
    flags = [*(f"-I{folder.absolute()}" for folder in includes), *(f"-D{name}" for name in defines)]
    if wanted == "nvcc" or (wanted == "auto" and find_tool("nvcc")):
        nvcc = require_tool("nvcc")
        version, codes = (
            subprocess.run([nvcc, flag], capture_output=True, text=True).stdout
            for flag in ("--version", "--list-gpu-code")
        )
        if not (release := re.search(r"V(\d[\d.]+)", version)) or "sm_" not in codes:
            raise MeasurementError(f"{nvcc} does not work, or is too old. Use --compiler nvrtc.")
        numbers = sorted({int(number) for number in re.findall(r"sm_(\d+)", codes)})
        return Compiler(nvcc, f"nvcc {release[1]}", numbers, flags)
    import cuda.bindings

    from cuda_overhead.cases.status import checked
    from cuda_overhead.worker.libraries import load_nvrtc

    major, minor = load_nvrtc(cuda.bindings.__version__)
    return Compiler(None, f"NVRTC {major}.{minor}", checked("nvrtcGetSupportedArchs"), flags)
