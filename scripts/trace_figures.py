"""Measure `trace read` on made-up traces of one and ten million events, and of deep ranges.

python scripts/trace_figures.py [events | ranges]
"""

import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from reader_figures import measure

# Each step is ten events: a range that holds another and four launches, and their four kernels.
SCHEMA = """
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES (1, 'cuLaunchKernel'), (2, 'kernel'), (3, 'step');
CREATE TEMP TABLE numbers AS
  WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < 4 * {steps})
  SELECT i FROM n;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
  SELECT i * 1000 + 100 AS start, i * 1000 + 500 AS end, 1 AS eventClass, 1 AS nameId,
         (1 << 24) + 1 AS globalTid, i AS correlationId FROM numbers;
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS
  SELECT i * 1000 + 600 AS start, i * 1000 + 900 AS end, 0 AS deviceId, 2 AS demangledName,
         1 << 24 AS globalPid, i AS correlationId FROM numbers;
CREATE TABLE NVTX_EVENTS AS
  SELECT i * 1000 AS start, i * 1000 + IIF(i % 4, 1900, 3900) AS end, 59 AS eventType,
         IIF(i % 4, 'inner', NULL) AS text, 3 AS textId, (1 << 24) + 1 AS globalTid, 0 AS domainId
  FROM numbers WHERE i % 4 < 2;
"""

RANGES = 100_000
# Each range launches a kernel, which overlaps the one before it.
DEEP_SCHEMA = """
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES (1, 'cuLaunchKernel'), (2, 'kernel');
CREATE TEMP TABLE numbers AS
  WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {ranges})
  SELECT i, (1 << 24) + 1 + i % {threads} AS thread FROM n;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
  SELECT i * 1000 + 100 AS start, i * 1000 + 500 AS end, 1 AS eventClass, 1 AS nameId,
         thread AS globalTid, i AS correlationId FROM numbers;
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS
  SELECT i * 1000 + 600 AS start, i * 1000 + 1700 + i % 997 AS end, 0 AS deviceId,
         2 AS demangledName, 1 << 24 AS globalPid, i AS correlationId FROM numbers;
CREATE TABLE NVTX_EVENTS AS
  SELECT i * 1000 AS start, {end} AS end, 59 AS eventType, {name} AS text, thread AS globalTid
  FROM numbers;
"""
LETTERS = "char(97 + i % 26, 97 + i / 26 % 26, 97 + i / 676 % 26, 97 + i / 17576)"
# The SQL for a range's name and for its end, and the number of threads.
SHAPES = {
    "unclosed": ("'step'", "NULL", 1),
    "unclosed and numbered, on 4 threads": ("'step ' || i", "NULL", 4),
    "unclosed, with no two names alike": (LETTERS, "NULL", 1),
    "closed, each inside the last": ("'step'", f"{2000 * RANGES} - i", 1),
}


@contextmanager
def export(script: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.sqlite")
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
        yield path


def many_events() -> None:
    for events in (1_000_000, 10_000_000):
        with export(SCHEMA.format(steps=events // 10)) as path:
            measure(f"{events:,} events", "trace", "read", path)


def deep_ranges() -> None:
    for shape, (name, end, threads) in SHAPES.items():
        title = f"{RANGES:,} ranges, {shape}"
        with export(DEEP_SCHEMA.format(ranges=RANGES, name=name, end=end, threads=threads)) as path:
            for kind in ("table", "md", "csv", "json"):
                measure(f"{title}, as {kind}", "trace", "read", path, "--format", kind)
            measure(f"{title}, in a report", "report", path, "-o", path.with_suffix(".html"))


def main() -> None:
    parts = {"events": many_events, "ranges": deep_ranges}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
