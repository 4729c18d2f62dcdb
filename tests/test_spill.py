"""Input that is several times a worker's memory."""

import gzip

import pytest
from harness import BINARY
from harness.disk import Disk
from harness.manual import Shell, quoted

COLUMNS = "k UInt32, v UInt64, s String"
ROWS = 200_000
SELECT = (
    "SELECT cityHash64(number) % 9999 AS k, number AS v, repeat(hex(SHA512(toString(v))), 7) AS s "
    f"FROM numbers({ROWS})"
)
LITTLE_MEMORY = ["--memory=420MiB", "--threads=1"]


@pytest.fixture(scope="module")
def packed(cluster):
    return gzip.compress(cluster.nodes[0].query_bytes(f"{SELECT} FORMAT CSVWithNames"), 1)


def twins_of(db, partitions):
    t = db.twins(COLUMNS, f"MergeTree PARTITION BY v % {partitions} ORDER BY k", "k")
    t.insert_select(SELECT)
    return t


def assert_same_sums(db, t):
    for where in ("1", "k BETWEEN 100 AND 110"):
        sums = "SELECT count(), sum(cityHash64(_partition_id, *)) FROM {} WHERE {}"
        assert db.on_all(sums.format(t.local, where)) == db.on_all(sums.format(t.twin_local, where))


def test_a_pipe_gives_one_part_for_each_shard_and_partition(db, partload, packed):
    t = twins_of(db, 1)
    result = partload.load(*LITTLE_MEMORY, t.table, "-", input=packed)
    assert result.summary["parts"] == len(db.cluster.nodes)
    assert_same_sums(db, t)
    partload.assert_clean(db)


@pytest.mark.long
@pytest.mark.parametrize("flag", ["--writer=engine", f"--clickhouse-local={BINARY}"])
def test_so_does_the_engine_where_a_bucket_fits_its_memory(db, partload, packed, flag):
    t = twins_of(db, 12)
    (partload.folder / "a.csv.gz").write_bytes(packed)
    result = partload.load(*LITTLE_MEMORY, flag, t.table, "a.csv.gz")
    assert result.summary["parts"] == 12 * len(db.cluster.nodes)
    assert_same_sums(db, t)


@pytest.mark.long
@pytest.mark.parametrize("limit", ["0", "100MiB"])
def test_a_full_spill_means_more_parts_and_the_same_rows(db, partload, packed, limit):
    t = twins_of(db, 1)
    result = partload.load(*LITTLE_MEMORY, f"--spill-limit={limit}", t.table, "-", input=packed)
    assert result.summary["parts"] > len(db.cluster.nodes)
    assert_same_sums(db, t)


@pytest.mark.long
def test_a_small_temp_disk_does_not_fail_the_load(db, partload, packed):
    t = twins_of(db, 1)
    with Disk() as disk:
        words = [f"--temp-dir={disk.path}", "--spill-limit=1GiB", "--retries=0"]
        partload.load(*LITTLE_MEMORY, *words, t.table, "-", input=packed)
    assert_same_sums(db, t)


def test_the_manuals_example(db, partload):
    t = db.twins("k UInt64", "MergeTree ORDER BY k", "k")
    t.insert_select("SELECT number FROM numbers(100)")
    (partload.folder / "exports").mkdir()
    rows = db.query_bytes("SELECT number AS k FROM numbers(100) FORMAT Parquet")
    (partload.folder / "exports/a.parquet").write_bytes(rows)
    names = {"/mnt/scratch": "scratch", "db.events": f"--host {db.cluster.host} {t.table}"}
    Shell(partload, names).run(quoted("--spill-limit 100GiB"))
    t.assert_same()
