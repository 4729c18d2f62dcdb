"""--round. Python's decimal module says what each value should become."""

import random
from decimal import ROUND_HALF_UP, Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

EDGES = ["2.675", "-2.675", "9.995", "-9.9951", "0.004", "-0.005", "0.5", "-0.5", "1e-7", "12.5"]


@pytest.mark.parametrize(
    "kind",
    [
        "text",
        "double",
        *(pytest.param(kind, marks=pytest.mark.long) for kind in ("decimal", "string")),
    ],
)
def test_halves_go_away_from_zero_and_changes_are_counted(db, partload, tmp_path, kind):
    dice = random.Random(18)
    texts = EDGES + [
        str(dice.randrange(-(10**6), 10**6) / 10 ** dice.randrange(5)) for _ in range(300)
    ]
    values = [Decimal(text) for text in texts]
    columns = "id UInt16, cents Nullable(Decimal(9, 2)), whole Int32, list Array(Decimal(38, 1))"
    table = db.create("t", columns)
    if kind == "text":
        lines = [f'{i},{text},{text},"[{text},1,{text}]"\n' for i, text in enumerate(texts)]
        (tmp_path / "in").write_text("id,cents,whole,list\n" + "".join(lines))
    else:
        type_, convert = {
            "double": (pa.float64(), float),
            "decimal": (pa.decimal128(18, 7), Decimal),
            "string": (pa.string(), str),
        }[kind]
        plain = pa.array(map(convert, texts), type_)
        lists = pa.array([[convert(t), convert(1), convert(t)] for t in texts], pa.list_(type_))
        data = {"id": range(len(texts)), "cents": plain, "whole": plain, "list": lists}
        pq.write_table(pa.table(data), tmp_path / "in")
    summary = partload.load("--round", table, "in").summary

    steps = [Decimal(step) for step in ("0.01", "1", "0.1", "0.1")]
    expected = [[value.quantize(step, ROUND_HALF_UP) for step in steps] for value in values]
    loaded = db.query("SELECT cents, whole, list[1], list[3] FROM t ORDER BY id FORMAT TSV")
    assert [list(map(Decimal, line.split())) for line in loaded.splitlines()] == expected
    changed = sum(new != old for old, row in zip(values, expected, strict=True) for new in row)
    assert summary["values_rounded"] == changed


@pytest.mark.parametrize("format", ["CSV", pytest.param("Parquet", marks=pytest.mark.long)])
def test_times_overflow_and_rows_that_are_left_out(db, partload, tmp_path, format):
    table = db.create("t", "id UInt8, at DateTime64(1, 'UTC'), price Decimal(3, 1)")
    rows = """(1, '2024-12-31 23:59:59.950', 1), (2, '1969-01-01 00:00:00.250', 99.94),
        (3, '2024-01-01 00:00:00.010', 99.95), (4, '2024-01-01 00:00:00.010', 0.01)"""
    structure = "id UInt8, at DateTime64(3, \\'UTC\\'), price Decimal(9, 2)"
    select = f"SELECT * FROM values('{structure}', {rows}) FORMAT {format}"
    (tmp_path / "in").write_bytes(db.query_bytes(select))
    assert "column at" in partload.load(table, "in", code=6).output

    result = partload.run(
        "load", "--round", "--max-errors=1", "--where=id < 4", table, "in", code=3
    )
    assert "Read 4, rejected 1, filtered out 1. Rounded 3 values." in result.stdout
    assert db.rows("SELECT toString(at), toString(price) FROM t ORDER BY id") == [
        ("2025-01-01 00:00:00.0", "1"),
        ("1969-01-01 00:00:00.3", "99.9"),
    ]
