"""Telling the user what became of a program's files."""

import os
from collections.abc import Sequence

from cuda_overhead.host.guard.policy import is_within
from cuda_overhead.host.guard.restore import Restored

_NAMED = 3


def _listed(paths: Sequence[str], folder: str) -> str:
    paths = sorted(set(paths), key=lambda path: (not is_within(path, [folder]), path))
    names = [os.path.relpath(p, folder) if is_within(p, [folder]) else p for p in paths[:_NAMED]]
    return ", ".join(names) + (f" and {len(paths) - _NAMED:,} more" if paths[_NAMED:] else "")


def describe(restored: Restored, folder: str, cause: str = "Kernels did not run") -> str | None:
    """None if there was nothing to undo. Paths are shown from `folder`."""
    state = f"{cause}, so the program's changes to files were undone (see --allow-writes)."
    kept = restored.kept
    if kept.paths:
        return f"{state} What it wrote ({_listed(kept.paths, folder)}) is in {kept.folder}"
    if restored.put_back:
        return f"{state} These are back: {_listed(restored.put_back, folder)}"
    if restored.originals:
        return (
            "The program launched no kernel, so its files stay. It did not end well, so what it "
            f"replaced ({_listed(restored.originals, folder)}) is in {kept.folder}"
        )
    return None
