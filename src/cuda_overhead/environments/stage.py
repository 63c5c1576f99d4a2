"""Putting the host driver and runtime under any program, through its environment alone."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cuda_overhead.support import frameworks
from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.findings import LOG, Findings
from cuda_overhead.support.installation import built_file, framework_caches

NO_KERNELS = "This runs on the host driver: kernels do not run, and times are lower bounds."


class Stage:
    """A folder with the libraries, and the log in which they tell what they could not do."""

    def __init__(self, folder: Path, build: str) -> None:
        self._folder, self._log = folder, folder / "log"
        self._driver = built_file("host_driver", build, "libcuda.so.1")
        self._libraries = [self._driver, built_file("host_runtime", "libcudart.so.13")]
        self._log.touch()
        for library in self._libraries:
            (folder / library.name).symlink_to(library)
        (folder / "libcuda.so").symlink_to(self._driver)  # programs link by this name
        (folder / "python").mkdir()
        shutil.copy(frameworks.__file__, folder / "python" / "sitecustomize.py")

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        """The libraries are also preloaded, since a program's own run path beats the library path."""
        first = {
            "LD_LIBRARY_PATH": [self._folder],
            "LD_PRELOAD": [self._folder / library.name for library in self._libraries],
            "LIBRARY_PATH": [self._folder],
            "PYTHONPATH": [self._folder / "python"],
        }
        return {
            **given,
            **{n: os.pathsep.join(map(str, filter(None, [*v, given.get(n)]))) for n, v in first.items()},
            **frameworks.variables(given, framework_caches(), str(self._driver.parent)),
            LOG: str(self._log),
        }

    def findings(self) -> Findings:
        return Findings(self._log.read_text("utf-8", "replace"))


@contextmanager
def staged(build: str) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
        if set(folder) & set(" :;"):
            raise MeasurementError(
                f"the loader cannot take a path like {folder}. Set TMPDIR to a plainer one."
            )
        yield Stage(Path(folder), build)
