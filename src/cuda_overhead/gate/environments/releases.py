"""The releases of cuda-bindings that the package index has for this Python."""

import re
import sys
import tempfile
from pathlib import Path

from packaging.version import Version

from cuda_overhead.support.cache import InstallError, uv


def _newest(limits: str) -> Version | None:
    with tempfile.TemporaryDirectory() as folder:
        wanted = Path(folder, "wanted.in")
        found = Path(folder, "found.txt")
        wanted.write_text(f"cuda-bindings{limits}")
        flags = [
            "--no-deps",
            "--no-header",
            "--prerelease=disallow",
            "-p",
            sys.executable,
            "-o",
            found,
        ]
        try:
            uv("list the releases", "pip", "compile", *flags, wanted)
        except InstallError as error:
            if "No solution found" in str(error):
                return None
            raise
        return Version(re.findall(r"cuda-bindings==(\S+)", found.read_text())[0])


def releases_between(first: Version, last: Version | None) -> list[Version]:
    """Oldest first, without withdrawn ones. uv is asked, since it knows the user's index."""
    found: list[Version] = []
    limit = f",<={last}" if last else ""
    while release := _newest(f">={first}{limit}"):
        found.insert(0, release)
        limit = f",<{release}"
    return found
