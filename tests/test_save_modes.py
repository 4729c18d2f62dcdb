"""What a job file's sink does to its table: save modes and upserts."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness.jobs import local_file, run_job, sink_of

FIELDS = "id = int, name = string"


def load(partload, db, text, options, **more):
    source = local_file(partload, text, "csv", FIELDS)
    return run_job(partload, source, sink_of(db, options), **more)


def rows(db):
    return db.rows("SELECT * FROM t ORDER BY id")


def test_a_missing_table_is_made_for_the_transforms_fields(partload, db):
    (partload.folder / "in").write_text("1,a\n2,\n")
    source = f"""LocalFile {{ path = in, type = csv, schema {{ fields {{ {FIELDS} }}
      comment = "it's new", primaryKey {{ name = k, columnNames = [id] }} }} }}"""
    sql = 'Sql { query = "select name, id, try_cast(name as int) n, id / 2.0 half from t" }'
    run_job(partload, source, "Console {}\n" + sink_of(db), sql)
    assert [column[:2] for column in db.rows("DESCRIBE t")] == [
        ("id", "Int32"),
        ("name", "Nullable(String)"),
        ("n", "Nullable(Int64)"),
        ("half", "Nullable(Float64)"),
    ]
    facts = f"SELECT engine, sorting_key, comment FROM system.tables WHERE database = '{db}'"
    assert db.rows(facts) == [("MergeTree", "(id)", "it's new")]
    assert rows(db) == [(1, "a", None, 0.5), (2, None, None, 1)]


@pytest.mark.long
def test_a_table_is_made_for_a_source_without_a_schema(partload, db):
    (partload.folder / "in/day=1").mkdir(parents=True)
    pq.write_table(pa.table({"id": [1], "tags": [["a"]]}), partload.folder / "in/day=1/a")
    source = "LocalFile { path = in, file_format_type = parquet }"
    run_job(partload, source, sink_of(db), "Filter { exclude_fields = [tags] }")
    assert db.rows("DESCRIBE t")[0][:2] == ("id", "Nullable(Int64)")
    assert db.rows("SELECT id, toString(day) FROM t") == [(1, "1")]

    source = f"""Clickhouse {{ host = "{db.cluster.host}", database = {db}
        sql = "select id, 'x' as name from t" }}"""
    run_job(partload, source, sink_of(db, table="copy"))
    assert db.rows("SELECT * FROM copy") == [(1, "x")]


@pytest.mark.long
def test_create_makes_a_clusters_table_for_a_schema_and_its_folders(partload, db):
    (partload.folder / "in/day=1").mkdir(parents=True)

    (partload.folder / "in/day=1/b").write_text("1,a\n")
    source = f"LocalFile {{ path = in, type = csv, schema {{ fields {{ {FIELDS} }} }} }}"
    run_job(partload, source, sink_of(db), flags=["--create", "--cluster=sandbox"])
    assert rows(db) == [(1, "a", "1")] and db.rows("SHOW TABLES") == [("t",), ("t_local",)]


def test_drop_data_empties_every_shard_only_for_input_that_is_good(partload, db):
    twins = db.twins("id Int32, name String")
    db.query("INSERT INTO t SELECT number, 'old' FROM numbers(30)")
    load(partload, db, "1,a\nx,b\n", "data_save_mode = DROP_DATA", code=6)
    assert twins.count() == 30
    load(partload, db, "1,a\n", "data_save_mode = DROP_DATA")
    twins.insert("1,a\n", "CSV")
    twins.assert_same()
    refused = load(partload, db, "2,b\n", "data_save_mode = ERROR_WHEN_DATA_EXISTS", code=4)
    assert "SOURCE_ALREADY_HAS_DATA" in refused.output
    twins.assert_same()


@pytest.mark.long
def test_drop_data_acts_for_an_input_without_rows(partload, db):
    db.create("t", "id Int32, name String")
    db.query("INSERT INTO t VALUES (1, 'old')")
    load(partload, db, "", "data_save_mode = DROP_DATA")
    assert rows(db) == []


@pytest.mark.long
def test_recreate_schema_reloads_files_that_the_journal_knows(partload, db):
    """With a view on it, the table is dropped first, and made again under its own name."""
    db.query("CREATE TABLE t (id Int32, name String) ENGINE = MergeTree ORDER BY id")
    db.query("CREATE MATERIALIZED VIEW v ENGINE = Log AS SELECT id FROM t")
    source = local_file(partload, "1,a\n", "csv", FIELDS)
    for _ in range(2):
        run_job(partload, source, sink_of(db, "schema_save_mode = RECREATE_SCHEMA"))
        assert rows(db) == [(1, "a")]


@pytest.mark.long
def test_an_upsert_keeps_the_last_row_across_batches(partload, db):
    text = "".join(f"{n % 50},v{n}\n" for n in range(20000))
    load(partload, db, text, "primary_key = id, bulk_size = 3000", flags=["--batch-size=64KiB"])
    kept = db.rows("SELECT * FROM t FINAL ORDER BY id")
    assert kept == [(n, f"v{19950 + n}") for n in range(50)]


@pytest.mark.long
def test_custom_sql_runs_in_the_sinks_database_before_the_new_rows(partload, db):
    db.query(
        "CREATE TABLE t (id Int32, name String) ENGINE = MergeTree PARTITION BY id ORDER BY id"
    )
    db.query("INSERT INTO t VALUES (1, 'old'), (2, 'old')")
    options = 'data_save_mode = CUSTOM_PROCESSING, custom_sql = "alter table t drop partition 1;"'
    load(partload, db, "1,new\n", options)
    assert rows(db) == [(1, "new"), (2, "old")]


@pytest.mark.long
def test_recreate_schema_keeps_the_old_table_until_the_new_one_is_loaded(partload, db):
    db.query("CREATE TABLE t ENGINE = MergeTree ORDER BY id AS SELECT 7 AS id")
    options = '''schema_save_mode = RECREATE_SCHEMA, save_mode_create_template = """
      CREATE TABLE `${database}`.`${table}` (name LowCardinality(String), ${rowtype_fields})
      ENGINE = MergeTree ORDER BY id;"""'''
    load(partload, db, "x,a\n", options, code=6)
    assert rows(db) == [(7,)] and db.rows("SHOW TABLES") == [("t",)]
    assert load(partload, db, "1,a\n", options).summary["table"] == f"{db}.t"
    assert rows(db) == [("a", 1)] and db.rows("SHOW TABLES") == [("t",)]


def test_upserts_need_a_table_that_replaces_by_the_key(partload, db):
    text = "1,old\n2,b\n1,new\n"
    twins = db.twins("id Int32, name String", "ReplacingMergeTree ORDER BY (id)")
    load(partload, db, text, "primary_key = id, support_upsert = true")
    twins.insert(text, "CSV")
    twins.assert_same(final=True)
    assert db.rows("SELECT * FROM t FINAL ORDER BY id") == [(1, "new"), (2, "b")]

    source = local_file(partload, text, "csv", FIELDS)
    for table, engine, key, why in (
        ("plain", "MergeTree ORDER BY id", "id", "does not replace rows"),
        ("wider", "ReplacingMergeTree ORDER BY (id, name)", "id", "ordered by (id, name)"),
        ("spread", "ReplacingMergeTree ORDER BY id", "rand()", "on different shards"),
    ):
        db.create(table, "id Int32, name String", engine, key)
        sink = sink_of(db, "primary_key = id", table=table)
        assert why in run_job(partload, source, sink, code=4).output
