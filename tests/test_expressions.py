"""--compute and --where. The twin is filled by INSERT ... SELECT with the same SQL."""

import pytest
from harness.manual import Shell, quoted
from harness.streams import Stream

COLUMNS = (
    "id UInt32, customer String, qty UInt8, total Decimal(12, 2), source String, "
    "price String, note String DEFAULT concat('no note for ', toString(id))"
)
FLAGS = [
    "--compute=customer=name",
    "--compute=total=price * qty",
    "--compute=source=splitByChar('.', _file)[1]",
    "--where=status != 'void' AND qty IS NOT NULL",
]


def orders(first, count):
    """Void orders have a qty that the table cannot hold, and every seventh has none."""
    return f"""SELECT toUInt32(number) AS id, concat('n', toString(id % 5)) AS name,
        if(id % 7 = 0, NULL, if(id % 4 = 0, -1, id % 200)) AS qty,
        concat(toString(id % 90), '.50') AS price_text, if(id % 4 = 0, 'void', 'paid') AS status,
        if(id % 3 = 0, NULL, 'n') AS note FROM numbers({first}, {count})"""


@pytest.mark.parametrize(
    "format",
    ["CSVWithNames", "Parquet", pytest.param("JSONEachRow", marks=pytest.mark.long)],
)
def test_renames_derives_and_filters(db, partload, tmp_path, format):
    twins = db.twins(COLUMNS)
    # The table gets a text's own digits, while the expression sees a number.
    text = format == "CSVWithNames"
    price = "price_text" if text else "toDecimal64(price_text, 2)"
    for name, first in (("a", 0), ("b", 500)):
        rows = orders(first, 500)
        select = f"SELECT * EXCEPT price_text, {price} AS price FROM ({rows}) FORMAT {format}"
        (tmp_path / f"{name}.in").write_bytes(db.query_bytes(select))
        twins.insert_select(f"""SELECT id, name, qty, toDecimal64(price_text, 2) * qty, '{name}',
            toString({price}), ifNull(note, concat('no note for ', toString(id)))
            FROM ({rows}) WHERE status != 'void' AND qty IS NOT NULL""")
    summary = partload.load(*FLAGS, twins.table, "*.in").summary
    twins.assert_same()
    assert (summary["rows_read"], summary["rows_filtered"]) == (1000, 1000 - twins.count())
    assert partload.run("diff", "--json", *FLAGS, twins.table, "*.in").summary["status"] == "equal"


@pytest.mark.parametrize(
    "format", ["CSVWithNames", pytest.param("Parquet", marks=pytest.mark.long)]
)
def test_columns_that_no_expression_reads_keep_their_rows(db, partload, tmp_path, format):
    columns = (
        "id UInt32, half UInt32, s Nullable(String), kind LowCardinality(String), "
        "a Array(Nullable(Int8)), m Map(String, UInt8), t DateTime64(3), f FixedString(2)"
    )
    twins = db.twins(columns, "MergeTree ORDER BY id", "id")
    rows = """SELECT toUInt32(number) AS id, if(id % 5, toString(id), NULL) AS s,
        toString(id % 300) AS kind, arrayMap(x -> toInt8(nullIf(x, 1)), range(id % 4)) AS a,
        map(kind, toUInt8(id)) AS m, toDateTime64(id, 3) AS t,
        leftPad(toString(id % 99), 2, 'x') AS f FROM numbers(60000)"""
    (tmp_path / "a.in").write_bytes(db.query_bytes(f"{rows} FORMAT {format}"))
    where = "id % 3 != 0 AND id NOT BETWEEN 10000 AND 40000"
    twins.insert_select(f"SELECT id, intDiv(id, 2), * EXCEPT id FROM ({rows}) WHERE {where}")
    partload.load("--compute=half=intDiv(id, 2)", "--where", where, twins.table, "a.in")
    twins.assert_same()


def test_bad_rows_and_bad_results_are_named_and_saved(db, partload, tmp_path):
    table = db.create("t", "id UInt8, twice UInt8, note String DEFAULT 'none'")
    (tmp_path / "a.csv").write_text("id,n,note\n1,1,x\n")
    (tmp_path / "b.csv").write_text("id,n,note\n2,200,\n300,3,x\n400,0,x\n5\n")
    flags = ["--compute", "twice=2 * n", "--where", "n > 0", "--rejects=bad", table, "*.csv"]
    summary = partload.load("--max-errors=3", *flags, code=3).summary
    assert (summary["rows_rejected"], summary["rows_filtered"]) == (3, 1)
    assert db.rows("SELECT * FROM t") == [(1, 2, "x")]
    reasons = "".join(path.read_text() for path in (tmp_path / "bad").rglob("*.txt"))
    assert "b.csv, where n is 200: column twice: 400 does not fit UInt8" in reasons
    assert "b.csv line 3: column id" in reasons and "b.csv line 5: the row has 1 field" in reasons
    (read,), (computed,) = (list((tmp_path / "bad").rglob(end)) for end in ("*.csv", "*.jsonl"))
    assert sorted(read.read_text().splitlines()) == ["300,3,x", "5", "id,n,note"]
    assert computed.read_text() == '{"twice":400,"id":2}\n'
    assert "=" not in str(read.relative_to(tmp_path))


