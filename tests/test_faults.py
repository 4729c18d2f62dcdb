"""Servers, connections and tables that misbehave during a load."""

import os
import signal

import pytest
from harness import Cluster, Partload, wait_until
from harness.disk import Disk
from harness.environment import is_running
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, kill_at, only_job, write_events
from harness.http_relay import HttpRelay


@pytest.fixture
def relay(cluster):
    with HttpRelay(cluster.nodes) as started:
        yield started


def stopped_at(partload, failpoint, *words):
    env, reached = partload.failpoint(f"{failpoint}=stop")
    run = partload.start("load", "--json", *words, env=env)
    reached()
    return run


def go_on(run, code=0):
    run.signal(signal.SIGCONT)
    return run.wait().expect(code)


@pytest.mark.parametrize("fault", ["lose-request", "lose-reply", "hang-reply"])
def test_lost_attach(db, t, path, partload, relay, fault):
    relay.fail(fault, "ATTACH PART", times=2, skip=1)
    partload.load("--host", relay.hosts, "--timeout", "3s", t.table, path)
    assert relay.faults == [fault] * 2
    t.assert_same()
    partload.assert_clean(db)


def test_a_late_attach_is_fenced_off(db, t, path, partload, relay):
    relay.fail("hold-request", "ATTACH PART")
    run = stopped_at(partload, "settle.fenced", "--host", relay.hosts, t.table, path)
    (status,) = relay.release()
    assert status != 200
    go_on(run)
    t.assert_same()
    partload.assert_clean(db)


def test_a_late_attach_that_wins_is_not_repeated(db, t, path, partload, relay):
    relay.fail("hold-request", "ATTACH PART")
    run = partload.start("load", "--host", relay.hosts, t.table, path)
    wait_until(lambda: relay.faults, "the ATTACH")
    run.signal(signal.SIGSTOP)
    relay.release()
    go_on(run)
    t.assert_same()
    partload.assert_clean(db)


def test_a_server_that_died_inside_attach(db, t, path, partload):
    kill_at(partload, "attach.renamed", t.table, path)
    named = next(each for each in db.detached() if each.name.endswith("_0"))
    named.rename(named.with_name("attaching_" + named.name))
    partload.load(t.table, path)
    t.assert_same()
    partload.assert_clean(db)


def test_somebody_attaches_the_partition_first(db, t, path, partload):
    run = stopped_at(partload, "attach.renamed", t.table, path)
    db.on_all(f"ALTER TABLE {t.local} ATTACH PARTITION 1")
    go_on(run)
    t.assert_same()
    partload.assert_clean(db)


def test_killed_server(cluster, db, t, path, partload):
    run = stopped_at(partload, "commit.decided", "--retries", "1", t.table, path)
    cluster.nodes[1].kill()
    error = go_on(run, 5).summary["error"]
    assert "unfinished" in error["state"] and "partload resume" in error["next"]
    assert "shard 2" in partload.load(t.table, path, code=5).summary["error"]["message"]

    cluster.start()
    run = stopped_at(partload, "attach.replied", "--retries", "20", t.table, path)
    cluster.nodes[1].kill()
    run.signal(signal.SIGCONT)
    wait_until(lambda: "retry 1 of" in run.stdout, "a retry")
    cluster.start()
    run.wait().expect()
    t.assert_same()
    partload.assert_clean(db)


def test_a_lost_reply_to_an_insert_that_cannot_be_repeated(db, t, path, partload, relay):
    relay.fail("lose-reply", "INSERT INTO")
    result = partload.load("--host", relay.hosts, "--method", "insert", t.table, path, code=7)
    answer = next(line for line in result.summary["error"]["next"].split("\n") if "--att" in line)
    partload.run(*answer.split()[1:])
    t.assert_same()


def test_table_altered_during_the_load(db, t, path, partload):
    run = stopped_at(partload, "batch.recorded", t.table, path)
    for table in (t.local, t.name, t.twin_local, t.twin):
        db.on_all(f"ALTER TABLE {table} MODIFY COLUMN note LowCardinality(String)")
    error = go_on(run, 4).summary["error"]
    assert "has changed" in error["message"] and error["state"] == "the table is unchanged"
    partload.assert_clean(db)
    partload.load(t.table, path)
    t.assert_same()


def test_table_altered_after_the_decision(db, t, path, partload):
    kill_at(partload, "commit.decided", t.table, path)
    db.on_all(f"ALTER TABLE {t.local} RENAME COLUMN note TO remark")
    assert "column note" in partload.load(t.table, path, code=7).summary["error"]["message"]
    db.on_all(f"ALTER TABLE {t.local} RENAME COLUMN remark TO note")
    partload.run("resume", only_job(partload)["job"])
    t.assert_same()


