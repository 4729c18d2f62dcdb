"""Whatever the loading user's profile says, a load gives INSERT's rows, once, or says why not."""

import pytest
from harness import Cluster
from harness.events import COLUMNS, ENGINE, kill_at, write_events
from harness.http_relay import HttpRelay
from harness.profiles import HOSTILE, HOSTILE_USERS, merged, user_xml

REMEMBERING = f"{ENGINE} SETTINGS non_replicated_deduplication_window = 100"
PROGRESS = {"send_progress_in_http_headers": 1, "http_headers_progress_interval_ms": 0}
USERS = merged(
    *HOSTILE_USERS,
    user_xml("tokyo", session_timezone="Asia/Tokyo"),
    user_xml("chatty", fixed=PROGRESS, **PROGRESS),
    user_xml("forgetful", fixed=["deduplicate_insert"], deduplicate_insert="disable"),
    user_xml("queued", fixed=["async_insert"], async_insert=1),
    user_xml("rationed").replace("</profile>", "</profile><quota>rationed</quota>"),
)
QUOTAS = (
    "<quotas><rationed><interval><duration>86400</duration><query_inserts>1</query_inserts>"
    "</interval></rationed></quotas>"
)


@pytest.fixture(scope="module")
def cluster():
    with Cluster(weights=(1, 2), users=USERS + QUOTAS) as started:
        yield started


@pytest.fixture
def relay(cluster):
    with HttpRelay(cluster.nodes) as started:
        yield started


@pytest.mark.parametrize("user", HOSTILE)
@pytest.mark.parametrize("mode", ["--method=parts", "--method=insert", "--replace-partitions"])
def test_a_lost_reply_under_a_hostile_profile(db, partload, relay, tmp_path, user, mode):
    t = db.twins(COLUMNS, REMEMBERING)
    path = write_events(tmp_path / "a.csv", t, days=range(5))
    relay.fail("lose-reply", "FORMAT Native" if "insert" in mode else "ATTACH PART '")
    words = ("--host", relay.hosts, "--user", user, "--ledger-table", "ledger", mode, t.table, path)
    partload.load(*words)
    assert relay.faults
    t.assert_same()
    partload.load("--state-dir", "elsewhere", *words)
    t.assert_same()
    assert "partload_" not in db.query("SHOW TABLES")


@pytest.mark.parametrize("user", ["hasty", "chatty"])
def test_a_failure_after_the_status_200_is_a_failure(db, partload, tmp_path, user):
    late = "CONSTRAINT c CHECK sleepEachRow(0.05) + length(hostName()) < id"
    db.query(f"CREATE TABLE t ({COLUMNS}, {late}) ENGINE = {REMEMBERING}")
    path = write_events(tmp_path / "a.csv", rows=4)
    summary = partload.load("--method=insert", "--user", user, f"{db}.t", path, code=1).summary
    assert summary["error"]["server_code"] == 469
    assert summary["rows_attached"] == db.value("SELECT count() FROM t") == 0


@pytest.mark.parametrize(("fault", "user"), [("cut-headers", "default"), ("empty-reply", "chatty")])
def test_a_server_that_dies_after_the_status_200(
    cluster, db, partload, relay, tmp_path, fault, user
):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {REMEMBERING}")

    def die(sql):
        if "FORMAT Native" not in sql or relay.faults:
            return None
        cluster.nodes[0].restart()
        return fault

    relay.fault = die
    words = ("--host", relay.hosts, "--user", user, "--method=insert", f"{db}.t")
    partload.load(*words, write_events(tmp_path / "a.csv"))
    assert relay.faults == [fault]
    assert db.value("SELECT count() FROM t") == 600


