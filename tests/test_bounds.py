"""Limits on memory, descriptors and time: input fits them, or is refused with what it needs."""

import json
import re
import subprocess

import pyarrow as pa
import pyarrow.parquet
import pytest
from harness import BINARY
from harness.runner import Result
from harness.streams import Stream

TEXT = "k UInt64, s String"
SMALLEST = ("--memory=420MiB", "--threads=1")


def load_under(partload, limit, *words):
    """Loads under the shell's `ulimit` `limit`, which sets the hard limit too."""
    command = ["bash", "-c", f'ulimit {limit} && exec "$@"', "bash", BINARY, "load", "--json"]
    done = subprocess.run(
        [*command, "--retries=0", *words],
        env=partload.env,
        cwd=partload.folder,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def needed_memory(result):
    return "--memory=" + re.search(r"pass --memory (\d+MiB)", result.output)[1]


@pytest.mark.parametrize(
    ("name", "form", "place"),
    [("a.csv", "CSV", "a.csv line 3"), ("a.parquet", "Parquet", "a.parquet row 3")],
)
def test_a_long_row_is_refused_with_the_memory_that_loads_it(db, partload, name, form, place):
    table = db.create("t", TEXT)
    value = "if(number = 2, repeat(repeat('x', 1000), 18000), 'a')"
    select = f"SELECT number AS k, {value} AS s FROM numbers(5) FORMAT {form}"
    (partload.folder / name).write_bytes(db.query_bytes(select))
    refused = partload.load(*SMALLEST, "--max-errors=9", table, name, code=4)
    assert f"{place}: a row takes 17.2 MiB" in refused.output
    partload.load(needed_memory(refused), table, name)
    assert db.value("SELECT sum(length(s)) FROM t") == 18_000_004


def write_one_batch(path, rows):
    """A small Arrow file, whose one compressed batch has 1,000 bytes a row."""
    table = pa.table({"k": range(rows), "s": pa.repeat("x" * 1000, rows)})
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table)


def test_a_batch_too_large_for_one_share_gets_all_the_memory(db, partload):
    table = db.create("t", TEXT)
    write_one_batch(partload.folder / "a.arrow", 100_000)
    write_one_batch(partload.folder / "b.arrow", 1)
    refused = partload.load(*SMALLEST, table, "a.arrow", code=4)
    assert "a.arrow: decoding it takes at least" in refused.output
    flags = (needed_memory(refused), "--threads=2", "--batch-size=1KiB")
    result = partload.load(*flags, "--memory=800MiB", table, "a.arrow", "b.arrow")
    assert [event["workers"] for event in result.events if event["type"] == "plan"] == [2]
    assert db.value("SELECT count() FROM t") == 100_001


@pytest.mark.long
def test_a_wide_parquet_file_gets_the_memory_that_there_is_or_a_refusal(db, partload):
    names = ["k", *(f"c{number}" for number in range(1, 2000))]
    table = db.create("t", ", ".join(f"{name} UInt64" for name in names))
    for name, rows in (("short.parquet", 4000), ("long.parquet", 5000)):
        columns = dict.fromkeys(names, pa.array(range(rows)))
        pyarrow.parquet.write_table(pa.table(columns), partload.folder / name)
    partload.load("--memory=600MiB", table, "short.parquet")
    refused = partload.load("--memory=600MiB", table, "long.parquet", code=4)
    assert "long.parquet: decoding it takes at least" in refused.output
    partload.load(needed_memory(refused), table, "long.parquet")
    assert db.value("SELECT sum(c1999) FROM t") == sum(range(4000)) + sum(range(5000))


def test_smaller_blocks_go_on_from_the_same_row(db, partload):
    """Long values start late, in files that are read as one, among bad rows."""
    t = db.twins("k UInt16, s String, day UInt8")
    for day, size in ((1, 1), (2, 30_000), (3, 1)):
        keys = [*range(day * 1000, day * 1000 + 999), -day]
        table = pa.table({"k": keys, "s": pa.repeat("x" * size, 1000)})
        (partload.folder / f"in/day={day}").mkdir(parents=True)
        pyarrow.parquet.write_table(table, partload.folder / f"in/day={day}/a.parquet")
        t.insert_select(f"SELECT {day}000 + number, repeat('x', {size}), {day} FROM numbers(999)")
    flags = ("--max-errors=3", "--rejects=bad")
    assert partload.load(*SMALLEST, *flags, t.table, "in", code=3).summary["rows_read"] == 3000
    reasons = "".join(path.read_text() for path in partload.folder.glob("bad/**/*.txt"))
    assert sorted(re.findall(r"day=(\d)/a.parquet row (\d+)", reasons)) == [
        (day, "1000") for day in "123"
    ]
    t.assert_same()


