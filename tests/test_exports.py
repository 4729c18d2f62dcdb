"""What other systems export loads exactly, and the advice in a refusal works."""

import json
import re
import shlex

import pandas as pd
import pytest

AWKWARD = ["tab\there", "two\nlines", 'say "hi"', "C:\\temp\\new", "a,b|c", "it's", "", None]


def avro_long(number):
    number = (number << 1) ^ (number >> 63)
    data = b""
    while number >= 0x80:
        data += bytes([number & 0x7F | 0x80])
        number >>= 7
    return data + bytes([number])


def avro(fields, row):
    """A file of one row, which is encoded already."""
    fields = [{"name": name, "type": kind} for name, kind in fields.items()]
    schema = json.dumps({"type": "record", "name": "r", "fields": fields}).encode()
    header = avro_long(1) + avro_long(11) + b"avro.schema" + avro_long(len(schema)) + schema
    marker = bytes(range(16))
    return b"Obj\1" + header + b"\0" + marker + avro_long(1) + avro_long(len(row)) + row + marker


def test_avro_times_keep_their_units(db, partload, tmp_path):
    def logical(name, base="long"):
        return {"type": base, "logicalType": name}

    millis, moment = 1704164645123, "2024-01-02 03:04:05.123000"
    local = logical("local-timestamp-millis")
    record = {"type": "record", "name": "inner", "fields": [{"name": "at", "type": local}]}
    one, nanos, time = avro_long(millis), avro_long(millis * 10**6), "DateTime64(6)"
    columns = {  # Avro's type, its bytes, the column's type, the value.
        "a": (local, one, time, moment),
        "b": (["null", logical("timestamp-nanos")], b"\2" + nanos, time, moment),
        "c": ({"type": "long", "connect.name": "io.debezium.time.Timestamp"}, one, time, moment),
        "d": ({"type": "array", "items": local}, b"\2" + one + b"\0", f"Array({time})", [moment]),
        "e": (record, one, f"Tuple(at {time})", {"at": moment}),
        "f": ("inner", one, f"Tuple(at {time})", {"at": moment}),
        "g": (logical("time-millis", "int"), avro_long(3723004), "Time64(6)", "01:02:03.004000"),
        "h": (logical("time-micros"), avro_long(3723000000), "Time", "01:02:03"),
        "i": (local, one, "UInt64", millis),
        "j": (logical("time-millis", "int"), avro_long(3723004), "Int32", 3723004),
        "k": ({"type": "fixed", "name": "u", "size": 8}, b"12345678", "UInt64", 0x3837363534333231),
        "l": ({"type": "int", "connect.name": "io.debezium.time.Date"}, b"\2", "DateTime",
              "1970-01-02 00:00:00"),
        "m": (local, one, "Float64", millis),
    }  # fmt: skip
    kinds, values, types, expected = zip(*columns.values(), strict=True)
    (tmp_path / "in").write_bytes(avro(dict(zip(columns, kinds, strict=True)), b"".join(values)))
    table = db.create("t", ", ".join(map(" ".join, zip(columns, types, strict=True))))
    partload.load(table, "in")
    assert db.rows("SELECT * FROM t") == [expected]


@pytest.mark.long
def test_what_pandas_writes_by_default(db, partload, tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 4], "s": ["a", "b", "c"], "tags": None}, index=[7, 3, 4])
    (tmp_path / "in").mkdir()
    frame.to_csv(tmp_path / "in/a.csv")
    frame.drop(columns="tags").to_parquet(tmp_path / "in/b.parquet")
    for orient in ("records", "split"):
        frame.to_json(tmp_path / f"in/{orient}.json", orient=orient)
    partload.load(db.create("t", "id UInt8, s String, tags Array(String)"), "in")
    expected = [(1, "a", []), (2, "b", []), (4, "c", [])]
    assert db.rows("SELECT * FROM t ORDER BY id") == sorted(expected * 4)


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


@pytest.mark.long
@pytest.mark.parametrize("options", ["FORMAT text", "FORMAT csv, HEADER"])
def test_postgres_copy(db, partload, postgres, tmp_path, options):
    texts = ", ".join(map(literal, AWKWARD))
    select = f"""SELECT id, s, id % 2 = 0 AS even, ARRAY[s, 'NULL'] AS texts,
        ARRAY[[id, NULL]] AS grid, ARRAY[timestamptz '2024-01-02 03:04:05+01'] AS times
        FROM unnest(ARRAY[{texts}]) WITH ORDINALITY AS u(s, id)"""
    (tmp_path / "in").write_text(postgres.query(f"COPY ({select}) TO STDOUT ({options})"))
    columns = "id UInt8, s Nullable(String), even UInt8, texts Array(Nullable(String)), "
    columns += "grid Array(Array(Nullable(Int8))), times Array(DateTime)"
    partload.load(db.create("t", columns), "in")
    assert db.rows("SELECT * FROM t ORDER BY id") == [
        (n, s, 1 - n % 2, [s, "NULL"], [[n, None]], ["2024-01-02 02:04:05"])
        for n, s in enumerate(AWKWARD, 1)
    ]


