"""--method insert: the same rows on the same shards, sent over HTTP."""

import pytest

ROWS = "k,s\n" + "".join(f"{k - 500},v{k % 7}\n" for k in range(1000))


@pytest.fixture
def rows(partload):
    (partload.folder / "rows.csv").write_text(ROWS)
    return partload.folder / "rows.csv"


def test_it_routes_as_the_distributed_table_does(db, partload, rows):
    columns = "k Int16, s LowCardinality(String), d Int32 DEFAULT k * 3, m Int32 MATERIALIZED d + 1"
    twins = db.twins(columns, "MergeTree PARTITION BY s ORDER BY k", "k")
    twins.insert(rows, columns="k, s")
    for _ in range(2):  # The second run finds the file loaded.
        partload.load("--method=insert", twins.table, rows)
        twins.assert_same()
    partload.assert_clean(db)


@pytest.mark.parametrize("source", ["t_local", "t"])
def test_views_get_the_rows_in_input_order(db, partload, rows, source):
    table = db.create("t", "k Int16, s String", "MergeTree PARTITION BY s ORDER BY -k", "k")
    db.on_all(
        "CREATE MATERIALIZED VIEW seen ENGINE = Log AS "
        f"SELECT count() AS n, groupArray(k) = arraySort(groupArray(k)) AS ordered FROM {source}"
    )
    partload.load("--method=insert", table, rows)
    seen = [row for node in db.cluster.nodes for row in node.rows(f"SELECT * FROM {db}.seen")]
    assert sum(count for count, _ in seen) == db.value("SELECT count() FROM t") == 1000
    assert all(ordered for _, ordered in seen)


def test_equal_files_are_not_taken_for_a_repeat(db, partload, rows):
    engine = "MergeTree ORDER BY k SETTINGS non_replicated_deduplication_window = 100"
    table = db.create("t", "k Int16, s String", engine)
    copy = partload.folder / "copy.csv"
    copy.write_text(ROWS)
    partload.load("--method=insert", f"--batch-size={len(ROWS)}", table, rows, copy)
    assert db.value("SELECT count() FROM t") == 2000


def test_more_partitions_than_one_insert_may_have(db, partload, rows):
    db.query("CREATE TABLE t (k Int16, s String) PARTITION BY intDiv(k + 500, 8) ORDER BY k")
    partload.load("--method=insert", f"{db}.t", rows)
    assert db.rows("SELECT count(), uniqExact(_partition_id) FROM t") == [(1000, 125)]


def test_it_says_when_a_retry_cannot_be_deduplicated(db, partload, rows):
    window = "MergeTree ORDER BY k SETTINGS non_replicated_deduplication_window = 100"
    for name, engine, warned in (("a", "MergeTree ORDER BY k", True), ("b", window, False)):
        result = partload.load(
            "--method=insert", db.create(name, "k Int16, s String", engine), rows
        )
        assert ("non_replicated_deduplication_window" in result.output) == warned
