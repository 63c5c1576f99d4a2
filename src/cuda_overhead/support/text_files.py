"""Text and numbers as Windows, spreadsheets and other locales write them."""

import codecs
import csv
import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cuda_overhead.support.errors import InputError
from cuda_overhead.support.files import first_bytes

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


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Read bytes that are not Unicode as Windows-1252, in which Excel saves plain CSV."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cuda-overhead-1252", _as_windows_1252)


def read_text(path: Path) -> str:
    """Read a file in UTF-8, UTF-16 or Windows-1252. Every line break becomes a line feed."""
    data = first_bytes(path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"cannot read {path}: it is over the limit of 256 MB. Split it.")
    text = data.decode(json.detect_encoding(data), "cuda-overhead-1252")
    return re.sub(r"\r+\n?", "\n", text).rstrip("\x1a\0")


def delimiter_beside(title: str, line: str) -> str | None:
    """The delimiter of a header that holds `title`, a pattern. Other titles may hold any text."""
    with suppress(csv.Error):
        if found := re.search(rf"(?i)(?<!\w)\w{{0,99}}\W{{0,99}}\b{title}\b\W{{0,99}}", line):
            return csv.Sniffer().sniff(found[0].replace('"', ""), ",;\t|").delimiter
    return None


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