@pytest.mark.long
@pytest.mark.parametrize(
    ("flag", "code", "words"),
    [
        ("--compute=id", 2, "COLUMN=EXPR"),
        ("--compute=id=nope + 1", 2, "the input's columns are id, s"),
        ("--compute=idd=1", 4, "did you mean id"),
        ("--compute=id=arrayJoin([1, 2])", 2, "one row"),
        ("--compute=id=toUInt8(s)", 6, "a.csv: --compute failed: Cannot parse"),
        ("--compute=id=sum(id)", 2, "--compute"),
        ("--where=1) OR (1", 2, "brackets"),
        ("--where=s > 1", 2, "s is String"),
    ],
)
def test_refusals(db, partload, tmp_path, flag, code, words):
    (tmp_path / "a.csv").write_text("id,s\n1,x\n")
    result = partload.run("load", flag, db.create("t", "id UInt8, s String"), "a.csv", code=code)
    assert words in result.stderr
    assert db.value("SELECT count() FROM t") == 0


@pytest.mark.long
def test_pipes_queries_folders_and_inputs_without_a_header(db, partload, tmp_path):
    table = db.create("t", "id UInt8, twice UInt16")
    flags = ["--compute=twice=2 * id", "--where=id % 2 = 1", table]
    partload.load(*flags, "-", input="id\n1\n2\n")
    partload.load(*flags, "--query", "SELECT arrayJoin([3, 4, 1000]) AS id")
    partload.load(*flags, "--method=insert", "-", input="5\n6\n")
    partload.load("--compute=id=c2", "--compute=twice=c1", table, "-", input="14,7\n")
    (tmp_path / "in/half=9").mkdir(parents=True)
    (tmp_path / "in/half=9/a.csv").write_text("id\n9\n")
    partload.load("--compute=twice=2 * half", table, "in")
    assert partload.load(*flags, "-", input="id\n").summary["rows_read"] == 0
    partload.load(
        "--compute=id=twice / 2",
        "--compute=twice=user.n",
        table,
        "-",
        input='{"twice": 22, "user": {"n": 22}}\n',
    )
    assert db.rows("SELECT * FROM t ORDER BY id") == [(n, 2 * n) for n in (1, 3, 5, 7, 9, 11)]


@pytest.mark.long
@pytest.mark.parametrize("source", ["-", "in"])
def test_streams_learn_the_types_from_their_first_rows(db, partload, tmp_path, source):
    table = db.create("t", "cents Int64")
    (tmp_path / "in").mkdir()
    flags = ["--follow", "--settle=100ms", "--compute=cents=price * 100", "--where=price > 0"]
    stream = Stream(partload, "load", *flags, table, source)
    for count, rows in enumerate(["1.5\n-1\n", "123456.780\nNA\n"], 1):
        if source == "-":
            stream.write("price\n" * (count == 1) + rows)
        else:
            (tmp_path / f"in/{count}.csv").write_text("price\n" + rows)
        stream.until("rows_total", count)
    assert stream.stop().summary["rows_filtered"] == 2
    assert db.rows("SELECT * FROM t ORDER BY cents") == [(150,), (12345678,)]


@pytest.mark.long
def test_constants_without_a_type(db, partload):
    table = db.create("t", "id UInt8, none Nullable(Date), empty Array(Int8), day UInt8 DEFAULT 7")
    flags = ["--compute=none=NULL", "--compute=empty=[]", "--compute=day=NULL"]
    partload.load(*flags, table, "-", input="id,none\n1,2024-01-01\n")
    assert db.rows("SELECT * FROM t") == [(1, None, [], 7)]


@pytest.mark.long
def test_diff_leaves_out_a_value_that_is_new_each_time(db, partload):
    words = [
        "--compute=drawn=rand64()",
        db.create("t", "id UInt8, drawn UInt64", sharding_key="id"),
        "-",
    ]
    partload.load(*words, input="id\n1\n")
    assert partload.run("diff", "--json", *words, input="id\n1\n").summary["columns_left_out"] == [
        "drawn"
    ]


@pytest.mark.long
def test_a_killed_load_resumes_with_its_expressions(db, partload, tmp_path):
    table = db.create("t", "id UInt32")
    (tmp_path / "a.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(1000)))
    words = ["--job-id=a", "--batch-size=1KiB", "--compute=id=n + 1", "--where=n >= 10"]
    partload.load(
        *words, table, "a.csv", env={"PARTLOAD_FAILPOINT": "batch.recorded=kill"}, code=-9
    )
    assert partload.run("resume", "--json", "a").summary["rows_filtered"] == 10
    assert db.rows("SELECT count(), uniqExact(id), min(id) FROM t") == [(990, 990, 11)]


def test_the_manuals_example_creates_its_table(db, partload, tmp_path):
    text = "id,Customer Name,price,qty,status\n1,Ann,2.50,4,paid\n2,Bo,1.00,1,void\n"
    (tmp_path / "orders.csv").write_text(text)
    shell = Shell(partload, {"shop.orders": f"{db}.orders"})
    shell.run(quoted("--compute 'total=price * qty'"))
    assert db.rows("SELECT customer, toString(total), source FROM orders") == [
        ("Ann", "10", "orders.csv")
    ]
    assert "Customer Name" not in db.query("DESCRIBE orders")