@pytest.mark.parametrize("pages", ["1.0", "2.0"])
def test_a_row_group_larger_than_memory_is_read_by_pages(db, partload, pages):
    table = db.create("t", "k UInt64, a Array(UInt8)")
    rows = 140_000
    columns = {"k": range(rows), "a": [[1, 2], []] * (rows // 2), "s": pa.repeat("x" * 1000, rows)}
    options = {"compression": "none", "use_dictionary": ["k"], "data_page_version": pages}
    pyarrow.parquet.write_table(pa.table(columns), partload.folder / "a.parquet", **options)
    db.on_all("ALTER TABLE t_local ADD COLUMN s String")
    db.on_all("ALTER TABLE t ADD COLUMN s String")
    partload.load(*SMALLEST, table, "a.parquet")
    sums = db.rows("SELECT uniqExact(k), sum(k * length(a)), sum(length(s)) FROM t")
    assert sums == [(rows, 2 * sum(range(0, rows, 2)), 1000 * rows)]


def test_a_stalled_worker_is_replaced_but_a_quiet_pipe_is_awaited(db, partload):
    tables = [db.create(name, TEXT) for name in ("piped", "stalled")]
    (partload.folder / "a.csv").write_text("k,s\n1,a\n")
    piped = partload.start("load", "--json", "--timeout=10s", tables[0], "-")
    piped.process.stdin.write(b"k,s\n1,a\n")
    piped.process.stdin.flush()
    env, _ = partload.failpoint("input-opened=hang")
    result = partload.load("--timeout=10s", tables[1], "a.csv", env=env)
    assert "a worker made no progress for 10" in result.output
    assert result.summary["rows_attached"] == 1
    assert piped.wait(data=b"2,b\n").expect().summary["rows_attached"] == 2


@pytest.mark.parametrize(
    ("limit", "code", "words"),
    [
        ("-n 48", 4, "the limit of 48 open files is too low: partload needs 128"),
        ("-v 1000000", 5, "(ulimit -v), which is 1000000 KiB"),
        ("-f 300", 5, "(ulimit -f), which is 300 KiB"),
    ],
)
def test_a_shortage_is_named_and_rejects_no_row(db, partload, limit, code, words):
    table = db.create("t", TEXT)
    select = "SELECT number AS k, repeat(toString(cityHash64(k)), 3) AS s FROM numbers(200000)"
    (partload.folder / "a.orc").write_bytes(db.query_bytes(select + " FORMAT ORC"))
    result = load_under(partload, limit, "--max-errors=9", table, "a.orc").expect(code)
    assert words in result.output
    assert result.summary["rows_rejected"] == 0


@pytest.mark.parametrize("name", ["data.bin", "checksums.txt"])
def test_a_part_that_a_full_disk_cut_short_is_not_shipped(db, partload, name):
    table = db.create("t", TEXT)
    (partload.folder / "a.csv").write_text("k,s\n1,a\n")
    program = partload.folder / "clickhouse"
    program.write_text(
        f'#!/bin/sh\n"{BINARY}" "$@" || exit\n'
        f'find "{partload.temp_dir}" -name {name} -exec truncate -s -1 {{}} +\n'
    )
    program.chmod(0o755)
    result = partload.load("--retries=0", f"--clickhouse-local={program}", table, "a.csv", code=5)
    assert f"a part's {name} could not be written in full" in result.output
    assert not db.detached()


def test_a_wide_table_loads_with_few_descriptors(db, partload):
    columns = ", ".join(f"c{number} Nullable(String)" for number in range(300))
    engine = "MergeTree ORDER BY tuple() SETTINGS min_bytes_for_wide_part = 0"
    t = db.twins(columns, engine, "0")
    text = ",".join(map(str, range(300))) + "\n"
    (partload.folder / "a.csv").write_text(text * 3)
    load_under(partload, "-n 128", t.table, "a.csv").expect()
    t.insert(text * 3, "CSV")
    t.assert_same()

    fixed = db.create("fixed", columns, engine + ", index_granularity_bytes = 0")
    refused = load_under(partload, "-n 1024", fixed, "a.csv").expect(4)
    assert re.search(r"limit of 1024 open files is too low: .* need \d+", refused.output)


@pytest.mark.parametrize("way", ["embedded", "external", "insert", "ssh"])
@pytest.mark.long
def test_any_folder_name_will_do(db, partload, sshd, way):
    folder = partload.folder / "a\\b 'c' \"d\" *?[e] {1,2} ${f} %s%20 <&> #:é"
    folder.mkdir()
    t = db.twins(TEXT)
    for form in ("CSVWithNames", "Parquet", "ORC"):
        data = db.query_bytes(f"SELECT number AS k, '{form}' AS s FROM numbers(9) FORMAT {form}")
        (folder / f"{form} \\*{{a}}").write_bytes(data)
        t.insert(data, form)
    flags = {
        "embedded": [],
        "external": [f"--clickhouse-local={BINARY}"],
        "insert": ["--method=insert"],
        "ssh": ["--copy-method=tar", *sshd.flags()],
    }[way]
    inputs = sorted(folder.iterdir())
    partload.load(f"--temp-dir={folder}/t", f"--state-dir={folder}/s", *flags, t.table, *inputs)
    t.assert_same()
    assert not list((folder / "t").iterdir())


def test_checkpoints_leave_nothing_behind(db, partload):
    table = db.create("t", TEXT)
    stream = Stream(partload, "load", "--follow", table, "-", interval="50ms")
    counts = []
    for number in range(1, 9):
        stream.write(json.dumps({"k": number, "s": "a"}) + "\n")
        stream.until("rows_total", number)
        places = (partload.temp_dir, partload.state_dir)
        counts.append(sum(len(list(place.rglob("*"))) for place in places))
    stream.stop()
    # Two tables of one checkpoint may share a folder by chance.
    assert min(counts[-2:]) <= max(counts[:2]), counts
