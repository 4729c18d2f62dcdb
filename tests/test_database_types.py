"""Each common type of PostgreSQL and MySQL arrives exactly, or is refused."""

import math
import random

import pytest

UTC = "DateTime64(6, 'UTC')"
ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
WIDE = "12345678901234567890.123456789012345678901234567891"

# The source's type and literal, the table's type, and the value as ClickHouse prints it.
POSTGRES = [
    ("smallint", "-32768", "Int16", "-32768"),
    ("integer", "2147483647", "Int32", "2147483647"),
    ("bigint", "-9223372036854775808", "Int64", "-9223372036854775808"),
    ("oid", "4294967295", "UInt32", "4294967295"),
    ("real", "1.2345678", "Float32", "1.2345678"),
    ("double precision", "0.30000000000000004", "Float64", "0.30000000000000004"),
    ("double precision", "'-Infinity'", "Float64", "-inf"),
    ("double precision", "'NaN'", "Float64", "nan"),
    ("numeric(12, 4)", "-0.0001", "Decimal(12, 4)", "-0.0001"),
    ("numeric(50, 30)", WIDE, "Decimal(50, 30)", WIDE),
    ("numeric", "1.5", "Decimal(9, 2)", "1.5"),
    ("boolean", "true", "Bool", "true"),
    ("boolean", "false", "UInt8", "0"),
    ("text", "E'Zoë\\t\\\\N \"q\" '", "String", 'Zoë\t\\N "q" '),
    ("text", "''", "String", ""),
    ("varchar(9)", "'NULL'", "String", "NULL"),
    ("char(4)", "'ab'", "String", "ab  "),
    ("bytea", "'\\x005c7f'", "String", "\0\\\x7f"),
    ("uuid", f"'{ID}'", "UUID", ID),
    ("date", "'1900-01-01'", "Date32", "1900-01-01"),
    ("timestamp", "'2024-03-10 02:30:00.000001'", UTC, "2024-03-10 02:30:00.000001"),
    ("timestamp", "'1969-12-31 23:59:59.5'", UTC, "1969-12-31 23:59:59.500000"),
    ("timestamptz", "'2024-01-02 03:04:05+00'", "DateTime('UTC')", "2024-01-02 03:04:05"),
    ("timestamptz", "'2024-11-03 07:30:00+00'", "DateTime('Asia/Tokyo')", "2024-11-03 16:30:00"),
    ("timestamptz", "'1900-01-02 00:00:00.25+00'", UTC, "1900-01-02 00:00:00.250000"),
    ("time", "'23:59:59.125'", "String", "23:59:59.125"),
    ("timetz", "'01:02:03+05:30'", "String", "01:02:03+05:30"),
    ("interval", "'1 mon 2 days 00:00:03'", "String", "1 mon 2 days 00:00:03"),
    ("json", "'{\"a\":  1}'", "String", '{"a":  1}'),
    ("jsonb", "'{\"a\": [1]}'", "String", '{"a": [1]}'),
    ("inet", "'192.0.2.1'", "IPv4", "192.0.2.1"),
    ("cidr", "'192.0.2.0/24'", "String", "192.0.2.0/24"),
    ("macaddr", "'08:00:2b:01:02:03'", "String", "08:00:2b:01:02:03"),
    ("bit(4)", "B'0101'", "String", "0101"),
    ("money", "1234.5", "String", "$1,234.50"),
    ("point", "'(1,2)'", "String", "(1,2)"),
    ("int4range", "'[1,5)'", "String", "[1,5)"),
    ("mood", "'glad'", "Enum8('sad' = 1, 'glad' = 2)", "glad"),
    ("moment", "'2024-01-02 03:04:05+00'", UTC, "2024-01-02 03:04:05.000000"),
    ("int[]", "'{1,NULL}'", "Array(Nullable(Int32))", "[1,NULL]"),
    ("int[]", "'{}'", "Array(Int32)", "[]"),
    ("int[]", "'{{1,2},{3,4}}'", "Array(Array(Int32))", "[[1,2],[3,4]]"),
    ("int[]", "'[2:3]={7,8}'", "Array(Int32)", "[7,8]"),
    ("text[]", "ARRAY['NULL', NULL, 'a,\"b']", "Array(Nullable(String))", "['NULL',NULL,'a,\"b']"),
    ("boolean[]", "'{t,f}'", "Array(Bool)", "[true,false]"),
    ("float8[]", "'{0.30000000000000004}'", "Array(Float64)", "[0.30000000000000004]"),
    ("numeric(5, 2)[]", "'{1.25}'", "Array(Decimal(5, 2))", "[1.25]"),
    ("uuid[]", f"'{{{ID}}}'", "Array(UUID)", f"['{ID}']"),
    ("date[]", "'{2024-02-01}'", "Array(Date)", "['2024-02-01']"),
    (
        "timestamptz[]",
        "'{2024-01-02 03:04:05+00}'",
        "Array(DateTime('UTC'))",
        "['2024-01-02 03:04:05']",
    ),
]
MYSQL = [
    ("tinyint", "-128", "Int8", "-128"),
    ("boolean", "2", "Int8", "2"),
    ("smallint unsigned", "65535", "UInt16", "65535"),
    ("mediumint", "-8388608", "Int32", "-8388608"),
    ("int(5) unsigned zerofill", "42", "UInt32", "42"),
    ("bigint unsigned", "18446744073709551615", "UInt64", "18446744073709551615"),
    ("float", "1.2345678", "Float32", "1.2345678"),
    ("double", "0.30000000000000004", "Float64", "0.30000000000000004"),
    ("decimal(50, 30)", WIDE, "Decimal(50, 30)", WIDE),
    ("decimal(5, 2)", "-0.01", "Decimal(5, 2)", "-0.01"),
    ("bit(1)", "1", "Bool", "true"),
    ("bit(16)", "258", "UInt16", "258"),
    ("text", "'Zoë 😀\\t\\\\N '", "String", "Zoë 😀\t\\N "),
    ("varchar(9) character set latin1", "'Zoë'", "String", "Zoë"),
    ("varbinary(9)", "x'005c7f00'", "String", "\0\\\x7f\0"),
    ("binary(3)", "x'41'", "String", "A\0\0"),
    ("blob", "x'0001'", "String", "\0\1"),
    ("enum('sad', 'glad')", "'glad'", "String", "glad"),
    ("set('a', 'b')", "'a,b'", "String", "a,b"),
    ("json", "'{\"a\": [1]}'", "String", '{"a": [1]}'),
    ("uuid", f"'{ID}'", "UUID", ID),
    ("year", "2024", "UInt16", "2024"),
    ("date", "'1900-01-01'", "Date32", "1900-01-01"),
    ("datetime", "'1950-01-02 03:04:05'", "DateTime64(0, 'UTC')", "1950-01-02 03:04:05"),
    ("datetime(6)", "'2024-03-10 02:30:00.000001'", UTC, "2024-03-10 02:30:00.000001"),
    ("timestamp", "FROM_UNIXTIME(1704164645)", "DateTime('UTC')", "2024-01-02 03:04:05"),
    ("timestamp(3)", "FROM_UNIXTIME(1704164645.125)", UTC, "2024-01-02 03:04:05.125000"),
    ("time(3)", "'-838:59:58.125'", "String", "-838:59:58.125"),
]

