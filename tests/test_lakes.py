"""Lake tables, as deltalake and pyiceberg write them. Their own readers say which rows are live."""

import base64
import datetime
import json
import os
import string
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from harness.events import kill_at
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
)
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType

COLUMNS = "id Int64, region Nullable(String), note Nullable(String)"
REGIONS = ["north", "a b/c=d%20é", None]
SMALL_BATCHES = ("--batch-size", "4KiB", "--threads", "1")
long = pytest.mark.long


def orders(first, count):
    ids = range(first, first + count)
    return pa.table(
        {"id": ids, "region": [REGIONS[i % 3] for i in ids], "note": [f"note {i}" for i in ids]}
    )


class Delta:
    def __init__(self, folder, s3, rows, partition=None, **options):
        self.path = f"s3://{s3.bucket}/{folder.name}/orders" if s3 else str(folder / "orders")
        self._storage = s3 and s3.env | {
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
            "AWS_S3_ALLOW_UNSAFE_RENAME": "true",
        }
        self.append(rows, partition_by=partition, **options)

    @property
    def table(self):
        return DeltaTable(self.path, storage_options=self._storage)

    def append(self, rows, **options):
        write_deltalake(self.path, rows, mode="append", storage_options=self._storage, **options)

    def delete(self, condition):
        self.table.delete(condition)

    def live(self):
        return self.table.to_pyarrow_dataset().to_table()


class Iceberg:
    def __init__(self, folder, s3, rows, partition=None):
        place = f"s3://{s3.bucket}/{folder.name}" if s3 else str(folder)
        settings = s3 and {
            "s3.endpoint": s3.endpoint,
            "s3.region": "us-east-1",
            "s3.access-key-id": s3.access_key,
            "s3.secret-access-key": s3.secret_key,
        }
        catalog = SqlCatalog("lake", uri=f"sqlite:///{folder}/.catalog", **settings or {})
        catalog.create_namespace("shop")
        self.path = f"{place}/orders"
        location = self.path if s3 else f"file://{self.path}"
        self.table = catalog.create_table("shop.orders", rows.schema, location=location)
        if partition:
            with self.table.update_spec() as spec:
                spec.add_identity(partition)
        self.append(rows)

    def append(self, rows):
        self.table.append(rows)

    def delete(self, condition):
        self.table.delete(condition)

    def live(self):
        return self.table.scan().to_arrow()


def insert(twins, rows):
    buffer = pa.BufferOutputStream()
    pq.write_table(rows, buffer)
    twins.insert(buffer.getvalue().to_pybytes(), "Parquet")


@pytest.fixture(params=["local", pytest.param("s3", marks=long)])
def bucket(request, partload):
    if request.param == "local":
        return None
    s3 = request.getfixturevalue("s3")
    partload.env |= s3.env
    return s3


@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_stopped_load_keeps_its_snapshot(db, partload, tmp_path, kind, bucket):
    lake = kind(tmp_path, bucket, orders(0, 30), "region")
    lake.append(orders(30, 30))
    lake.delete("id >= 25 AND id < 35")
    twins = db.twins(COLUMNS)
    insert(twins, lake.live())
    words = [twins.table, lake.path, *SMALL_BATCHES]
    kill_at(partload, "batch.recorded:2", *words)
    lake.delete("id < 50")
    lake.append(orders(100, 3))
    partload.load(*words)
    twins.assert_same()
    assert twins.count() == 50
    partload.assert_clean(db)


@long
@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_snapshot_loads_once(db, partload, tmp_path, kind):
    lake = kind(tmp_path, None, orders(0, 9))
    lake.delete("id = 2")
    twins = db.twins(COLUMNS)
    # The table is found inside a folder, beside other files.
    (tmp_path / "lake").mkdir()
    (tmp_path / "lake/more.csv").write_text("id\n77\n")
    (tmp_path / "orders").rename(tmp_path / "lake/orders")
    (tmp_path / "orders").symlink_to(tmp_path / "lake/orders")
    twins.insert(tmp_path / "lake/more.csv")
    insert(twins, lake.live())
    assert partload.load(twins.table, "lake").summary["files"] == 2
    assert partload.load(twins.table, lake.path + "/").summary["status"] == "already_loaded"
    twins.assert_same()

    lake.delete("id = 3")
    assert "--replace-partitions" in partload.load(twins.table, lake.path, code=4).output
    partload.load(twins.table, lake.path, "--replace-partitions")
    assert db.rows("SELECT id FROM t ORDER BY id") == [(i,) for i in (0, 1, 4, 5, 6, 7, 8)]


