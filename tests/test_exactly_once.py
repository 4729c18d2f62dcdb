"""Stop a load anywhere and run it again: each file's rows end up in the table once."""

import os
import re
import shutil
import signal
import sqlite3

import pytest
from harness import ROOT
from harness.events import (
    COLUMNS,
    ENGINE,
    SMALL_BATCHES,
    events_csv,
    kill_at,
    only_job,
    write_events,
)

LEDGER = ("--ledger-table", "ledger")
INSERT = ("--method", "insert")
REPLACE = ("--replace-partitions",)

# Each failpoint in the source, with the flags that lead to it.
FAILPOINTS = {
    "check.probing": (),
    "job.opened": (),
    "job.claimed": (),
    "batch.cut": SMALL_BATCHES,
    "batch.staged:2": SMALL_BATCHES,
    "batch.recorded:2": SMALL_BATCHES,
    "commit.checked": (),
    "commit.decided": (),
    "attach.intent:2": (),
    "attach.renamed:2": (),
    "attach.replied:3": (),
    "attach.synced": (),
    "attach.recorded": (),
    "commit.attached": (),
    "commit.swept": (),
    "commit.finished": (),
    "job.ended": (),
    "ledger.decided": LEDGER,
    "ledger.finished": LEDGER,
    "insert.intent:2": INSERT,
    "insert.replied:2": INSERT,
    "replace.created": REPLACE,
    "replace.replaced:3": REPLACE,
}
WORKER_FAILPOINTS = ["stage.built", "ship.copied", "stage.shipped"]


@pytest.fixture
def t(db):
    return db.twins(COLUMNS, f"{ENGINE} SETTINGS non_replicated_deduplication_window = 100")


def test_no_failpoint_is_left_untested():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.cc"))
    tests = "".join(path.read_text() for path in (ROOT / "tests").glob("test_*.py"))
    names = set(re.findall(r'Failpoint\("([^"]+)"\)', source))
    assert len(names) > 20
    assert [name for name in names if f'"{name}' not in tests] == []


@pytest.mark.parametrize("failpoint", FAILPOINTS)
def test_killed_coordinator(db, t, partload, tmp_path, failpoint):
    words = (*FAILPOINTS[failpoint], t.table, write_events(tmp_path / "a.csv", t))
    kill_at(partload, failpoint, *words)
    summary = partload.load(*words).summary
    t.assert_same()
    partload.assert_clean(db)
    assert summary["rows_attached"] == (0 if failpoint == "job.ended" else 600)
    assert not any(db.on_all("SHOW TABLES LIKE 'partload%'"))


@pytest.mark.parametrize("failpoint", WORKER_FAILPOINTS)
def test_killed_worker_is_replaced(db, t, partload, tmp_path, failpoint):
    env, reached = partload.failpoint(failpoint)
    result = partload.load(t.table, write_events(tmp_path / "a.csv", t), env=env)
    reached()
    assert "retry 1 of" in result.stdout and "recovered" in result.stdout
    t.assert_same()
    partload.assert_clean(db)


def test_killed_again_while_recovering(db, t, partload, tmp_path):
    words = (t.table, write_events(tmp_path / "a.csv", t))
    for failpoint in ("attach.renamed", "settle.fenced", "attach.replied"):
        kill_at(partload, failpoint, *words)
    partload.run("resume", only_job(partload)["job"])
    t.assert_same()
    partload.assert_clean(db)


def test_staged_batches_are_reused(db, t, partload, tmp_path):
    words = (*SMALL_BATCHES, t.table, write_events(tmp_path / "a.csv", t))
    kill_at(partload, "batch.recorded:2", *words)
    job = only_job(partload)
    assert (job["state"], job["running"], job["batches_staged"]) == ("staging", False, 2)
    assert f"partload resume {job['job']}" in partload.run("status", job["job"]).stdout
    staged = {path.stat().st_ino for path in db.detached()}
    db.on_all(f"SYSTEM STOP MERGES {t.local}")

    partload.run("resume", job["job"])
    t.assert_same()
    parts = db.on_all(f"SELECT path FROM system.parts WHERE database = '{db}'")
    assert staged <= {os.stat(path).st_ino for paths in parts for path in paths.split("\n")}


def test_a_part_deleted_after_the_decision_is_never_taken_for_attached(db, t, partload, tmp_path):
    words = (t.table, write_events(tmp_path / "a.csv"))
    kill_at(partload, "commit.decided", *words)
    lost = db.detached()[-1]
    shutil.rmtree(lost)
    error = partload.load(*words, code=7).summary["error"]
    assert lost.name in error["message"] and "unfinished" in error["state"]

    job = only_job(partload)["job"]
    partload.run("abort", job, code=4)
    partload.run("abort", job, "--force")
    partload.assert_clean(db)
    assert "some of its rows" in partload.load(*words, code=4).summary["error"]["message"]


