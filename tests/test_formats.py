"""Each format and compression loads as INSERT loads it, and changes no value silently."""

import bz2
import csv
import gzip
import io
import lzma
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

COLUMNS = """
    id Int64, small UInt8, price Decimal(18, 2), ratio Float64, name LowCardinality(String),
    note Nullable(String), day Date, at DateTime64(3, 'Asia/Tokyo'), flag Bool,
    tags Array(Nullable(Int16)), sizes Map(String, UInt32), pair Tuple(a Int32, b String)
"""
ROWS = """
    SELECT toInt64(number) - 50 AS id, toInt32(number % 256) AS small,
        toDecimal64(number / 4, 2) AS price, number / 7 AS ratio, toString(number % 3) AS name,
        if(number % 2, NULL, 'ü') AS note, toDate32('2024-02-27') + number AS day,
        toDateTime64('2024-03-10 06:30:00.125', 3, 'UTC') + number AS at,
        toBool(number % 2) AS flag, [toInt32(number), NULL] AS tags,
        map('k', toInt64(number)) AS sizes, CAST((number, 'x'), 'Tuple(a Int32, b String)') AS pair
    FROM numbers({start}, 100)
"""
TYPED = ("Parquet", "ORC", "Arrow", "ArrowStream", "Avro", "Native")
COMPRESSORS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}


def encode(table, format):
    """`table` as pyarrow writes it."""
    sink = io.BytesIO()
    if format == "Parquet":
        pq.write_table(table, sink, row_group_size=2)
    elif format == "ORC":
        pyarrow.orc.write_table(table, sink)
    else:
        writer = pa.ipc.new_file if format == "Arrow" else pa.ipc.new_stream
        with writer(sink, table.schema) as stream:
            stream.write_table(table, max_chunksize=2)
    return sink.getvalue()


def test_every_format_and_compression_is_known_by_content(db, partload, tmp_path):
    t = db.twins(COLUMNS, "MergeTree PARTITION BY toYear(day) ORDER BY id", "id")
    (tmp_path / "in").mkdir()
    formats = [*TYPED, "TSVWithNames", "JSONEachRow"]
    cases = [(format, bytes) for format in formats]
    cases += zip(formats, [*COMPRESSORS.values()] * 2, strict=False)
    cases += [("TSVWithNames", compress) for compress in COMPRESSORS.values()]
    for number, (format, compress) in enumerate(cases):
        select = ROWS.format(start=number * 100)
        data = db.query_bytes(f"{select} FORMAT {format}", date_time_output_format="iso")
        # Two members, as parallel compressors write them.
        (tmp_path / f"in/{number}.dat").write_bytes(compress(data[:999]) + compress(data[999:]))
        t.insert(data, format)
    partload.load(t.table, "in")
    t.assert_same()
    partload.assert_clean(db)


@pytest.mark.parametrize("format", ["Parquet", "ArrowStream", "Native", "CSVWithNames"])
def test_standard_input(db, partload, format):
    t = db.twins("n UInt32, s String")
    data = db.query_bytes(f"SELECT number n, hex(n) s FROM numbers(200000) FORMAT {format}")
    partload.load(t.table, "-", input=gzip.compress(data, 1) if "CSV" in format else data)
    t.insert(data, format)
    assert db.rows("SELECT count(), sum(cityHash64(*)) FROM t") == db.rows(
        "SELECT count(), sum(cityHash64(*)) FROM t_twin"
    )


