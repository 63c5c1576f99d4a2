"""`sweep versions`, and the database as spreadsheets save it."""

import csv
import io
from pathlib import Path

import pytest

from cuda_overhead.gate.environments.installs import Environment
from cuda_overhead.gate.versions.layout import VERSIONS_LAYOUT
from cuda_overhead.support.cache import InstallError
from cuda_overhead.support.database import Database, Layout
from cuda_overhead.support.errors import InputError, Interrupted
from cuda_overhead.support.text_files import decimal_marks, parse_number

LAYOUT = Layout("trial-1", ["name", "ns", "ratio", "reason"], frozenset(["ns", "ratio"]))
RECORDS = [
    {"name": "=a, b", "ns": 1234.5, "ratio": 1.025, "reason": "µ"},
    {"name": "c", "ns": -2.0, "ratio": None, "reason": ""},
]
FLAGS = ("-b", "device_get", "-p", "1", "--driver", "host", "--format", "json")


@pytest.fixture
def database(tmp_path):
    made = Database(tmp_path / "db.csv", LAYOUT)
    made.save(RECORDS, lambda _: False)
    return made


@pytest.fixture
def installs(monkeypatch):
    """Every release is this environment, but 1.0.0 does not install and 2.0.0 meets a Ctrl-C."""
    asked = []

    def environment_for(spec, launch, _say):
        asked.append(spec)
        if spec in ("v1.0.0", "v2.0.0"):
            raise InstallError("no such release") if spec == "v1.0.0" else Interrupted(2)
        return Environment(launch)

    monkeypatch.setattr("cuda_overhead.gate.versions.sweep.environment_for", environment_for)
    return asked


def resave(database, delimiter, encoding, number=str, above="", extra=()):
    header, *rows = csv.reader(io.StringIO(database.path.read_text()))
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerow([*header, *extra])
    writer.writerows([*row[:2], *map(number, row[2:4]), row[4], *extra] for row in rows)
    database.path.write_bytes((above + text.getvalue() + delimiter * 4).encode(encoding))


@pytest.mark.parametrize(
    "saving",
    [
        (",", "utf-8-sig"),
        ("\t", "utf-16"),
        (";", "cp1252", lambda n: n.replace(".", ",").replace("1234", "1.234")),
        (",", "utf-8", lambda n: n.replace("1234", "1,234"), "My sweep\r\n\r\n"),
    ],
)
def test_a_spreadsheets_saving_reads_the_same(database, saving):
    resave(database, *saving)
    assert database.read() == [{"format": "trial-1", **record} for record in RECORDS]


def test_a_users_column_and_a_backup_survive_a_save(database):
    resave(database, ";", "utf-8", extra=["Notes"])
    before = database.path.read_bytes()
    database.save([{"name": "d"}], lambda old: old["name"] == "c")
    assert [(r["name"], r["Notes"]) for r in database.read()] == [("=a, b", "Notes"), ("d", "")]
    assert Path(f"{database.path}.bak").read_bytes() == before
    assert "'=a" in database.path.read_text()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("trial-1;a;1,234;;", "'1,234' in line 2, column ns, is ambiguous"),
        ("trial-1;a;soon;;", "not a number"),
        ("trial-1;a", "line 2 has 2 cells"),
        ("trial-2;a;1;1;", "Upgrade"),
        ("other-1;a;1;1;", "another file"),
    ],
)
def test_refusals(database, row, message):
    database.path.write_text(f"format;name;ns;ratio;reason\n{row}\n")
    with pytest.raises(InputError, match=message):
        database.read()


@pytest.mark.parametrize(
    ("texts", "value"),
    [
        (["1.234,5"], 1234.5),
        (["1,234", "0.5"], 1234),
        (["1\u202f234,5"], 1234.5),
        (["12,34,567.5"], 1234567.5),
    ],
)
def test_a_files_numbers_settle_its_decimal_mark(texts, value):
    (mark,) = decimal_marks(texts)
    assert parse_number(texts[0], mark) == value


def test_a_sweep_goes_on_past_a_failure_and_resumes(cli, installs):
    assert cli("sweep", "versions", "db.csv", "1.0.0", "13.0.3", "2.0.0", *FLAGS).status == 130
    installs.clear()
    done = cli("sweep", "versions", "db.csv", "1.0.0", "13.0.3", "13.5", *FLAGS)
    assert (done.status, done.json["anchor"]) == (3, "v13.0.3")
    assert "v13.0.3: already in the database" in done.err
    rows = {row["version"]: row for row in done.json["rows"]}
    assert len(done.json["rows"]) == 3
    assert (rows["v1.0.0"]["status"], rows["v1.0.0"]["reason"]) == ("failed", "no such release")
    assert rows["v13.5.0"]["ratio"] > 0
    assert installs == ["v13.0.3", "v1.0.0", "v13.0.3", "v13.5.0"]
    assert cli("sweep", "versions", "db.csv", "13.1", "--anchor", "13.1", *FLAGS).status == 2


def test_a_database_of_format_1_opens():
    records = Database(
        (Path(__file__).parents[1] / "data") / "versions-1.csv", VERSIONS_LAYOUT
    ).read()
    assert [(r["version"], r["status"]) for r in records] == [("v13.0.3", "ok"), ("v13.5.1", "ok")]
    assert records[1]["ratio"] > 1.5


@pytest.mark.index
def test_a_real_release_and_one_that_does_not_exist(cli):
    done = cli("sweep", "versions", "db.csv", "12.9.4", "13.0.99", *FLAGS)
    assert [(r["version"], r["status"]) for r in done.json["rows"]] == [
        ("v13.0.99", "failed"),
        ("v12.9.4", "ok"),
    ]
    assert "cannot install v13.0.99" in done.json["rows"][0]["reason"]
