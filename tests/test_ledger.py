"""--ledger-table: what a lost journal knew, and how little of the ledger a run needs."""

import signal

import pytest
from harness.events import SMALL_BATCHES, events_csv, kill_at, write_events
from harness.http_relay import HttpRelay

QUERY = "SELECT number AS id, 1 AS day, 'x' AS note FROM numbers(10)"
LOST = ("--state-dir", "elsewhere")


@pytest.mark.parametrize("failpoint", [None, "attach.replied", "ledger.finished"])
@pytest.mark.parametrize("source", ["query", "pipe"])
@pytest.mark.long
def test_a_name_loads_once_without_the_journal(t, partload, source, failpoint):
    words = ("--job-id=a", "--ledger-table=ledger", t.table)
    words += ("--query", QUERY) if source == "query" else ("-",)
    rows = events_csv(rows=10)
    if failpoint:
        kill_at(partload, failpoint, *words, input=rows)
    else:
        partload.load(*words, input=rows)
    partload.load(*LOST, *words, input=rows)
    assert t.count() == 10
    assert (
        partload.load("--state-dir=third", *words, input=rows).summary["status"] == "already_loaded"
    )
    partload.load("--state-dir=fourth", "--again", *words, input=rows)
    assert t.count() == 20


def test_an_aborted_name_can_be_used_again(t, partload):
    words = ("--job-id=a", "--ledger-table=ledger", t.table, "--query", QUERY)
    kill_at(partload, "ledger.decided", *words)
    partload.run("abort", "a", "--force")
    partload.load(*LOST, *words)
    assert t.count() == 10


def test_a_second_machine_with_the_same_name_is_stopped(t, partload):
    words = ("--job-id=a", "--ledger-table=ledger", t.table, "--query", QUERY)
    env, reached = partload.failpoint("batch.recorded=stop")
    run = partload.start("load", *words, env=env)
    reached()
    partload.load(*LOST, *words)
    run.signal(signal.SIGCONT)
    assert "another machine" in run.wait().expect(4).stderr
    assert t.count() == 10


def test_many_commits_leave_few_rows_and_repeat_no_discovery(cluster, db, t, partload, tmp_path):
    path = write_events(tmp_path / "a.csv", t, rows=3500)
    words = ("--ledger-table=ledger", "--commit-every=4KiB", *SMALL_BATCHES, t.table, path)
    with HttpRelay(cluster.nodes) as relay:
        partload.load("--host", relay.hosts, *words)
    t.assert_same()
    commits = db.value("SELECT max(commit_number) FROM ledger")
    assert commits >= 6
    assert sum("FROM system.columns" in sql for sql in relay.requests) == 3 * (1 + 3)
    assert db.value("SELECT max(commit_number) FROM ledger WHERE kind = 'plan'") == 1
    assert db.value("SELECT count() FROM ledger FINAL") <= 12


def test_a_failure_does_not_call_the_table_unchanged_before_reading_the_ledger(
    cluster, t, partload, tmp_path
):
    words = ("--ledger-table=ledger", t.table, write_events(tmp_path / "a.csv"))
    kill_at(partload, "attach.replied", *words)
    with HttpRelay(cluster.nodes) as relay:
        relay.fault = lambda sql: "lose-request"
        for flags, said in ((LOST, "did not read what the ledger"), ((), "unfinished")):
            summary = partload.load("--host", relay.hosts, *flags, *words, code=5).summary
            assert said in summary["error"]["state"]
