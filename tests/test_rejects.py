"""--max-errors and --rejects."""

import gzip
import os
import signal

import pyarrow as pa
import pyarrow.parquet as pq


def saved(folder, pattern):
    return [line for path in sorted(folder.glob(pattern)) for line in path.read_text().splitlines()]


def test_mended_rejects_load_and_complete_the_table(db, partload, tmp_path):
    table = db.create("t", "id UInt8, qty UInt8, note String, year UInt16")
    folder = tmp_path / "in/year=2024"
    folder.mkdir(parents=True)
    (folder / "a.csv").write_text('qty;id;note\n1;1;a\n300;2;"two\nlines; here"\n')
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(b'{"id":3,"qty":300}\n{"id":4,"qty":1}'))
    pq.write_table(pa.table({"id": [5, 6], "qty": [1, 300], "note": ["", 'ü"\n']}), folder / "c")

    assert "--max-errors 2" in partload.load(table, "in", "--max-errors", 2, code=6).output
    assert db.value("SELECT count() FROM t") == 0
    partload.load(table, "in", "--max-errors", 3, "--rejects", "bad", code=3)
    assert db.value("SELECT arraySort(groupArray(id)) FROM t") == [1, 4, 5]
    places = sorted(line.split(": column qty: ")[0] for line in saved(tmp_path, "bad/_reasons/*"))
    assert places == [
        f"in/year=2024/{it}" for it in ("a.csv line 3", "b.jsonl.gz line 1", "c row 2")
    ]

    for path in [*tmp_path.glob("bad/**/*.csv"), *tmp_path.glob("bad/**/*.jsonl")]:
        path.write_text(path.read_text().replace("300", "30"))
    partload.load(table, "bad")
    assert db.rows("SELECT * FROM t WHERE qty = 30 ORDER BY id") == [
        (2, 30, "two\nlines; here", 2024),
        (3, 30, "", 2024),
        (6, 30, 'ü"\n', 2024),
    ]
    assert db.value("SELECT count() FROM t") == 6


def test_a_resume_neither_loses_nor_repeats_rejects(db, partload, tmp_path):
    table = db.create("t", "id UInt32, qty UInt8")
    rows = [f"{n},{300 if n % 5000 == 1 else 1}" for n in range(100_000)]
    (tmp_path / "a.csv").write_text("id,qty\n" + "\n".join(rows))
    words = [table, "a.csv", "--max-errors", 20, "--rejects", "bad"]
    words += ["--batch-size", "200KiB", "--threads", 1]

    # By then some batches are staged, and another has saved some of its rejects.
    env, reached = partload.failpoint("row-rejected:13=stop")
    run = partload.start("load", *words, env=env)
    worker = reached()
    run.signal(signal.SIGSTOP)
    os.kill(worker, signal.SIGKILL)
    run.kill()

    partload.load(*words, code=3)
    assert db.rows("SELECT count(), uniqExact(id) FROM t") == [(99_980, 99_980)]
    lines = [line for line in saved(tmp_path, "bad/*.csv") if line != "id,qty"]
    assert sorted(lines) == sorted(row for row in rows if row.endswith(",300"))
    assert len(saved(tmp_path, "bad/_reasons/*")) == 20
    partload.assert_clean(db)
