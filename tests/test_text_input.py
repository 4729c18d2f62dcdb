"""CSV, TSV and JSON, end to end. Python's csv and json modules are the independent readers."""

import csv
import gzip
import io
import json
from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest
from harness import shared_data

NUMBER = "Nullable(Decimal(38, 18))"
TEXT = "Nullable(String)"
FLOAT = "Nullable(Float64)"
INT = "Nullable(Int64)"
BOOL = "Nullable(Bool)"
DAY = "Nullable(Date32)"
TIME = "Nullable(DateTime64(3, 'UTC'))"


def comparable(value, kind):
    """The same for a value of `kind` whether it comes from a file or from the server."""
    if kind.startswith("Array("):
        return tuple(comparable(element, kind[6:-1]) for element in value or [])
    if value in (None, "") or (kind != TEXT and value in ("NA", "nil")):
        return None
    if kind in (DAY, TIME):
        if kind == DAY:
            return datetime.strptime(value, "%Y-%m-%d")
        return datetime.fromisoformat(value.removesuffix("Z"))
    convert = {
        NUMBER: lambda: Decimal(str(value)),
        FLOAT: lambda: repr(float(value)),
        INT: lambda: int(value),
        BOOL: lambda: str(value).lower() == "true",
    }
    return convert.get(kind, lambda: value if isinstance(value, str) else json.dumps(value))()


def create(db, columns):
    return db.create("t", ", ".join(f"`{name}` {kind}" for name, kind in columns.items()))


def tally(rows, columns):
    return Counter(
        tuple(comparable(row.get(name), kind) for name, kind in columns.items()) for row in rows
    )


def stored(db):
    text = db.query(
        "SELECT * FROM t FORMAT JSONEachRow",
        output_format_json_quote_denormals=1,
        output_format_json_quote_decimals=1,
        output_format_json_quote_64bit_integers=0,
    )
    return [json.loads(line) for line in text.split("\n") if line]


def csv_rows(path, names=None):
    text = path.read_bytes().decode()
    delimiter = max(",|\t", key=text.split("\n")[0].count)
    rows = csv.DictReader(io.StringIO(text, newline=""), names, delimiter=delimiter)
    return [{name.strip(): value for name, value in row.items()} for row in rows]


def json_rows(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines()]


def flattened(row, prefix=""):
    flat = {}
    for name, value in row.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {}
        flat[prefix + name] = value
    return flat


def shared(*patterns):
    found = [sorted(shared_data().glob(pattern)) for pattern in patterns]
    assert all(found), patterns
    return [path for paths in found for path in paths]


@pytest.mark.long
def test_shared_files_with_headers(db, partload):
    paths = shared(
        "csv-spectrum/csvs/*.csv",
        "real/*.?sv",
        "parquet-testing/*.csv",
        "arrow-rs/csv/*null_test.csv",
        "arrow-rs/csv/various_types.csv",
        "arrow-rs/csv/uk_cities_with_headers.csv",
    )
    rows = [row for path in paths for row in csv_rows(path)]
    columns = {name: TEXT for row in rows for name in row}
    columns |= {name: INT for name in columns if name.startswith("bitwidth") or "_sk" in name}
    columns |= dict.fromkeys(["latitude", "longitude", "rate", "temp_min", "lat", "lng"], NUMBER)
    columns |= dict.fromkeys(["temp", "wind_speed", "wind_gust", "pressure", "c_float"], FLOAT)
    columns |= {"c_int": INT, "wind_dir": INT, "c_bool": BOOL, "date": DAY, "c_date": DAY}
    columns |= {"time_hour": TIME, "c_datetime": TIME}

    partload.load(create(db, columns), *paths)

    assert tally(stored(db), columns) == tally(rows, columns)


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["uk_cities", "decimal_test"], {"city": TEXT, "lat": NUMBER, "lng": FLOAT}),
        (["scientific_notation_test"], {"number": NUMBER, "spelling": TEXT}),
    ],
)
def test_shared_files_without_headers(db, partload, names, columns):
    paths = shared(*(f"arrow-rs/csv/{name}.csv" for name in names))
    partload.load(create(db, columns), *paths)
    rows = [row for path in paths for row in csv_rows(path, list(columns))]
    # One file has a space after every comma.
    rows = [{name: value.lstrip() for name, value in row.items()} for row in rows]
    assert tally(stored(db), columns) == tally(rows, columns)


