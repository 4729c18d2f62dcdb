"""`make test-spark`: the cases that each need a Spark of their own."""

import os
import shlex
import signal
import subprocess
import sys

import pytest
from harness import wait_until
from harness.environment import is_running
from harness.kafka import Kafka
from harness.manual import Shell, quoted
from harness.restore import objects_in, staging_tables
from harness.spark import MASTER, faulty_program, spark_environment, standalone_cluster

DRIVER = """
import sys
import partload.spark
from pyspark.sql import SparkSession

with SparkSession.builder.master(sys.argv[1]).getOrCreate() as spark:
    frame = spark.range(0, 1000, 1, 4)
    partload.spark.write(frame, sys.argv[2], job_id="once", copy_method="local")
"""


@pytest.fixture
def twins(db, tmp_path):
    made = db.twins("id Int64", "MergeTree PARTITION BY id % 2 ORDER BY id", "id")
    made.insert_select("SELECT number FROM numbers(1000)")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("id\n" + "".join(f"{i}\n" for i in range(1000)))
    return made


def as_text(env):
    return {name: str(value) for name, value in env.items()}


def test_driver_killed_during_the_commit(partload, twins, tmp_path):
    stop, reached = partload.failpoint("attach.replied:2=stop")
    env = partload.env | spark_environment(tmp_path) | as_text(stop)
    command = [sys.executable, "-c", DRIVER, MASTER, twins.table]
    with subprocess.Popen(command, env=env, start_new_session=True) as driver:
        try:
            commit = reached(timeout=200)
        finally:
            os.killpg(driver.pid, signal.SIGKILL)
    wait_until(lambda: not is_running(commit))
    assert 0 < twins.count() < 1000
    subprocess.run(command, env=env, check=True)
    twins.assert_same()
    assert twins.db.detached() == []


def test_a_speculative_task_wins_against_one_that_has_shipped(partload, twins, tmp_path):
    (tmp_path / "fault-2").write_text("stall")
    env = partload.env | spark_environment(tmp_path, faulty_program(tmp_path))
    with (tmp_path / "spark/conf/spark-defaults.conf").open("a") as settings:
        settings.write("\nspark.speculation true\nspark.speculation.quantile 0.75\n")
    with standalone_cluster(env) as master:
        subprocess.run([sys.executable, "-c", DRIVER, master, twins.table], env=env, check=True)
    assert not (tmp_path / "fault-2").exists()
    log = next(tmp_path.glob("spark/events/**/events_*")).read_text()
    assert '"Speculative":true' in log and "TaskKilled" in log
    twins.assert_same()
    assert twins.db.detached() == []


def test_objects_load_on_a_standalone_cluster(partload, twins, tmp_path, s3, sshd):
    for name, test in (("a", "<"), ("b", ">=")):
        query = f"SELECT * FROM {twins.twin} WHERE id {test} 500 FORMAT Parquet"
        s3.put(f"events/{name}.parquet", twins.db.query_bytes(query))
    shell = Shell(partload, {"db.events": twins.table, "s3://lake": f"s3://{s3.bucket}"})
    shell.stand_ins["ch1"] = shlex.join([twins.db.cluster.host, *sshd.flags()])
    shell.env |= spark_environment(tmp_path) | s3.env
    with standalone_cluster(shell.env) as master:
        shell.stand_ins["spark://head:7077"] = master
        shell.run(quoted("--master spark://"))
    twins.assert_same()
    partload.assert_clean(twins.db)


def test_parts_go_through_a_bucket(partload, twins, tmp_path, s3):
    env, reached = partload.failpoint("stage.shipped")
    env |= spark_environment(tmp_path) | s3.env
    via = f"--via=s3://{s3.bucket}/{twins.db}"
    partload.load(f"--master={MASTER}", via, "--batch-size=1KiB", twins.table, "in", env=env)
    assert reached()
    twins.assert_same()
    assert staging_tables(twins.db) == [] and objects_in(s3, twins.db) == 0


def test_a_job_file_streams_kafka(partload, twins, tmp_path):
    shell = Shell(partload, {"yarn": "'local[2]'"})
    shell.env |= spark_environment(tmp_path)
    with Kafka() as kafka:
        topic = kafka.topic(partitions=2)
        (tmp_path / "kafka-to-clickhouse.conf").write_text(f"""
            env {{ job.mode = STREAMING, checkpoint.interval = 100 }}
            source {{ Kafka {{
                bootstrap.servers = "{kafka.servers}", topic = "{topic}", start_mode = earliest
                format = json, schema {{ fields {{ id = bigint }} }}
            }} }}
            sink {{ Clickhouse {{
                host = "{twins.db.cluster.host}", database = {twins.db}, table = t
            }} }}""")
        with shell.running(quoted("--master yarn")):
            for end in (500, 1000):
                kafka.send(topic, [f'{{"id": {i}}}' for i in range(end - 500, end)])
                wait_until(lambda end=end: twins.count() >= end, "rows", 140)
    twins.assert_same()
    partload.assert_clean(twins.db)
    assert '"Job ID":1' in next(tmp_path.glob("spark/events/**/events_*")).read_text()
