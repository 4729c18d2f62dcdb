"""--query, against real databases."""

import re

import pytest
from harness.events import kill_at
from harness.sshd import FaultyRelay

COLUMNS = "id UInt32, name Nullable(String), price Decimal(8, 2), day Date, at DateTime64(3)"
EXPECTED = [
    (1, "Zoë", 12.5, "2024-02-29", "2024-02-29 10:00:00.125"),
    (2, None, -0.01, "1970-01-01", "1999-12-31 23:59:59.000"),
]
VALUES = """
    (1, 'Zoë', 12.50, '2024-02-29', '2024-02-29 10:00:00.125'),
    (2, NULL, -0.01, '1970-01-01', '1999-12-31 23:59:59')
"""
ORDERS = "id bigint, name text, price numeric(12, 4), day date"


def test_postgresql(db, partload, postgres):
    postgres.query(
        f"CREATE TABLE orders ({ORDERS}, at timestamp); INSERT INTO orders VALUES {VALUES}"
    )
    table = db.create("t", COLUMNS)
    query = f"SELECT * FROM {postgres.function('orders')};"
    outputs = [partload.load(table, "--query", query).output]
    assert db.rows("SELECT * FROM t ORDER BY id") == EXPECTED

    postgres.query("UPDATE orders SET price = 1.234 WHERE id = 2")
    outputs.append(partload.load(table, "--query", query, code=6).output)
    assert "row 2: column price: " in outputs[-1] and "larger scale" in outputs[-1]

    postgres.query("UPDATE orders SET price = 1, day = '9999-12-31'")
    wide = db.create("wide", COLUMNS.replace("day Date", "day Date32"))
    assert "outside the range of Date32" in partload.load(wide, "--query", query, code=6).output

    for mistake, code, cause in [
        (query.replace("*", "missing"), 2, "missing"),
        (query.replace(";", " WHERE WHERE WHERE"), 2, "syntax error"),
        (query.replace("postgresql(", "postgresql(,"), 2, "syntax error"),
        (query.replace(postgres.password, postgres.password + "x"), 1, "authentication failed"),
    ]:
        outputs.append(partload.load(table, "--query", mistake, code=code).output)
        assert cause in outputs[-1]
    outputs += [p.read_text("latin-1") for p in partload.state_dir.rglob("*") if p.is_file()]
    assert all(postgres.password[:6] not in output for output in outputs)
    assert db.value("SELECT count() FROM t") == 2


def test_mysql(db, partload, mariadb):
    mariadb.query(
        f"CREATE TABLE orders ({ORDERS}, at datetime(3)); INSERT INTO orders VALUES {VALUES}"
    )
    partload.load(db.create("t", COLUMNS), "--query", f"SELECT * FROM {mariadb.function('orders')}")
    assert db.rows("SELECT * FROM t ORDER BY id") == EXPECTED


@pytest.mark.long
def test_mistakes_in_mysql_are_not_outages(db, partload, mariadb):
    table = db.create("t", "id Int32")
    for source, code, cause in [
        (mariadb.function("missing"), 2, "doesn't exist"),
        (mariadb.function(sql="SELECT missing"), 2, "MySQL refused"),
        (mariadb.function("missing", password="wrong-one"), 1, "Access denied"),
    ]:
        output = partload.load(table, "--query", f"SELECT * FROM {source}", code=code).output
        assert cause in output and mariadb.password not in output


def test_another_clickhouse(cluster, db, partload):
    columns = "id UInt64, at DateTime('Asia/Tokyo'), tags Map(String, Array(Int8)), j JSON"
    t = db.twins(columns)
    t.insert_select(
        """SELECT number, number * 3600, map('a', [1]), '{"a":' || toString(number) || '}'
        FROM numbers(1000)"""
    )
    node = cluster.nodes[0]
    source = f"remote('{node.host}:{node.native_port}', '{db}', '{t.twin}')"
    partload.load(t.table, "--query", f"SELECT * FROM {source}")
    t.assert_same()


