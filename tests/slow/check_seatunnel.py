"""Runs one job file on SeaTunnel 2.3.8 and on partload, and compares the rows: make test-seatunnel.

The file has a source and a sink for each case, so that Java starts once.
"""

import datetime
import decimal
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Cluster, Partload
from harness.seatunnel import run_seatunnel


@dataclass
class Case:
    columns: str
    source: str
    transform: str = ""
    sink: str = ""
    engine: str = "MergeTree ORDER BY tuple()"
    # For a difference that the manual lists: SeaTunnel's rows, and ours.
    differs: tuple = ()


def file(name, file_format, fields, more=""):
    schema = f"schema {{ fields {{ {fields} }} }}" if fields else ""
    return f"""LocalFile {{ path = "FOLDER/{name}", file_format_type = {file_format}
      {schema}
      {more} }}"""


def sql(query):
    return f'Sql {{ query = "{query}" }}'


def clickhouse(more):
    return f"""Clickhouse {{ host = "HOST", database = SOURCE, username = default, password = ""
      {more} }}"""


def mysql(properties, query, more=""):
    return f"""Jdbc {{ url = "MYSQL?{properties}", driver = "com.mysql.cj.jdbc.Driver", LOGIN
      query = "{query}"
      {more} }}"""


FILES = {
    "types.csv": "id,s,d,at,price,ok,x\n"
    '1,"a,b",2024-02-29,2024-01-01 10:00:00,1.25,true,0.5\n'
    "2,é,1999-12-31,2024-06-30 23:59:59,-7.10,FALSE,1e3\n",
    "ragged.txt": "1|a|extra\n2\n3| \n",
    "rows.json": '{"id": 1, "s": "x", "tags": ["a", "b"]}\n{"id": 2, "tags": [], "more": 1}\n',
    "days/day=2024-01-01/a.csv": "1\n",
    "days/day=2024-01-02/a.csv": "2\n",
    "days/day=2024-01-02/skipped.bak": "3\n",
    "keys.csv": "1,old\n2,b\n1,new\n",
    "words.csv": "7,Hello\n-3, wide \n12,\n",
    "ones.csv": "1,1\n",
}
TYPES = 'id = int, s = string, d = date, at = timestamp, price = "decimal(9, 2)", ok = boolean'
PAIR = "id = int, s = string"
COMMA = 'field_delimiter = ","'
NULLABLE_PAIR = "id Int32, s Nullable(String)"
TIMES = "id Int32, at DateTime"

CASES = {
    "csv": Case(
        "id Int32, s String, d Date, at DateTime, price Decimal(9, 2), ok Bool, x Float64",
        file("types.csv", "csv", f"{TYPES}, x = double", f"{COMMA}, skip_header_row_number = 1"),
    ),
    "ragged_text": Case(
        NULLABLE_PAIR, file("ragged.txt", "text", PAIR, r'field_delimiter = "\\|"')
    ),
    "json": Case(
        f"{NULLABLE_PAIR}, tags Array(String)",
        file("rows.json", "json", f'{PAIR}, tags = "array<string>"'),
    ),
    "parquet": Case(
        "id Int64, s Nullable(String), d Date, price Decimal(9, 2)",
        file("rows.parquet", "parquet", ""),
    ),
    "folders": Case(
        "id Int32, day String",
        file("days", "csv", "id = int", f'{COMMA}, file_filter_pattern = ".*csv"'),
    ),
    "fake_rows": Case(
        NULLABLE_PAIR,
        f"""FakeSource {{ schema {{ fields {{ {PAIR} }} }}
          rows = [{{kind = INSERT, fields = [1, a]}}, {{kind = INSERT, fields = [2, null]}}] }}""",
    ),
    "mapper": Case(
        "name String",
        file("keys.csv", "csv", PAIR, COMMA),
        "FieldMapper { field_mapper { s = name } }",
    ),
    "sql": Case(
        "half String, rest String, joined String, size Nullable(String), sign String",
        file("words.csv", "csv", PAIR, COMMA),
        sql(
            "select id / 2 as half, mod(id, 5) as rest, concat(upper(s), '!') as joined, "
            "length(trim(s)) as size, case when id < 0 then 'minus' else 'plus' end as sign "
            "from sql_source where id != 0"
        ),
    ),
    "upsert": Case(
        "id Int32, s String",
        file("keys.csv", "csv", PAIR, COMMA),
        sink="primary_key = id",
        engine="ReplacingMergeTree ORDER BY id",
    ),
    "sink_zone": Case(
        TIMES,
        file("types.csv", "csv", TYPES, f"{COMMA}, skip_header_row_number = 1"),
        "Filter { fields = [id, at] }",
        sink='server_time_zone = "Asia/Shanghai"',
    ),
    "clickhouse": Case(TIMES, clickhouse('sql = "select id, at from times"')),
    "source_zone": Case(
        TIMES, clickhouse('sql = "select id, at from times", server_time_zone = "Asia/Shanghai"')
    ),
    "source_zone_of_column": Case(
        TIMES,
        clickhouse('sql = "select id, tokyo as at from times", server_time_zone = "GMT+8"'),
        differs=([(1, "2024-01-01 00:00:00")], [(1, "2023-12-31 15:00:00")]),
    ),
    "jdbc_zone": Case(
        f"{TIMES}, stamp DateTime",
        mysql("useSSL=false&serverTimezone=Asia/Shanghai", "select * from peer_times"),
        differs=tuple(
            [(n, "2024-01-01 00:00:00", f"2024-01-01 {stamp}") for n in range(1, 10)]
            for stamp in ("00:00:00", "08:00:00")
        ),
    ),
    "jdbc_bounds": Case(
        "id Int32",
        mysql(
            "useSSL=false",
            "select id from peer_times",
            "partition_column = id, partition_lower_bound = 3, partition_upper_bound = 6",
        ),
    ),
    "jdbc_zero_dates": Case(
        "id Int32, at Nullable(DateTime), d Nullable(Date)",
        mysql("useSSL=false&zeroDateTimeBehavior=convertToNull", "select * from peer_zeros"),
    ),
    "boolean_one": Case(
        "id Int32, ok Bool",
        file("ones.csv", "csv", "id = int, ok = boolean", COMMA),
        differs=([(1, False)], [(1, True)]),
    ),
}


