"""zip and tar archives load as their unpacked folders do, and side files are left out."""

import gzip
import io
import tarfile
import zipfile
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

COLUMNS = "id UInt32, s String, year UInt16"


def parquet(**columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


MEMBERS = {
    "README.txt": b"What this export holds\n",
    "__MACOSX/._a.csv": b"\0\5\26\7",
    "empty.csv": b"",
    "year=2023/größe.csv": b"id,s\n1,a\n",
    "year=2024/b.parquet": parquet(id=[2], s=["b"]),
    "year=2024/c.jsonl.gz": gzip.compress(b'{"id":3,"s":"c"}\n'),
    "d.tsv": b"s\tid\nd\t4",
}
ROWS = [(1, "a", 2023), (2, "b", 2024), (3, "c", 2024), (4, "d", 0)]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return sink.getvalue()


def tarred(members, mode="w"):
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo("./" + name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.LNKTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return sink.getvalue()


def test_archives_load_member_by_member_and_once(db, partload, tmp_path):
    table = db.create("t", COLUMNS)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/year=1.zip").write_bytes(zipped(MEMBERS))
    (tmp_path / "in/a.tgz").write_bytes(tarred(MEMBERS, "w:gz"))
    (tmp_path / "in/joined.tar").write_bytes(tarred(MEMBERS) + tarred(MEMBERS))
    result = partload.run("load", table, "in")
    assert "gzip, tar archive" in result.output
    partload.load(table, "in")
    assert db.rows("SELECT * FROM t ORDER BY id") == sorted(ROWS * 4)
    partload.assert_clean(db)


@pytest.mark.long
def test_archives_from_a_pipe_and_from_s3(db, partload, s3):
    table = db.create("t", COLUMNS)
    partload.load(table, "-", input=zipped(MEMBERS))
    partload.load(table, "-", input=tarred(MEMBERS, "w:xz"))
    s3.put("archives/a.zip", zipped(MEMBERS | {"_padding": bytes(3 << 20)}, zipfile.ZIP_STORED))
    s3.put("archives/manifest", b'{"entries": []}')
    partload.load(table, f"s3://{s3.bucket}/archives/", env=s3.env)
    assert db.rows("SELECT * FROM t ORDER BY id") == sorted(ROWS * 3)


@pytest.mark.long
def test_thousands_of_members(db, partload, tmp_path):
    members = {f"{n}.csv": b"%d\n" % n for n in range(1500)}
    members |= {f"{n}.parquet": parquet(n=[n]) for n in range(1500, 3000)}
    (tmp_path / "in.zip").write_bytes(zipped(members))
    partload.load(db.create("t", "n UInt32"), "in.zip")
    assert db.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(3000)]


@pytest.mark.long
def test_an_archive_that_cannot_be_read_whole_loads_nothing(db, partload, tmp_path):
    table = db.create("t", COLUMNS)
    good = {"a.csv": b"id,s\n1,a\n", "b.csv": b"id,s\n2,b\n"}
    stored = zipped(good, zipfile.ZIP_STORED)
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        member = tarfile.TarInfo("a.csv")
        member.size = len(good["a.csv"])
        archive.addfile(member, io.BytesIO(good["a.csv"]))
    refusals = [
        (stored[: stored.index(b"2,b")], 6, "truncated"),
        (stored[: stored.index(b"PK\3\4", 4)], 6, "truncated"),
        (stored.replace(b"2,b", b"3,b"), 6, "damaged"),
        (plain.getvalue()[:1024], 6, "end marker"),
        (plain.getvalue()[:515], 6, "truncated"),
        (tarred(good, "w:gz")[:-4], 6, "truncated"),
        (tarred(good | {"c.csv": "./a.csv"}), 6, "c.csv is a link"),
        (zipped(good | {"c.zip": stored}), 6, "inside another"),
        (zipped({"_SUCCESS": b""}), 6, "no files"),
        (zipped({"xl/workbook.xml": b"<x/>"}), 6, "save it as CSV"),
        (zipped(good | {"t/_delta_log/0.json": b"{}"}), 4, "Delta"),
    ]
    for data, code, words in refusals:
        (tmp_path / "in").write_bytes(data)
        for source in ({}, {"input": data}):
            name = "-" if source else "in"
            result = partload.run("load", table, name, "--max-errors", 9, code=code, **source)
            assert words in result.output
            assert "--max-errors" not in result.output
    assert db.value("SELECT count() FROM t") == 0
    partload.assert_clean(db)


@pytest.mark.long
def test_a_bad_row_names_its_member(db, partload, tmp_path):
    table = db.create("t", COLUMNS)
    (tmp_path / "in.zip").write_bytes(zipped({"a.csv": b"id\n1\n", "x/b.csv": b"id\n2\n-3\n"}))
    assert "in.zip/x/b.csv line 3" in partload.run("load", table, "in.zip", code=6).output
    partload.load(table, "in.zip", "--max-errors", 1, "--rejects", "bad", code=3)
    assert [path.read_text() for path in tmp_path.glob("bad/*.csv")] == ["id\n-3\n"]
    assert db.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,)]


@pytest.mark.long
def test_the_schema_of_an_archive_holds_all_its_members(program, tmp_path):
    envelope = b'{"meta":[{"name":"id","type":"Int8"},{"name":"b","type":"String"}],'
    envelope += b'"data":[[-2,"y"]]}'
    data = zipped({"a.csv": b"id,a\n1,x\n", "b.json": envelope})
    (tmp_path / "in.zip").write_bytes(data)
    words = program.run("schema", "in.zip").stdout.replace("`", "").split()
    assert [word for word in words if word in ("id", "a", "b", "meta")][:3] == ["id", "a", "b"]
    assert "save it as a file" in program.run("schema", "-", input=data, code=2).output


def test_side_files_are_skipped_unless_they_are_named(db, partload, tmp_path):
    table = db.create("t", "id UInt32")
    files = {
        "0000_part_00": b"1\n",
        "000000_0.deflate": zlib.compress(b"2\n"),
        "manifest.csv": b"3\n",
        "manifest": b'{"entries": [{"url": "s3://b/0000_part_00"}]}',
        "result.csv.metadata": b"\n\x1b2024\0\0",
        "t.sql": b"4\n",
    }
    (tmp_path / "in").mkdir()
    for name, data in files.items():
        (tmp_path / "in" / name).write_bytes(data)
    result = partload.run("load", table, "in")
    assert "in/manifest, in/result.csv.metadata, in/t.sql" in result.output
    assert db.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,), (3,)]
    assert "name it" in partload.run("load", table, "in/t*", code=2).output
    partload.load(table, "in/*.sql")
    assert db.value("SELECT count() FROM t") == 4
