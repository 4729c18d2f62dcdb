"""Apache's sample Parquet files load with the values that pyarrow reads from them."""

import math

import pyarrow as pa
import pyarrow.parquet as pq
from harness import shared_data
from harness.cluster import sql_name

# It has the year 290000, and the engine reads INT96 as nanoseconds, which end in 2262.
TOO_FAR = "int96_from_spark.parquet"


def column_type(arrow):
    if pa.types.is_map(arrow):
        key = column_type(arrow.key_type).removeprefix("Nullable(")[:-1]
        return f"Map({key}, {column_type(arrow.item_type)})"
    if pa.types.is_list(arrow):
        return f"Array({column_type(arrow.value_type)})"
    if pa.types.is_struct(arrow):
        return f"Tuple({columns_of(arrow)})"
    if pa.types.is_integer(arrow):
        name = f"{'U' * pa.types.is_unsigned_integer(arrow)}Int{arrow.bit_width}"
    elif pa.types.is_floating(arrow):
        name = f"Float{max(arrow.bit_width, 32)}"
    elif pa.types.is_decimal(arrow):
        name = f"Decimal({arrow.precision}, {arrow.scale})"
    elif pa.types.is_timestamp(arrow):
        name = "DateTime64(9, 'UTC')"
    else:
        name = "Bool" if pa.types.is_boolean(arrow) else "String"
    return f"Nullable({name})"


def columns_of(fields):
    return ", ".join(f"{sql_name(field.name)} {column_type(field.type)}" for field in fields)


def plain(scalar):
    """The value as ClickHouse can hold it: a NULL list is empty, and a NULL struct is NULLs."""
    kind = scalar.type
    if pa.types.is_map(kind) or pa.types.is_list(kind):
        return [plain(item) for item in scalar.values] if scalar.is_valid else []
    if pa.types.is_struct(kind):
        nulls = [pa.scalar(None, field.type) for field in kind]
        return [plain(item) for item in (scalar.values() if scalar.is_valid else nulls)]
    value = scalar.value if pa.types.is_timestamp(kind) else scalar.as_py()
    if isinstance(value, float):
        return "nan" if math.isnan(value) else value.hex()
    return value.encode() if isinstance(value, str) else value


def test_each_sample_loads_as_pyarrow_reads_it(db, partload, tmp_path):
    paths = sorted(shared_data("parquet-testing").glob("*.parquet"))
    samples = {path: pq.read_table(path) for path in paths if path.name != TOO_FAR}
    assert len(samples) > 30

    # Samples share a table unless their columns clash. A key=value folder tells them apart.
    tables = [{} for _ in samples]
    homes = {}
    for path, sample in samples.items():
        fields = {field.name: column_type(field.type) for field in sample.schema}
        homes[path] = next(n for n, had in enumerate(tables) if had | fields == fields | had)
        tables[homes[path]] |= fields
        link = tmp_path / f"t{homes[path]}/sample={path.name}/data"
        link.parent.mkdir(parents=True)
        link.symlink_to(path)
    for number in set(homes.values()):
        columns = "".join(f"{sql_name(name)} {kind}, " for name, kind in tables[number].items())
        db.query(f"CREATE TABLE t{number} ({columns} sample String) ENGINE = MergeTree ORDER BY ()")
        db.query(f"SYSTEM STOP MERGES t{number}")
        partload.load(f"{db}.t{number}", f"t{number}")

    for path, sample in samples.items():
        reply = db.query_bytes(
            f"SELECT {', '.join(map(sql_name, sample.column_names))} FROM t{homes[path]} "
            f"WHERE sample = '{path.name}' ORDER BY _part, _part_offset FORMAT ArrowStream",
            output_format_arrow_string_as_string=0,
        )
        loaded = pa.ipc.open_stream(reply).read_all()
        for name in sample.column_names:
            assert [*map(plain, loaded[name])] == [*map(plain, sample[name])], (path.name, name)


def test_a_timestamp_past_every_type_is_refused(db, partload):
    table = db.create("t", "a Nullable(DateTime64(6))")
    result = partload.load(table, shared_data("parquet-testing", TOO_FAR), code=6)
    assert TOO_FAR in result.output
    assert "timestamp out of range" in result.output
