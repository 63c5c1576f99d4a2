"""The CSV text of a profile. A report is exported by ncu itself."""

import os
import tempfile
from pathlib import Path

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.files import first_bytes
from cuda_overhead.support.programs import run_to_end
from cuda_overhead.support.text_files import read_text
from cuda_overhead.support.tools import require_tool

# By a file's first bytes. The compressed kind is a Zstandard stream.
REPORT_SUFFIXES = {b"NVR\0": ".ncu-rep", b"\x28\xb5\x2f\xfd": ".ncu-repz"}
EXPORT_FLAGS = "--csv --page raw --print-units base"


def profile_text(path: Path, ncu: Path | None) -> str:
    if not (suffix := REPORT_SUFFIXES.get(first_bytes(path, 4))):
        return read_text(path)
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as folder:
        link = Path(folder, f"report{suffix}")  # ncu goes by name
        link.symlink_to(path.absolute())
        command = [str(require_tool("ncu", ncu)), "-i", str(link), *EXPORT_FLAGS.split()]
        done = run_to_end(command, os.environ | {"LC_ALL": "C"}, apart=True)
    if "==ERROR==" in (output := done.text) or done.status:
        raise InputError(
            f"ncu cannot read {path}: it is cut short, or from a newer ncu. Copy it again.",
            output[-600:].strip().replace(str(link), str(path)),
        )
    return output
