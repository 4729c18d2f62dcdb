"""What partload says before it acts, and what `abort --force` says afterwards."""

import shutil
import sqlite3

import pytest
from harness.events import COLUMNS, ENGINE, events_csv, kill_at, write_events


def warnings(result):
    return {e["id"]: e["message"] for e in result.events if e.get("level") == "warn"}


def test_a_dry_run_lists_the_partitions_that_it_would_replace(db, partload, tmp_path):
    table = db.create("t", COLUMNS, ENGINE)
    db.query("INSERT INTO t SELECT number, number % 3, '' FROM numbers(90)")
    # The last row is far beyond any sample.
    (tmp_path / "a.csv").write_text(events_csv(rows=25_000, days=(1,)) + "0,2,x\n0,7,x\n")
    words = ("--dry-run", "--replace-partitions", table, "a.csv")
    refused = partload.load(*words, code=4).summary
    assert "partition 2 would shrink from 30 rows to 1" in refused["error"]["message"]
    lines = [
        line.split() for line in partload.run("load", "--allow-shrink", *words).stdout.split("\n")
    ]
    start = lines.index(["partition", "old", "rows", "new", "rows"])
    assert lines[start + 1 : start + 4] == [
        ["1", "30", "25,000"],
        ["2", "30", "1"],
        ["7", "0", "1"],
    ]
    assert db.value("SELECT count() FROM t") == 90 and not partload.state_dir.exists()
    partload.assert_clean(db)


@pytest.mark.parametrize("method", ["parts", pytest.param("insert", marks=pytest.mark.long)])
def test_rows_past_the_ttl(db, partload, tmp_path, method):
    engine = "MergeTree ORDER BY id TTL day + INTERVAL 1 YEAR WHERE id > 0"
    table = db.create("t", "id UInt8, day Date DEFAULT today()", engine)
    (tmp_path / "young.csv").write_text("id,day\n0,2001-01-01\n1,2099-01-01\n2,\n")
    (tmp_path / "old.csv").write_text("id,day\n1,2099-01-01\n2,2001-02-03\n")
    assert "ttl" not in warnings(partload.load("--method", method, table, "young.csv"))
    for flags in (["--dry-run"], []):
        said = warnings(partload.load("--method", method, *flags, table, "old.csv"))
        assert "the oldest since 2002-02-03" in said["ttl"]


def test_copies_and_an_emptied_table(db, partload, tmp_path):
    table = db.create("t", COLUMNS, ENGINE)
    for name, first in (("a", 100), ("b", 200)):
        write_events(tmp_path / f"old/{name}.csv", first=first, rows=9)
    assert not warnings(partload.load("--job-id=first", table, "old"))

    write_events(tmp_path / "new/same-size.csv", first=300, rows=9)
    shutil.copy(tmp_path / "old/a.csv", tmp_path / "new/copied.csv")
    (tmp_path / "old/b.csv").rename(tmp_path / "new/moved.csv")
    assert warnings(partload.load(table, "old", "new")) == {
        "copies": "new/copied.csv looks like a copy of old/a.csv, which is loaded\n"
        "new/moved.csv looks like a copy of old/b.csv, which is loaded"
    }
    db.on_all("TRUNCATE TABLE t_local")
    assert "loaded 3 files" in warnings(partload.load(table, "new"))["empty-table"]
    assert "the job first" in warnings(partload.load("--job-id=first", table, "old"))["empty-table"]


@pytest.mark.long
def test_status_of_all_jobs(db, partload):
    partload.load(db.create("t", "id UInt8"), "-", input="id\n1\n")
    journal = sqlite3.connect(partload.state_dir / "journal.db")
    journal.executescript(
        "CREATE TEMP TABLE copy AS SELECT * FROM jobs;"
        + "UPDATE copy SET id = id || 'a'; INSERT INTO jobs SELECT * FROM copy;" * 11
    )
    journal.close()
    latest, everything = partload.run("status").stdout, partload.run("status", "--all").stdout
    assert (latest.count("loaded"), everything.count("loaded")) == (10, 12)
    assert "--all" in latest


@pytest.mark.parametrize(
    ("failpoint", "flags"),
    [
        ("attach.replied", []),
        pytest.param("attach.replied", ["--replace-partitions"], marks=pytest.mark.long),
        ("replace.replaced", ["--replace-partitions"]),
        pytest.param("insert.replied", ["--method=insert"], marks=pytest.mark.long),
    ],
)
def test_a_forced_abort_counts_the_rows_that_stay(db, partload, tmp_path, failpoint, flags):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {ENGINE}")
    path = write_events(tmp_path / "a.csv", rows=100, days=(1, 2, 3))
    kill_at(partload, failpoint, "--job-id=a", *flags, f"{db}.t", path)
    summary = partload.run("abort", "--json", "--force", "a").summary
    counts = (summary["rows_attached"], summary["rows_unknown"])
    rows = db.value("SELECT count() FROM t")
    assert counts == ((0, rows) if failpoint == "insert.replied" else (rows, 0))
    assert (rows == 0) == (flags == ["--replace-partitions"] and failpoint == "attach.replied")
    partload.assert_clean(db)