@long
@pytest.mark.parametrize("kind", [Delta, Iceberg])
@pytest.mark.parametrize("partition", [None, "day", "at", "fee"])
def test_types(db, partload, tmp_path, kind, partition):
    moment = datetime.datetime(2024, 11, 3, 7, 30, 0, 123456)
    rows = pa.table(
        {
            "id": pa.array([-(2**31), 2], pa.int32()),
            "flag": [True, None],
            "share": [0.1 + 0.2, None],
            "price": pa.array([Decimal("12345678901234567890.05"), None], pa.decimal128(22, 2)),
            "fee": pa.array([Decimal("-1234567890123456.25"), None], pa.decimal128(18, 2)),
            "day": [datetime.date(1900, 1, 1), None],
            "at": pa.array([moment, None], pa.timestamp("us", "UTC")),
            "clock": pa.array([moment, None], pa.timestamp("us")),
            "blob": [b"\0\xff", None],
            "tags": [["a", None], None],
            "sizes": pa.array([[("s", 1)], []], pa.map_(pa.string(), pa.int64())),
            "place": [{"x": 1, "y": "b"}, {"x": None, "y": None}],
        }
    )
    twins = db.twins("""id Int32, flag Nullable(Bool), share Nullable(Float64),
        price Nullable(Decimal(22, 2)), fee Nullable(Decimal(18, 2)), day Nullable(Date32),
        at Nullable(DateTime64(6, 'Asia/Tokyo')), clock Nullable(DateTime64(6, 'UTC')),
        blob Nullable(String), tags Array(Nullable(String)), sizes Map(String, Int64),
        place Tuple(x Nullable(Int64), y Nullable(String))""")
    insert(twins, rows)
    path = kind(tmp_path, None, rows, partition).path
    partload.load(twins.table, path, env={"TZ": "America/Chicago"})
    twins.assert_same()


@long
@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_values_are_checked(db, partload, tmp_path, kind):
    days = [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2), datetime.date(9999, 12, 31)]
    table = db.create("t", "id UInt8, day Date")
    lake = kind(tmp_path, None, pa.table({"id": [1, 300], "day": days[:2]}))
    assert "300 does not fit UInt8" in partload.load(table, lake.path, code=6).output
    lake.delete("id = 300")
    lake.append(pa.table({"id": [3], "day": days[2:]}))
    partload.load(table, lake.path, code=6)
    assert db.value("SELECT count() FROM t") == 0


@long
def test_delta_with_a_checkpoint_and_a_new_column(db, partload, tmp_path):
    lake = Delta(tmp_path, None, orders(0, 9).drop_columns("note"))
    lake.append(orders(9, 9), schema_mode="merge")
    lake.table.update({"region": "'south'"}, predicate="id = 1")
    lake.table.optimize.compact()
    lake.table.create_checkpoint()
    for old in sorted((tmp_path / "orders/_delta_log").glob("*.json"))[:-1]:
        old.unlink()
    lake.delete("id = 12")
    twins = db.twins(COLUMNS)
    insert(twins, lake.live())
    partload.load(twins.table, lake.path)
    twins.assert_same()


@long
def test_iceberg_columns_go_by_their_ids(db, partload, tmp_path):
    lake = Iceberg(tmp_path, None, orders(0, 4).set_column(0, "id", pa.array(range(4), pa.int32())))
    with lake.table.update_schema() as schema:
        schema.delete_column("region")
        schema.update_column("id", LongType())
    with lake.table.update_schema() as schema:
        schema.rename_column("note", "region")
    with lake.table.update_schema() as schema:
        schema.add_column("note", StringType())
    twins = db.twins(COLUMNS)
    insert(twins, lake.live())
    partload.load(twins.table, lake.path)
    twins.assert_same()


