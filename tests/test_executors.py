"""One contract for every Executor."""

import signal

import pytest
from harness.environment import is_running, wait_until
from harness.events import COLUMNS, ENGINE, write_events
from harness.spark import spark_environment


@pytest.fixture(params=["workers", pytest.param("spark", marks=pytest.mark.long)])
def start(request, partload, tmp_path):
    """Starts a load of the folder `in`, in several batches."""

    def run(table, env=None):
        words, more = [], {}
        if request.param == "spark":
            words, more = ["--master=local[2,3]"], spark_environment(tmp_path)
        flags = ("--json", "--batch-size=4KiB", *words)
        return partload.start("load", *flags, table, "in", env=(env or {}) | more)

    return run


@pytest.fixture
def t(db, tmp_path):
    twins = db.twins(COLUMNS, ENGINE, "id")
    write_events(tmp_path / "in/a.csv", twins)
    return twins


def test_a_batch_whose_worker_dies_is_staged_again(db, t, partload, start):
    env, reached = partload.failpoint("stage.shipped")
    start(t.table, env).wait().expect(0)
    reached()
    t.assert_same()
    partload.assert_clean(db)


def test_bad_input_is_named_and_loads_nothing(db, t, partload, start, tmp_path):
    (tmp_path / "in/b.csv").write_text("id,day,note\n1,1,a\nseven,1,b\n")
    result = start(t.table).wait()
    result.expect(6)
    assert "b.csv" in result.output and "seven" in result.output
    assert t.count() == 0
    partload.assert_clean(db)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_work_stops_with_the_coordinator(db, t, partload, start, number):
    env, reached = partload.failpoint("stage.shipped=hang")
    run = start(t.table, env)
    worker = reached(timeout=200)
    run.signal(number)
    run.wait().expect(130 if number == signal.SIGINT else -9)
    wait_until(lambda: not is_running(worker), "the worker to end")
    partload.load(t.table, "in")
    t.assert_same()
    partload.assert_clean(db)
