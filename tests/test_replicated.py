"""Replicated tables on the current release, with faults between its servers and Keeper."""

import threading
from pathlib import Path

import pytest
from harness import restore, wait_until
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, kill_at, write_events
from harness.http_relay import HttpRelay
from harness.profiles import IMPATIENT
from harness.replicated import ReplicatedCluster


@pytest.fixture(scope="module")
def cluster():
    with ReplicatedCluster(weights=(1, 2), users=IMPATIENT) as started:
        yield started


@pytest.fixture
def t(cluster, db):
    yield db.twins(COLUMNS, ENGINE)
    cluster.revive()


def ours(db):
    """What is in detached/, but for what a server has itself set aside."""
    return [path for path in db.detached() if not path.name.startswith("ignored_")]


def test_equal_files_are_both_kept(db, t, path, partload, tmp_path):
    t.insert(write_events(tmp_path / "b.csv"))
    job = partload.load("--batch-size", path.stat().st_size, t.table, "*.csv").summary["job"]
    t.assert_same()
    partload.assert_clean(db)
    partload.run("verify", job)


@pytest.mark.parametrize("way", ["local", "tar", "restore"])
def test_a_compact_part_that_partload_writes(db, partload, sshd, tmp_path, way):
    t = db.twins(
        "id UInt64, tag LowCardinality(String), note Nullable(String)", "MergeTree ORDER BY id", "0"
    )
    path = tmp_path / "rows.csv"
    path.write_text("id,tag,note\n" + "".join(f"{i},t{i % 7},{i:0150}\n" for i in range(20_000)))
    t.insert(path)
    flags = {"local": [], "tar": ["--copy-method=tar", *sshd.flags()], "restore": restore.SERVE}
    partload.load(*flags[way], t.table, path)
    parts = f"system.parts WHERE database = '{db.name}' AND table = '{t.local}' AND active"
    (folder,) = filter(None, db.on_all(f"SELECT path FROM {parts}"))
    assert (Path(folder) / "data.mrk3").exists()  # The engine compresses its marks.
    t.assert_same()
    assert db.value(f"SELECT tag FROM {t.name} WHERE id = 17000") == "t4"
    assert set(db.on_all(f"CHECK TABLE {t.local}", check_query_single_value_result=1)) == {"1"}
    partload.assert_clean(db)


@pytest.mark.parametrize(
    "failpoint",
    ["attach.intent", "attach.renamed", "attach.replied:2", "attach.synced", "attach.recorded"],
)
def test_killed_coordinator(db, t, path, partload, failpoint):
    kill_at(partload, failpoint, t.table, path)
    partload.load(t.table, path)
    t.assert_same()
    partload.assert_clean(db)


@pytest.mark.parametrize("method", ["parts", "insert"])
def test_a_lost_reply_needs_no_operator(cluster, db, t, path, partload, method):
    with HttpRelay(cluster.nodes) as relay:
        relay.fail("lose-reply", "FORMAT Native" if method == "insert" else "ATTACH PART '", 2)
        partload.load("--host", relay.hosts, f"--method={method}", t.table, path)
        assert len(relay.faults) == 2
    t.assert_same()
    partload.assert_clean(db)


def test_a_lost_journal_in_the_middle_of_a_commit(db, t, path, partload):
    words = ("--ledger-table=ledger", t.table, path)
    kill_at(partload, "attach.renamed", *words)
    partload.load("--state-dir=elsewhere", *words)
    t.assert_same()


def test_replace_partitions_after_an_alter(db, t, partload, tmp_path):
    partload.load(t.table, write_events(tmp_path / "old.csv"))
    for table in (t.local, t.name, t.twin_local, t.twin):
        db.on_all(f"ALTER TABLE {table} ADD COLUMN more UInt64 DEFAULT id * 2")
    path = write_events(tmp_path / "new.csv", first=1000)
    t.insert(path, columns="id, day, note")
    kill_at(partload, "replace.replaced:2", "--replace-partitions", t.table, path)
    partload.load("--replace-partitions", t.table, path)
    t.assert_same()


@pytest.mark.parametrize("fault", ["lose-request", "lose-reply"])
def test_keeper_is_away_for_a_while_in_the_middle_of_an_attach(
    cluster, db, t, path, partload, fault
):
    cluster.keeper.faults.clear()
    cluster.keeper.fail(fault, skip=1, stay_down=True)
    run = partload.start("load", *SMALL_BATCHES, t.table, path)
    wait_until(lambda: cluster.keeper.faults, "the fault")
    threading.Timer(0.5, cluster.keeper.mend).start()
    run.wait().expect()
    t.assert_same()
    partload.assert_clean(db)


@pytest.mark.parametrize("fault", ["lose-request", "lose-reply"])
@pytest.mark.parametrize("method", ["parts", "insert"])
@pytest.mark.long
def test_a_server_that_gives_up_on_keeper(cluster, db, t, path, partload, method, fault):
    words = ("--user=impatient", f"--method={method}", t.table, path)
    cluster.keeper.fail(fault, skip=1, stay_down=True)
    partload.load("--retries=0", *words, code=5)
    cluster.keeper.cut(stay_down=True)
    sql = f"SELECT is_session_expired FROM system.replicas WHERE database = '{db}'"
    wait_until(lambda: set(db.on_all(sql)) == {"1"}, "the sessions to end")
    assert "unfinished" in partload.load("--retries=0", *words, code=5).summary["error"]["state"]

    # The replica shows a part that Keeper may lack, and for five minutes would show a repeat too.
    cluster.revive()
    error = partload.load("--retries=0", "--timeout=1s", *words, code=5).summary["error"]
    assert "five minutes" in error["next"]
    assert t.count() <= 600

    cluster.restart_replicas(db.name, t.local)
    partload.load(*words)
    t.assert_same()
    assert ours(db) == []
    cluster.restart_replicas(db.name, t.local)
    t.assert_same()


def test_the_table_is_known_through_any_name_of_its_server(cluster, db, t, path, partload):
    for host in (cluster.host, cluster.host.replace("127.0.0.1", "localhost")):
        partload.load("--host", host, f"{db}.{t.local}", path)
    partload.load("--host", cluster.nodes[1].endpoint, f"{db}.{t.local}", path)
    assert db.on_all(f"SELECT count() FROM {t.local}") == ["600", "600"]