@long
def test_iceberg_after_a_rollback_and_by_its_metadata_file(db, partload, tmp_path):
    lake = Iceberg(tmp_path, None, orders(0, 4))
    first = lake.table.current_snapshot().snapshot_id
    lake.append(orders(4, 4))
    both = lake.table.metadata_location
    lake.table.manage_snapshots().rollback_to_snapshot(first).commit()
    for name, path, count in [("t", lake.path, 4), ("u", both, 8)]:
        assert partload.load(db.create(name, COLUMNS), path).summary["rows_attached"] == count


@long
@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_other_commands(db, partload, tmp_path, kind):
    lake = kind(tmp_path, None, orders(0, 9), "region")
    lake.delete("id = 2")
    assert "region" in partload.run("schema", lake.path).stdout
    table = db.create("t", COLUMNS)
    assert "3 of 3 matched" in partload.load(table, lake.path, "--dry-run").output
    assert "cannot be followed" in partload.load(table, lake.path, "--follow", code=2).output
    assert "name the table's folder" in partload.load(table, "orders/**/*.parquet", code=4).output
    flags = ["--where", "id < 5", "--compute", "note=upper(note)"]
    assert partload.load(table, lake.path, *flags).summary["rows_attached"] == 4
    partload.run("diff", table, lake.path, *flags)

    lake.delete("id >= 0")
    assert partload.load(db.create("u", COLUMNS), lake.path).summary["rows_attached"] == 0


@long
@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_missing_file_fails_the_load(db, partload, tmp_path, kind):
    lake = kind(tmp_path, None, orders(0, 9), "region")
    next((tmp_path / "orders").rglob("*.parquet")).unlink()
    partload.load(db.create("t", COLUMNS), lake.path, code=6)
    assert db.value("SELECT count() FROM t") == 0


@pytest.mark.parametrize(
    ("name", "mark"), [("Hudi", ".hoodie/hoodie.properties"), ("Paimon", "snapshot/snapshot-1")]
)
def test_hudi_and_paimon_are_refused(db, partload, tmp_path, bucket, name, mark):
    pq.write_table(orders(0, 3), tmp_path / "rows.parquet")
    files = {mark: b"{}", "bucket-0/a.parquet": (tmp_path / "rows.parquet").read_bytes()}
    for path, data in files.items():
        path = tmp_path / "lake/orders" / path
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
    if bucket:
        bucket.put_many({f"{db}/lake/orders/{path}": data for path, data in files.items()})
    root = f"s3://{bucket.bucket}/{db}/lake" if bucket else "lake"
    for path in ("", "/orders", "/orders/bucket-0", "/**/*.parquet"):
        assert f"{name} table" in partload.load(f"{db}.t", root + path, code=4).output


@long
def test_a_delta_feature_that_the_engine_lacks_is_named(db, partload, tmp_path):
    lake = Delta(tmp_path, None, orders(0, 3))
    features = {"readerFeatures": ["teleportation"], "writerFeatures": ["teleportation"]}
    protocol = {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}
    (tmp_path / f"orders/_delta_log/{1:020}.json").write_text(json.dumps(protocol))
    assert "teleportation" in partload.load(db.create("t", COLUMNS), lake.path, code=4).output


@long
def test_iceberg_features_that_the_engine_misreads_are_named(db, partload, tmp_path):
    rows = pa.table({"id": [1], "at": pa.array([datetime.time(1, 2, 3, 4)], pa.time64("us"))})
    lake = Iceberg(tmp_path, None, rows)
    assert "the type time" in partload.load(f"{db}.t", lake.path, code=4).output


@long
def test_delta_deletion_vector(db, partload, tmp_path):
    """deltalake rewrites a file to delete from it, so the commit is written here."""
    lake = Delta(tmp_path, None, orders(0, 9))
    log = tmp_path / "orders/_delta_log"
    lines = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    (add,) = [line["add"] for line in lines if "add" in line]
    # A magic number, one 32-bit Roaring bitmap, and its one container, which holds 2 and 7.
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 2, 7)
    z85 = str.maketrans(
        string.digits + string.ascii_uppercase + string.ascii_lowercase + "!#$%&()*+-;<=>?@^_`{|}~",
        string.digits + string.ascii_letters + ".-:+=^!/*?&<>()[]{}@%$#",
    )
    vector = {"storageType": "i", "sizeInBytes": len(bitmap), "cardinality": 2}
    vector["pathOrInlineDv"] = base64.b85encode(bitmap).decode().translate(z85)
    features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
    actions = [
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}},
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector}},
    ]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    partload.load(db.create("t", COLUMNS), lake.path)
    assert db.rows("SELECT id FROM t ORDER BY id") == [(i,) for i in (0, 1, 3, 4, 5, 6, 8)]


