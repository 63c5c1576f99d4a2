"""Where the guard keeps things. Every command looks there as it starts, so this is light."""

import os
from pathlib import Path

JOURNAL = "journal.jsonl"
# The guard sets it for its program. A command of ours that runs there is under that guard already.
GUARDED = "CUDA_OVERHEAD_GUARDED"


def state_folder() -> Path:
    """By default this is not in the cache, which people empty without a thought."""
    if chosen := os.environ.get("CUDA_OVERHEAD_CACHE"):
        return Path(os.path.realpath(chosen))
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(os.path.realpath(state), "cuda-overhead")


def journals_folder() -> Path:
    return state_folder() / "journals"


def written_folder() -> Path:
    return state_folder() / "written"


def journal_folders() -> list[Path]:
    """Those of the runs that are going, and of those that were killed. The oldest is first."""
    try:
        folders = [entry for entry in os.scandir(journals_folder()) if entry.is_dir()]
    except OSError:
        return []
    return sorted(Path(folder) for folder in folders if os.path.exists(f"{folder.path}/{JOURNAL}"))
