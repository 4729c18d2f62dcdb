"""One contract for every PartWriter. `partload local` stands for the user's clickhouse-local."""

import pytest
from harness import BINARY

WRITERS = {
    "embedded": ["--writer=engine"],
    "plain": [],
    "external": [f"--clickhouse-local={BINARY}"],
}


@pytest.fixture(params=WRITERS)
def load(request, partload):
    def run(twins, rows, **options):
        (partload.folder / "rows.csv").write_text(rows)
        return partload.load(*WRITERS[request.param], twins.table, "rows.csv", **options)

    return run


def test_one_whole_part_for_each_shard_and_partition(db, load):
    columns = (
        "k UInt8, s LowCardinality(Nullable(String)), a Array(Int8), m Int16 MATERIALIZED -k, "
        "INDEX i m TYPE minmax, PROJECTION p (SELECT count())"
    )
    twins = db.twins(columns, "MergeTree PARTITION BY k < 30 ORDER BY -k", "k")
    rows = "k,s,a\n" + "".join(f'{k},"line\n{k}","[{k},1]"\n' for k in range(60)) + "60,\\N,[]\n"
    twins.insert(rows)
    assert load(twins, rows).summary["parts"] == 2 * len(db.cluster.nodes)
    twins.assert_same()
    assert set(db.on_all(f"CHECK TABLE {twins.local}", check_query_single_value_result=1)) == {"1"}


def test_a_plain_table_answers_key_ranges_as_its_twin_does(db, load):
    engine = (
        "MergeTree PARTITION BY toYYYYMM(d) ORDER BY (s, k) "
        "SETTINGS min_bytes_for_wide_part = 0, index_granularity = 16"
    )
    twins = db.twins("k Int16, d Date, s LowCardinality(String), a Array(String)", engine, "k")
    rows = "k,d,s,a\n" + "".join(
        f"{k * 37 % 600 - 300},2024-0{k % 2 + 1}-{k % 19 + 10},v{k % 7},['{k}']\n"
        for k in range(600)
    )
    twins.insert(rows)
    assert load(twins, rows).summary["parts"] == 2 * len(db.cluster.nodes)
    twins.assert_same()
    for where in ("s = 'v3' AND k < -9", "s > 'v5'", "d = '2024-01-28'", "d < '2024-02-11'"):
        loaded, inserted = (
            db.rows(f"SELECT k FROM {table} WHERE {where} ORDER BY k")
            for table in (twins.name, twins.twin)
        )
        assert loaded == inserted != []
    assert set(db.on_all(f"CHECK TABLE {twins.local}", check_query_single_value_result=1)) == {"1"}


def test_the_last_row_wins_and_the_others_are_counted(db, load):
    twins = db.twins("k UInt8, v UInt8", "ReplacingMergeTree ORDER BY k", "k")
    rows = "k,v\n1,5\n2,6\n1,9\n1,7\n"
    summary = load(twins, rows).summary
    assert (summary["rows_attached"], summary["rows_collapsed"]) == (2, 2)
    assert db.rows(f"SELECT k, v FROM {twins.table} ORDER BY k") == [(1, 7), (2, 6)]


def test_a_broken_constraint_is_named_and_loads_nothing(db, partload, load):
    twins = db.twins("k UInt8, CONSTRAINT small CHECK k < 9", "MergeTree ORDER BY k", "k")
    result = load(twins, "k\n1\n9\n", code=None)
    assert result.code in (1, 6) and "Constraint `small`" in result.output
    assert twins.count() == 0
    partload.assert_clean(db)