@pytest.fixture(scope="module")
def cluster():
    # SeaTunnel's client cannot read a compressed reply of today's servers.
    plain = "<enable_http_compression>0</enable_http_compression>"
    with Cluster(weights=(1,), users=f"<profiles><default>{plain}</default></profiles>") as started:
        yield started


def make_inputs(folder, source, mariadb):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    price = pa.array([decimal.Decimal("1.25")] * 2, pa.decimal128(9, 2))
    columns = {"id": [1, 2], "s": ["a", None], "d": [datetime.date(2024, 2, 29)] * 2}
    pq.write_table(pa.table(columns | {"price": price}), folder / "rows.parquet")
    source.query(f"CREATE TABLE times ({TIMES}, tokyo DateTime('Asia/Tokyo')) ENGINE = Log")
    source.query("INSERT INTO times VALUES (1, '2024-01-01 00:00:00', '2024-01-01 00:00:00')")
    mariadb.query("""SET sql_mode = '';
        CREATE TABLE peer_times (id int, at datetime, stamp timestamp);
        INSERT INTO peer_times
            SELECT seq, '2024-01-01 08:00:00', '2024-01-01 08:00:00' FROM seq_1_to_9;
        CREATE TABLE peer_zeros (id int, at datetime, d date);
        INSERT INTO peer_zeros VALUES (1, 0, 0), (2, '2024-01-01 08:00:00', '2024-01-01')""")


def job_text():
    def wired(plugin, **names):
        options = "".join(f"\n{option} = {name}" for option, name in names.items())
        return f"{plugin.removesuffix('}')}{options}\n}}"

    blocks = {"source": [], "transform": [], "sink": []}
    for name, case in CASES.items():
        last = f"{name}_source"
        blocks["source"].append(wired(case.source, result_table_name=last))
        if case.transform:
            blocks["transform"].append(
                wired(case.transform, source_table_name=last, result_table_name=name)
            )
            last = name
        sink = f"""Clickhouse {{ host = "HOST", database = ${{database}}, table = {name}
          username = default, password = ""
          {case.sink} }}"""
        blocks["sink"].append(wired(sink, source_table_name=last))
    plugins = ("{} {{\n{}\n}}\n".format(name, "\n".join(each)) for name, each in blocks.items())
    return "env { job.mode = BATCH, job.retry.times = 0 }\n" + "".join(plugins)


@pytest.fixture(scope="module")
def loaded(cluster, mariadb, tmp_path_factory):
    """The database that SeaTunnel has loaded, and ours."""
    folder = tmp_path_factory.mktemp("peer")
    source, theirs, ours = (cluster.database() for _ in range(3))
    make_inputs(folder, source, mariadb)
    text = job_text()
    for word, value in {
        "FOLDER": folder,
        "HOST": cluster.host,
        "SOURCE": source,
        "MYSQL": f"jdbc:mysql://{mariadb.host}:{mariadb.port}/{mariadb.database}",
        "LOGIN": f'user = "{mariadb.user}", password = "{mariadb.password}"',
    }.items():
        text = text.replace(word, str(value))
    (folder / "job.conf").write_text(text)
    for db in (theirs, ours):
        for name, case in CASES.items():
            db.query(f"CREATE TABLE {name} ({case.columns}) ENGINE = {case.engine}")
    Partload(folder).run("run", "-c", "job.conf", "-i", f"database={ours}")
    run_seatunnel(folder, "job.conf", {"database": theirs})
    return theirs, ours


@pytest.mark.parametrize("name", CASES)
def test_the_same_rows(loaded, name):
    theirs, ours = (db.rows(f"SELECT * FROM {name} ORDER BY ALL") for db in loaded)
    assert theirs
    assert (theirs, ours) == (CASES[name].differs or (theirs, theirs))