# A table gives declarations, and the source's own query none. A column that the query computes
# with must get its type in the engine, while one that it only copies is parsed for the table.
FORMS = ["table", *(pytest.param(form, marks=pytest.mark.long) for form in ("query", "computed"))]


@pytest.fixture(scope="module")
def chicago(postgres):
    """The server, set to print values in its own ways."""
    postgres.query("""
        CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN moment AS timestamptz;
        ALTER ROLE postgres SET TimeZone = 'America/Chicago';
        ALTER ROLE postgres SET DateStyle = 'SQL, DMY';
        ALTER ROLE postgres SET extra_float_digits = -3;
        ALTER ROLE postgres SET bytea_output = 'escape'""")
    yield postgres
    postgres.query("ALTER ROLE postgres RESET ALL")


@pytest.fixture(scope="module")
def kolkata(mariadb):
    mariadb.query("SET GLOBAL time_zone = '+05:30', sql_mode = ''")
    yield mariadb
    mariadb.query("SET GLOBAL time_zone = DEFAULT, sql_mode = DEFAULT")


def query_of(source, name, form):
    if form == "query":
        return f"SELECT * FROM {source.function(sql=f'SELECT * FROM {name}')}"
    whole = f"SELECT * FROM {source.function(name)}"
    return whole if form == "table" else f"SELECT * FROM ({whole})"


def assert_arrive(db, partload, source, cases, form):
    """The first row has the values, and the second NULLs."""
    declared = ", ".join(f"c{i} {case[0]} NULL" for i, case in enumerate(cases))
    source.query(f"""CREATE TABLE {db} (id int NOT NULL, {declared});
        INSERT INTO {db} VALUES (1, {", ".join(case[1] for case in cases)});
        INSERT INTO {db} (id) VALUES (2)""")
    types = [t if t.startswith("Array") else f"Nullable({t})" for _, _, t, _ in cases]
    table = db.create("t", "id Int32, " + ", ".join(f"c{i} {t}" for i, t in enumerate(types)))
    partload.load(table, "--query", query_of(source, db.name, form))
    values, nulls = db.rows("SELECT * EXCEPT id APPLY toString FROM t ORDER BY id")
    assert [(c, got) for c, got in zip(cases, values, strict=True) if got != c[3]] == []
    assert list(nulls) == ["[]" if t.startswith("Array") else None for t in types]


