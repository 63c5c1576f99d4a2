"""Finding the pyproject.toml that holds our settings. Every pytest run does, so this is light."""

import os
import re
from pathlib import Path

TABLE = "cuda-overhead"
# A dependency on us names us too, but not as a table or a dotted key.
_MENTION = re.compile(
    rb"""(?im)(?:\btool["']?[ \t]*\.|\[tool\][^[]*^)[ \t]*["']?cuda[-_]overhead\b"""
)


def settings_file(start: Path) -> Path | None:
    """The nearest one, up to the repository's root. Others are never parsed, and so never fail."""
    for folder in (start := start.resolve(), *start.parents):
        path = folder / "pyproject.toml"
        is_there = os.access(path, os.R_OK) and path.is_file()
        if is_there and _MENTION.search(path.read_bytes().replace(b"\0", b"")):  # also in UTF-16
            return path
        if (folder / ".git").exists():
            break
    return None
