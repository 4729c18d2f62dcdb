"""--replace-partitions."""

import pytest
from harness.events import COLUMNS, ENGINE, KEYS, SMALL_BATCHES, events_csv, kill_at, write_events
from harness.http_relay import HttpRelay


@pytest.fixture
def t(db, partload, tmp_path):
    """Has 300 rows in each of the partitions 1 and 2; its twin has those of 1."""
    twins = db.twins(COLUMNS, ENGINE)
    partload.load(twins.table, write_events(tmp_path / "old.csv", twins, rows=602))
    db.on_all(f"ALTER TABLE {twins.twin_local} DROP PARTITION 2")
    return twins


def test_replaces_only_the_partitions_of_the_input(db, t, partload, tmp_path):
    path = write_events(tmp_path / "new.csv", t, first=1000, rows=140, days=(2, 3))
    for old in (["301", "0"], ["70", "70"]):
        lines = partload.run("load", "--replace-partitions", t.table, path).stdout.splitlines()
        assert [line.split() for line in lines[1:3]] == [["2", old[0], "70"], ["3", old[1], "70"]]
        t.assert_same()
    partload.assert_clean(db)


def test_refusals_and_a_shard_without_new_rows(db, t, partload, tmp_path):
    (tmp_path / "bad.csv").write_text(events_csv() + "x,1,y\n")
    replace = ("--replace-partitions", t.table)
    assert (
        "1 row rejected" in partload.load(*replace, "--max-errors", "5", "bad.csv", code=6).stdout
    )

    path = write_events(tmp_path / "one.csv", t, rows=1, days=(2,))
    summary = partload.load(*replace, path, code=4).summary
    assert summary["partitions"] == [{"partition_id": "2", "old_rows": 301, "new_rows": 1}]
    assert "--allow-shrink" in summary["error"]["next"]
    assert t.count() == 602
    partload.assert_clean(db)

    partload.load(*replace, "--allow-shrink", path)
    t.assert_same()


def test_the_last_row_still_wins(db, partload, tmp_path):
    t = db.twins(f"{COLUMNS}, INDEX i note TYPE set(9)", f"ReplacingMergeTree {KEYS} COMMENT 'x'")
    path = tmp_path / "a.csv"
    path.write_text("id,day,note\n" + "".join(f"{i % 9},1,version {i}\n" for i in range(900)))
    t.insert(path)
    partload.load("--replace-partitions", *SMALL_BATCHES, t.table, path)
    t.assert_same(final=True)


def test_the_staging_table_takes_what_the_target_was_allowed(db, partload, tmp_path):
    columns = "id LowCardinality(UInt8), day UInt8, note String CODEC(LZ4, LZ4)"
    allowed = {"allow_suspicious_low_cardinality_types": 1, "allow_suspicious_codecs": 1}
    db.query(f"CREATE TABLE t ({columns}) ENGINE = {ENGINE}", **allowed)
    partload.load("--replace-partitions", f"{db}.t", write_events(tmp_path / "a.csv", rows=200))
    assert db.value("SELECT count() FROM t") == 200


def test_a_refused_staging_table_stops_the_job_before_its_decision(cluster, db, t, partload):
    with HttpRelay(cluster.nodes) as relay:
        relay.rewrite = lambda sql: sql.replace("ENGINE = MergeTree", "ENGINE = Refused")
        words = ("--host", relay.hosts, "--replace-partitions", t.table, "old.csv")
        assert partload.load(*words, code=1).summary["error"]["state"] == "the table is unchanged"
    partload.assert_clean(db)

    kill_at(partload, "commit.checked", "--job-id=a", *words[2:])
    assert "partload_" in db.query("SHOW TABLES")
    partload.run("abort", "a")
    assert "partload_" not in "".join(db.on_all("SHOW TABLES"))


def test_a_replicated_database_would_replace_on_every_shard(cluster, t, partload):
    # The embedded engine cannot create a table in such a database.
    with HttpRelay(cluster.nodes) as relay:
        relay.rewrite = lambda sql: sql.replace(
            "SELECT engine FROM system.databases", "SELECT 'Replicated' FROM system.databases"
        )
        words = ("--host", relay.hosts, "--replace-partitions", t.table, "old.csv")
        assert "on all its servers" in partload.load(*words, code=4).stdout
    assert t.count() == 602


def test_replaced_rows_stay_away_after_a_restart(cluster, t, partload, tmp_path):
    path = write_events(tmp_path / "new.csv", t, first=1000, days=(2,))
    partload.load("--replace-partitions", t.table, path)
    cluster.nodes[0].restart()
    t.assert_same()