def make_series(source, name, declared, value, rows=200):
    """Rows 1 and up, where `k` is `value` of the row's number `n`, and NULL in every tenth."""
    series = (
        f"generate_series(1, {rows}) AS n"
        if source.kind == "postgresql"
        else f"(SELECT CAST(seq AS SIGNED) AS n FROM seq_1_to_{rows}) AS s"
    )
    source.query(f"""CREATE TABLE {name} (id int, k {declared} NULL);
        INSERT INTO {name} SELECT n, CASE WHEN n % 10 != 0 THEN {value} END FROM {series}""")


def ids(db):
    return [number for (number,) in db.rows("SELECT id FROM t ORDER BY id")]


SPLIT = ("--split-by", "k", "--batch-size", "1KiB", "--threads", "1")


def test_ranges_are_pushed_down_and_resume(db, partload, postgres):
    make_series(postgres, db, "bigint", "n")
    postgres.query("ALTER ROLE postgres SET log_statement = 'all'")
    table = db.create("t", "id Int32, k Nullable(Int64)")
    words = [table, *SPLIT, "--query", f"SELECT * FROM {postgres.function(db.name)}"]
    kill_at(partload, "batch.recorded:2", *words)
    assert ids(db) == []
    # Staged ranges are not read again, and the last range has no end.
    postgres.query(f"DELETE FROM {db} WHERE id = 1; INSERT INTO {db} VALUES (201, 99999)")
    partload.load(*words)
    assert ids(db) == list(range(1, 202))
    sent = re.findall(r'q."k" >= (\d+)', (postgres.folder / "log").read_text())
    assert sorted(set(map(int, sent))) == [67, 133]
    partload.assert_clean(db)


@pytest.mark.long
@pytest.mark.parametrize(
    ("server", "declared", "value"),
    [
        ("postgres", "bigint", "9223372036854775807 - n"),
        ("postgres", "bigint", "(n - 100) * 90000000000000000"),
        ("postgres", "int", "NULL::int"),
        ("postgres", "numeric", "CASE WHEN n = 1 THEN 'NaN' ELSE n / 7.0 END"),
        (
            "postgres",
            "real",
            "CASE WHEN n = 1 THEN 'NaN' WHEN n = 2 THEN '-inf' ELSE n / 7::real END",
        ),
        ("postgres", "date", "CASE WHEN n = 1 THEN 'infinity' ELSE DATE '1969-10-01' + n END"),
        ("postgres", "timestamptz", "'2024-11-03 05:00+00'::timestamptz + n * INTERVAL '61.5 s'"),
        ("postgres", "time", "'00:00'::time + n * INTERVAL '7 min'"),
        ("mariadb", "bigint unsigned", "18446744073709551615 - n * 1000"),
        ("mariadb", "decimal(9, 3)", "n / 7"),
        ("mariadb", "date", "IF(n = 1, '0000-00-00', '1969-10-01' + INTERVAL n DAY)"),
        ("mariadb", "datetime(3)", "'2024-01-01' + INTERVAL n * 1.5 SECOND"),
        ("mariadb", "timestamp", "IF(n = 1, '0000-00-00', FROM_UNIXTIME(n * 100000))"),
        ("mariadb", "time", "SEC_TO_TIME((n - 100) * 9000)"),
    ],
)
def test_every_row_is_in_one_range(db, partload, request, server, declared, value):
    source = request.getfixturevalue(server)
    make_series(source, db, declared, value)
    table = db.create("t", "id Int32, k Nullable(String)")
    query = f"SELECT * FROM {source.function(db.name)}"
    partload.load(table, "--split-by", "k", "--threads", "2", "--query", query)
    assert ids(db) == list(range(1, 201))
    batches = db.value("SELECT uniqExact(_part) FROM t_local")
    assert (batches == 1) == value.startswith("NULL") or "9223372036854775807" in value