@pytest.mark.long
def test_mysql_outfile(db, partload, mariadb, tmp_path):
    rows = list(enumerate(AWKWARD))
    select = " UNION ALL ".join(f"SELECT {n}, {literal(s)}" for n, s in rows).replace("\\", "\\\\")
    styles = ["", "FIELDS TERMINATED BY ','", "FIELDS TERMINATED BY '|'"]
    styles += [f"{styles[1]} {how} ENCLOSED BY '\"'" for how in ("", "OPTIONALLY")]
    paths = [mariadb.folder / f"outfile-{n}.txt" for n in range(len(styles))]
    for path, style in zip(paths, styles, strict=True):
        mariadb.query(f"SELECT * FROM ({select}) u INTO OUTFILE '{path}' {style}")
    partload.load(db.create("t", "id UInt8, s Nullable(String)"), *paths)
    assert db.rows("SELECT * FROM t ORDER BY id") == [row for row in rows for _ in styles]


NOTES = "id UInt32, s String"
SALES = "s String, n UInt32"
# The columns, the input, the flags that its refusal names, and the last row once they are passed.
ADVICE = {
    "path": (NOTES, "1\t\\\\nas\\temp\n", "--escape double", (1, "\\\\nas\\temp")),
    "escapes": (NOTES, "1\tC:\\temp\n", "--format TSV", (1, "C:\temp")),
    "late-quote": (NOTES, '1,"a"\n' * 12000 + '2,"\\"b\\""\n', "--escape backslash", (2, '"b"')),
    "late-bar": (NOTES, "1|a\n" * 18000 + "2|b\\|c\n", "--format TSV --delimiter '|'", (2, "b|c")),
    "comma": ("x Float64, y Float64", "1.234;2\n" * 9000 + "1;2,5\n", "--decimal ,", (1234, 2)),
    "totals-as-data": (SALES, "A,1\n" * 18000 + "Total,9\n", "--skip-lines 0", ("Total", 9)),
    "totals-aside": (SALES, "A,1\n" * 18000 + "Total,9\n", "--max-errors 1", ("A", 1)),
    "bad-value": (NOTES, "-1,a\n2,b\n", "--max-errors 100 --rejects rejects/", (2, "b")),
    "unnamed": (NOTES, "id,,s\n1,x,a\n", "--skip-unknown-columns", (1, "a")),
    "null-element": (
        "n Array(Int8)", '{"n":[1,null]}', "--setting input_format_null_as_default=1", ([1, 0],)),
    "null-tuple": (
        "id Int8, t Tuple(Int8, Int8)", '{"id":1,"t":null}',
        "--setting input_format_null_as_default=1", (1, [0, 0])),
    "day": ("t DateTime", '{"t":20240102}', "--date-format %Y%m%d", ("2024-01-02 00:00:00",)),
}  # fmt: skip


@pytest.mark.long
@pytest.mark.parametrize("case", ADVICE)
def test_the_flags_that_a_refusal_names_load_the_file(db, partload, tmp_path, case):
    columns, text, flags, last = ADVICE[case]
    (tmp_path / "in").write_text(text, newline="")
    table = db.create("t", columns)
    assert flags in partload.run("load", table, "in", code=6).output
    partload.load(table, "in", *shlex.split(flags), code=3 if "--max-errors" in flags else 0)
    assert db.rows("SELECT * FROM t ORDER BY ALL DESC LIMIT 1") == [last]


@pytest.mark.long
def test_advice_about_the_table_and_the_header_works(db, partload, tmp_path):
    (tmp_path / "null").write_text('{"id":1,"n":null}')
    refusal = partload.run("load", db.create("t", "id Int8, n Int8"), "null", code=6).output
    assert "make the type Nullable, or give the column a DEFAULT" in refusal
    for name, kind, value in [("a", "Nullable(Int8)", None), ("b", "Int8 DEFAULT 7", 7)]:
        partload.load(db.create(name, f"id Int8, n {kind}"), "null")
        assert db.rows(f"SELECT * FROM {name}") == [(1, value)]

    (tmp_path / "header").write_text("key,amount\n1,2\n")
    refusal = partload.run("load", f"{db}.t", "header", code=None).output
    assert "--columns" in refusal
    partload.load(f"{db}.t", "header", "--header", "yes", "--columns", "id,n")
    assert db.rows("SELECT * FROM t") == [(1, 2)]


@pytest.mark.long
def test_advice_that_cannot_help_is_not_given(db, partload, tmp_path):
    table = db.create("t", "id UInt8, s String, CONSTRAINT small CHECK id < 9")
    for name, data, flags in [
        ("bad-value", b"300,a\n", ["--replace-partitions"]),
        ("constraint", b"9,a\n", []),
        ("damaged.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\3\xff\xff\xff\xff", []),
        ("hadoop.snappy", b"\0\0\0\4\0\0\0\6\4\0141,a\n", []),
    ]:
        (tmp_path / name).write_bytes(data)
        refusal = partload.run("load", table, name, *flags, code=6).output
        assert not re.search("--max-errors|--header|--encoding", refusal), refusal


@pytest.mark.long
def test_the_check_counts_only_the_keys_that_json_has(db, partload, tmp_path):
    (tmp_path / "in").write_text('{"id":1}\n')
    assert "1 of 2 matched" in partload.run("load", db.create("t", NOTES), "in", "--dry-run").output
