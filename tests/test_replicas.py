"""Shards with several replicas: Replicated tables on 18.16 with ZooKeeper, and plain ones."""

import signal

import pytest
from harness import Cluster, Partload, wait_until
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, kill_at, write_events
from harness.http_relay import HttpRelay
from harness.old_server import OldCluster
from harness.old_twins import OldTwins


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with OldCluster(tmp_path_factory.mktemp("old")) as started:
        yield started


@pytest.fixture
def t(old):
    yield OldTwins(old)
    old.revive()


@pytest.fixture
def partload(old, tmp_path):
    runner = Partload(tmp_path, old.hosts, ["--copy-method", "local"])
    yield runner
    runner.close()


def test_every_replica_has_the_rows_when_it_ends(t, path, partload, tmp_path):
    # Equal files make equal parts, which must not be taken for each other's repeats.
    t.insert(write_events(tmp_path / "b.csv"))
    job = partload.load("--batch-size", path.stat().st_size, t.table, "*.csv").summary["job"]
    t.assert_same()
    assert t.detached() == []
    partload.run("verify", job)


@pytest.mark.parametrize("failpoint", ["attach.renamed", "attach.replied:2", "attach.synced"])
def test_killed_coordinator(t, path, partload, failpoint):
    kill_at(partload, failpoint, t.table, path)
    partload.load(t.table, path)
    t.assert_same()
    assert t.detached() == []


@pytest.mark.long
def test_creating_a_replicated_table(old, partload, tmp_path):
    (tmp_path / "a.csv").write_text("id\n" + "".join(f"{n}\n" for n in range(30)))
    flags = ["--create", "--cluster=main", "--shard-by=id", "--order-by=id"]
    partload.load(*flags, "made.t", "a.csv")
    assert old.everywhere("SELECT count() FROM made.t_local") == ["10\n"] * 2 + ["20\n"] * 2
    replicas = "SELECT total_replicas FROM system.replicas WHERE database = 'made'"
    assert old.everywhere(replicas) == ["2\n"] * 4


def test_a_replica_that_is_down_is_left_out(old, t, path, partload):
    old.shards[1][0].kill()
    assert "leaving out" in partload.load(t.table, path).stdout
    old.revive()
    t.assert_same(sync=True)


@pytest.mark.parametrize("failpoint", ["batch.recorded", "commit.decided"])
def test_the_chosen_replica_goes_down(old, t, path, partload, failpoint):
    env, reached = partload.failpoint(f"{failpoint}=stop")
    run = partload.start("load", "--retries", "1", *SMALL_BATCHES, t.table, path, env=env)
    reached()
    old.shards[1][0].kill()
    run.signal(signal.SIGCONT)
    run.wait().expect()
    assert old.shards[1][1].query(f"SELECT count() FROM {t.local}") != "0\n"
    old.revive()
    t.assert_same(sync=True)
    assert t.detached() == []


def test_killed_while_moving_to_another_replica(old, t, path, partload):
    kill_at(partload, "commit.decided", t.table, path)
    old.shards[1][0].kill()
    kill_at(partload, "relocate.copied", t.table, path)
    old.revive()
    partload.load(t.table, path)
    t.assert_same(sync=True)
    assert t.detached() == []


def test_read_only_replicas_take_nothing(old, t, path, partload):
    old.zookeeper.kill()
    sql = f"SELECT is_session_expired OR is_readonly FROM system.replicas WHERE table = '{t.local}'"
    wait_until(lambda: old.everywhere(sql) == ["1\n"] * 4, "the sessions to expire")
    assert "cannot take rows" in partload.load(t.table, path, code=5).stdout
    old.revive()
    partload.load(t.table, path)
    t.assert_same()


def test_a_lost_reply_with_no_witness_asks_the_operator(old, t, path, partload):
    for shard in old.shards:
        shard[1].kill()
    with HttpRelay(old.nodes) as relay:
        relay.fail("lose-reply", "ATTACH PART '1_")
        words = ("--host", relay.hosts, "--timeout", "2s", t.table, path)
        advice = partload.load(*words, code=7).summary["error"]["next"]
        assert any(shard[0].query(advice.split("\n")[1]) for shard in old.shards)
        answer = t.answer(advice)
        assert "--attached" in answer
        partload.run(*answer)
    old.revive()
    t.assert_same(sync=True)
    assert t.detached() == []


def test_replace_partitions(t, partload, tmp_path):
    partload.load(t.table, write_events(tmp_path / "old.csv"))
    path = write_events(tmp_path / "new.csv", t, first=1000)
    kill_at(partload, "replace.replaced:2", "--replace-partitions", t.table, path)
    partload.load("--replace-partitions", t.table, path)
    t.assert_same(sync=True)


def test_replaced_rows_of_a_plain_table_stay_away_after_a_restart(old, partload, tmp_path):
    old.query(f"CREATE TABLE revived ({COLUMNS}) ENGINE = {ENGINE}")
    partload.load("revived", write_events(tmp_path / "old.csv"))
    partload.load("--replace-partitions", "revived", write_events(tmp_path / "new.csv", first=1000))
    old.nodes[0].kill()
    old.revive()
    assert old.query("SELECT count(), min(id) FROM revived") == "600\t1000\n"


def test_settings_that_a_proxy_drops_are_missed(old, t, path, partload):
    with HttpRelay(old.nodes, like_chproxy=True) as relay:
        words = ("--host", relay.hosts, "--method=insert", t.table, path)
        assert "drops the setting" in partload.load(*words, code=4).stdout
    partload.load(*words[2:])
    t.assert_same(sync=True)


def test_a_table_without_a_uuid_is_known_until_it_is_dropped(old, partload, tmp_path):
    path = write_events(tmp_path / "a.csv")
    for _ in range(2):
        old.query("DROP TABLE IF EXISTS plain")
        old.query(f"CREATE TABLE plain ({COLUMNS}) ENGINE = {ENGINE}")
        partload.load("plain", path)
        old.query("ALTER TABLE plain ADD COLUMN more UInt8")
        partload.load("plain", path)
        assert old.query("SELECT count() FROM plain") == "600\n"


def test_a_replicated_table_is_known_through_any_replica(old, t, path, partload):
    for node in old.shards[0]:
        partload.load("--host", node.endpoint, t.local, path)
    assert old.query(f"SELECT count() FROM {t.local}") == "600\n"


def test_plain_replicas_all_get_the_parts(tmp_path):
    with Cluster(weights=(1, 2), replicas=2) as cluster:
        db = cluster.database()
        t = db.twins(COLUMNS, ENGINE)
        partload = Partload(tmp_path, cluster.host)
        path = write_events(tmp_path / "a.csv", t)
        kill_at(partload, "attach.replied:3", t.table, path)
        assert partload.load(t.table, path).summary["rows_attached"] == 600
        t.assert_same()
        partload.assert_clean(db)

        cluster.nodes[3].kill()
        partload.load("--again", t.table, path, code=5)
