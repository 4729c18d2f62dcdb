"""partload.load(), on paths and on each library's dataframes."""

import datetime
import decimal
import os
import subprocess
import sys
import time

import duckdb
import pandas
import partload as package
import polars
import pyarrow
import pyarrow.dataset
import pyarrow.parquet
import pytest
from harness import BINARY, ROOT, wait_until
from harness.manual import adapted, quoted

COLUMNS = (
    "id Int64, name Nullable(String), kind LowCardinality(String), price Decimal(9, 2), "
    "at DateTime64(6, 'UTC'), tags Array(String), point Tuple(x Int32, label String)"
)


def rows(first, count=50):
    start = datetime.datetime(2024, 3, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    return pyarrow.Table.from_pylist(
        [
            {
                "id": i,
                "name": None if i % 5 == 0 else f"a name that is too long for a view, é {i}",
                "kind": f"kind {i % 3}",
                "price": decimal.Decimal(i) / 4,
                "at": start + datetime.timedelta(microseconds=i),
                "tags": [f"tag {n}" for n in range(i % 3)],
                "point": {"x": -i, "label": str(i)},
            }
            for i in range(first, first + count)
        ]
    )


@pytest.fixture
def load(partload, monkeypatch):
    monkeypatch.setattr(os, "environ", partload.env | {"PARTLOAD_BIN": str(BINARY)})
    monkeypatch.chdir(partload.folder)
    return package.load


def test_each_library(db, load, tmp_path, monkeypatch):
    monkeypatch.setattr("partload.arrow._BATCH_BYTES", 2000)
    t = db.twins(COLUMNS)

    def of_pandas(table):
        frame = table.to_pandas().astype({"kind": "category"})
        return [frame[frame.id % 2 == 0], frame[frame.id % 2 == 1].set_index("id")]

    def of_polars(table):
        frame = polars.from_arrow(table).with_columns(polars.col("kind").cast(polars.Categorical))
        return iter([frame[:20], frame[20:].lazy()])

    def of_duckdb(table):
        return duckdb.connect().from_arrow(table).order("id DESC")

    kinds = [of_pandas, of_polars, of_duckdb, pyarrow.dataset.dataset, lambda _: tmp_path / "a.pq"]
    for number, convert in enumerate(kinds):
        table = rows(number * 100)
        pyarrow.parquet.write_table(table, tmp_path / "a.pq")
        t.insert(tmp_path / "a.pq", "Parquet")
        assert load(convert(table), t.table)["rows_attached"] == 50
    t.assert_same()


def test_errors_warnings_and_progress(db, load, partload, capsys):
    table = db.create("t", "id UInt8")
    frame = pandas.DataFrame({"id": [1, 300]})
    with pytest.raises(package.BadInputError, match="300 does not fit UInt8") as caught:
        load(frame, table)
    assert caught.value.summary["error"]["state"] == "the table is unchanged"
    with pytest.raises(package.UsageError, match="did you mean --threads"):
        load(frame, table, thread=1)
    with pytest.raises(TypeError, match="cannot load a dict"):
        load({"id": [1]}, table)

    with pytest.warns(package.PartloadWarning, match="rejected rows: 1"):
        load(frame, table, max_errors=1, job_id="once", progress=True)
    assert f"Loaded 1 rows into {table}" in capsys.readouterr().err
    large = pyarrow.table({"id": pyarrow.repeat(1, 1_000_000)})  # More than the pipe holds.
    assert load(large, table, job_id="once")["status"] == "already_loaded"
    assert load(None, table, query="SELECT 7 AS id")["rows_attached"] == 1
    assert db.rows("SELECT id FROM t ORDER BY id") == [(1,), (7,)]


def test_a_source_that_fails_loads_nothing(db, load, partload):
    table = db.create("t", "id Int64")
    events = []

    def frames():
        while not events:
            yield pyarrow.table({"id": range(1000)})
            time.sleep(0.05)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        load(frames(), table, job_id="day", progress=events.append)
    assert events[0]["type"] == "progress"
    partload.assert_clean(db)

    # Killed before its first batch, which the program must not take for an empty input.
    script = f"""if True:
        import os, partload, pyarrow
        def batches():
            os.kill(os.getpid(), 9)
            yield
        schema = pyarrow.schema([("id", pyarrow.int64())])
        reader = pyarrow.RecordBatchReader.from_batches(schema, batches())
        partload.load(reader, "{table}", job_id="day")"""
    env = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    assert subprocess.run([sys.executable, "-c", script], env=env).returncode == -9
    (output,) = partload.temp_dir.glob("partload-python-*/output")
    wait_until(lambda: '"summary"' in output.read_text(), "the program's end")
    assert load(pyarrow.table({"id": [5]}), table, job_id="day")["status"] == "loaded"
    assert db.rows("SELECT id FROM t") == [(5,)]


def test_the_manuals_example(db, load, tmp_path, capsys):
    table = db.create("t", "id UInt8")
    (tmp_path / "exports").mkdir()
    stand_ins = {"db.events": table, "ch1:8123": db.cluster.host}
    for number in (1, 300):
        (tmp_path / f"exports/{number}.csv").write_text(f"id\n{number}\n")
        exec(adapted(quoted("except partload.BadInputError"), stand_ins), {})
    loaded, refused = capsys.readouterr().out.splitlines()
    assert loaded == "1" and "300.csv" in refused
