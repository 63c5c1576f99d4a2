"""From the bytes of a file, however it was saved, to JSON. Time and memory are bounded."""

import gzip
import json
import zlib
from pathlib import Path

MAX_BYTES = 256 * 1024 * 1024
# Parsed JSON can take 30 times the memory of its text, so its parts are limited as well.
MAX_CONTAINERS = 1_000_000
MAX_ITEMS = 8_000_000


class Unreadable(Exception):
    """A file cannot be read. The message has the cause and the remedy, without the file's name."""


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            is_gzip = stream.peek(2)[:2] == b"\x1f\x8b"
            data = (gzip.GzipFile(fileobj=stream) if is_gzip else stream).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Unreadable(
            "its gzip data is cut short or damaged. Copy it again, or use the .bak file beside it"
        ) from None
    except FileNotFoundError:
        raise Unreadable("there is no such file. `cuda-overhead run` writes the results") from None
    except OSError as error:
        raise Unreadable(f"{error.strerror}. Name a result file that you can read") from None
    if len(data) > MAX_BYTES:
        raise Unreadable("it is over the limit of 256 MB unpacked. Check that it is a result")
    return data


def read_json(path: Path) -> object:
    data = _read_bytes(path)
    if data.count(b"[") + data.count(b"{") > MAX_CONTAINERS or data.count(b",") > MAX_ITEMS:
        raise Unreadable(
            f"it is over the limits of {MAX_CONTAINERS:,} arrays and objects or {MAX_ITEMS:,} "
            "values. Split it with `pyperf convert`"
        )
    try:
        return json.loads(data)  # it tells UTF-8 from UTF-16, with or without a BOM
    except (ValueError, RecursionError) as error:
        raise Unreadable(
            f"it is not valid JSON ({error}). Name a file that pyperf or `cuda-overhead` wrote, "
            "or use the .bak file beside it"
        ) from None