def test_a_view_never_gets_a_repeat(db, partload, relay, tmp_path):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {REMEMBERING}")
    db.query(
        "CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY day AS "
        "SELECT day, count() AS n FROM t GROUP BY day"
    )
    relay.fail("lose-reply", "FORMAT Native")
    words = ("--host", relay.hosts, "--method=insert", f"{db}.t")
    result = partload.load(*words, write_events(tmp_path / "a.csv", rows=4), code=7)
    assert "materialized view" in result.summary["error"]["message"]
    partload.run(*result.summary["error"]["next"].split("\n")[-2].split()[1:])
    assert db.value("SELECT sum(n) FROM sums") == db.value("SELECT count() FROM t") == 4


def test_a_profile_that_keeps_deduplication_off(db, partload, relay, tmp_path):
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {REMEMBERING}")
    relay.fail("lose-reply", "FORMAT Native")
    words = ("--host", relay.hosts, "--method=insert", f"{db}.t", write_events(tmp_path / "a.csv"))
    assert "keeps deduplication off" in partload.load("--user=forgetful", *words, code=7).stdout
    # The first INSERT left no token, whoever sends the second.
    partload.load(*words, code=7)
    assert db.value("SELECT count() FROM t") == 600


def test_a_forbidden_setting_fails_the_precheck(db, partload, tmp_path):
    table = db.create("t", COLUMNS, ENGINE)
    words = ("--user=queued", "--method=insert", table, write_events(tmp_path / "a.csv"))
    error = partload.load(*words, code=4).summary["error"]
    assert "async_insert" in error["message"] and error["state"] == "the table is unchanged"


@pytest.mark.parametrize("code", [201, 252, 452])
def test_a_refused_insert_has_a_known_outcome(db, partload, tmp_path, code):
    limit = "SETTINGS parts_to_throw_insert = 1" if code == 252 else ""
    db.query(f"CREATE TABLE t ({COLUMNS}) ENGINE = {ENGINE} {limit}")
    user = {201: "rationed", 252: "default", 452: "queued"}[code]
    db.query("INSERT INTO t SETTINGS wait_for_async_insert = 1 VALUES (9999, 1, '')", user=user)
    words = ("--method=insert", "--retries=1", f"{db}.t", write_events(tmp_path / "a.csv"))
    kill_at(partload, "commit.decided", *words)
    error = partload.load("--user", user, *words, code=4 if code == 452 else 5).summary["error"]
    assert error["server_code"] == code
    db.query("ALTER TABLE t MODIFY SETTING parts_to_throw_insert = 100")
    partload.load(*words)
    assert db.value("SELECT count() FROM t") == 601


@pytest.mark.parametrize("method", ["parts", "insert"])
@pytest.mark.parametrize("format_", ["CSVWithNames", "JSONEachRow", "Parquet"])
@pytest.mark.parametrize("derived", [False, True])
def test_a_session_time_zone(db, partload, tmp_path, method, format_, derived):
    columns = "id UInt64, t DateTime, fine DateTime64(3), named DateTime('America/Lima')"
    if derived:
        columns += (
            ", day Date DEFAULT toDate(t), hour UInt8 MATERIALIZED toHour(fine), "
            "noon DateTime DEFAULT toDateTime('2024-01-01 12:00:00')"
        )
    t = db.twins(columns, "MergeTree PARTITION BY toDate(t) ORDER BY toHour(t)", "toHour(t)")
    data = db.query_bytes(
        "SELECT number AS id, toString(toDateTime('2024-03-01') + number * 3600) AS t, "
        f"t AS fine, t AS named FROM numbers(48) FORMAT {format_}"
    )
    (tmp_path / "input").write_bytes(data)
    t.insert(data, format_, "id, t, fine, named", user="tokyo", distributed_foreground_insert=1)
    partload.load("--user=tokyo", f"--method={method}", f"--format={format_}", t.table, "input")
    t.assert_same()
    late = "SELECT count() FROM {} WHERE toHour(t) = 20 AND toDate(t) = '2024-03-01'"
    assert db.value(late.format(t.name)) == db.value(late.format(t.twin)) == 1