def test_a_folder_loads_only_its_new_files(db, partload, tmp_path):
    t = db.twins(COLUMNS, ENGINE)
    write_events(tmp_path / "in/a.csv", t)
    partload.load(t.table, "in")
    write_events(tmp_path / "in/same contents.csv", t)
    (tmp_path / "link").symlink_to("in")
    summary = partload.load(t.table, "link/*.csv").summary
    assert (summary["files"], summary["files_skipped"]) == (1, 1)
    assert partload.load(t.table, "in").summary["status"] == "already_loaded"
    t.assert_same()


def test_a_changed_file_is_refused_unless_again(db, t, partload, tmp_path):
    partload.load(t.table, write_events(tmp_path / "a.csv", t))
    path = write_events(tmp_path / "a.csv", t, first=600)
    assert "a.csv changed" in partload.load(t.table, path, code=4).summary["error"]["message"]
    partload.load("--again", t.table, path)
    assert partload.load(t.table, path).summary["status"] == "already_loaded"
    t.assert_same()


def test_a_file_that_changed_while_partly_staged_is_refused(db, t, partload, tmp_path):
    words = (*SMALL_BATCHES, t.table, write_events(tmp_path / "a.csv"))
    kill_at(partload, "batch.recorded", *words)
    write_events(tmp_path / "a.csv", t, first=1000)
    assert "a.csv changed" in partload.load(*words, code=4).summary["error"]["message"]
    partload.load("--again", *words)
    t.assert_same()
    partload.assert_clean(db)


def test_a_table_made_again_starts_afresh(db, t, partload, tmp_path):
    path = write_events(tmp_path / "a.csv", t)
    job = partload.load(t.table, path).summary["job"]
    db.on_all(f"DROP TABLE {t.name} SYNC")
    db.on_all(f"DROP TABLE {t.local} SYNC")
    db.create(t.name, COLUMNS, ENGINE)
    partload.load(t.table, path)
    t.assert_same()
    assert "created again" in partload.run("verify", job, code=7).stdout


def test_runs_that_overlap_in_time_and_input(db, t, partload, tmp_path):
    a, b, c = (write_events(tmp_path / f"{i}.csv", t, first=i * 600) for i in range(3))
    foreign = db.cluster.nodes[0].detached_folder(db.name, t.local) / "1_5_5_0"
    foreign.mkdir()
    env, reached = partload.failpoint("commit.checked=stop")
    first = partload.start("load", t.table, a, b, env=env)
    reached()
    assert only_job(partload)["running"]
    partload.load(t.table, a, b, code=11)
    partload.run("abort", only_job(partload)["job"], code=11)
    summary = partload.load(t.table, b, c).summary
    assert (summary["files"], summary["files_busy"]) == (1, 1)
    first.signal(signal.SIGCONT)
    first.wait().expect()
    t.assert_same()
    assert db.detached() == [foreign]


@pytest.mark.parametrize("failpoint", ["batch.recorded:2", "attach.replied:2"])
def test_another_command_takes_over_from_a_stopped_job(db, t, partload, tmp_path, failpoint):
    a, b = (write_events(tmp_path / f"{i}.csv", t, first=i * 600) for i in range(2))
    kill_at(partload, failpoint, *SMALL_BATCHES, "--commit-every", "2KiB", t.table, a)
    partload.load(t.table, b, a)
    t.assert_same()
    partload.assert_clean(db)
    assert partload.load(t.table, a).summary["status"] == "already_loaded"


def test_commit_every_keeps_what_it_committed_before_a_bad_row(db, t, partload, tmp_path):
    (tmp_path / "a.csv").write_text(events_csv() + "600,300,late\n")
    words = (*SMALL_BATCHES, "--commit-every", "4KiB", t.table, "a.csv")
    summary = partload.load(*words, code=6).summary
    assert 0 < summary["rows_attached"] == t.count() < 600
    assert f"has the {t.count()} rows" in summary["error"]["state"]
    partload.assert_clean(db)

    summary = partload.load(*words, "--max-errors", "1", code=3).summary
    assert (summary["rows_read"], summary["rows_attached"]) == (601, 600)
    t.insert(events_csv())
    t.assert_same()


