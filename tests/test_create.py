"""`partload schema` and --create."""

import datetime
import gzip
import json
import os
import re
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ROOT
from harness.manual import Shell, quoted

UUID = "0b8e6f1c-3a52-4d7e-9c41-5f2a7d90e3b6"
# Each column's name, its usual value, the one in the last row, and the type that holds both.
COLUMNS = [
    ("id", "1", "5000000000", "Int64"),
    ("zip", "90210", "00501", "LowCardinality(String)"),
    ("phone", "15550100", "+15550100", "LowCardinality(String)"),
    ("hash", "1", "18446744073709551615", "UInt64"),
    ("wide", "-1", "18446744073709551615", "Int128"),
    ("price", "12", "12.5", "Decimal(18, 2)"),
    ("rate", "0.125", "123456789012345678.125", "Decimal(38, 3)"),
    ("ratio", "0.5", "0.30000000000000004", "Float64"),
    ("tiny", "1", "1e-9", "Float64"),
    ("exact", "0.5", "0.12345678901234567890123", "Decimal(38, 23)"),
    ("qty", "3", "", "Nullable(Int64)"),
    ("missing", "3", "NA", "Nullable(Int64)"),
    ("country", "SE", "NA", "LowCardinality(String)"),
    ("note", "x", "\\N", "LowCardinality(Nullable(String))"),
    ("ok", "true", "false", "Bool"),
    ("day", "2024-02-29", "2024-03-01", "Date"),
    ("born", "2024-02-29", "1931-05-06", "Date32"),
    ("no_day", "2024-02-29", "2023-02-29", "LowCardinality(String)"),
    ("at", "2024-02-29", "2024-03-01 10:00:00", "DateTime"),
    ("stamp", "2024-02-29T10:00:00Z", "2024-03-01T10:00:00.1234+02:00", "DateTime64(6, 'UTC')"),
    ("key", UUID, UUID, "UUID"),
    ("list", '"[1,2]"', "[]", "Array(Int64)"),
    ("level", "[INFO]", "[WARN]", "String"),
    ("ip", "10.100.200.100", "10.100.200.101", "LowCardinality(String)"),
    ("nothing", "", "", "String"),
]


def types_in(sql):
    return dict(re.findall(r"^    `?([^`\n]+?)`? ([A-Z].*?),?$", sql, re.M))


def described(db, table):
    return {row[0]: row[1] for row in db.rows(f"DESCRIBE {table}", print_pretty_type_names=0)}


def test_types_come_from_the_last_row_too_and_hold_every_value(db, partload, tmp_path):
    names, usual, last, types = zip(*COLUMNS, strict=True)
    lines = [names, *[usual] * 2000, last]
    text = "".join(",".join(line) + "\n" for line in lines)
    (tmp_path / "a.csv").write_text(text)
    result = partload.load(f"{db}.t", "a.csv", "--create")
    assert described(db, "t") == dict(zip(names, types, strict=True))
    assert any("unordered" in event["message"] for event in result.events if "message" in event)

    db.query("CREATE TABLE twin AS t")
    db.query(
        "INSERT INTO twin FORMAT CSVWithNames",
        text.replace(",NA,NA,", ",,NA,"),
        date_time_input_format="best_effort",
        precise_float_parsing=1,
    )
    rows = "SELECT *, count() FROM {} GROUP BY ALL ORDER BY id FORMAT TSV"
    assert db.query(rows.format("t")) == db.query(rows.format("twin"))


def test_dialects_headers_and_folders(program, tmp_path):
    folder = tmp_path / "sales/year=2024"
    folder.mkdir(parents=True)
    text = "Sales report\nShop name;total;day\nKöln;1.234,5;13.01.2024\nUlm;7,25;01.02.2024\n"
    (folder / "a.csv").write_bytes(text.encode("utf-16"))
    (folder / "b.tsv.gz").write_bytes(gzip.compress(b"shop_name\ttotal\textra\nBonn\t3\t1\n"))
    sql = program.run("schema", "sales").stdout
    assert sql.startswith("CREATE TABLE IF NOT EXISTS sales\n")
    assert types_in(sql) == {
        "Shop name": "String",
        "total": "Decimal(18, 2)",
        "day": "Nullable(Date)",
        "extra": "Nullable(Int64)",
        "year": "Int64",
    }
    result = program.run("schema", "-", input="1,01/02/2024\n2,03/04/2024\n")
    assert types_in(result.stdout) == {"c1": "Int64", "c2": "String"}
    for advice in ("--columns", "--date-format dmy", "all 2 rows"):
        assert advice in result.stderr
    words = ["--columns=id,day", "--date-format=dmy"]
    result = program.run("schema", "-", *words, input="1,01/02/2024\n2,03/04/2024\n")
    assert types_in(result.stdout) == {"id": "Int64", "day": "Date"}
    assert "is empty" in program.run("schema", "-", input="", code=6).stderr
    assert "line 3" in program.run("schema", "-", input="a,b\n1,2\n3\n4,5\n", code=6).stderr


