"""`partload load` from end to end: discovery, real files, and what it says when it cannot."""

import os
import pty
import subprocess
import time

import pyarrow.csv
import pyarrow.parquet
import pytest
from harness import BINARY, Cluster, Partload, shared_data, wait_until
from harness.environment import free_port
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, events_csv, write_events
from harness.http_relay import HttpRelay

WEATHER = (
    "date Date, precipitation Float64, temp_max Decimal(4, 1), temp_min Decimal(4, 1), "
    "wind Float32, weather LowCardinality(String)"
)


def test_airports(db, partload):
    path = shared_data("real/airports.csv")
    t = db.twins(
        "iata String, name String, city String, state LowCardinality(String), country String, "
        "latitude Float64, longitude Float64",
        "MergeTree PARTITION BY country ORDER BY iata",
        "cityHash64(iata)",
    )
    t.insert(path)
    lines = partload.run("load", t.table, path).stdout.splitlines()
    t.assert_same()
    partload.assert_clean(db)
    counts = db.on_all(f"SELECT count() FROM {t.local}")
    assert [line.split()[:2] for line in lines[1:5]] == [
        *([str(shard), f"{int(count):,}"] for shard, count in enumerate(counts, 1)),
        ["total", "3,376"],
    ]
    assert "Read 3,376, rejected 0. Row counts verified on 3 shards." in lines


@pytest.mark.parametrize("format", ["CSVWithNames", "Parquet"])
def test_seattle_weather(db, partload, tmp_path, format):
    path = shared_data("real/seattle-weather.csv")
    columns = WEATHER
    if format == "Parquet":
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(path), tmp_path / "w", row_group_size=400)
        path, columns = tmp_path / "w", WEATHER.replace("Decimal(4, 1)", "Float64")
        columns = columns.replace("Float32", "Float64")
    t = db.twins(columns, "MergeTree PARTITION BY toYear(date) ORDER BY date", "toYYYYMMDD(date)")
    t.insert(path, format)
    assert partload.load(t.table, path).summary["rows_attached"] == 1461
    t.assert_same()


def test_json_lines(db, partload):
    path = shared_data("real/earthquakes.jsonl")
    t = db.twins(
        "id String, type String, geometry Tuple(type String, coordinates Array(Float64))",
        "MergeTree PARTITION BY substring(id, 1, 2) ORDER BY id",
    )
    t.insert(path, "JSONEachRow")
    partload.load(t.table, path, "--skip-unknown-columns")
    t.assert_same()


@pytest.mark.parametrize("type, step", [("Int8", 1), ("Int64", 2**56 - 3)])
def test_negative_sharding_keys(db, partload, type, step):
    t = db.twins(f"k {type}", "MergeTree ORDER BY k", "k")
    text = "k\n" + "".join(f"{k * step}\n" for k in range(-128, 128))
    t.insert(text)
    partload.load(t.table, "-", input=text)
    t.assert_same()


def test_plain_table_is_one_shard_and_a_dead_host_is_skipped(cluster, db, partload, tmp_path):
    db.query(f"CREATE TABLE `a.b c` ({COLUMNS}) ENGINE = {ENGINE}")
    hosts = f"127.0.0.1:{free_port()},{cluster.host}"
    summary = partload.load("-h", hosts, f"{db}.`a.b c`", write_events(tmp_path / "a.csv")).summary
    assert [shard["rows"] for shard in summary["shards"]] == [600]
    assert db.value("SELECT count() FROM `a.b c`") == 600


def test_https(cluster, db, partload, tmp_path):
    names = ",".join(f"IP:{node.host}" for node in cluster.nodes)
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        f"-subj /CN=test -addext subjectAltName={names} -keyout key.pem -out ca.pem && "
        "cat key.pem ca.pem > both.pem",
        shell=True,
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    t = db.twins(COLUMNS, ENGINE)
    path = write_events(tmp_path / "a.csv", t)
    with HttpRelay(cluster.nodes, tmp_path / "both.pem") as relay:
        words = ("--host", relay.hosts, "--secure", t.table, path)
        assert "--ca-file" in partload.load(*words, code=4).summary["error"]["next"]
        partload.load(*words, "--ca-file", "ca.pem")
    t.assert_same()
    assert "does not speak TLS" in partload.run("load", "--secure", t.table, path, code=4).stderr


def test_bad_last_line_leaves_nothing(db, partload, tmp_path):
    t = db.twins(COLUMNS, ENGINE)
    (tmp_path / "a.csv").write_text(events_csv() + "600,300,late\n")
    said = partload.run("load", *SMALL_BATCHES, t.table, "a.csv", code=6).stderr
    error, state, advice = said.splitlines()[-3:]
    assert all(piece in error for piece in ("a.csv", "602", "day", '"300"')), error
    assert state == "state: the table is unchanged"
    assert advice.startswith("next:")
    assert t.count() == 0
    partload.assert_clean(db)

    partload.load(t.table, write_events(tmp_path / "a.csv", t))
    t.assert_same()