def test_standard_input_after_a_kill(db, t, partload):
    first, second, third = (events_csv(first=i * 600) for i in range(3))
    kill_at(partload, "commit.checked", t.table, "-", input=third)
    kill_at(partload, "attach.replied", t.table, "-", input=first)
    assert "was not read" in partload.load(t.table, "-", input=first, code=7).stdout
    kill_at(partload, "attach.replied", "--job-id", "second", t.table, "-", input=second)
    for _ in range(2):
        partload.load("--job-id", "second", t.table, "-", input=second)
    t.insert(first)
    t.insert(second)
    t.assert_same()
    partload.assert_clean(db)


def test_abort_removes_what_was_staged(db, t, partload, tmp_path):
    path = write_events(tmp_path / "a.csv", t)
    kill_at(partload, "batch.recorded", t.table, path)
    job = only_job(partload)["job"]
    assert partload.run("abort", "--json", job).summary["directories_removed"] == 6
    assert (db.detached(), t.count(), only_job(partload)["state"]) == ([], 0, "aborted")
    partload.run("resume", job, code=2)
    partload.load(t.table, path)
    t.assert_same()


@pytest.mark.parametrize("failpoint", ["batch.recorded", "attach.renamed"])
def test_orphans_of_a_lost_journal(db, t, partload, tmp_path, failpoint):
    kill_at(partload, failpoint, t.table, write_events(tmp_path / "a.csv"))
    shutil.rmtree(partload.state_dir)
    orphans = [e for e in partload.run("status", "--json").events if e["type"] == "orphans"]
    assert {(e["table"], e["endpoint"]) for e in orphans} == {
        (t.table, node.endpoint) for node in db.cluster.nodes
    }
    abort = ("abort", orphans[0]["job"], "--table", t.table)
    if failpoint == "attach.renamed":
        partload.run(*abort, code=4)
        abort += ("--force",)
    partload.run(*abort)
    assert db.detached() == []


@pytest.mark.parametrize(
    "failpoint", ["ledger.decided", "attach.replied:3", "commit.finished", "attach.renamed:4"]
)
@pytest.mark.long
def test_the_ledger_outlives_the_journal(db, t, partload, tmp_path, failpoint):
    path = write_events(tmp_path / "a.csv", t)
    words = (*LEDGER, *SMALL_BATCHES, "--commit-every", "2KiB", t.table, path)
    kill_at(partload, failpoint, *words)
    shutil.move(partload.state_dir, tmp_path / "first machine")
    partload.load(*words)
    t.assert_same()
    partload.assert_clean(db)

    partload.load(*words, "--state-dir", "first machine")
    assert partload.load(*words, "--state-dir", "third").summary["status"] == "already_loaded"
    t.assert_same()
    partload.assert_clean(db)


def test_the_ledger_stops_a_second_machine_at_its_decision(db, t, partload, tmp_path):
    words = (*LEDGER, t.table, write_events(tmp_path / "a.csv", t))
    env, reached = partload.failpoint("batch.recorded=stop")
    slow = partload.start("load", *words, env=env)
    reached()
    partload.load(*words, "--state-dir", "other")
    slow.signal(signal.SIGCONT)
    assert "another machine has committed" in slow.wait().expect(4).stderr
    t.assert_same()
    partload.assert_clean(db)


def test_the_account_adds_up_and_verify_notices_a_loss(db, partload, tmp_path):
    summed = db.create("summed", COLUMNS, "SummingMergeTree ORDER BY id")
    (tmp_path / "twice.csv").write_text("id,day,note\n" + "1,1,a\n2,1,b\n" * 2 + "x,1,c\n")
    summary = partload.load("--max-errors", "1", summed, "twice.csv", code=3).summary
    counts = [summary[f"rows_{kind}"] for kind in ("read", "attached", "collapsed", "rejected")]
    assert counts == [5, 2, 2, 1]

    table = db.create("t", COLUMNS, ENGINE)
    job = partload.load(table, write_events(tmp_path / "a.csv")).summary["job"]
    assert partload.run("verify", "--json", job).summary["status"] == "verified"
    db.cluster.nodes[1].query(f"ALTER TABLE {db}.t_local DROP PARTITION 2")
    assert "0 rows in partition 2" in partload.run("verify", job, code=7).stdout


def test_a_journal_that_is_damaged_or_from_the_future_is_refused(db, t, partload, tmp_path):
    path = write_events(tmp_path / "a.csv", t)
    partload.load(t.table, path)
    journal = partload.state_dir / "journal.db"
    sqlite3.connect(journal, isolation_level=None).execute("PRAGMA user_version = 99")
    assert "upgrade partload" in partload.run("load", t.table, path, code=1).stderr
    journal.write_bytes(b"not a database" * 100)
    assert str(journal) in partload.run("load", t.table, path, code=1).stderr
    t.assert_same()
