"""Small SQLite exports, made by hand."""

import sqlite3
from contextlib import closing


def thread(process=1, number=1):
    return (1 << 48) + (process << 24) + number


class Export:
    def __init__(self):
        self.strings, self.tables, self.correlations = {}, {}, {}

    def add(self, table, **row):
        self.tables.setdefault(table, []).append(row)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def range(self, name, start, end, on=None, domain=0, size=None, kind=59):
        by_id = len(self.tables.get("NVTX_EVENTS", [])) % 2  # nsys uses both ways
        self.add(
            "NVTX_EVENTS", start=start, end=end, eventType=kind, globalTid=on or thread(),
            text=None if by_id else name, textId=self.string(name) if by_id else None,
            domainId=domain, category=size and 0xC0DA, int64Value=size,
        )  # fmt: skip

    def call(self, name, start, end, on=None, kind=1, work=(), device=0, table="KERNEL"):
        on = on or thread()
        number = self.correlations[on >> 24] = self.correlations.get(on >> 24, 0) + 1
        self.add(
            "CUPTI_ACTIVITY_KIND_RUNTIME", start=start, end=end, eventClass=kind, globalTid=on,
            correlationId=number, nameId=self.string(name),
        )  # fmt: skip
        for begins, ends in work:
            self.add(
                f"CUPTI_ACTIVITY_KIND_{table}", start=begins, end=ends, deviceId=device,
                correlationId=number, globalPid=on >> 24 << 24,
                **({"demangledName": self.string("k()")} if table == "KERNEL" else {}),
            )  # fmt: skip

    def save(self, path="trace.sqlite"):
        strings = [{"id": number, "value": text} for text, number in self.strings.items()]
        with closing(sqlite3.connect(path)) as database, database:
            for table, rows in {"StringIds": strings, **self.tables}.items():
                database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                marks = ", ".join("?" * len(rows[0]))
                database.executemany(
                    f"INSERT INTO {table} VALUES ({marks})", [list(r.values()) for r in rows]
                )
        return path
