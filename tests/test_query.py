"""--query, against real databases."""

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
    assert "row 2: column price: 1.234 does not fit Decimal(8, 2)" in outputs[-1]

    postgres.query("UPDATE orders SET price = 1, day = '9999-12-31'")
    wide = db.create("wide", COLUMNS.replace("day Date", "day Date32"))
    assert "2299-12-31 or later" in partload.load(wide, "--query", query, code=6).output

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
