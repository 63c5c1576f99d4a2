"""Text and numbers as Windows, spreadsheets and other locales write them."""

import codecs
import math
import re
from collections.abc import Iterable
from pathlib import Path

from cuda_overhead.errors import InputError

MAX_BYTES = 256 * 1024 * 1024
_SPACES = re.compile("[ \u00a0\u202f\u2009'\u2019]")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{re.escape(group)}\d{{2,3}})*{re.escape(group)}\d{{3}})"
        rf"(?:{re.escape(mark)}\d*)?|{re.escape(mark)}\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def first_bytes(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252. Every line ends in a line feed."""
    data = first_bytes(path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"cannot read {path}: it is over the limit of 256 MB. Split it.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    elif data[:64].count(0) > len(data[:64]) / 3:
        text = data.decode("utf-16-le" if data[0] else "utf-16-be", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return re.sub(r"\r+\n?", "\n", text).rstrip("\x1a\0")


def parse_number(text: str, mark: str) -> float | None:
    """Read a number whose decimal mark is `mark`. The other mark may group its digits."""
    plain = _SPACES.sub("", text.strip()).replace("\u2212", "-")
    if not _NUMBER[mark].fullmatch(plain):
        return None
    value = float(plain.replace("," if mark == "." else ".", "").replace(mark, "."))
    return value if math.isfinite(value) else None


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks under which all of a file's numbers can be read. 1,234 allows both."""
    marks = {".", ","}
    for text in texts:
        marks &= {mark for mark in ".," if parse_number(text, mark) is not None} or marks
    return marks