@pytest.mark.long
@pytest.mark.parametrize(
    "value",
    [
        "toInt8(n - 100)",
        "if(n = 1, nan, n / 7)",
        "toDecimal64(n, 3) / 7",
        "toDate('2024-01-01') + n",
        "toDateTime64('2024-01-01 00:00:00', 3, 'Asia/Tokyo') + n * 100",
    ],
)
def test_ranges_of_the_engines_own_rows(db, partload, value):
    query = f"WITH number AS n SELECT n AS id, if(n % 10, {value}, NULL) AS k FROM numbers(200)"
    partload.load(db.create("t", "id Int32"), *SPLIT, "--skip-unknown-columns", "--query", query)
    assert ids(db) == list(range(200))


@pytest.mark.long
@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_conditions_keep_their_meaning(db, partload, request, server):
    source = request.getfixturevalue(server)
    make_series(
        source,
        db,
        "date",
        "DATE '2024-01-01' + INTERVAL '1' DAY * n"
        if server == "postgres"
        else "'2024-01-01' + INTERVAL n DAY",
    )
    table = db.create("t", "id Int32")
    for where, expected in [
        ("id BETWEEN 3 AND 5.5 AND (id != 4)", [3, 5]),
        ("id IN (1, 2) OR id > 199", [1, 2, 200]),
        ("k < toDate('2024-01-01') + INTERVAL 3 DAY", [1, 2]),
        ("k IS NULL AND id <= 20", [10, 20]),
    ]:
        db.on_all("TRUNCATE TABLE t_local")
        partload.load(table, "--query", f"SELECT id FROM {source.function(db.name)} WHERE {where}")
        assert ids(db) == expected, where


@pytest.mark.long
def test_what_cannot_be_split_is_refused(db, partload, postgres):
    make_series(postgres, db, "text", "n::text")
    table = db.create("t", "id Int32, k Nullable(String)")
    source = postgres.function(db.name)
    for column, query, cause in [
        ("k", f"SELECT * FROM {source}", "not a number"),
        ("di", f"SELECT * FROM {source}", "no such column"),
        ("id", "SELECT number AS id FROM system.numbers LIMIT 5", "LIMIT"),
        ("id", f"SELECT * FROM {source} LIMIT 5", "let the source do that"),
        ("id", f"SELECT id, max(k) AS k FROM {source} GROUP BY id", "let the source do that"),
    ]:
        assert cause in partload.load(table, "--split-by", column, "--query", query, code=2).output
    assert "goes with --query" in partload.load(table, "--split-by=id", "-", code=2).output
    grouped = postgres.function(sql=f"SELECT id, max(k) AS k FROM {db} GROUP BY id")
    partload.load(table, "--split-by=id", "--query", f"SELECT * FROM {grouped}")
    assert ids(db) == list(range(1, 201))


@pytest.mark.long
@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_cut_connection(db, partload, request, server):
    source = request.getfixturevalue(server)
    make_series(source, db, "int", "n", rows=40000)
    table = db.create("t", "id Int32, k Nullable(Int32)")
    with FaultyRelay(source, "cut", after=100_000, times=2, down=True) as relay:
        words = [table, "--query", f"SELECT * FROM {source.function(db.name, port=relay.port)}"]
        partload.load(*words, code=5)
        assert ids(db) == []
        # A range can be read again.
        partload.load(*words, "--split-by=k", "--threads=1")
        assert relay.faults == 2
    assert ids(db) == list(range(1, 40001))


def test_dry_run_checks_the_columns(db, partload):
    words = [db.create("t", "id UInt8"), "--dry-run", "--query"]
    assert "nmae" in partload.load(*words, "SELECT 1 AS id, 2 AS nmae", code=4).output
    shown = partload.run("load", *words, "SELECT number % 2 AS id FROM system.numbers").output
    assert "1 of 1 matched in the query" in shown and "Would load 1 input with" in shown


def test_a_job_id_belongs_to_one_query(db, partload):
    words = [db.create("t", "id UInt8"), "--job-id", "daily", "--query"]
    partload.load(*words, "SELECT 1 AS id")
    assert partload.load(*words, "SELECT 1 AS id;").summary["status"] == "already_loaded"
    assert "another query" in partload.load(*words, "SELECT 2 AS id", code=4).output
    assert ids(db) == [1]