@pytest.mark.parametrize(
    ("pattern", "columns"),
    [
        (
            "basic*",
            {"a": INT, "b": FLOAT, "c": BOOL, "d": TEXT, "e": TEXT, "f": NUMBER, "g": TIME}
            | {"h": FLOAT},
        ),
        ("list_*", {"machine": TEXT, "events": f"Array({TEXT})"}),
        ("mixed_*", {"a": INT, "b": TEXT, "c": TEXT, "d": TEXT}),
        ("arrays*", {"a": INT, "b": f"Array({FLOAT})", "c": f"Array({BOOL})", "d": TEXT}),
    ],
)
def test_shared_json_lines(db, partload, pattern, columns):
    paths = shared(f"arrow-rs/jsonl/{pattern}")
    partload.load(create(db, columns), *paths)
    rows = [row for path in paths for row in json_rows(path)]
    assert tally(stored(db), columns) == tally(rows, columns)


def test_shared_nested_json(db, partload):
    (nulls,) = shared("arrow-rs/jsonl/nested_with_nulls.json")
    (structs,) = shared("arrow-rs/jsonl/nested_structs.json")
    (quakes,) = shared("real/earthquakes.jsonl")
    columns = {"a.b": BOOL, "a.c.d": TEXT, "b": FLOAT, "c": BOOL, "d.d1": DAY}
    columns |= {"d.d2": f"Array({INT})", "id": TEXT, "properties.mag": FLOAT}
    columns |= {"properties.place": TEXT, "geometry.coordinates": f"Array({FLOAT})"}
    table = create(db, columns)

    for path in (nulls, structs):
        refused = partload.load(table, path, code=6)
        assert 'line 4: "1" is not an object' in refused.summary["error"]["message"]

    partload.load(table, nulls, structs, quakes, "--skip-unknown-columns", "--max-errors=2", code=3)
    rows = json_rows(nulls)[:3] + json_rows(structs)[:3] + json_rows(quakes)
    assert tally(stored(db), columns) == tally(map(flattened, rows), columns)


def test_shared_json_arrays(db, partload):
    paths = shared("csv-spectrum/json/*.json")
    rows = [row for path in paths for row in json.loads(path.read_text())]
    columns = {name: TEXT for row in rows for name in row}
    partload.load(create(db, columns), *paths)
    assert tally(stored(db), columns) == tally(rows, columns)


HEADER = ["day", "town", "note", "rain", "visitors", "open"]
ROWS = [
    ["2024-02-01", "Zürich", 'said "yes"; left, twice', "1.5", "1200", "true"],
    ["2024-02-13", "NA", " two\nlines\tand C:\\temp ", "-0.25", "", "false"],
    ["2024-12-31", "Köln", "€5", "1234.125", "7", "true"],
]
SAVED = {"day": DAY, "town": TEXT, "note": TEXT, "rain": NUMBER, "visitors": INT, "open": BOOL}