@pytest.mark.long
def test_json(db, partload, tmp_path):
    rows = [
        {"id": n, "code": "12", "user": {"name": "a"}, "tags": [], "any": 1, "by": {f"k{n}": n}}
        for n in range(99)
    ]
    rows.append(rows[0] | {"user": {"name": "b", "age": 1.5}, "tags": ["x"], "any": "y"})
    rows[-1] |= {"id": 99, "late": "2024-01-02T03:04:05Z"}
    (tmp_path / "a.json").write_text(json.dumps(rows, indent=1))
    partload.load(f"{db}.t", "a.json", "--create", "--order-by", "late, id")
    assert described(db, "t") == {
        "id": "Int64",
        "code": "LowCardinality(String)",
        "user": "Tuple(name String, age Nullable(Decimal(18, 2)))",
        "tags": "Array(String)",
        "any": "LowCardinality(String)",
        "by": "Map(String, Int64)",
        "late": "Nullable(DateTime('UTC'))",
    }
    last = "SELECT user.name, tags[1], `any`, toString(late) FROM t WHERE id = 99"
    assert db.rows(last) == [("b", "x", "y", "2024-01-02 03:04:05")]


@pytest.mark.long
def test_typed_inputs_are_nullable_only_where_they_have_nulls(db, partload, tmp_path):
    day = datetime.date(2024, 1, 2)
    first = {"id": pa.array(range(200), pa.int32()), "kind": ["a"] * 200, "day": [day] * 200}
    pq.write_table(pa.table(first), tmp_path / "a.parquet")
    second = {"id": [2**40], "kind": ["b"], "day": pa.array([None], pa.date32())}
    pq.write_table(pa.table(second), tmp_path / "b.parquet")
    partload.load(f"{db}.t", "*.parquet", "--create")
    expected = {"id": "Int64", "kind": "LowCardinality(String)", "day": "Nullable(Date32)"}
    assert described(db, "t") == expected
    assert db.rows("SELECT count(), count(day), max(id) FROM t") == [(201, 200, 2**40)]

    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, pa.table(first).schema) as writer:
        writer.write_table(pa.table(first), max_chunksize=50)
    partload.load(f"{db}.piped", "-", "--create", input=stream.getvalue().to_pybytes())
    assert db.rows("SELECT count(), any(toTypeName(id)) FROM piped") == [(200, "Int32")]
    partload.load(f"{db}.q", "--query", "SELECT number AS n FROM numbers(3)", "--create")
    assert db.rows("SELECT sum(n), any(toTypeName(n)) FROM q") == [(3, "UInt64")]


@pytest.mark.long
def test_a_long_pipe_is_loaded_whole_and_says_how_much_was_seen(db, partload, tmp_path):
    text = "id,text\n" + "".join(f"{n},{'x' * 20_000}\n" for n in range(4000))
    os.mkfifo(tmp_path / "fifo")
    writer = threading.Thread(target=(tmp_path / "fifo").write_text, args=[text], daemon=True)
    writer.start()
    result = partload.run("load", f"{db}.t", "fifo", "--create")
    assert re.search(r"from the first 3,\d+ rows \(6\d.* MiB\) of the pipe", result.stderr)
    assert db.rows("SELECT count(), uniqExact(id), min(length(text)) FROM t") == [
        (4000, 4000, 20_000)
    ]
    partload.assert_clean(db)


def test_a_cluster_after_a_crash_and_never_altered(db, partload, tmp_path):
    (tmp_path / "a.csv").write_text("id,day\n" + "".join(f"{n},2024-01-02\n" for n in range(99)))
    words = [f"{db}.t", "a.csv", "--create", "--cluster", "sandbox", "--shard-by", "id"]
    words += ["--order-by", "id", "--partition-by", "toYYYYMM(day)"]
    tables = "SELECT arraySort(groupArray(name)) FROM system.tables WHERE database = database()"
    assert "Distributed('sandbox'" in partload.run("load", *words, "--dry-run").stdout
    assert "nope" in partload.load(*words, "--order-by", "nope", code=4).output
    assert db.on_all(tables) == ["[]"] * 3

    partload.load(*words, env={"PARTLOAD_FAILPOINT": "create.node=kill"}, code=-9)
    assert sorted(db.on_all(tables)) == ["['t','t_local']", "[]", "[]"]
    assert "t_local" in partload.load(*words).summary["create_statements"]
    parts = "SELECT count(), any(_partition_id) FROM t_local FORMAT CSV"
    assert db.on_all(parts) == ['18,"202401"', '36,"202401"', '45,"202401"']

    before = db.on_all("SHOW CREATE t_local")
    assert partload.load(*words).summary["status"] == "already_loaded"
    (tmp_path / "b.csv").write_text("id,other\n1,2\n")
    assert "no column" in partload.load(f"{db}.t", "b.csv", "--create", code=4).output
    assert db.on_all("SHOW CREATE t_local") == before
    assert "--create" in partload.load(f"{db}.t", "a.csv", "--order-by=id", code=2).output


def test_examples(db, partload, tmp_path):
    (tmp_path / "orders.csv").write_text("id,zip,total,day\n1,00501,12.50,2024-01-02\n")
    shell = Shell(partload, {"shop.orders": f"{db}.orders"})
    printed = shell.run(quoted("partload schema orders.csv"))
    assert printed[printed.index("CREATE") :] in (ROOT / "docs/creating.md").read_text()
    shell.stand_ins |= {"ch1:8123": db.cluster.host, "--cluster main": "--cluster sandbox"}
    shell.run(quoted("--create --cluster main"))
    shell.stand_ins["shop.orders"] = f"{db}.first"
    shell.run(quoted("--create --order-by day"))
    for table in ("orders", "first"):
        assert db.rows(f"SELECT zip, toString(total) FROM {table}") == [("00501", "12.5")]