@pytest.mark.parametrize("format", ["Parquet", "ORC", "Arrow", "ArrowStream"])
def test_values_that_do_not_fit_are_rejected_at_any_depth(db, partload, tmp_path, format):
    good = {
        "n": (1, pa.int64(), "UInt8"),
        "price": (Decimal("1.250"), pa.decimal128(10, 3), "Decimal(5, 2)"),
        "day": (date(2024, 2, 29), pa.date32(), "Date32"),
        "at": (1_000, pa.timestamp("ms", "UTC"), "DateTime"),
        "days": ([date(2024, 1, 1)], pa.list_(pa.date32()), "Array(Date)"),
        "sizes": (
            [("k", [1])],
            pa.map_(pa.string(), pa.list_(pa.int64())),
            "Map(String, Array(Int8))",
        ),
        "pair": ({"a": 1}, pa.struct([pa.field("a", pa.int64(), False)]), "Tuple(a UInt8)"),
        "text": ("2024-02-29", pa.string(), "Date"),
        "taken": (None, pa.int64(), "UInt8 DEFAULT n + 6"),
    }
    bad = [
        ("n", 300, "300"),
        ("n", -1, "-1"),
        ("n", None, "NULL"),
        ("price", Decimal("1.255"), "1.255"),
        ("day", date(9999, 12, 31), '"9999-12-31"'),
        ("at", 1_500, '"1970-01-01T00:00:01.5'),
        ("days", [date(1969, 12, 31)], '["1969-12-31"]'),
        ("sizes", [("k", [128])], '{"k":[128]}'),
        ("pair", {"a": 256}, '{"a":256}'),
        ("pair", None, '{"a":null}'),
        ("text", "2024-02-30", '"2024-02-30"'),
    ]
    first = {name: value for name, (value, _, _) in good.items()}
    rows = [first, *(first | {name: value} for name, value, _ in bad), first]
    schema = pa.schema([(name, arrow) for name, (_, arrow, _) in good.items()])
    (tmp_path / "in").write_bytes(encode(pa.Table.from_pylist(rows, schema), format))
    table = db.create("t", ", ".join(f"{name} {kind}" for name, (_, _, kind) in good.items()))

    assert "in row 2: column n: 300 does not fit UInt8" in partload.load(table, "in", code=6).output
    partload.load(table, "in", "--max-errors", len(bad), "--rejects", "bad", code=3)
    row = "1\t1.25\t2024-02-29\t1970-01-01 00:00:01\t['2024-01-01']\t{'k':[1]}\t(1)\t2024-02-29\t7"
    assert db.query("SELECT * FROM t") == f"{row}\n{row}"
    (reasons,) = tmp_path.glob("bad/_reasons/*")
    for number, (line, case) in enumerate(zip(reasons.read_text().splitlines(), bad, strict=True)):
        assert line.startswith(f"in row {number + 2}: column {case[0]}: {case[2]}")


# For each type: strings that load, and strings that are refused.
STRINGS = {
    "UInt8": (["255", " +007 ", "1.0", "1e2", ""], ["256", "-1", "1.5", "x", "NA"]),
    "Nullable(Int64)": (["1 234", "", "NA", "null"], ["9223372036854775808", "\\N"]),
    "Int8 DEFAULT 7": (["", "N/A", "-128"], ["128"]),
    "Decimal(6, 2)": (["-.5", "1.500", "1,234.5"], ["1.505", "10000"]),
    "Float32": (["0.1", "-inf", "NaN"], ["1e39", "1e-999", "1x"]),
    "Bool": (["enabled", "OFF", "1"], ["2"]),
    "Date": (["13.01.2024", "20240229", "Jan 5, 2024"], ["2024-02-30", "2200-01-01"]),
    "Date32": (["1900-01-01", "2299-12-31"], ["2500-01-01", "2024-01-01 10:00:00"]),
    "DateTime('America/New_York')": (["2024-03-10 02:30:00", "1705158240"], ["2200-01-01"]),
    "DateTime64(3)": (["2500-01-01 00:00:00.5", "0001-01-01"], ["2024-01-01 00:00:00.0001"]),
    "DateTime64(9)": (["2262-04-11 00:00:00"], ["2500-01-01 00:00:00"]),
    "Enum8('a' = 1, 'b' = 2)": (["a", "2"], ["c", ""]),
    "FixedString(2)": (["a", ""], ["abc"]),
    "UUID": (["{00000000-0000-0000-0000-000000000001}"], ["x"]),
    "IPv6": (["1.2.3.4", "::1"], ["1.2.3.256"]),
    "Array(UInt8)": (["[1, 255]", ""], ["[300]", "[1", "[NULL]"]),
    "Map(String, Date)": (['{"k": "2024-01-13"}'], ["{'k': 'x'}"]),
    "Tuple(a_b Int8, c String)": (["(1, 'x')", '{"A b": 1}'], ['{"z": 1}']),
    "JSON(a UInt8)": (['{"a": 1, "b": "x"}'], ['{"a": 300}', "[1]"]),
}


def test_a_string_means_the_same_in_csv_and_in_parquet(db, partload, tmp_path):
    usual = {f"Value {i}": good[0] for i, (good, _) in enumerate(STRINGS.values())}
    rows, refused = [], []
    for name, (good, bad) in zip(usual, STRINGS.values(), strict=True):
        rows += [usual | {name: text} for text in good + bad]
        refused += range(len(rows) - len(bad), len(rows))
    rows = [{"Order Id": str(number)} | row for number, row in enumerate(rows)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "parquet.in")
    with (tmp_path / "csv.in").open("w") as file:
        writer = csv.DictWriter(file, rows[0], quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)

    columns = "order_id UInt8, " + ", ".join(f"value_{i} {kind}" for i, kind in enumerate(STRINGS))
    outcomes = []
    for name in ("csv", "parquet"):
        flags = ("--max-errors", len(rows), "--rejects", name)
        partload.load(db.create(name, columns), f"{name}.in", *flags, code=3)
        (reasons,) = tmp_path.glob(f"{name}/_reasons/*")
        loaded = db.rows(f"SELECT * FROM {name} ORDER BY order_id")
        assert [row[0] for row in loaded] == [n for n in range(len(rows)) if n not in refused]
        outcomes.append((loaded, [r.split(": ", 1)[1] for r in reasons.read_text().splitlines()]))
    assert outcomes[0] == outcomes[1]


