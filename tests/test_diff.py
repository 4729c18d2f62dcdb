"""partload diff. A plain INSERT fills the tables, so no journal knows of them."""

import pytest
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, events_csv
from harness.manual import Shell, quoted


def fill(db, partload, columns, engine, text, key=None, name="t"):
    table = db.create(name, columns, engine, key)
    (partload.folder / "a.csv").write_text(text)
    db.query(f"INSERT INTO {name} FORMAT CSVWithNames", text)
    return table


def differences(result):
    found = [event for event in result.events if event["type"] == "comparison"]
    assert len(found) == result.summary["comparisons"] > 0
    return [
        (each["shard"], each["partition_id"], each["table_rows"] - each["input_rows"])
        for each in found
        if not each["equal"]
    ]


def test_names_the_shards_and_partitions_that_differ(cluster, db, partload):
    columns = "id UInt64, day UInt8, note Nullable(String), twice UInt64 MATERIALIZED 2 * id"
    table = fill(db, partload, columns, ENGINE, events_csv(rows=300) + "300,1,\\N\n", "id")
    db.query("INSERT INTO t VALUES (1, 9, 'another partition')")
    stand_ins = {"db.events": table, "ch1:8123": cluster.host, "exports/": ""}
    said = Shell(partload, stand_ins).run(quoted("partload diff --host"))
    assert "Equal" in said and "1 partition that only the table has" in said

    # The ids 0 and 1 are on shard 1, 2 to 5 on shard 2, and 6 to 10 on shard 3; then it repeats.
    db.on_all("ALTER TABLE t_local UPDATE note = '' WHERE id = 300", mutations_sync=1)
    db.on_all("DELETE FROM t_local WHERE id = 7")
    db.query("INSERT INTO t VALUES (0, 1, 'note 0')")
    result = partload.run("diff", "--json", *SMALL_BATCHES, table, "a.csv", code=7)
    assert differences(result) == [(1, "1", 1), (2, "1", 0), (3, "2", -1)]
    assert not partload.state_dir.exists()
    partload.assert_clean(db)


def test_rows_on_the_wrong_shard(db, partload):
    table = db.create("t", COLUMNS, ENGINE, "id")
    db.query("INSERT INTO t_local VALUES (3, 1, 'x')")
    result = partload.run("diff", table, "-", input="id,day,note\n3,1,x\n", code=7)
    assert "the cluster has all the rows" in result.stderr
    assert [line.split()[3] for line in result.stdout.splitlines()[1:3]] == ["more", "fewer"]


@pytest.mark.long
def test_an_engine_that_folds_rows(db, partload):
    text = "id,day,note\n" + "".join(f"{i % 9},{i % 2},version {i}\n" for i in range(600))
    table = fill(db, partload, COLUMNS, "ReplacingMergeTree PARTITION BY day ORDER BY id", text)
    db.on_all("SYSTEM STOP MERGES t_local")
    db.query("INSERT INTO t FORMAT CSVWithNames", text)
    diff = ("diff", "--json", *SMALL_BATCHES, table, "a.csv")
    assert "FINAL" in partload.run(*diff).stdout
    db.query("INSERT INTO t VALUES (0, 0, 'version 0')")
    assert [each[1:] for each in differences(partload.run(*diff, code=7))] == [("0", 0)]

    table = fill(db, partload, COLUMNS, "SummingMergeTree ORDER BY id", text, "rand()", "sums")
    assert "folds rows by a key" in partload.run("diff", table, "a.csv", code=4).stderr


@pytest.mark.long
def test_values_that_differ_from_one_load_to_the_next(db, partload):
    columns = (
        "id UInt64, given UInt64 DEFAULT rand64(), sometimes UInt64 DEFAULT rand64(), "
        "at DateTime64(6) DEFAULT now64(6), text String MATERIALIZED toString(at), "
        "next Array(UInt64) DEFAULT range(id % 3)"
    )
    text = "id,given,sometimes\n" + "".join(f"{i},{i},{i or ''}\n" for i in range(50))
    engine = "MergeTree PARTITION BY sometimes % 2 ORDER BY id"
    table = fill(db, partload, columns, engine, text, "rand()")
    summary = partload.run("diff", "--json", table, "a.csv").summary
    assert (summary["status"], summary["columns_left_out"]) == (
        "equal",
        ["sometimes", "at", "text"],
    )
    result = partload.run("diff", "--json", table, "-", input=text.replace(",7,", ",8,"), code=7)
    assert differences(result) == [(0, "", 0)]
