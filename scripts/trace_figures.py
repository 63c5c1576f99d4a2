"""Measure `trace read` on made-up traces of one and ten million events.

python scripts/trace_figures.py
"""

import sqlite3
import tempfile
from contextlib import closing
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


def main() -> None:
    for events in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trace.sqlite")
            with closing(sqlite3.connect(path)) as database:
                database.executescript(SCHEMA.format(steps=events // 10))
            measure(f"{events:,} events", "trace", "read", path)


if __name__ == "__main__":
    main()