def test_far_years_load_as_insert_loads_them(db, partload, tmp_path):
    t = db.twins("utc DateTime64(3), zoned DateTime64(6, 'Europe/Berlin')")
    times = ["0001-01-01", "1582-10-10", "1850-07-01", "2500-07-01", "9999-12-31"]
    (tmp_path / "in").write_text("".join(f"{day} 12:00:00.5,{day} 12:00:00\n" for day in times))
    partload.load(t.table, "in")
    t.insert(tmp_path / "in", "CSV")
    t.assert_same()


def test_what_only_arrow_has(db, partload, tmp_path):
    def batch(names):
        return pa.table({
            "name": pa.array(names).dictionary_encode(),
            "wide_day": pa.array([date(1950, 1, 1), date(2200, 1, 1)], pa.date64()),
            "nothing": pa.nulls(2),
            "zoned": pa.array([[1_000_001]] * 2, pa.large_list(pa.timestamp("us", "Asia/Tokyo"))),
            "took": pa.array([5, 5], pa.duration("ms")),
        })  # fmt: skip

    (tmp_path / "1").write_bytes(encode(batch(["a", "b"]), "Arrow"))
    # The second batch replaces the dictionary.
    both = pa.concat_tables([batch(["c", "d"]), batch(["e", "f"])])
    (tmp_path / "2").write_bytes(encode(both, "ArrowStream"))
    columns = "name String, wide_day Date32, nothing Nullable(Int8), zoned Array(DateTime64(6))"
    partload.load(db.create("t", columns + ", took UInt16"), "1", "2")
    days = ["1950-01-01", "2200-01-01"] * 3
    assert db.rows("SELECT * FROM t ORDER BY name") == [
        (name, day, None, ["1970-01-01 00:00:01.000001"], 5)
        for name, day in zip("abcdef", days, strict=True)
    ]


def test_avro_integers_are_ticks_as_they_are_to_insert(db, partload, tmp_path):
    t = db.twins("at DateTime64(3), ticks Int64")
    select = "SELECT toInt64(1700000000123) at, toDateTime64(1700000000.5, 3) ticks FORMAT Avro"
    (tmp_path / "in").write_bytes(db.query_bytes(select))
    partload.load(t.table, "in")
    t.insert(tmp_path / "in", "Avro")
    t.assert_same()


def test_truncated_files_are_refused(db, partload, tmp_path):
    table = db.create("t", "n UInt64")
    select = "SELECT number n FROM numbers(3000) SETTINGS max_block_size = 1000 FORMAT "
    whole = {format: db.query_bytes(select + format) for format in TYPED}
    whole["gzip"] = gzip.compress(db.query_bytes(select + "CSVWithNames"))
    cut = {name: data[: len(data) * 3 // 4] for name, data in whole.items()}
    cut["no-end-marker"] = whole["ArrowStream"][:-8]
    cut["empty.parquet"] = b""
    for name, data in cut.items():
        (tmp_path / name).write_bytes(data)
        result = partload.load(table, name, "--max-errors", 10, code=6)
        assert f"{name}: " in result.output
        assert "truncated" in result.output
        assert "/proc/" not in result.output
    assert db.value("SELECT count() FROM t") == 0
    partload.assert_clean(db)


def test_row_groups_are_shared_among_batches_in_order(db, partload, tmp_path):
    t = db.twins("key UInt16, n UInt32", "ReplacingMergeTree ORDER BY key", "key")
    numbers = range(100_000)
    rows = pa.table({"n": numbers, "key": [n % 1000 for n in numbers]})
    pq.write_table(rows, tmp_path / "a[1]*{x,y}.parquet", row_group_size=5000)
    db.on_all("SYSTEM STOP MERGES t_local")
    result = partload.load(t.table, "a[1]*{x,y}.parquet", "--batch-size", "400KiB")
    assert result.summary["parts"] > 2 * 3
    t.insert(tmp_path / "a[1]*{x,y}.parquet", "Parquet", input_format_parquet_preserve_order=1)
    t.assert_same(final=True)


def test_a_struct_with_a_string_to_parse_beside_a_variant(db, partload, tmp_path):
    element = "day Date, v Variant(Int64, String), d Dynamic"
    t = db.twins(f"id UInt64, s Tuple({element})")
    row = "CAST(('2024-01-13', 7, 'x'), 'Tuple(day String, v Int64, d String)')"
    select = f"SELECT number AS id, {row} AS s FROM numbers(9)"
    (tmp_path / "a.parquet").write_bytes(db.query_bytes(f"{select} FORMAT Parquet"))
    t.insert_select(select)
    partload.load(t.table, "a.parquet")
    t.assert_same()
