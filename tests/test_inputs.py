"""Folders, patterns, key=value folders and pipes."""

import os
import signal
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
from harness import BINARY


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_folders_and_patterns_give_each_file_once(db, partload, tmp_path):
    table = db.create("t", "n UInt8")
    names = ["a/1.csv", "a/deep/2.csv", "b/x/y/3.csv", "4.csv", "5.csv"]
    for number, name in enumerate(names, 1):
        write(tmp_path / name, f"n\n{number}\n")
    for name in ("a/_SUCCESS", "a/.1.csv.crc", "a/_temporary/0/1.csv", "b/notes.txt"):
        write(tmp_path / name, "not data")
    write(tmp_path / "a/part-0.csv", "")
    (tmp_path / "link.csv").symlink_to("4.csv")
    partload.load(table, "a", "b/**/*.csv", "{4..5}.csv", "a/1.csv", "link.csv")
    assert db.value("SELECT arraySort(groupArray(n)) FROM t") == [1, 2, 3, 4, 5]
    assert "no file matches b/*.tsv" in partload.load(table, "a", "b/*.tsv", code=2).output
    assert "did you mean link.csv" in partload.load(table, "lnk.csv", code=2).output


def test_key_value_folders_are_columns(db, partload, tmp_path):
    table = db.create("t", "n UInt8, day Date, city Nullable(String)")
    rows = [(1, "2024-01-01", "a/b c"), (2, "2024-01-01", None), (3, "2024-01-02", "a/b c")]
    columns = dict(zip(("n", "day", "city"), zip(*rows, strict=True), strict=True))
    pq.write_to_dataset(pa.table(columns), tmp_path / "in/other=1", ["day", "city"])
    write(tmp_path / "in/day=2024-01-03/city=S%C3%A3o/a.csv", "n\n4\n")
    partload.load(table, "in")
    assert db.rows("SELECT * FROM t ORDER BY n") == [*rows, (4, "2024-01-03", "São")]

    pq.write_to_dataset(pa.table({"n": [5], "day": ["2024-02-30"]}), tmp_path / "bad", ["day"])
    assert "column day" in partload.load(table, "bad", code=6).output


def test_named_pipes_and_process_substitution(db, partload, tmp_path):
    table = db.create("t", "n UInt8")
    os.mkfifo(tmp_path / "pipe")
    script = 'echo 1 >pipe & "$0" load "$1" pipe <(echo 2 | gzip)'
    command = ["bash", "-c", script, BINARY, table]
    subprocess.run(command, env=partload.env, cwd=tmp_path, check=True, timeout=120)
    assert db.value("SELECT arraySort(groupArray(n)) FROM t") == [1, 2]


def test_a_file_that_changes_while_it_is_read_stops_the_load(db, partload, tmp_path):
    table = db.create("t", "n UInt8")
    write(tmp_path / "a.csv", "n\n1\n")
    env, reached = partload.failpoint("input-opened=stop")
    run = partload.start("load", table, "a.csv", env=env)
    worker = reached()
    write(tmp_path / "a.csv", "n\n2\n")
    os.kill(worker, signal.SIGCONT)
    assert "a.csv changed" in run.wait().expect(4).output
    assert db.value("SELECT count() FROM t") == 0