def saved(rows=None, above=(HEADER,), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([*above, *(rows or ROWS)])
    return text.getvalue()


def respelt(**changes):
    return [
        [changes.get(name, str)(value) for name, value in zip(HEADER, row, strict=True)]
        for row in ROWS
    ]


def day_as(pattern):
    return lambda day: datetime.fromisoformat(day).strftime(pattern)


def ways_to_save():
    german = respelt(day=day_as("%d.%m.%Y"), rain=lambda rain: rain.replace(".", ","))
    american = respelt(
        day=day_as("%-m/%-d/%Y"),
        rain=lambda rain: f"{Decimal(rain):,}",
        visitors=lambda count: f"{int(count):,}" if count else "N/A",
        open=str.upper,
    )
    objects = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t"})
    return {
        "plain": saved(),
        "no-header": saved(above=[]),
        "no-last-newline": saved().rstrip("\n"),
        "windows": saved(lineterminator="\r\n").encode("utf-8-sig"),
        "old-mac": saved(lineterminator="\r", quoting=csv.QUOTE_ALL),
        "bars": saved(delimiter="|"),
        "spreadsheet-tabs": saved(delimiter="\t"),
        "unicode-text": saved(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
        "big-endian": saved().encode("utf-16-be"),
        "escaped-tabs": "".join("\t".join(v.translate(escapes) for v in r) + "\n" for r in ROWS),
        "spark": saved(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
        "german": saved(german, delimiter=";"),
        "american": saved(american),
        "title": saved(above=[["Visits, 2024"], [], ["", "", ""], HEADER]),
        "empty-rows": saved([[], ROWS[0], [""] * 6, *ROWS[1:], []]),
        "spare-columns": saved([[*row, "", ""] for row in ROWS], above=[[*HEADER, "", ""]]),
        "shuffled": saved(
            [r[::-1] for r in ROWS], above=[[f" {h.upper()} " for h in HEADER[::-1]]]
        ),
        "json-lines": "".join(json.dumps(row) + "\r\n" for row in objects),
        "json-array": json.dumps(objects, indent=2, ensure_ascii=False).encode("utf-16"),
    }


def test_the_ways_people_save_a_file(db, partload, tmp_path):
    ways = ways_to_save()
    for way, data in ways.items():
        path = tmp_path / "in" / f"way={way}" / "visits.txt"
        path.parent.mkdir(parents=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    columns = SAVED | {"way": TEXT}

    result = partload.run("load", create(db, columns), "in")

    rows = [dict(zip(columns, [*row, way], strict=True)) for row in ROWS for way in ways]
    assert tally(stored(db), columns) == tally(rows, columns)
    assert "semicolons, decimal commas, day first, header" in result.output


@pytest.mark.parametrize(
    ("data", "code", "words", "flag"),
    [
        (saved(ROWS[:1]).encode("cp1252"), 6, "line 2: column town", "--encoding=windows-1252"),
        (saved(respelt(day=day_as("%d/%m/%Y"))[:1]), 6, '"01/02/2024"', "--date-format=%d/%m/%Y"),
        (saved([[*ROWS[0][:3], "1,500", *ROWS[0][4:]]]), 6, '"1,500"', "--decimal=,"),
        (
            saved([[*ROWS[0], "x"]], above=[[*HEADER, "visitor"]]),
            4,
            "did you mean visitors?",
            "--skip-unknown-columns",
        ),
    ],
    ids=["encoding", "date", "decimal", "column"],
)
def test_a_refusal_names_the_flag_that_settles_it(db, partload, tmp_path, data, code, words, flag):
    (tmp_path / "in.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    table = create(db, SAVED)

    refused = partload.run("load", table, "in.csv", code=code)
    assert words in refused.output
    assert flag.split("=")[0] in refused.output
    assert stored(db) == []

    partload.load(table, "in.csv", flag)
    assert tally(stored(db), SAVED) == tally([dict(zip(HEADER, ROWS[0], strict=True))], SAVED)


@pytest.mark.parametrize("form", ["CSV", "TSV", "JSONEachRow"])
def test_every_kind_of_type_loads_as_an_insert_does(db, partload, tmp_path, form):
    values = {
        "k UInt32": "number",
        "wide Int256": "-toInt256(number) * 1000000000000000000 * 1000000000000000000",
        "price Nullable(Decimal(38, 4))": "if(number % 3 = 0, NULL, number / 8)",
        "tag LowCardinality(Nullable(String))": "if(number % 4 = 0, NULL, 'a\"\\\\\\n\\t''')",
        "small LowCardinality(FixedString(2))": "toString(number % 20)",
        "level Enum8('lo' = -1, 'hi' = 5)": "if(number % 2, 'lo', 'hi')",
        "at DateTime64(6, 'Europe/Berlin')": "1729980000 + number * 600.25",
        "id UUID": "reinterpretAsUUID(MD5(toString(number)))",
        "ip IPv6": "MD5(toString(number))",
        "m Map(LowCardinality(String), Array(Nullable(Date)))": "map('''', [toDate(number), NULL])",
        "pair Tuple(a Int8, b Tuple(String, Float32))": "(number % 100, ('x,\\n', number / 3))",
        "`n.a` Array(UInt16)": "range(number % 3)",
        "`n.b` Array(String)": "arrayMap(x -> '\\\\', range(number % 3))",
        "place Polygon": "[[(number, 1.5)]]",
        "total SimpleAggregateFunction(sum, UInt64)": "number",
        "doc JSON(n UInt8)": """concat('{"n":', toString(number % 200), ',"o":{"s":"a\\\\nb"}}')""",
        "any Variant(Array(String), String, UInt64)": (
            "multiIf(number % 3 = 0, '7', number % 3 = 1, '[''a\\\\nb'']', 'text')"
        ),
        "loose Dynamic": "toInt64(number)",
    }
    twins = db.twins(", ".join(values))
    db.query(f"CREATE TABLE source ({', '.join(values)}) ENGINE = Memory")
    db.query(f"INSERT INTO source SELECT {', '.join(values.values())} FROM numbers(300)")
    path = tmp_path / "data"
    path.write_bytes(db.query_bytes(f"SELECT * FROM source FORMAT {form}"))

    twins.insert(path, form)
    partload.load(twins.table, path)

    twins.assert_same()


def test_missing_values_take_defaults_as_in_an_insert(db, partload, tmp_path):
    twins = db.twins(
        "k Int8, n Int32 DEFAULT k * 2, s String DEFAULT 'x', m Nullable(Int8) DEFAULT 7, d Date"
    )
    inputs = {
        "CSV": '1,,,,\n2,\\N,\\N,\\N,2024-01-02\n3,0,"",0,\n',
        "TSV": "4\t\\N\t\t\\N\t2024-01-02\n",
        "JSONEachRow": '{"k":5}\n{"k":6,"n":null,"s":null,"m":null}\n{"k":7,"s":"","d":19000}\n',
    }
    for form, text in inputs.items():
        (tmp_path / form).write_text(text)
        twins.insert(text, form)

    partload.load(twins.table, *inputs)

    twins.assert_same()


def test_one_file_is_split_between_quoted_line_ends(db, partload, tmp_path):
    twins = db.twins("k UInt32, s String")
    text = "k,s\n" + "".join(f'{k},"a\n{k},""b""\n{"c" * (k % 90)}"\n' for k in range(40000))
    (tmp_path / "in.csv").write_text(text + "-1,last\n")
    flags = ["--threads=2", "--batch-size=512KiB"]

    refused = partload.load(twins.table, "in.csv", *flags, code=6)
    assert 'in.csv line 120002: column k: "-1"' in refused.summary["error"]["message"]
    assert twins.count() == 0

    (tmp_path / "in.csv").write_text(text)
    twins.insert(text)
    partload.load(twins.table, "in.csv", *flags)
    twins.assert_same()


def test_rows_of_nulls_are_kept_on_request(db, partload, tmp_path):
    twins = db.twins("a Nullable(Int8), b Nullable(String), c Int8 DEFAULT 7")
    text = "a,b,c\n,,\n1,x,2\n,,\n"
    (tmp_path / "a.csv").write_text(text + "\n")
    twins.insert(text)
    assert partload.load("--keep-empty-rows", twins.table, "a.csv").summary["rows_read"] == 3
    twins.assert_same()
