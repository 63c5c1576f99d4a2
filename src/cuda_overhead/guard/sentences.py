"""Telling the user what became of a program's files."""

import os
from collections.abc import Sequence

from cuda_overhead.guard.policy import is_within
from cuda_overhead.guard.restore import Restored

_NAMED = 3


def _listed(paths: Sequence[str], folder: str) -> str:
    paths = sorted(set(paths), key=lambda path: (not is_within(path, [folder]), path))
    names = [os.path.relpath(p, folder) if is_within(p, [folder]) else p for p in paths[:_NAMED]]
    return ", ".join(names) + (f" and {len(paths) - _NAMED:,} more" if paths[_NAMED:] else "")


def describe(restored: Restored, folder: str) -> str | None:
    """None if there was nothing to undo. Paths are shown from `folder`."""
    state = "Kernels did not run, so the program's changes to files were undone"
    if restored.kept.paths:
        written = _listed(restored.kept.paths, folder)
        return (
            f"{state} (see --allow-writes). What it wrote ({written}) is in {restored.kept.folder}"
        )
    if restored.put_back:
        return f"{state} (see --allow-writes). These are back: {_listed(restored.put_back, folder)}"
    return None
