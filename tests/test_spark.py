"""The Python package and --master, on real Spark. slow/check_spark.py has the longer cases."""

import secrets
import sys

import pytest
from harness import Cluster
from harness.manual import adapted, quoted
from harness.spark import MASTER, faulty_program, spark_environment
from harness.view_twins import ViewTwins
from partload import PartloadError
from partload.program import flags_of
from partload.spark import foreach_batch, write
from partload.zones import portable_zone

PASSWORD = secrets.token_hex(12)
COLUMNS = "id Int64, name String"
ENGINE = "MergeTree PARTITION BY id % 2 ORDER BY id"


@pytest.fixture(scope="module")
def cluster():
    users = (
        f"<users><loader><password>{PASSWORD}</password><profile>default</profile></loader></users>"
    )
    with Cluster(time_zone="Asia/Shanghai", users=users) as started:
        yield started


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def spark(faults):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in spark_environment(faults, faulty_program(faults)).items():
            patch.setenv(name, value)
        from pyspark.sql import SparkSession

        builder = SparkSession.builder.master(MASTER)
        session = builder.config("spark.sql.session.timeZone", "America/New_York").getOrCreate()
        yield session
        session.stop()
        gateway = session.sparkContext._gateway.proc
        gateway.stdin.close()
        gateway.wait(60)


@pytest.fixture
def options(cluster, partload):
    return {"host": cluster.host, "state_dir": partload.state_dir}


@pytest.fixture
def twins(db):
    made = db.twins(COLUMNS, ENGINE, "id")
    made.insert_select("SELECT toInt64(number) - 500 AS id, concat('n', id) FROM numbers(1000)")
    return made


def numbers(spark, partitions=3):
    return spark.range(-500, 500, 1, partitions).selectExpr("concat('n', id) AS name", "id")


def test_keywords_become_flags():
    options = {"host": ["a", "b"], "ssh_sudo": True, "again": False, "bwlimit": None, "threads": 2}
    options |= {"ssh_option": ["A=1", "B=2"], "path_map": {"/a": "/b"}}
    expected = (
        "--host=a,b --ssh-sudo --threads=2 --ssh-option=A=1 --ssh-option=B=2 --path-map=/a=/b"
    )
    assert flags_of(options) == expected.split()


def test_types_arrive_unchanged(spark, db, options):
    # Spark's expression, the column's type, and ClickHouse's expression.
    cases = [
        ("-9223372036854775808L", "Int64", "-9223372036854775808"),
        ("-128Y", "Int8", "-128"),
        ("65535", "UInt16", "65535"),
        ("true", "Bool", "true"),
        ("float(0.1)", "Float32", "0.1"),
        ("double('nan')", "Float64", "nan"),
        ("12345678901234567890.123456789BD", "Decimal(38, 9)", "'12345678901234567890.123456789'"),
        ("'数据,\"\\n'", "LowCardinality(String)", "'数据,\"\\n'"),
        ("X'00FF'", "String", "unhex('00FF')"),
        ("int(NULL)", "Nullable(Int32)", "NULL"),
        ("DATE'1925-03-01'", "Date32", "'1925-03-01'"),
        ("DATE'2024-02-29'", "Date", "'2024-02-29'"),
        ("timestamp_seconds(1709323200)", "DateTime", "1709323200"),
        (
            "TIMESTAMP'2024-03-01 20:00:00.123456'",
            "DateTime64(6, 'UTC')",
            "'2024-03-02 01:00:00.123456'",
        ),
        ("TIMESTAMP_NTZ'2024-03-10 02:30:00.5'", "DateTime64(3)", "'2024-03-10 02:30:00.500'"),
        ("array(TIMESTAMP_NTZ'2024-01-01 00:00:01')", "Array(DateTime)", "['2024-01-01 00:00:01']"),
        ("array(array(1, NULL), array())", "Array(Array(Nullable(Int32)))", "[[1, NULL], []]"),
        ("map('k', array(1.5D))", "Map(String, Array(Float64))", "map('k', [1.5])"),
        ("named_struct('b', 'x', 'a', 1)", "Tuple(a Int32, b String)", "(1, 'x')"),
    ]
    twins = db.twins(", ".join(f"`c {i}` {case[1]}" for i, case in enumerate(cases)))
    twins.insert_select("SELECT " + ", ".join(case[2] for case in cases))
    frame = spark.sql("SELECT " + ", ".join(f"{case[0]} `c {i}`" for i, case in enumerate(cases)))
    write(frame, twins.table, **options)
    twins.assert_same()