@pytest.mark.parametrize("form", FORMS)
def test_postgresql(db, partload, chicago, form):
    assert_arrive(db, partload, chicago, POSTGRES, form)


@pytest.mark.parametrize("form", FORMS)
def test_mysql(db, partload, kolkata, form):
    assert_arrive(db, partload, kolkata, MYSQL, form)


@pytest.mark.long
@pytest.mark.parametrize("form", ["table", "computed"])
@pytest.mark.parametrize(
    ("server", "declared", "literal", "column"),
    [
        ("chicago", "int[] NOT NULL", "'{1,NULL}'", "Array(Int32)"),
        ("chicago", "int[]", "'{1}'), ('{{1},{2}}'", "Array(Array(Int32))"),
        ("chicago", "date", "'infinity'", "Date32"),
        ("chicago", "date", "'1800-01-01'", "Date"),
        ("chicago", "date", "'2000-01-01 BC'", "Date32"),
        ("chicago", "timestamp", "'2000-01-01 00:00:00 BC'", UTC),
        ("chicago", "timestamptz", "'2000-01-01 00:00:00+00 BC'", UTC),
        ("chicago", "timestamptz", "'-infinity'", UTC),
        ("chicago", "timestamptz", "'2024-01-02 03:04:05.5+00'", "DateTime"),
        ("chicago", "numeric", "'NaN'", "Decimal(38, 19)"),
        ("chicago", "numeric", "0.00000000000000000001", "Decimal(38, 19)"),
        ("kolkata", "date", "'0000-00-00'", "Date"),
        ("kolkata", "date", "'2024-02-00'", "Date"),
        ("kolkata", "datetime", "'0000-00-00 00:00:00'", "DateTime"),
        ("kolkata", "timestamp", "'0000-00-00 00:00:00'", "DateTime"),
        ("kolkata", "bigint unsigned", "18446744073709551615", "Int64"),
    ],
)
def test_refusals(db, partload, request, form, server, declared, literal, column):
    source = request.getfixturevalue(server)
    source.query(f"CREATE TABLE {db} (v {declared}); INSERT INTO {db} VALUES ({literal})")
    table = db.create("t", f"v {column}")
    result = partload.load(table, "--query", query_of(source, db.name, form), code=6)
    assert "column v" in result.output
    assert db.value("SELECT count() FROM t") == 0


@pytest.mark.long
def test_what_no_type_of_the_engine_holds_loads_as_text(db, partload, chicago):
    chicago.query(f"""CREATE TABLE {db} (n numeric, d date, at timestamptz);
        INSERT INTO {db} VALUES ({WIDE}, '9999-12-31', 'infinity')""")
    table = db.create("t", "n Decimal(50, 30), d String, at String")
    partload.load(table, "--query", query_of(chicago, db.name, "table"))
    assert db.rows("SELECT * APPLY toString FROM t") == [(WIDE, "9999-12-31", "infinity")]

    # The engine computes with 19 decimals, and the advice is to cast on the source.
    words = [db.create("u", "n Decimal(50, 30)"), "--query"]
    refused = partload.load(*words, f"SELECT -n AS n FROM {chicago.function(db.name)}", code=6)
    assert "cast the column to text on the source" in refused.output
    as_text = chicago.function(sql=f"SELECT n::text AS s FROM {db}")
    partload.load(*words, f"SELECT -toDecimal256(s, 30) AS n FROM {as_text}")
    assert db.value("SELECT toString(n) FROM u") == "-" + WIDE


@pytest.mark.long
@pytest.mark.parametrize("server", ["chicago", "kolkata"])
def test_doubles_keep_every_bit(db, partload, request, server):
    source = request.getfixturevalue(server)
    noise = random.Random(1)
    values = [math.ldexp(noise.uniform(-1, 1), noise.randint(-1020, 1020)) for _ in range(300)]
    values += [noise.uniform(-1e-3, 1e-3) for _ in range(300)] + [5e-324, -1.7976931348623157e308]
    rows = ", ".join(f"({i}, {value:.17e})" for i, value in enumerate(values))
    source.query(f"CREATE TABLE {db} (id int, v double precision); INSERT INTO {db} VALUES {rows}")
    partload.load(
        db.create("t", "id Int32, v Float64"), "--query", query_of(source, db.name, "table")
    )
    assert [float(v) for (v,) in db.rows("SELECT toString(v) FROM t ORDER BY id")] == values
