"""`make test-spark`: the cases that each need a Spark of their own."""

import os
import signal
import subprocess
import sys

import pytest
from harness import wait_until
from harness.environment import is_running
from harness.spark import MASTER, faulty_program, spark_environment

DRIVER = """
import os, sys
import partload.spark
from pyspark.sql import SparkSession

builder = SparkSession.builder.master(sys.argv[1])
for setting in sys.argv[3:]:
    builder = builder.config(*setting.split("="))
with builder.getOrCreate() as spark:
    partload.spark.write(spark.range(0, 1000, 1, 4), sys.argv[2], job_id="once")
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


def test_speculative_task(partload, twins, tmp_path):
    """The first attempt at a batch ships its parts and then hangs."""
    (tmp_path / "fault-2").write_text("hang")
    env = partload.env | spark_environment(tmp_path, faulty_program(tmp_path))
    # Spark speculates only on another host, so each executor goes by a name of its own.
    settings = ["spark.speculation=true", "spark.speculation.quantile=0.5"]
    subprocess.run(
        [sys.executable, "-c", DRIVER, MASTER, twins.table, *settings], env=env, check=True
    )
    logs = [path.read_text() for path in tmp_path.glob("spark/events/**/events_*")]
    assert '"Speculative":true' in "".join(logs)
    twins.assert_same()
    assert twins.db.detached() == []


def test_bad_input_on_an_executor(partload, twins, tmp_path):
    (tmp_path / "in/b.csv").write_text("id\n1\nseven\n")
    env = spark_environment(tmp_path)
    result = partload.load("--master=local[2]", twins.table, "in", env=env, code=6)
    assert "b.csv" in result.output and "seven" in result.output
    assert twins.count() == 0
    partload.assert_clean(twins.db)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopped_while_a_task_runs(partload, twins, tmp_path, number):
    env, reached = partload.failpoint("stage.shipped=stop")
    env |= spark_environment(tmp_path)
    run = partload.start("load", f"--master={MASTER}", twins.table, "in", env=env)
    worker = reached(timeout=200)
    run.signal(number)
    run.wait().expect(130 if number == signal.SIGINT else -9)
    wait_until(lambda: not is_running(worker), "the executor's worker to end")
    partload.load(twins.table, "in")
    twins.assert_same()
    partload.assert_clean(twins.db)
