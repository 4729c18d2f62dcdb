"""--copy-method restore: servers fetch parts themselves, from the loader or from a bucket."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from harness import Cluster, wait_until
from harness.events import (
    COLUMNS,
    ENGINE,
    KEYS,
    SMALL_BATCHES,
    events_csv,
    kill_at,
    only_job,
    write_events,
)
from harness.http_relay import HttpRelay
from harness.manual import Shell, quoted
from harness.replicated import ReplicatedCluster
from harness.restore import SERVE, FetchRelay, answer, flip_a_bit, objects_in, staging_tables
from harness.sources import free_ports

long = pytest.mark.long


@pytest.fixture
def via(s3, db, partload):
    partload.env |= s3.env
    return f"--via=s3://{s3.bucket}/{db}/parts"


def assert_loaded(t, partload):
    t.assert_same()
    partload.assert_clean(t.db)
    assert staging_tables(t.db) == []


def orphans(partload, *words):
    return [e for e in partload.run("status", "--json", *words).events if e["type"] == "orphans"]


def refusal(partload, *words, code=4):
    error = partload.load("--dry-run", *words, code=code).summary["error"]
    return f"{error['message']}\n{error['next']}"


@long
@pytest.mark.parametrize(
    ("setting", "form"), [("", "Compact"), ("SETTINGS min_bytes_for_wide_part = 1000", "Wide")]
)
def test_a_middling_part_is_compact_unless_the_table_chooses(db, partload, tmp_path, setting, form):
    t = db.twins("id UInt32, s String", f"MergeTree ORDER BY id {setting}")
    (tmp_path / "a.csv").write_text("id,s\n" + "".join(f"{i},{i:0999}\n" for i in range(15_000)))
    t.insert(tmp_path / "a.csv")
    partload.load(*SERVE, t.table, "a.csv")
    assert_loaded(t, partload)
    parts = f"SELECT part_type FROM system.parts WHERE database = '{db}' AND table = '{t.local}'"
    assert db.rows(parts) == [(form,)]


def test_later_rows_win_in_a_replacing_table(db, partload, tmp_path):
    columns = f"{COLUMNS}, `a b.c` UInt8 DEFAULT 1, none Array(UInt8), INDEX i note TYPE set(0)"
    t = db.twins(columns, f"ReplacingMergeTree {KEYS} SETTINGS min_bytes_for_wide_part = 0")
    path = tmp_path / "a.csv"
    path.write_text("id,day,note\n" + "".join(f"{i % 20},{i % 2},note {i}\n" for i in range(600)))
    t.insert(path)
    partload.load(*SERVE, *SMALL_BATCHES, t.table, path)
    t.assert_same(final=True)
    assert staging_tables(db) == []


def test_a_damaged_file_is_fetched_again(t, path, partload):
    with FetchRelay(*free_ports(1)) as relay:
        spoiled = relay.spoil(flip_a_bit, lambda body: len(body) > 400)
        assert "damaged" in partload.load(*relay.flags, t.table, path).output
    assert spoiled
    assert_loaded(t, partload)


@long
@pytest.mark.parametrize("word", [b"note", b"String"])
def test_a_damaged_list_of_columns_is_noticed(t, path, partload, word):
    with FetchRelay(*free_ports(1)) as relay:
        spoiled = relay.spoil(
            lambda body: flip_a_bit(body, body.index(word)),
            lambda body: body.startswith(b"columns format"),
        )
        partload.load(*relay.flags, t.table, path)
    assert spoiled
    assert_loaded(t, partload)


@long
def test_a_restore_that_fails_half_way_is_repeated(t, path, partload):
    with FetchRelay(*free_ports(1)) as relay:
        cut = []

        def change(path, body):
            if path.endswith("/15") and not cut:
                cut.append(path)
            return None if path in cut else body

        relay.change = change
        assert "restore on" in partload.load(*relay.flags, t.table, path).output
    assert_loaded(t, partload)


def test_only_signed_reads_are_served(t, path, partload):
    (port,) = free_ports(1)
    env, reached = partload.failpoint("restore.restored=stop")
    with FetchRelay(port) as relay:
        run = partload.start("load", *relay.flags, t.table, path, env=env)
        worker = reached()
        signed, headers = next(r for r in reversed(relay.requests) if r[0].endswith("/2"))

        def status(method, target, headers):
            link = http.client.HTTPConnection("127.0.0.1", port)
            link.request(method, target, headers=headers)
            return link.getresponse().status

        offered = [r for r in relay.requests if r[0].endswith("/2")]
        assert 200 in {status("GET", *request) for request in offered}
        assert status("GET", signed, {}) == 403
        assert status("GET", signed[:-1] + "3", headers) == 403
        assert status("DELETE", signed, headers) == 404
        assert status("GET", "/partload/", headers) == 404
        with pytest.raises(ConnectionRefusedError):
            http.client.HTTPConnection("127.0.0.2", port).connect()
        os.kill(worker, signal.SIGCONT)
        run.wait().expect()
    assert_loaded(t, partload)


@long
@pytest.mark.parametrize(
    "failpoint", ["restore.probing", "move.intent", "move.marked:2", "move.recorded:3"]
)
def test_killed_coordinator(t, path, partload, failpoint):
    kill_at(partload, failpoint, *SERVE, *SMALL_BATCHES, t.table, path)
    partload.load(*SERVE, *SMALL_BATCHES, t.table, path)
    assert_loaded(t, partload)


@long
@pytest.mark.parametrize("statement", ["RESTORE TABLE", "RENAME TABLE", "MOVE PARTITION ID '1'"])
@pytest.mark.parametrize("fault", ["lose-reply", "hold-request", "empty-reply"])
def test_lost_and_late_messages(cluster, t, path, partload, statement, fault):
    with HttpRelay(cluster.nodes, like_chproxy=True) as relay:
        relay.fail(fault, statement, times=2, skip=3 if statement == "RESTORE TABLE" else 0)
        env, reached = partload.failpoint("commit.attached=stop")
        run = partload.start("load", "--host", relay.hosts, *SERVE, t.table, path, env=env)
        reached()
        assert len(relay.faults) == 2
        # A RESTORE would wait for the stopped loader.
        if statement != "RESTORE TABLE":
            relay.release()
        run.signal(signal.SIGCONT)
        run.wait().expect()
        assert 200 not in relay.release()
    assert_loaded(t, partload)


def leave_in_both_tables(cluster, t, partload, words):
    """As a server does that dies in the middle of a MOVE. Returns that server."""
    node = cluster.nodes[0]
    kill_at(partload, "move.marked", *words)
    table = next(n for n in node.query(f"SHOW TABLES FROM {t.db} LIKE 'partload%\\_%'").split())
    node.query(f"ALTER TABLE {t.db}.{t.local} ATTACH PARTITION ID '1' FROM {t.db}.`{table}`")
    return node


@long
class TestServerCrash:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls):
        with Cluster([1]) as started:
            yield started

    def test_a_part_in_both_tables_is_kept_once(self, cluster, t, path, partload):
        leave_in_both_tables(cluster, t, partload, (*SERVE, t.table, path)).restart()
        partload.load(*SERVE, t.table, path)
        assert_loaded(t, partload)

    @pytest.mark.parametrize("moved", [True, False])
    def test_after_a_merge_the_operator_is_asked(self, cluster, db, t, path, partload, moved):
        db.query(f"ALTER TABLE {t.local} MODIFY SETTING old_parts_lifetime = 0")
        if moved:
            leave_in_both_tables(cluster, t, partload, (*SERVE, t.table, path))
        else:
            kill_at(partload, "move.marked", *SERVE, t.table, path)
        for table in (t.local, t.twin_local):
            db.query(f"INSERT INTO {table} VALUES (1000, 1, 'somebody else')")
        db.query(f"OPTIMIZE TABLE {t.local} FINAL")
        outdated = f"SELECT count() FROM system.parts WHERE database = '{db}' AND NOT active"
        outdated += f" AND table = '{t.local}'"
        wait_until(lambda: db.value(outdated) == 0, "the merged parts to go")
        cluster.nodes[0].restart()
        advice = partload.load(*SERVE, t.table, path, code=7).summary["error"]["next"]
        words = answer(cluster.nodes, advice)
        assert ("--attached" in words) == moved
        partload.run(*words)
        assert_loaded(t, partload)

    def test_without_a_restart_a_merge_raises_no_doubt(self, db, t, path, partload):
        wait_until(lambda: db.value("SELECT uptime()") > 3, "the start to be long past")
        kill_at(partload, "move.replied", *SERVE, t.table, path)
        for table in (t.local, t.twin_local):
            db.query(f"INSERT INTO {table} VALUES (1000, 1, 'a'), (1001, 2, 'b')")
        db.query(f"OPTIMIZE TABLE {t.local} FINAL")
        partload.load(*SERVE, t.table, path)
        assert_loaded(t, partload)


@long
def test_a_lost_journal_in_the_middle_of_a_commit(t, path, partload):
    words = (*SERVE, *SMALL_BATCHES, "--ledger-table=ledger", t.table, path)
    kill_at(partload, "move.replied:4", *words)
    assert any(
        each["committing"] for each in orphans(partload, "--state-dir=other", "--table", t.table)
    )
    partload.load("--state-dir=other", *words)
    assert_loaded(t, partload)


@long
def test_a_forced_abort_counts_what_was_moved(t, path, partload):
    kill_at(partload, "move.replied:2", *SERVE, *SMALL_BATCHES, t.table, path)
    summary = partload.run("abort", "--json", "--force", only_job(partload)["job"]).summary
    assert 0 < only_job(partload)["rows_attached"] == t.count() < 600
    assert summary["rows_unknown"] == 0
    assert staging_tables(t.db) == []


@long
@pytest.mark.parametrize("methods", [(SERVE, ()), ((), SERVE)])
@pytest.mark.parametrize("failpoint", ["batch.recorded:2", "commit.decided"])
def test_another_copy_method_takes_the_job_up(t, path, partload, methods, failpoint):
    kill_at(partload, failpoint, *methods[0], *SMALL_BATCHES, t.table, path)
    no_ssh = "--ssh-port={}".format(*free_ports(1))
    partload.load(*methods[1], no_ssh, *SMALL_BATCHES, t.table, path)
    assert_loaded(t, partload)


@long
def test_expired_rows_and_projections(db, partload, tmp_path):
    columns = f"{COLUMNS}, d Date DEFAULT toDate('2000-01-01') + (day - 1) * 20000, "
    columns += "PROJECTION p (SELECT note, id ORDER BY note)"
    t = db.twins(columns, f"{ENGINE} TTL d + INTERVAL 1 DAY")
    partload.load(*SERVE, *SMALL_BATCHES, t.table, write_events(tmp_path / "a.csv", t))

    def has_expired(table):
        db.on_all(f"OPTIMIZE TABLE {table} FINAL")
        return set(db.on_all(f"SELECT count() FROM {table} WHERE day = 1")) == {"0"}

    # A part that the TTL has emptied has no projection, and blocks merges until it is removed.
    wait_until(lambda: has_expired(t.local) and has_expired(t.twin_local), "the TTL")
    assert_loaded(t, partload)


@long
def test_a_stream(t, partload):
    run = partload.start(
        "load",
        *SERVE,
        "--follow",
        "--checkpoint-interval=200ms",
        "--format=CSVWithNames",
        t.table,
        "-",
    )
    run.process.stdin.write(events_csv(rows=100).encode())
    run.process.stdin.flush()
    wait_until(lambda: t.count() == 100, "a checkpoint")
    run.wait(data=events_csv(first=100, rows=100).partition("\n")[2].encode()).expect()
    t.insert(events_csv(rows=200))
    assert_loaded(t, partload)


@long
@pytest.mark.parametrize("through_bucket", [False, True])
def test_bwlimit(db, partload, tmp_path, via, through_bucket):
    t = db.twins(COLUMNS, ENGINE)
    path = tmp_path / "a.csv"
    path.write_text(
        "id,day,note\n" + "".join(f"{i},1,{os.urandom(500).hex()}\n" for i in range(1000))
    )
    t.insert(path)
    started = time.monotonic()
    partload.load(*([via] if through_bucket else SERVE), "--bwlimit=200KiB", t.table, path)
    assert time.monotonic() - started > 500_000 / (200 * 1024) * 0.8
    assert_loaded(t, partload)


@long
def test_through_a_bucket_no_key_is_kept(db, s3, t, path, partload, via):
    planned = partload.run("plan", via, *SMALL_BATCHES, t.table, path).stdout
    (partload.folder / "plan.json").write_text(planned)
    staged = [
        partload.run("stage", "--plan=plan.json", "--batch", batch["number"])
        for batch in [*json.loads(planned)["batches"], {"number": 1}]
    ]
    (partload.folder / "manifests").write_text("".join(each.stdout for each in staged[1:]))
    committed = partload.run("commit", "-v", "--plan=plan.json", "manifests")
    assert_loaded(t, partload)
    assert objects_in(s3, db) == 0
    kept = [planned, committed.output, *(each.output for each in staged)]
    kept += [p.read_bytes().decode("latin-1") for p in partload.state_dir.rglob("*") if p.is_file()]
    assert not any(s3.secret_key in text for text in kept)


@long
@pytest.mark.parametrize("through_bucket", [False, True])
def test_the_manuals_examples(s3, t, partload, tmp_path, via, through_bucket):
    write_events(tmp_path / "events.csv", t)
    names = {"loader1:9400": "127.0.0.1:0", "s3://drop": f"s3://{s3.bucket}", "db.events": t.table}
    example = (
        quoted("--via s3://drop/partload") if through_bucket else quoted("--serve loader1:9400")
    )
    Shell(partload, names).run(example)
    assert_loaded(t, partload)


@long
def test_status_and_abort_find_tables_and_objects(db, s3, t, path, partload, via):
    env, reached = partload.failpoint("restore.offered=stop")
    run = partload.start("load", via, t.table, path, env=env)
    worker = reached()
    run.kill()
    os.kill(worker, signal.SIGKILL)
    shutil.rmtree(partload.state_dir)
    found = orphans(partload, via, "--table", t.table)
    assert sum(each["staging_tables"] for each in found) == len(staging_tables(db)) > 0
    assert sum(each["objects"] for each in found) == objects_in(s3, db) > 0
    assert "staging table" in partload.run("status", "--table", t.table).stdout
    partload.run("abort", found[0]["job"], via, "--table", t.table)
    assert (staging_tables(db), objects_in(s3, db), t.count()) == ([], 0, 0)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--copy-method=restore"], "needs one of --serve"),
        (["--serve=127.0.0.1:0", "--via=s3://b/p"], "needs one of --serve"),
        (["--serve=127.0.0.1"], "takes HOST:PORT"),
        (["--serve=0.0.0.0:0"], "--serve-as"),
        (["--serve=127.0.0.1:0", "--serve-cert=none.pem"], "cannot read a certificate"),
        (["--serve=127.0.0.1:0", "--master=local"], "give --via"),
        (["--via=s3://b/*"], "--via takes"),
    ],
)
def test_bad_flags(program, tmp_path, flags, words):
    path = write_events(tmp_path / "a.csv")
    host = "127.0.0.1:{}".format(*free_ports(1))
    assert words in refusal(program, "--host", host, *flags, "db.t", path, code=2)


@long
def test_the_precheck_names_a_closed_way_and_a_missing_bucket(t, path, partload, via):
    closed = "--serve-as=127.0.0.1:{}".format(*free_ports(1))
    said = refusal(partload, *SERVE, closed, t.table, path)
    assert "firewall" in said and "--via s3://" in said
    assert "s3://none" in refusal(partload, "--via=s3://none/p", t.table, path)
    partload.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "credentials" in refusal(partload, via, t.table, path)
    assert staging_tables(t.db) == []


@long
class TestOtherServers:
    """With S3 and encrypted disks, TLS, a named collection and users of few rights."""

    GRANTS = "SELECT, INSERT, CREATE TABLE, DROP TABLE, ALTER DELETE"

    @pytest.fixture(scope="class")
    @classmethod
    def certificate(cls, tmp_path_factory):
        path = tmp_path_factory.mktemp("tls") / "both.pem"
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=127.0.0.1",
        ]
        command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path]
        subprocess.run(command, check=True, capture_output=True)
        return path

    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, s3, certificate):
        keys = s3.keys_xml
        # The embedded engine lacks the threads that copy within one endpoint.
        elsewhere = s3.endpoint.replace("127.0.0.1", "localhost")
        config = f"""<storage_configuration><disks>
            <s3><type>s3</type><endpoint>{elsewhere}/{s3.bucket}/disk/</endpoint>{keys}</s3>
            <under><path>{{node_folder}}/under/</path></under>
            <encrypted><type>encrypted</type><disk>under</disk><path>e/</path>
              <key>0123456789abcdef</key></encrypted>
            </disks><policies>
            <s3><volumes><v><disk>s3</disk></v></volumes></s3>
            <encrypted><volumes><v><disk>encrypted</disk></v></volumes></encrypted>
            </policies></storage_configuration>
            <openSSL><client><caConfig>{certificate}</caConfig></client></openSSL>
            <named_collections><drop><url>{s3.endpoint}/{s3.bucket}/drop/</url>{keys}</drop>
            </named_collections>"""
        user = "<{0}><password/><grants><query>GRANT SELECT ON system.*</query>{1}</grants></{0}>"
        grants = f"<query>GRANT {cls.GRANTS} ON *.*</query>"
        grants += "<query>GRANT TABLE ENGINE ON MergeTree</query>"
        users = user.format("few", "<query>GRANT SELECT, INSERT ON *.*</query>")
        users += user.format("more", grants)
        users += user.format("enough", grants + "<query>GRANT CHECK, S3 ON *.*</query>")
        users += "<default><named_collection_control>1</named_collection_control></default>"
        with Cluster([1], config=config, users=f"<users>{users}</users>") as started:
            yield started

    @pytest.mark.parametrize("policy", ["s3", "encrypted"])
    @pytest.mark.parametrize("through_bucket", [False, True])
    def test_disks_that_take_no_plain_files(
        self, db, partload, tmp_path, via, policy, through_bucket
    ):
        t = db.twins(COLUMNS, f"{ENGINE} SETTINGS storage_policy = '{policy}'")
        path = write_events(tmp_path / "a.csv", t)
        assert "--copy-method restore" in refusal(partload, t.table, path)
        way = [via] if through_bucket else SERVE
        partload.load(*way, t.table, write_events(tmp_path / "old.csv", first=1000))
        partload.load(*way, "--replace-partitions", t.table, path)
        t.assert_same()
        assert staging_tables(db) == []
        assert db.rows(f"SELECT DISTINCT disk_name FROM system.parts WHERE database = '{db}'") == [
            (policy,)
        ]

    def test_tls(self, t, path, partload, certificate):
        partload.load(*SERVE, "--serve-cert", certificate, t.table, path)
        assert_loaded(t, partload)

    def test_a_named_collection_takes_the_place_of_keys(self, cluster, s3, t, path, partload, via):
        with HttpRelay(cluster.nodes) as relay:
            flags = (f"--via=s3://{s3.bucket}/drop", "--via-collection=drop")
            partload.load("--host", relay.hosts, *flags, t.table, path)
            assert not any(s3.secret_key in sql for sql in relay.requests)
        assert_loaded(t, partload)

    def test_the_precheck_names_what_is_missing(self, cluster, t, path, partload):
        # The embedded engine ignores remote_url_allow_hosts, so this is a server's refusal.
        refuse = "SELECT throwIf(1, 'URL is not allowed', toInt32(491)) "
        refuse += "SETTINGS allow_custom_error_code_in_throwif = 1"
        with HttpRelay(cluster.nodes) as relay:
            relay.rewrite = lambda sql: refuse if sql.startswith("RESTORE") else sql
            said = refusal(partload, "--host", relay.hosts, *SERVE, t.table, path)
        assert "remote_url_allow_hosts in each" in said
        assert "GRANT CREATE TABLE" in refusal(partload, *SERVE, "--user=few", t.table, path)
        assert "the grant that" in refusal(partload, *SERVE, "--user=more", t.table, path)
        partload.load(*SERVE, "--user=enough", t.table, path)
        assert_loaded(t, partload)


@long
class TestReplicated:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls):
        with ReplicatedCluster(weights=(1,)) as started:
            yield started

    @pytest.fixture
    def t(self, cluster, db):
        yield db.twins(COLUMNS, ENGINE)
        cluster.revive()

    def test_equal_files_are_both_kept(self, t, path, partload, tmp_path):
        t.insert(write_events(tmp_path / "b.csv"))
        partload.load(*SERVE, "--batch-size", path.stat().st_size, t.table, "*.csv")
        assert_loaded(t, partload)

    def test_replace_partitions(self, t, path, partload, tmp_path):
        partload.load(*SERVE, t.table, write_events(tmp_path / "old.csv", first=1000))
        partload.load(*SERVE, "--replace-partitions", t.table, path)
        assert_loaded(t, partload)

    @pytest.mark.parametrize("failpoint", ["move.marked", "move.replied", "move.recorded"])
    def test_a_kill_and_then_a_merge(self, db, t, path, partload, failpoint):
        kill_at(partload, failpoint, *SERVE, t.table, path)
        for table in (t.local, t.twin_local):
            db.query(f"INSERT INTO {table} VALUES (1000, 1, 'a'), (1001, 2, 'b')")
        db.query(f"OPTIMIZE TABLE {t.local} FINAL")
        partload.load(*SERVE, t.table, path)
        assert_loaded(t, partload)

    def test_beyond_the_window_the_operator_is_asked(self, cluster, db, t, path, partload):
        db.query(f"ALTER TABLE {t.local} MODIFY SETTING replicated_deduplication_window = 2")
        kill_at(partload, "move.replied", *SERVE, t.table, path)
        for table in (t.local, t.twin_local):
            db.query(f"INSERT INTO {table} VALUES (1000, 1, 'a'), (1001, 2, 'b')")
        db.query(f"OPTIMIZE TABLE {t.local} FINAL")
        result = partload.load(*SERVE, t.table, path, code=7)
        for expected, code in (("--attached", 7), ("--not-attached", 0)):
            words = answer(cluster.nodes, result.summary["error"]["next"])
            assert expected in words
            result = partload.run(*words, "--json", code=code)
        assert_loaded(t, partload)

    def test_a_table_that_drops_no_repeat_is_refused(self, db, t, path, partload):
        db.query(f"ALTER TABLE {t.local} MODIFY SETTING replicated_deduplication_window = 0")
        assert "replicated_deduplication_window" in refusal(partload, *SERVE, t.table, path)

    @pytest.mark.parametrize("fault", ["lose-request", "lose-reply"])
    def test_keeper_is_lost_in_the_middle_of_a_commit(self, cluster, db, t, path, partload, fault):
        cluster.keeper.faults.clear()
        cluster.keeper.fail(fault, skip=1, stay_down=True)
        partload.load(*SERVE, "--retries=0", t.table, path, code=5)
        assert cluster.keeper.faults
        cluster.revive()
        partload.load(*SERVE, t.table, path)
        assert_loaded(t, partload)
        cluster.restart_replicas(db.name, t.local)
        t.assert_same()
