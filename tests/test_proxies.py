"""Behind a proxy that drops parameters and caches, and behind a load balancer."""

import itertools
import sqlite3
import uuid

import pytest
from harness import Cluster
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, kill_at, write_events
from harness.http_relay import HttpRelay

REMEMBERING = f"{ENGINE} SETTINGS non_replicated_deduplication_window = 100"


@pytest.fixture(scope="module")
def cluster():
    with Cluster(weights=(1, 2)) as started:
        yield started


@pytest.mark.parametrize("fault", ["lose-reply", "cut-reply", "hold-request"])
@pytest.mark.parametrize("method", ["parts", "insert"])
def test_a_proxy_like_chproxy(cluster, db, partload, tmp_path, method, fault):
    t = db.twins(COLUMNS, REMEMBERING)
    # Without their tokens, equal files would be taken for each other's repeats.
    paths = [write_events(tmp_path / name, rows=50) for name in ("a.csv", "b.csv")]
    for path in paths:
        t.insert(path, deduplicate_insert="disable")
    with HttpRelay(cluster.nodes, like_chproxy=True) as relay:
        relay.fail(fault, "FORMAT Native" if method == "insert" else "ATTACH PART '")
        size = f"--batch-size={paths[0].stat().st_size}"
        partload.load("--host", relay.hosts, f"--method={method}", size, t.table, *paths)
        assert relay.faults
        relay.release()
    t.assert_same()


def test_a_result_that_stops_short_is_asked_for_again(cluster, db, partload, tmp_path):
    t = db.twins(COLUMNS, ENGINE)
    with HttpRelay(cluster.nodes) as relay:
        relay.fail("cut-reply", "FROM system.clusters")
        words = ("--host", relay.hosts.split(",")[0], t.table, write_events(tmp_path / "a.csv", t))
        partload.load(*words, code=5)
        partload.load("--host", relay.hosts, *words[2:])
    t.assert_same()


def with_server_ids(relay, ids):
    """Makes one server pass for several that share its tables, as those of ClickHouse Cloud do."""
    relay.rewrite = lambda sql: sql.replace("serverUUID()", f"toUUID('{next(ids)}')")


@pytest.mark.parametrize("sticky", [False, True])
def test_a_file_loads_once_whichever_server_answers(cluster, db, partload, tmp_path, sticky):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {ENGINE}")
    path = write_events(tmp_path / "a.csv")
    with HttpRelay(cluster.nodes[:1]) as relay:
        words = ("--host", relay.hosts, "--method=insert", *SMALL_BATCHES, f"{db}.t", path)
        for run in range(3):
            ids = itertools.repeat(uuid.uuid4()) if sticky else iter(uuid.uuid4, None)
            with_server_ids(relay, ids)
            if run == 0:
                kill_at(partload, "commit.decided", *words)
            else:
                partload.load(*words)
                assert db.value("SELECT count() FROM t") == 600


def test_ids_of_the_first_release_match_on_another_server(cluster, db, partload, tmp_path):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {ENGINE}")
    with HttpRelay(cluster.nodes[:1]) as relay:
        words = ("--host", relay.hosts, "--method=insert", "--ledger-table=ledger", f"{db}.t")
        partload.load(*words, write_events(tmp_path / "a.csv"))
        with sqlite3.connect(partload.state_dir / "journal.db") as journal:
            assert journal.execute("DELETE FROM table_ids WHERE id LIKE '%/at:%'").rowcount == 1
        first = "table_ids = splitByChar(' ', table_ids)[1]"
        db.query(f"ALTER TABLE ledger UPDATE {first} WHERE 1", mutations_sync=1)
        with_server_ids(relay, itertools.repeat(uuid.uuid4()))
        partload.load(*words[:3], words[4], "a.csv")
        partload.load("--state-dir=elsewhere", *words, "a.csv")
    assert db.value("SELECT count() FROM t") == 600


def test_a_balancer_over_servers_that_have_their_own_tables(cluster, db, partload, tmp_path):
    t = db.twins(COLUMNS, REMEMBERING)
    path = write_events(tmp_path / "a.csv", t)
    with HttpRelay(cluster.nodes, balancing=True) as relay:
        host = ("--host", relay.hosts.replace("127.0.0.1", "localhost"))
        local = (*host, f"{db}.{t.local}", path)
        assert "several servers" in partload.load(*local, code=4).stdout
        ledger = ("--method=insert", "--ledger-table=ledger")
        assert "several servers" in partload.load(*ledger, *local, code=4).stdout

        # The first shard's own address would be the balancer's too.
        relay.rewrite = lambda sql: sql.replace(
            "SELECT * FROM system.clusters",
            "SELECT * REPLACE ('127.0.0.9' AS host_name, '' AS host_address) FROM system.clusters",
        )
        for _ in range(3):
            partload.load("--method=insert", *host, t.table, path)
            t.assert_same()

        relay.fail("lose-reply", "FORMAT Native")
        assert "another server" in partload.load("--method=insert", *local, code=7).stdout