def test_cluster_reshaped_during_the_load(tmp_path):
    with Cluster(weights=(1, 1)) as cluster:
        db = cluster.database()
        t = db.twins(COLUMNS, ENGINE)
        partload = Partload(tmp_path, cluster.host)
        words = (t.table, write_events(tmp_path / "a.csv"))
        kill_at(partload, "batch.recorded", *words, "--again")
        run = stopped_at(partload, "batch.recorded", *words[:1], write_events(tmp_path / "b.csv"))
        cluster.reconfigure(weights=(1, 3))
        assert "shard 2" in go_on(run, 4).summary["error"]["message"]
        assert "afresh" in partload.load(*words, "--again").stdout
        t.insert(words[1])
        t.assert_same()
        partload.assert_clean(db)


@pytest.mark.parametrize(
    "failpoint, number", [("batch.recorded", signal.SIGINT), ("attach.replied", signal.SIGTERM)]
)
def test_a_signal_stops_at_a_safe_point(db, t, path, partload, failpoint, number):
    run = stopped_at(partload, failpoint, *SMALL_BATCHES, t.table, path)
    run.signal(number)
    summary = go_on(run, 128 + number).summary
    assert f"partload resume {summary['job']}" in summary["error"]["next"]
    assert all(each.name.startswith("partload-") for each in db.detached())
    partload.assert_clean()
    partload.run("resume", summary["job"])
    t.assert_same()
    partload.assert_clean(db)


def test_workers_die_with_their_coordinator(t, path, partload):
    run = stopped_at(partload, "batch.recorded", t.table, path)
    tasks = f"/proc/{run.pid}/task"
    with open(f"{tasks}/{run.pid}/children") as listing:
        workers = [int(pid) for pid in listing.read().split()]
    assert workers
    run.kill()
    wait_until(lambda: not any(map(is_running, workers)), "the workers to end")


def test_attach_waits_for_merges_and_never_crowds_out_inserts(db, partload, tmp_path):
    t = db.twins(COLUMNS, f"{ENGINE} SETTINGS parts_to_throw_insert = 4")
    words = ("--batch-size", "2KiB", "--threads", "1", t.table, write_events(tmp_path / "a.csv", t))
    db.on_all(f"SYSTEM STOP MERGES {t.local}")
    run = partload.start("load", *words)
    wait_until(lambda: run.stderr.count("waiting for merges") >= 3, "the wait")
    for table in (t.name, t.twin):
        db.query(f"INSERT INTO {table} SELECT number, 1, '' FROM numbers(50)")
    db.on_all(f"SYSTEM START MERGES {t.local}")
    wait_until(
        lambda: db.on_all(f"OPTIMIZE TABLE {t.local}") and run.process.poll() is not None,
        "the load",
    )
    run.wait().expect()
    t.assert_same()


@pytest.mark.parametrize("flag", ["--temp-dir", "--state-dir"])
def test_full_local_disk(db, t, path, partload, flag):
    with Disk() as disk:
        words = ("--retries", "0", flag, disk.path / "ours", t.table, path)
        run = stopped_at(partload, "job.claimed", *words)
        disk.fill()
        error = go_on(run, 5).summary["error"]
        assert "space" in error["message"] + error["next"]
        assert t.count() == 0
        disk.unfill()
        partload.load(*words)
    t.assert_same()
    partload.assert_clean(db)


@pytest.mark.parametrize("failpoint", ["batch.recorded:2", "attach.replied:4", "job.ended"])
def test_power_cut(tmp_path, failpoint):
    """The journal and the servers are on two disks, which both lose what was not synced."""
    with Disk() as ours, Disk() as theirs, Cluster(weights=(1, 2), parent=theirs.path) as cluster:
        db = cluster.database()
        t = db.twins(COLUMNS, f"{ENGINE} SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0")
        partload = Partload(tmp_path, cluster.host)
        words = (*SMALL_BATCHES, "--state-dir", ours.path / "a/b", t.table)
        words += (write_events(tmp_path / "a.csv", t),)
        os.sync()
        kill_at(partload, failpoint, *words)
        canaries = [disk.path / "never synced" for disk in (ours, theirs)]
        for canary in canaries:
            canary.write_text("x")
        for disk in (ours, theirs):
            disk.cut_power()
        for node in cluster.nodes:
            node.kill()
        for disk in (ours, theirs):
            disk.remount()
        assert not any(canary.exists() and canary.read_text() for canary in canaries)

        cluster.start()
        partload.load(*words)
        t.assert_same()
        partload.assert_clean(db)
