"""Putting the host driver under any program, through its environment alone."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cuda_overhead.support.errors import MeasurementError
from cuda_overhead.support.installation import built_file

NO_KERNELS = "This runs on the host driver: kernels do not run, so their outputs are not computed."


class Stage:
    """A folder with the libraries, and the log in which they tell what they could not do."""

    def __init__(self, folder: Path, build: str) -> None:
        self._folder, self._log = folder, folder / "log"
        self._log.touch()
        for name in ("libcuda.so.1", "libcuda.so"):  # programs link by the second
            (folder / name).symlink_to(built_file("host_driver", build, "libcuda.so.1"))

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        """The library is also preloaded, since a program's own run path beats the library path."""
        first = {"LD_LIBRARY_PATH": self._folder, "LD_PRELOAD": self._folder / "libcuda.so.1"}
        return {
            **given,
            **{n: os.pathsep.join(filter(None, [str(v), given.get(n)])) for n, v in first.items()},
            "CUDA_OVERHEAD_HOST_LOG": str(self._log),
        }

    def _logged(self, wanted: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        for line in dict.fromkeys(self._log.read_text("utf-8", "replace").splitlines()):
            kind, subject, detail = [*line.split("\t"), "", ""][:3]
            if kind == wanted:
                found[subject] += [detail] if detail else []
        return found

    def processes(self) -> int:
        """How many of them used CUDA."""
        return len(self._logged("process"))

    def unsupported(self) -> list[str]:
        return sorted(self._logged("unsupported"))

    def findings(self) -> list[str]:
        """Sentences on what the program asked for in vain."""
        refused = self._logged("unsupported")
        whole = sorted(name for name, uses in refused.items() if not uses)
        return [
            *([f"The host driver does not support {', '.join(whole)}."] if whole else []),
            *(
                f"In {name}, the host driver does not support {use}."
                for name, uses in refused.items()
                for use in uses
            ),
            *(
                f"{name} failed, because this does not hold: {rule}"
                for name, rules in self._logged("broken").items()
                for rule in rules
            ),
        ]


@contextmanager
def staged(build: str) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
        if set(folder) & set(" :;"):
            raise MeasurementError(
                f"the loader cannot take a path like {folder}. Set TMPDIR to a plainer one."
            )
        yield Stage(Path(folder), build)