def test_zones_get_names_that_clickhouse_knows():
    same = ["UTC", "GMT", "EST", "Etc/GMT+8", "Asia/Shanghai"]
    names = {name: name for name in same} | {"Z": "UTC", "GMT-0": "UTC", "CST": "America/Chicago"}
    names |= dict.fromkeys(["GMT+8", "+08:00", "+0800", "UT+08"], "Fixed/UTC+08:00:00")
    names |= {"UTC+5:30": "Fixed/UTC+05:30:00", "-03:3": "Fixed/UTC-03:03:00"}
    assert {name: portable_zone(name) for name in names} == names


@pytest.mark.parametrize(("zone", "hours"), [("GMT+8", 8), ("UTC+5:30", 5.5), ("PST", -7)])
@pytest.mark.long
def test_session_zones(spark, db, options, zone, hours):
    midnight = 1719792000 - int(hours * 3600)
    columns = "t DateTime, d Date, m Map(String, Array(Tuple(t DateTime)))"
    twins = db.twins(columns)
    twins.insert_select(f"SELECT {midnight}, '2024-07-01', map('k', [tuple({midnight})])")
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        frame = spark.sql("SELECT TIMESTAMP'2024-07-01 00:00:00' t")
        frame = frame.selectExpr("t", "t d", "map('k', array(struct(t))) m")
        write(frame, twins.table, **options)
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)
    twins.assert_same()


@pytest.mark.long
def test_failed_tasks_and_a_killed_executor(spark, faults, twins, partload, options, sshd):
    for batch, fault in enumerate(["fail", "kill-executor", "fail"], 1):
        (faults / f"fault-{batch}").write_text(fault)
    options |= {"user": "loader", "password": PASSWORD, "copy_method": "tar"}
    options |= {"ssh_port": sshd.port, "ssh_identity": sshd.identity, "ssh_option": sshd.options()}
    for _ in range(2):
        write(numbers(spark), twins.table, job_id="Nightly 2024/03", **options)
        twins.assert_same()
        partload.assert_clean(twins.db)
    assert not list(faults.glob("fault-*"))

    written = [path for path in faults.rglob("*") if path.is_file() and not path.is_symlink()]
    written += list(partload.state_dir.glob("*.*"))
    assert any("events" in path.parts for path in written)
    assert not [path for path in written if PASSWORD.encode() in path.read_bytes()]


@pytest.mark.long
def test_views_are_fed_once_though_tasks_fail(spark, faults, cluster, db, partload, options):
    with cluster.database(f"{db}_twin") as twin:
        twins = ViewTwins(db, twin)
        table = twins.create("t", COLUMNS, ENGINE, "id")
        twins.create("sums", "size UInt64, n UInt64", "SummingMergeTree ORDER BY size", "size")
        twins.define(
            "CREATE MATERIALIZED VIEW to_sums TO sums AS "
            "SELECT length(name) AS size, count() AS n FROM t_local GROUP BY size"
        )
        twins.insert("t", "id,name\n" + "".join(f"{i},n{i}\n" for i in range(-500, 500)))
        (faults / "fault-2").write_text("fail")
        for _ in range(2):
            write(numbers(spark), table, job_id="with views", **options)
            twins.assert_same()
            partload.assert_clean(db)
    assert not list(faults.glob("fault-*"))


def test_killed_during_the_commit(spark, twins, partload, options, monkeypatch):
    env, reached = partload.failpoint("attach.replied:2")
    for name, value in env.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(PartloadError, match="commit exited with -9"):
        write(numbers(spark), twins.table, job_id="once", **options)
    assert reached() and 0 < twins.count() < 1000
    write(numbers(spark, partitions=2), twins.table, job_id="once", **options)
    twins.assert_same()
    partload.assert_clean(twins.db)


