"""Kills a job at each step of its save mode, and runs it again. Nothing may be destroyed twice."""

import shlex
import signal
from pathlib import Path

import pytest
from harness.jobs import local_file, run_job, sink_of

pytestmark = pytest.mark.long

TEXT = "".join(f"{n},new\n" for n in range(30))
COLUMNS = "id Int32, name String"
ENGINE = "MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100"


@pytest.fixture
def run(partload, db):
    source = local_file(partload, TEXT, "csv", "id = int, name = string")

    def run_once(options, killed_at=None, flags=(), code=0):
        env = partload.failpoint(killed_at)[0] if killed_at else None
        code = -signal.SIGKILL if killed_at else code
        return run_job(partload, source, sink_of(db, options), flags=flags, env=env, code=code)

    return run_once


def names(db):
    return dict(db.rows("SELECT name, count() FROM t GROUP BY name"))


@pytest.mark.parametrize(
    ("failpoint", "emptied"),
    [
        ("batch.recorded", 0),
        ("commit.decided", 0),
        ("truncate.intent:2", 1),
        ("truncate.replied:2", 2),
        ("insert.replied", 3),
        ("commit.finished", 3),
    ],
)
def test_drop_data(db, run, failpoint, emptied):
    db.create("t", COLUMNS, ENGINE)
    db.on_all("INSERT INTO t_local VALUES (-1, 'old')")
    run("data_save_mode = DROP_DATA", failpoint)
    assert names(db).get("old", 0) == 3 - emptied
    db.on_all("INSERT INTO t_local VALUES (-2, 'later')")
    db.on_all("OPTIMIZE TABLE t_local FINAL")
    run("data_save_mode = DROP_DATA")
    assert names(db) == {"new": 30} | ({"later": emptied} if emptied else {})


def test_drop_data_reloads_files_that_the_journal_knows(db, run):
    db.create("t", COLUMNS, ENGINE)
    for options in ("", "data_save_mode = DROP_DATA", "data_save_mode = DROP_DATA"):
        run(options)
        assert names(db) == {"new": 30}
    db.query("INSERT INTO t VALUES (-2, 'later')")
    for _ in range(2):
        run("data_save_mode = DROP_DATA", flags=["--job-id=once"])
        db.query("INSERT INTO t VALUES (rand(), 'after')")
    assert names(db) == {"new": 30, "after": 2}


def test_error_when_data_exists_does_not_count_its_own_rows(db, run):
    db.create("t", COLUMNS, ENGINE)
    run("data_save_mode = ERROR_WHEN_DATA_EXISTS", "insert.replied")
    for _ in range(2):
        run("data_save_mode = ERROR_WHEN_DATA_EXISTS")
        assert names(db) == {"new": 30}


def test_custom_sql_whose_outcome_is_unknown_asks(partload, db, run):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {ENGINE}")
    db.query("INSERT INTO t VALUES (-1, 'old')")
    options = 'data_save_mode = CUSTOM_PROCESSING, custom_sql = "truncate table t"'
    assert "custom_sql" in run(options.replace('t"', 't t t"'), code=4).output
    run(options, "custom-sql.replied")
    db.query("INSERT INTO t VALUES (-2, 'later')")
    job = run(options, code=7).summary["job"]
    partload.run("resume", job, "--attached", "custom_sql")
    assert names(db) == {"new": 30, "later": 1}


def test_custom_sql_that_changes_the_table_runs_first_and_once(db, run):
    db.query(f"CREATE TABLE t (id Int32) ENGINE = {ENGINE}")
    options = (
        'data_save_mode = CUSTOM_PROCESSING, custom_sql = "alter table t add column name String"'
    )
    run(options, "setup.custom-sql")
    hint = run(options, code=7).summary["error"]["next"]
    Path(shlex.split(hint.split("touch ")[1].splitlines()[0])[0]).touch()
    run(options, "insert.replied")
    run(options)
    assert names(db) == {"new": 30}


@pytest.mark.parametrize(
    "failpoint", ["batch.recorded", "insert.replied", "job.ended", "setup.dropped", "setup.renamed"]
)
def test_recreate_schema(db, run, failpoint):
    db.query("CREATE TABLE t ENGINE = MergeTree ORDER BY name AS SELECT 'old' AS name")
    template = f"CREATE TABLE ${{database}}.${{table}} (${{rowtype_fields}}) ENGINE = {ENGINE}"
    options = f'schema_save_mode = RECREATE_SCHEMA, save_mode_create_template = "{template}"'
    run(options, failpoint)
    later = {"later": 1} if failpoint == "setup.renamed" else {}
    if later:
        db.query("INSERT INTO t VALUES (-2, 'later')")
    elif failpoint != "setup.dropped":
        assert names(db) == {"old": 1}
    run(options)
    assert names(db) == {"new": 30} | later
    assert db.rows("SHOW TABLES") == [("t",)]


@pytest.mark.parametrize("failpoint", ["setup.ready", "job.ended"])
def test_recreate_schema_under_a_view(db, run, failpoint):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {ENGINE}")
    db.query("INSERT INTO t VALUES (-1, 'old')")
    db.query("CREATE MATERIALIZED VIEW v ENGINE = Log AS SELECT id FROM t")
    run("schema_save_mode = RECREATE_SCHEMA", failpoint)
    db.query("INSERT INTO t VALUES (-2, 'later')")
    run("schema_save_mode = RECREATE_SCHEMA")
    assert names(db) == {"new": 30, "later": 1}
    assert db.value("SELECT count() FROM v") == 31