def test_mistakes_say_what_to_do(cluster, db, partload, tmp_path):
    table = db.create("events", COLUMNS, ENGINE)
    path = write_events(tmp_path / "a.csv")
    native = f"{cluster.nodes[0].host}:{cluster.nodes[0].native_port}"
    for words, code, expected in [
        (["--host", f"127.0.0.1:{free_port()}", table, path], 5, "cannot reach ClickHouse"),
        (["--host", native, table, path], 4, "native port"),
        (["--password", "hunter2", table, path], 4, "refused the password"),
        ([f"{db}.evnts", path], 4, f"did you mean {table}?"),
        ([table, "missing*.csv"], 2, "missing*.csv"),
        (["--memroy=1G", table, path], 2, "did you mean --memory?"),
        (["--mem", "1G", table, path], 2, "unknown flag --mem"),
        (["--memory", "lots", table, path], 2, "not a size"),
        (["--memory", "10MiB", table, path], 2, "too little"),
        (["--method", "magic", table, path], 2, "parts, insert"),
        (["--allow-shrink", table, path], 2, "--replace-partitions"),
        ([table], 2, "name the input"),
    ]:
        result = partload.load(*words, code=code)
        assert expected in result.summary["error"]["message"]
        assert result.summary["exit_code"] == code
        assert "hunter2" not in result.output
    partload.assert_clean(db)


def test_dry_run_changes_nothing(db, partload, tmp_path):
    t = db.twins(COLUMNS, ENGINE)
    path = write_events(tmp_path / "a.csv", days=range(120), rows=900)
    result = partload.load("--dry-run", t.table, path)
    levels = {e["id"]: e["level"] for e in result.events if e["type"] == "check"}
    assert levels.pop("partitions") == "warn"
    assert set(levels.values()) == {"ok"}
    assert levels.keys() >= {"server", "version", "grants", "engine", "columns", "sharding-key"}
    assert levels.keys() >= {"write-access", "disk-space", "journal", "build", "views"}
    (plan,) = [e for e in result.events if e["type"] == "plan"]
    assert (plan["input_bytes"], len(plan["destinations"])) == (path.stat().st_size, 3)
    assert (result.summary["status"], t.count()) == ("checked", 0)
    assert not partload.state_dir.exists()
    partload.assert_clean(db)


def test_every_failed_check_is_shown_at_once(db, partload, tmp_path):
    t = db.twins(COLUMNS, ENGINE)
    db.cluster.nodes[2].query(
        f"CREATE MATERIALIZED VIEW {db}.v ENGINE = Memory AS SELECT id FROM {db}.{t.local}"
    )
    (tmp_path / "a.csv").write_text("id,day,noet\n1,1,x\n")
    said = partload.run("load", "--keep-free", "900TiB", t.table, "a.csv", code=4).stderr
    failed = [line.split()[1] for line in said.splitlines() if line.startswith("FAIL")]
    assert sorted(failed) == ["columns", "disk-space", "views"]
    assert all(word in said for word in (f"{db}.v", "--method insert", "--ignore-views"))
    assert said.endswith("3 failed, 0 warnings. Nothing was changed.\n")

    partload.load("--ignore-views", t.table, write_events(tmp_path / "b.csv", t))
    t.assert_same()


def test_shards_that_differ_are_refused(cluster, db, partload, tmp_path):
    t = db.twins(COLUMNS, ENGINE)
    cluster.nodes[1].query(f"ALTER TABLE {db}.{t.local} ADD INDEX i note TYPE set(5)")
    error = partload.load(t.table, write_events(tmp_path / "a.csv"), code=4).summary["error"]
    assert "defined differently" in error["message"]


def test_too_many_parts_for_the_table_are_refused(db, partload, tmp_path):
    t = db.twins(COLUMNS, f"{ENGINE} SETTINGS max_parts_in_total = 5")
    path = write_events(tmp_path / "a.csv", days=range(9))
    assert "max_parts_in_total" in partload.load(t.table, path, code=4).summary["error"]["next"]
    assert t.count() == 0
    partload.assert_clean(db)


def test_the_grants_that_it_names_are_enough(tmp_path):
    def user(grants):
        queries = "".join(f"<query>{grant}</query>" for grant in grants)
        return f"<users><etl><password>s3cret</password><grants>{queries}</grants></etl></users>"

    grants = ["GRANT SELECT ON etl.*"]
    with Cluster(weights=(1,), users=user(grants)) as cluster:
        t = cluster.database("etl").twins(COLUMNS, ENGINE)
        partload = Partload(tmp_path, cluster.host)
        (tmp_path / "password").write_text("s3cret\n")
        words = ("--user", "etl", "--password-file", "password", t.table)
        path = write_events(tmp_path / "a.csv", t)
        for _ in range(2):
            advice = partload.load(*words, path, code=4).summary["error"]["next"]
            grants += [line.removesuffix(" TO `etl`;") for line in advice.split("\n")[1:]]
            cluster.reconfigure(users=user(grants))
        assert grants[-1] == "GRANT INSERT ON `etl`.`t_local`"
        partload.load(*words, path)
        t.assert_same()
    assert b"s3cret" not in (partload.state_dir / "journal.db").read_bytes()


def test_progress_is_drawn_on_a_terminal_only(db, partload, tmp_path):
    t = db.twins(COLUMNS, ENGINE)
    path = write_events(tmp_path / "a.csv")
    ours, theirs = pty.openpty()
    env, reached = partload.failpoint("batch.recorded=stop")
    env = partload.env | {name: str(value) for name, value in env.items()} | {"TERM": "xterm"}
    load = subprocess.Popen(
        [BINARY, "load", t.table, path], stdout=subprocess.DEVNULL, stderr=theirs, env=env
    )
    pid = reached()
    time.sleep(0.6)  # Nothing is drawn in the first half second.
    subprocess.run(["kill", "-CONT", str(pid)], check=True)
    wait_until(lambda: load.poll() is not None, "the load")
    drawn = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "read    600 rows" in drawn and "99%" in drawn and "parts   6 built, 6 staged" in drawn
    assert drawn.endswith("\033[2A\033[J")
    assert "\033" not in partload.run("load", "--again", t.table, path).output