@pytest.mark.long
def test_a_bad_value_changes_nothing(spark, db, partload, options):
    table = db.create("t", "id UInt8")
    with pytest.raises(PartloadError, match="missing") as refused:
        write(spark.range(1), f"{db}.missing", **options)
    assert refused.value.exit_code == 4
    with pytest.raises(Exception, match="256"):
        write(spark.range(0, 257, 1, 2), table, job_id="mended", **options)
    assert db.value("SELECT count() FROM t") == 0
    partload.assert_clean(db)
    write(spark.range(0, 256, 1, 2).where("id >= 200"), table, job_id="mended", **options)
    write(spark.range(0), table, **options)
    assert db.value("SELECT count() FROM t") == 56


@pytest.mark.long
def test_a_replayed_micro_batch_loads_once_and_saves_its_state(spark, twins, tmp_path, options):
    rows = "".join(f"{i},n{i}\n" for i in range(-500, 500))
    (tmp_path / "in").mkdir()

    def run_stream():
        source = spark.readStream.schema("id long, name string").csv(str(tmp_path / "in"))
        sink = source.dropDuplicates(["id"]).writeStream.foreachBatch(
            foreach_batch(twins.table, **options)
        )
        sink = sink.option("checkpointLocation", str(tmp_path / "checkpoint"))
        query = sink.trigger(availableNow=True).start()
        query.awaitTermination()
        return [progress["batchId"] for progress in query.recentProgress]

    first, _ = rows.split("\n", 1)
    (tmp_path / "in/a.csv").write_text(first)
    assert run_stream() == [0]
    # As if the driver had died between our commit and Spark's own.
    for path in (tmp_path / "checkpoint/commits").iterdir():
        path.unlink()
    for path in (tmp_path / "checkpoint/state").rglob("*1.delta*"):
        path.unlink()
    (tmp_path / "in/b.csv").write_text(rows)
    assert run_stream() == [0, 1]
    twins.assert_same()


def test_the_manuals_examples(spark, twins, tmp_path, options):
    stand_ins = {"db.events": twins.table, "ch1:8123": options["host"], "/data": tmp_path}
    stand_ins['ssh_user="clickhouse"'] = f"state_dir={str(options['state_dir'])!r}"
    names = {"events": numbers(spark, partitions=1).where("id < 0")}
    exec(adapted(quoted("partload.spark.write("), stand_ins), names)
    assert names["summary"]["rows_attached"] == 500

    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("".join(f"{i},n{i}\n" for i in range(500)))
    names["events"] = spark.readStream.schema("id long, name string").csv(str(tmp_path / "in"))
    exec(adapted(quoted("foreach_batch("), stand_ins), names)
    (query,) = spark.streams.active
    query.processAllAvailable()
    query.stop()
    twins.assert_same()


def test_master(partload, twins, tmp_path):
    """The second attempt at a batch succeeds, and the first leaves nothing behind."""
    for index, part in enumerate((range(-500, 0), range(500))):
        (tmp_path / f"{index}.csv").write_text("id,name\n" + "".join(f"{i},n{i}\n" for i in part))
    env, reached = partload.failpoint("stage.shipped")
    env |= spark_environment(tmp_path)
    result = partload.load(f"--master={MASTER}", "--batch-size=4KiB", twins.table, "*.csv", env=env)
    assert reached() and "retry" not in result.output
    twins.assert_same()
    partload.assert_clean(twins.db)
    (log,) = tmp_path.glob("spark/events/**/events_*")
    assert "died or hung" in log.read_text()


def test_master_refusals(partload, twins, tmp_path):
    assert "standard input" in partload.load("--master=local", twins.table, "-", code=2).output
    (tmp_path / "a.csv").write_text("id\n1\n")
    (tmp_path / "pyspark.py").write_text("raise ImportError('no pyspark here')")
    env = {"PYTHONPATH": tmp_path, "PARTLOAD_PYTHON": sys.executable, "SPARK_HOME": ""}
    result = partload.load("--master=local", twins.table, "a.csv", env=env, code=4)
    assert "no pyspark here" in result.output
    partload.assert_clean(twins.db)