@long
def test_delta_column_mapping(db, partload, tmp_path):
    mapping = {"delta.columnMapping.mode": "name"}
    rows = orders(0, 9).append_column("day", [[datetime.date(2024, 1, 2)] * 9])
    lake = Delta(tmp_path, None, rows, "region", configuration=mapping)
    assert "id" not in pq.read_schema(next(tmp_path.rglob("*.parquet"))).names
    twins = db.twins(COLUMNS + ", day Date")
    insert(twins, rows)
    partload.load(twins.table, lake.path)
    twins.assert_same()


def add_delete_file(lake, monkeypatch, content, rows, **fields):
    """pyiceberg reads delete files, but writes a manifest of them only if it is misled."""
    path = f"{lake.path}/data/deletes-{content.value}.parquet"
    pq.write_table(rows, path)
    with monkeypatch.context() as patch:
        meta = ManifestWriterV2._meta.fget
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        patch.setattr(
            ManifestWriterV2, "_meta", property(lambda w: meta(w) | {"content": "deletes"})
        )
        file = DataFile.from_args(
            content=content,
            file_path=f"file://{path}",
            file_format=FileFormat.PARQUET,
            partition=Record(),
            record_count=len(rows),
            file_size_in_bytes=os.path.getsize(path),
            **fields,
        )
        file.spec_id = 0
        with lake.table.transaction() as change, change.update_snapshot().fast_append() as append:
            append.append_data_file(file)


@long
def test_iceberg_delete_files(db, partload, tmp_path, monkeypatch):
    lake = Iceberg(tmp_path, None, orders(0, 9))
    (task,) = lake.table.scan().plan_files()
    lake.append(orders(9, 9))
    positions = pa.table({"file_path": [task.file.file_path] * 2, "pos": [2, 7]})
    add_delete_file(lake, monkeypatch, DataFileContent.POSITION_DELETES, positions)
    twins = db.twins(COLUMNS)
    insert(twins, lake.live())
    partload.load(twins.table, lake.path, *SMALL_BATCHES)
    twins.assert_same()
    assert twins.count() == 16

    equal = pa.table({"id": [1]})
    add_delete_file(lake, monkeypatch, DataFileContent.EQUALITY_DELETES, equal, equality_ids=[1])
    assert "equality deletes" in partload.load(twins.table, lake.path, "--again", code=4).output


@long
@pytest.mark.parametrize("checkpoint", [False, True])
def test_delta_partitions_that_the_engine_misreads(db, partload, tmp_path, bucket, checkpoint):
    values = pa.array([b"ab"]) if checkpoint else pa.array([Decimal(2024)], pa.decimal128(19, 0))
    lake = Delta(tmp_path, bucket, pa.table({"id": [1], "note": values}), "note")
    if checkpoint:
        lake.append(pa.table({"id": [2], "note": values}))
        lake.table.create_checkpoint()
    assert "partitioned by note" in partload.load(db.create("t", COLUMNS), lake.path, code=4).output


@long
@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_table_outside_the_current_folder(db, partload, tmp_path, tmp_path_factory, kind):
    lake = kind(tmp_path_factory.mktemp("it's a lake"), None, orders(254, 3))
    (tmp_path / "run").write_text('#!/bin/sh\n[ -e run ] && exec "$@"\n')
    (tmp_path / "run").chmod(0o755)
    # The other paths still mean what they did.
    flags = ["--exec=./run", "--max-errors=1", "--rejects=bad"]
    table = db.create("t", COLUMNS.replace("Int64", "UInt8"))
    assert partload.load(table, lake.path, *flags, code=3).summary["rows_attached"] == 2
    assert list((tmp_path / "bad").glob("*.json*"))
    assert "region" in partload.run("schema", lake.path).stdout
