"""One worker on two threads: its readers and its writers keep the input's order."""

import gzip
import json

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

REPLACING = "ReplacingMergeTree ORDER BY k"


def load(partload, *words, **options):
    result = partload.load("--threads=2", *words, **options)
    assert [event["workers"] for event in result.events if event["type"] == "plan"] == [1]
    return result


@pytest.mark.parametrize("route", ["direct", "general"])
@pytest.mark.long
def test_the_last_row_wins_across_writers(db, partload, tmp_path, route):
    """Values that grow late, in so many rows that one partition takes several writers' pieces."""
    more = ", a Array(LowCardinality(String))" if route == "general" else ""
    columns = f"k UInt32, v Int64, name LowCardinality(String), note String{more}"
    t = db.twins(columns, REPLACING, "k >= 990")
    values = (
        "number % 1000 AS k, toInt64(if(k % 2, -1, 1) * intDiv(number, 1000) * intDiv(number, 3)) "
        "AS v, toString(intDiv(number, 40)) AS name, repeat('x', intDiv(number, 10000)) AS note"
    )
    select = f"SELECT {values}{', [name] AS a' if more else ''} FROM numbers"
    (tmp_path / "a.csv").write_bytes(db.query_bytes(f"{select}(1500000) FORMAT CSVWithNames"))
    t.insert_select(f"{select}(1499000, 1000)")
    # One compressed file goes to one worker, on either route.
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a.csv").read_bytes(), 1))
    name = "a.gz" if more else "a.csv"
    summary = partload.load("--threads=2", "--memory=1300MiB", t.table, name).summary
    assert summary["rows_read"] == 1_500_000
    t.assert_same(final=True)


def write_small_file(path, kind, rows):
    table = pa.Table.from_pylist(rows)
    if kind == "orc":
        pyarrow.orc.write_table(table, path)
    elif kind == "parquet":
        pyarrow.parquet.write_table(table, path)
    elif kind == "json":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        text = "k,v\n" + "".join(f"{row['k']},{row['v']}\n" for row in rows)
        path.write_bytes(gzip.compress(text.encode()) if kind == "gz" else text.encode())


def test_small_files_of_every_kind_keep_their_order(db, partload, tmp_path):
    table = db.create("t", "k UInt32, v UInt32", REPLACING, "k")
    (tmp_path / "in").mkdir()
    kinds = {5: "gz", 70: "parquet", 127: "parquet", 128: "json", 200: "orc", 290: "json"}
    for n in range(300):
        # Each file overwrites one row of the file before it.
        rows = [{"k": n, "v": n}, {"k": n + 1, "v": n}]
        write_small_file(tmp_path / f"in/{n:03}", kinds.get(n, "csv"), rows)
    assert load(partload, table, "in").summary["rows_read"] == 600
    assert db.rows("SELECT * FROM t FINAL ORDER BY k") == [(k, min(k, 299)) for k in range(301)]


def test_bad_rows_in_small_files_are_met_in_order(db, partload, tmp_path):
    table = db.create("t", "k UInt32, v UInt8")
    (tmp_path / "in").mkdir()
    bad = (63, 64, 250)
    for n in range(300):
        rows = [{"k": n, "v": 1}, {"k": n, "v": 300 if n in bad else 2}]
        write_small_file(tmp_path / f"in/{n:03}.csv", "csv", rows)
    assert "in/063.csv line 3" in load(partload, table, "in", code=6).summary["error"]["message"]
    assert "in/250.csv line 3" in load(partload, "--max-errors=2", table, "in", code=6).output
    load(partload, "--max-errors=3", "--rejects=bad", table, "in", code=3)
    assert db.rows("SELECT count(), sum(v) FROM t") == [(597, 300 + 297 * 2)]
    saved = sorted(path.read_text() for path in tmp_path.glob("bad/*.csv"))
    assert saved == sorted(f"k,v\n{n},300\n" for n in bad)


def test_a_small_file_that_unpacks_to_a_large_one(db, partload, tmp_path):
    table = db.create("t", "k UInt32, v String")
    (tmp_path / "in").mkdir()
    for name, rows in (("a", 1), ("b", 40_000), ("c", 1)):
        write_small_file(tmp_path / "in" / name, "gz", [{"k": 1, "v": name * 1000}] * rows)
    load(partload, table, "in")
    assert db.rows("SELECT count(), uniqExact(v) FROM t") == [(40_002, 3)]


@pytest.mark.parametrize(
    ("columns", "method", "workers"),
    [("k UInt32", "parts", 2), ("k UInt32", "insert", 4), ("k UInt32 DEFAULT 1", "parts", 2)],
)
def test_who_gets_two_threads(db, partload, tmp_path, columns, method, workers):
    (tmp_path / "a.csv").write_text("k\n" + "123456789\n" * 2_000_000)
    flags = ["--dry-run", "--threads=4", f"--method={method}"]
    result = partload.load(*flags, db.create("t", columns), "a.csv")
    assert [event["workers"] for event in result.events if event["type"] == "plan"] == [workers]
