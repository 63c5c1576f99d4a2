"""A copy of this package that a worker in another environment can import, and nothing else."""

import shutil
import sysconfig
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from cuda_overhead.support.cache import cached, content_hash, uv
from cuda_overhead.support.installation import benchmarks_folder, built_file

OWN_ABI = sysconfig.get_config_var("SOABI")
_PROJECT = """
[build-system]
requires = ["scikit-build-core>=0.11,<2", "pybind11>=2.13,<4", "nvidia-cuda-runtime>=13,<14",
  "nvidia-cuda-nvrtc>=13,<14", "nvidia-nvtx>=13,<14"]
build-backend = "scikit_build_core.build"
[project]
name = "cuda-overhead-compiled"
version = "0"
"""


@cache
def _own_files() -> dict[str, Path]:
    """Return the package's files by name. In an editable install they lie in three places."""
    roots = {
        built_file("host_driver").parent: "",
        Path(__file__).parents[2]: "",
        benchmarks_folder(): "benchmarks",
    }
    return {
        str(Path(prefix, path.relative_to(root))): path
        for root, prefix in roots.items()
        for path in root.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }


def package_copy_for(python: Path, abi: str, say: Callable[[str], None]) -> Path:
    """Return the folder of the copy for this Python. Another version gets the C++ rebuilt."""

    def build(folder: Path) -> None:
        if abi != OWN_ABI:
            say(f"Compiling the twins for {abi}, which takes a minute")
            with tempfile.TemporaryDirectory() as scratch:
                project = shutil.copytree(built_file("cpp"), Path(scratch, "project"))
                (project / "pyproject.toml").write_text(_PROJECT)
                flags = ["-p", python, "--target", folder]
                uv(f"compile the twins for {abi}", "pip", "install", *flags, project)
        for name, path in _own_files().items():
            if not (copy := folder / "cuda_overhead" / name).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy)

    return cached("kits", [content_hash(_own_files()), abi], build)
