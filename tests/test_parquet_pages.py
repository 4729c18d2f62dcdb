"""Flat Parquet files, which partload decodes itself, load as INSERT loads them, however written."""

import os
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CASES = int(os.environ.get("PARTLOAD_PROPERTY_CASES", "4"))
WORDS = ["", "a", "ü", "tab\there", "x" * 300, *(f"word {i}" for i in range(300))]


def integers(low, high):
    return lambda r: r.choice([low, high, r.randint(low, high), r.randint(0, min(high, 3))])


def decimals(digits, scale):
    return lambda r: Decimal(f"{integers(1 - 10**digits, 10**digits - 1)(r)}e-{scale}")


# The file's type, its values, and the types of the columns that can hold all of them.
KINDS = [
    (pa.int8(), integers(-128, 127), ["Int8", "Int32", "Int64"]),
    (pa.uint16(), integers(0, 65535), ["UInt16", "Int32", "UInt64"]),
    (pa.int32(), integers(-(2**31), 2**31 - 1), ["Int32", "Int64"]),
    (pa.uint32(), integers(0, 2**32 - 1), ["UInt32", "Int64"]),
    (pa.int64(), integers(0, 255), ["UInt8", "Int16", "UInt64"]),
    (pa.int64(), integers(-(2**63), 2**63 - 1), ["Int64"]),
    (pa.uint64(), integers(0, 2**64 - 1), ["UInt64"]),
    (pa.bool_(), lambda r: r.random() < 0.3, ["Bool", "UInt8"]),
    (pa.float32(), lambda r: r.choice([0.0, -0.0, r.random()]), ["Float32", "Float64"]),
    (pa.float64(), lambda r: r.choice([float("inf"), r.gauss(0, 1e9)]), ["Float64"]),
    (pa.decimal128(9, 2), decimals(9, 2), ["Decimal(9, 2)", "Decimal(18, 2)", "Decimal(18, 4)"]),
    (pa.decimal128(15, 3), decimals(15, 3), ["Decimal(15, 3)", "Decimal(38, 3)"]),
    (pa.decimal128(26, 4), decimals(26, 4), ["Decimal(26, 4)"]),
    (pa.date32(), integers(0, 65535), ["Date", "Date32"]),
    (pa.date32(), integers(-25567, 120529), ["Date32"]),
    (pa.timestamp("ms", "UTC"), integers(-(10**12), 10**12), ["DateTime64(3)", "DateTime64(6)"]),
    (pa.timestamp("us", "UTC"), lambda r: r.randrange(2**32) * 10**6, ["DateTime('Asia/Tokyo')"]),
    (pa.timestamp("ns", "UTC"), integers(0, 10**18), ["DateTime64(9, 'Asia/Tokyo')"]),
    (pa.string(), lambda r: r.choice(WORDS), ["String", "LowCardinality(String)"]),
    (pa.binary(), lambda r: r.randbytes(r.randrange(20)), ["String", "LowCardinality(String)"]),
    (pa.binary(3), lambda r: r.randbytes(2) + b"!", ["FixedString(3)", "String"]),
]


def nullable(type_):
    return "LowCardinality(Nullable(String))" if "Low" in type_ else f"Nullable({type_})"


def random_column(r, name, rows):
    """Its field, its values, and its definition in the table."""
    arrow, value, types = r.choice(KINDS)
    type_, nulls = r.choice(types), r.choice([0, 0, 0.01, 0.5, 1])
    values = []
    while len(values) < rows:
        values += [None if r.random() < nulls else value(r)] * r.choice([1, 1, 1, 2, 40])
    if nulls and r.random() < 0.3 and "Int" in type_:
        type_ += " DEFAULT id % 100"
    elif nulls or r.random() < 0.2:
        type_ = nullable(type_)
    field = pa.field(name, arrow, nullable=bool(nulls) or r.random() < 0.5)
    return field, pa.array(values[:rows], arrow), f"{name} {type_}"


@pytest.mark.parametrize("seed", range(CASES))
def test_a_random_file_equals_its_twin(db, partload, tmp_path, seed):
    r = random.Random(seed)
    rows = r.choice([1, 700, 700, 20_000])
    ids = (pa.field("id", pa.int32()), pa.array(range(rows), pa.int32()), "id UInt32")
    fields, arrays, columns = zip(
        ids, *(random_column(r, f"c{i}", rows) for i in range(r.randint(1, 10))), strict=True
    )
    options = {
        "compression": r.choice(["none", "snappy", "snappy", "zstd", "lz4", "gzip"]),
        "data_page_version": r.choice(["1.0", "2.0"]),
        "data_page_size": r.choice([200, 1 << 20]),
        "write_batch_size": r.choice([7, 1024]),
        "use_dictionary": r.random() < 0.7,
        "dictionary_pagesize_limit": r.choice([100, 1 << 20]),
        "row_group_size": r.choice([333, 1 << 20]),
        "write_page_checksum": r.random() < 0.5,
        "store_decimal_as_integer": r.random() < 0.5,
        "use_deprecated_int96_timestamps": r.random() < 0.3,
    }
    if not options["use_dictionary"] and r.random() < 0.3:
        options["column_encoding"] = {"id": "DELTA_BINARY_PACKED"}
    print(seed, rows, columns, [field.type for field in fields], options)
    path = tmp_path / "a.parquet"
    pq.write_table(pa.Table.from_arrays(list(arrays), schema=pa.schema(fields)), path, **options)
    engine = f"MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = {r.choice([0, 1 << 20])}"
    twins = db.twins(", ".join(columns), engine, "id")
    twins.insert(path, "Parquet")
    assert partload.load(twins.table, path).summary["rows_read"] == rows
    twins.assert_same()


@pytest.mark.parametrize("dictionary", [True, False])
def test_a_bad_value_deep_in_a_row_group_is_placed(db, partload, tmp_path, dictionary):
    small = [300 if i == 20_000 else i % 9 for i in range(30_000)]
    (tmp_path / "in/shop=7").mkdir(parents=True)
    rows = pa.table({"id": range(30_000), "small": small})
    pq.write_table(rows, tmp_path / "in/shop=7/a.parquet", use_dictionary=dictionary)
    table = db.create("t", "id UInt32, small UInt8, shop UInt8")
    message = partload.load(table, "in", code=6).summary["error"]["message"]
    assert "a.parquet row 20001: column small: 300 does not fit UInt8" in message
    assert partload.load("--max-errors=1", table, "in", code=3).summary["rows_rejected"] == 1
    loaded = db.rows("SELECT id, small, shop FROM t ORDER BY id")
    assert loaded == [(i, i % 9, 7) for i in range(30_000) if i != 20_000]
