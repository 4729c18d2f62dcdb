"""`partload run`: the files in examples/, and jobs written here."""

import base64
import json
import re
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import BINARY, ROOT, Account, Cluster, Partload
from harness.environment import free_port
from harness.jobs import local_file, run_job, sink_of

EXAMPLES = ROOT / "examples"
EVENTS = EXAMPLES / "data/events.csv"
# The columns and the engine of the examples' table.
COLUMNS, ENGINE = re.search(
    r"\((.*?)\)\nENGINE = (.*?);", (EXAMPLES / "tables.sql").read_text(), re.DOTALL
).groups()


def example(partload, db, name, *flags, code=0, **variables):
    variables |= {"host": db.cluster.host, "database": db.name, "path": EVENTS}
    pairs = [f'-i{key}="{value}"' for key, value in variables.items()]
    return partload.run("run", "--json", "-c", EXAMPLES / name, *pairs, *flags, code=code)


def events(db):
    return db.twins(COLUMNS, ENGINE, "cityHash64(id)", name="events")


def run(partload, db, source, transform="", sink="", plugin="ClickhouseFile", flags=(), code=0):
    """Loads the table t."""
    return run_job(partload, source, sink_of(db, sink, plugin), transform, flags, code=code)


def test_scp_with_passwords_and_the_users_own_builder(sshd, tmp_path):
    builder = tmp_path / "click house"
    builder.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec {BINARY} "$@"\n')
    builder.chmod(0o755)
    with Account("job") as account, Cluster(account=account.name) as own, own.database() as db:
        twins = events(db)
        twins.insert(EVENTS)
        partload = Partload(tmp_path)
        flags = sshd.flags(identity=False)
        variables = {f"node{node.shard}": node.host for node in own.nodes}
        variables |= {"clickhouse": builder, "ssh_user": account.name}
        partload.env["ssh_password"] = account.password

        logins = sshd.logins()
        wrong = variables | {"node2": "elsewhere"}
        refused = example(partload, db, "csv-scp.conf", *flags, code=4, **wrong)
        assert "PASSWORD_NOT_FOUND_IN_SHARD_NODE" in refused.output
        assert own.nodes[1].host in refused.summary["error"]["message"]
        assert sshd.logins() == logins and not (tmp_path / "calls").exists()

        result = example(partload, db, "csv-scp.conf", *flags, **variables)
        twins.assert_same()
        assert twins.count() == 6
        assert db.value("SELECT note FROM events WHERE id = 3") == "two\nlines"
        assert db.value("SELECT note FROM events WHERE id = 4") is None
        assert f"Accepted password for {account.name}" in sshd.log.read_text()
        assert "subsystem 'sftp'" in sshd.log.read_text()
        assert "--clickhouse-local is not needed" in result.output
        assert "--config-file" in (tmp_path / "calls").read_text()
        journal = b"".join(p.read_bytes() for p in partload.state_dir.rglob("*") if p.is_file())
        assert account.password not in result.output + journal.decode(errors="replace")
        partload.assert_clean(db)


def test_rsync_with_a_key(partload, db, sshd):
    twins = events(db)
    twins.insert(EVENTS)
    flags = [f"--ssh-port={sshd.port}", f"--ssh-user={sshd.user}"]
    flags += [f"--ssh-option={option}" for option in sshd.options()]
    spy = sshd.home / "rsync"
    spy.write_text(f'#!/bin/sh\ntouch {partload.folder}/rsync-ran\nexec /usr/bin/rsync "$@"\n')
    spy.chmod(0o755)
    try:
        for _ in range(2):
            example(partload, db, "csv-rsync.conf", *flags, key=sshd.identity)
            twins.assert_same()
    finally:
        spy.unlink()
    assert (partload.folder / "rsync-ran").exists()
    partload.assert_clean(db)


def test_made_up_rows_through_three_transforms_by_insert(partload, db):
    db.create("events", COLUMNS, ENGINE)
    db.on_all("SYSTEM STOP MERGES events_local")
    summary = example(partload, db, "fake-transform.conf").summary
    assert summary["rows_read"] == 1000
    assert 100 < summary["rows_filtered"] < 260
    assert db.value("SELECT uniqExact(id) FROM events") == 1000 - summary["rows_filtered"]
    assert db.rows("SELECT DISTINCT name FROM events ORDER BY 1") == [
        ("ADA",),
        ("EDSGER",),
        ("GRACE",),
    ]
    age = "toInt32(substring(note, 5))"
    assert db.value(f"SELECT countIf({age} < 18 OR price != intDiv({age}, 2)) FROM events") == 0


def test_bulk_size_bounds_an_insert(partload, db):
    db.create("t", "n Int32", sharding_key="0")
    db.on_all("SYSTEM STOP MERGES t_local")
    source = "FakeSource { row.num = 250, schema { fields { n = int } } }"
    run(partload, db, source, sink="bulk_size = 100", plugin="Clickhouse")
    parts = db.rows(f"SELECT rows FROM system.parts WHERE database = '{db}' ORDER BY 1")
    assert (len(parts), sum(rows for (rows,) in parts)) == (3, 250) and parts[-1][0] <= 100


def test_check_is_offline_and_covers_every_example(program):
    for path in sorted([*EXAMPLES.glob("*.conf"), *EXAMPLES.glob("*.json")]):
        result = program.run("run", "--check", "-c", path, "-i", "ssh_password=x,host=127.0.0.1:1")
        assert "is valid" in result.stdout and not result.stderr
    assert not program.state_dir.exists()


def test_errors_and_warnings_give_the_place(program):
    text = (EXAMPLES / "csv-rsync.conf").read_text()
    line = text[: text.index("copy_method")].count("\n") + 1
    job = program.folder / "job.conf"
    job.write_text(text.replace('"rsync"', '"ftp"'))
    error = program.run("run", "--json", "-c", "job.conf", code=2).summary["error"]["message"]
    assert error.startswith(f"job.conf:{line}:5: ") and "ILLEGAL_ARGUMENT" in error
    job.write_text(text.replace("copy_method", "copy_metod"))
    warning = program.run("run", "--check", "-c", "job.conf").stderr
    assert f"job.conf:{line}:5: " in warning and "did you mean copy_method?" in warning


def test_a_builder_that_leaves_no_parts(partload, db):
    db.create("t", "n Int32")
    builder = partload.folder / "clickhouse"
    builder.write_text(f"""#!/bin/sh
case "$*" in *--path*|*--config*) cat > /dev/null ;; *) exec {BINARY} "$@" ;; esac""")
    builder.chmod(0o755)
    source = local_file(partload, "1\n", "csv", "n = int")
    result = run(partload, db, source, sink=f'clickhouse_local_path = "{builder}"', code=None)
    assert result.code != 0 and "FILE_NOT_EXISTS" in result.output


def test_sharding_key_routes_only_where_the_table_leaves_it_open(partload, db):
    source = local_file(
        partload, "".join(f"{n},{n % 20}\n" for n in range(400)), "csv", "n = int, k = int"
    )
    db.create("t", "n Int32, k Int32", sharding_key="rand()")
    assert (
        "names no column: kk" in run(partload, db, source, sink="sharding_key = kk", code=4).output
    )
    run(partload, db, source, sink="sharding_key = k, file_temp_path = scratch")
    assert db.rows("SELECT count(), uniqExact(_shard_num), uniqExact(k, _shard_num) FROM t") == [
        (400, 3, 20)
    ]
    assert list((partload.folder / "scratch").iterdir()) == []

    db.on_all("DROP TABLE t SYNC")
    db.on_all("DROP TABLE t_local SYNC")
    twins = db.twins("n Int32, k Int32", sharding_key="n")
    twins.insert(partload.folder / "in/rows", "CSV")
    result = run(partload, db, source, sink='sharding_key = k, server_time_zone = "Asia/Tokyo"')
    assert "following the table" in result.output and "following the server" in result.output
    twins.assert_same()


def test_text_as_seatunnel_reads_it(partload, db):
    twins = db.twins(
        "id Int32, code String, s Nullable(String), n Int32, d Date DEFAULT '2000-01-01', "
        "list Array(Int32), tags Map(String, String), other UInt8 DEFAULT 9"
    )
    text = 'title\n1||007||"a,b||5||2024-02-29||1\x022||k\x03v||x||surplus\n2||8||  \n'
    fields = """id = int, code = int, s = string, n = int, d = date, list = "array<int>"
        tags = "map<string, string>", dropped = string"""
    more = r'field_delimiter = "\\|\\|", skip_header_row_number = 1'
    run(partload, db, local_file(partload, text, "text", fields, more))
    twins.insert(
        "(1, '7', '\"a,b', 5, '2024-02-29', [1, 2], {'k': 'v'}, 9), "
        "(2, '8', NULL, 0, '2000-01-01', [], {}, 9)",
        "Values",
    )
    twins.assert_same()


def test_csv_layouts_blanks_and_a_bad_row(partload, db):
    twins = db.twins("id UInt8, at DateTime, d Date, n Int32, s String")
    fields = "id = int, at = timestamp, d = date, n = int, s = string"
    text = "1,2024/03/05 10:00:00,2024.03.05,,\n2,20240305100000,2024/03/05\n"
    bad = run(partload, db, local_file(partload, text + "300\n", "csv", fields), code=6)
    assert "line 3" in bad.output and twins.count() == 0
    run(partload, db, local_file(partload, text, "csv", fields))
    twins.insert("".join(f"{n},2024-03-05 10:00:00,2024-03-05,0,\n" for n in (1, 2)), "CSV")
    twins.assert_same()


def test_csv_with_a_header_line_in_gbk(partload, db):
    db.create("t", "n Int32, s Nullable(String)")
    more = 'csv_use_header_line = true, encoding = gbk, null_format = "-", delimiter = ";"'
    source = local_file(partload, "", "csv", "n = int, s = string", more)
    (partload.folder / "in/rows").write_text("s;n\n数据;1\n-;2\n", encoding="gbk")
    run(partload, db, source)
    assert db.rows("SELECT * FROM t ORDER BY n") == [(1, "数据"), (2, None)]


def test_json_gives_only_the_schemas_fields(partload, db):
    db.create("t", "n Int32, s String, other Int32")
    text = '{"n": 1, "s": null, "other": 5}'
    run(partload, db, local_file(partload, text, "json", "n = int, s = string"))
    assert db.rows("SELECT * FROM t") == [(1, "", 0)]


def test_text_without_a_schema_is_one_column(partload, db):
    db.create("t", "content String")
    (partload.folder / "log").write_text('a,"b\tc\\n\n')
    run(partload, db, "LocalFile { path = log, file_format_type = text }")
    assert db.rows("SELECT * FROM t") == [('a,"b\tc\\n',)]


def test_json_with_nested_values_through_sql(partload, db):
    twins = db.twins(
        "id Int64, city String, raw String, list Array(Int32), seen DateTime('Asia/Tokyo'), "
        "next DateTime('Asia/Tokyo'), clock String, half UInt8"
    )
    full = {"id": 7, "home": {"city": "Köln"}, "raw": base64.b64encode(b"\0x").decode()}
    full |= {"list": [1, 2], "at": "2024-03-05T10:00:00", "clock": "10:11:12", "ignored": 1}
    rows = [full, {"id": 2, "list": None, "home": None}, {"id": -1}, {"id": 999}]
    fields = """id = bigint, home { city = string }, raw = bytes, list = "array<int>"
        at = timestamp, clock = time"""
    source = local_file(partload, "\n".join(map(json.dumps, rows)), "json", fields)
    query = """select id, home.city, raw, list, at as seen, dateadd(at, 1) as next, clock,
        id / 2 as half from dual where id > 0"""
    sql = f'Sql {{ query = """{query}""" }}'
    error = run(partload, db, source, sql, code=6).summary["error"]["message"]
    assert "column half: 499 does not fit UInt8" in error
    failing = sql.replace("id / 2", "1 / (id - 2)")
    assert "by zero" in run(partload, db, source, failing, code=6).output
    summary = run(partload, db, source, sql, flags=["--max-errors=1"], code=3).summary
    assert [summary[f"rows_{name}"] for name in ("read", "filtered", "rejected")] == [4, 1, 1]
    twins.insert(
        r"(7, 'Köln', '\0x', [1, 2], '2024-03-05 10:00:00', '2024-03-06 10:00:00', '10:11:12', 3), "
        "(2, '', '', [], 0, 0, '', 1)",
        "Values",
    )
    twins.assert_same()


def test_parquet_folders_filters_and_read_columns(partload, db):
    twins = db.twins("n Int64, third Int64, day Date, s String")
    for day, name in (
        ("2024-01-01", "a.parquet"),
        ("2024-01-02", "b.parquet"),
        ("2024-01-02", "c.old"),
    ):
        folder = partload.folder / f"in/day={day}"
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"n": range(1000), "s": ["x"] * 1000}), folder / name)
    source = r"""LocalFile { path = in, file_format_type = parquet, read_columns = [n, day]
        file_filter_pattern = "\\w\\.parquet" }"""
    run(partload, db, source, 'Sql { query = "select *, n / 3 third from t where n % 2 = 1" }')
    twins.insert_select(
        "SELECT number, intDiv(number, 3), arrayJoin(['2024-01-01', '2024-01-02']), '' "
        "FROM numbers(1000) WHERE number % 2 = 1"
    )
    twins.assert_same()


def test_a_transform_of_more_than_it_holds_at_once(partload, db):
    db.create("t", "n Int32, size Int32")
    text = "".join(f"{n},{'x' * 1000}\n" for n in range(40000))
    sql = 'Sql { query = "select n, length(s) size from t where n % 4 > 0" }'
    summary = run(
        partload, db, local_file(partload, text, "csv", "n = int, s = string"), sql
    ).summary
    assert summary["rows_filtered"] == 10000
    assert db.rows("SELECT count(), uniqExact(n), min(size) FROM t") == [(30000, 30000, 1000)]


def test_fake_source_makes_every_type(partload, db):
    db.create(
        "t",
        "b Bool, i Int8, l Int64, f Float32, m Decimal(30, 8), s String, y String, d Date, "
        "ts DateTime, c String, z Nullable(String), a Array(Int16), p Map(String, Float64), "
        "r Tuple(x Int32)",
    )
    schema = """schema { fields { b = boolean, i = tinyint, l = bigint, f = float
        m = "decimal(30, 8)", s = string, y = bytes, d = date, ts = timestamp, c = time, z = "null"
        a = "array<smallint>", p = "map<string, double>", r { x = int } } }"""
    options = """row.num = "100", parallelism = 2, tinyint.min = 3, tinyint.max = 6, array.size = 2
        string.length = 7, float.max = 1.5, date.year.template = [2020]"""
    run(partload, db, f"FakeSource {{ {schema}, {options} }}")
    facts = """count(), uniqExact(l), uniqExact(m), uniqExact(b), arraySort(groupUniqArray(i)),
        max(f) <= 1.5, min(length(s)), max(toYear(ts)), count(z), min(length(a)), min(length(p))"""
    assert db.rows(f"SELECT {facts} FROM t") == [(200, 200, 200, 2, [3, 4, 5], 1, 7, 2020, 0, 2, 5)]

    db.on_all("TRUNCATE TABLE t_local")
    row = """[true, -1, 2, 0.5, "1.25", "it's", "AAE=", "2024-02-29", "2024-02-29T01:02:03",
        "01:02:03", null, [1, 2], {k = 1.5}, [4]]"""
    rows = f"FakeSource {{ {schema}, rows = [{{kind = INSERT, fields = {row}}}] }}"
    run(partload, db, rows)
    assert db.query("SELECT * FROM t FORMAT Values") == (
        r"(true,-1,2,0.5,1.25,'it\'s','\0" + "\1','2024-02-29','2024-02-29 01:02:03','01:02:03',"
        "NULL,[1,2],{'k':1.5},(4))"
    )
    wrapped = run(partload, db, rows.replace("-1,", "300,"), code=None)
    assert wrapped.code != 0 and "300 is not a valid tinyint" in wrapped.output


def test_clickhouse_source_into_two_tables(partload, db):
    columns = "n UInt64, s Nullable(String), at DateTime64(3, 'Asia/Tokyo'), tags Array(String)"
    select = "SELECT number AS n, nullIf(repeat('{a,b}&', n % 3), '') AS s, "
    select += "toDateTime64(n / 8, 3) AS at, [toString(n)] AS tags FROM numbers(500)"
    first, second = db.twins(columns, name="one"), db.twins(columns, name="two")
    first.insert_select(select)
    second.insert_select(f"SELECT * FROM ({select}) WHERE n < 10")
    login = f'host = "{db.cluster.host}", database = {db}, username = default, password = ""'
    (partload.folder / "job.conf").write_text(f"""
        source {{ Clickhouse {{ {login}, sql = "{select};", result_table_name = all }} }}
        transform {{ Sql {{ source_table_name = all, result_table_name = few
                            query = "select * from all where n < 10" }} }}
        sink {{ Clickhouse {{ {login}, table = one, source_table_name = all }}
                Clickhouse {{ {login}, table = two, source_table_name = few }} }}""")
    partload.run("run", "-c", "job.conf")
    first.assert_same()
    second.assert_same()


@pytest.mark.parametrize("table", [pytest.param("src", marks=pytest.mark.long), "src_local"])
def test_clickhouse_source_reads_each_shard_once_in_its_zone(partload, db, table):
    db.create("src", "n Int32, at DateTime", "MergeTree PARTITION BY n % 3 ORDER BY n")
    db.query("INSERT INTO src SELECT number, '2024-01-01 00:00:00' FROM numbers(90)")
    twins = db.twins("n Int32, at DateTime")
    twins.insert_select("SELECT n, '2024-01-01 08:00:00' FROM src WHERE n % 3 != 1 AND n > 5")
    hosts = ",".join(node.endpoint for node in [*db.cluster.nodes, db.cluster.nodes[0]])
    source = f"""Clickhouse {{ host = "{hosts}", username = default, password = ""
        table_path = {db}.{table}, partition_list = ["0", "2"], filter_query = "n > 5"
        server_time_zone = "Asia/Shanghai" }}"""
    run(partload, db, source)
    twins.assert_same()


@pytest.mark.parametrize("sink", ["Clickhouse", "ClickhouseFile"])
def test_a_later_host_answers_for_one_that_is_down(partload, db, sink):
    db.create("t", "n Int32")
    others = ", ".join(node.endpoint for node in db.cluster.nodes)
    hosts = f'host = "127.0.0.1:{free_port()}, {others}"'
    run(partload, db, local_file(partload, "1\n", "csv", "n = int"), sink=hosts, plugin=sink)
    assert db.rows("SELECT * FROM t") == [(1,)]


def test_postgres_from_a_json_job_file(partload, db, postgres):
    twins = events(db)
    postgres.query("""
        CREATE TABLE events (id bigint, at timestamp, name text, note text, price numeric);
        INSERT INTO events VALUES (0, now(), '', '', 0), (1, '2025-01-05 09:30', 'é', NULL, 1.5),
            (2, '2025-02-01', E'a\\nb', 'it''s', -3)""")
    login = {"postgres": f"{postgres.host}:{postgres.port}", "postgres_password": postgres.password}
    result = example(partload, db, "postgres.json", "--copy-method=local", **login)
    assert postgres.password not in result.output
    rows = r"(1, '2025-01-05 09:30:00', 'é', NULL, 1.5), (2, '2025-02-01', 'a\nb', 'it''s', -3)"
    twins.insert(rows, "Values")
    twins.assert_same()


def test_mysql_by_table_path(partload, db, mariadb):
    twins = db.twins("n Int32, s String")
    mariadb.query("""CREATE TABLE people (id int, name text);
        INSERT INTO people VALUES (1, 'ada'), (2, 'grâce'), (3, NULL)""")
    source = f"""Jdbc {{ url = "jdbc:mysql://{mariadb.host}:{mariadb.port}/shop?useSSL=false"
        user = {mariadb.user}, password = "{mariadb.password}"
        table_path = shop.people, where_condition = "where id > 1" }}"""
    sql = 'Sql { query = "select id * 2 n, upper(name) s from people" }'
    wrong = run(partload, db, source.replace(mariadb.password, "hunter2"), sql, code=None)
    assert wrong.code != 0 and "hunter2" not in wrong.output
    run(partload, db, source, sql)
    twins.insert("4,GRÂCE\n6,\n", "CSV")
    twins.assert_same()


@pytest.mark.long
@pytest.mark.parametrize("column", ["ID", "name"])
def test_mysql_in_ranges_with_properties_in_its_url(partload, db, mariadb, column):
    twins = db.twins("id Int32, at Nullable(DateTime)")
    mariadb.query(f"""SET sql_mode = '';
        CREATE TABLE by_{column} (id int, at datetime, name varchar(9));
        INSERT INTO by_{column} SELECT seq, IF(seq = 4, 0, '2024-01-01 08:00:00'), seq
        FROM seq_1_to_9""")
    properties = "serverTimezone=GMT%2B8&zeroDateTimeBehavior=convertToNull&useUnicode=true"
    source = f"""Jdbc {{ url = "jdbc:mysql://{mariadb.host}:{mariadb.port}/shop?{properties}"
        user = {mariadb.user}, password = "{mariadb.password}"
        query = "select * from by_{column}", partition_column = {column}
        partition_lower_bound = 3, partition_upper_bound = 6 }}"""
    output = run(partload, db, source).output
    twins.insert_select("SELECT number, if(number = 4, NULL, '2024-01-01') FROM numbers(3, 4)")
    twins.assert_same()
    assert "ignored: useunicode" in output
    assert ("read in one piece" in output) == (column == "name")


def test_a_source_for_spark_says_what_to_install(partload, db):
    partload.env["PARTLOAD_PYTHON"] = str(partload.folder / "python")
    (partload.folder / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    (partload.folder / "python").chmod(0o755)
    partload.env.pop("SPARK_HOME", None)
    source = f'Hive {{ table_name = d.t, metastore_uri = "thrift://127.0.0.1:{free_port()}" }}'
    error = run(partload, db, source, code=4).summary["error"]
    assert "finds no pyspark" in error["message"] and "pip install" in error["next"]
    partload.assert_clean()


@pytest.mark.long
def test_s3_files(partload, db, s3):
    twins = db.twins("n Int32, day Date")
    s3.put_many({f"{db}/day=2024-01-02/{name}": '{"n": 1}' for name in ("a.json", "b.bak")})
    source = f"""S3File {{ bucket = "s3a://{s3.bucket}", path = "/{db}", file_format_type = json
        fs.s3a.endpoint = "{s3.endpoint}", filename_extension = ".json"
        fs.s3a.aws.credentials.provider = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
        access_key = {s3.access_key}, secret_key = "{s3.secret_key}"
        schema {{ fields {{ n = int }} }} }}"""
    assert s3.secret_key not in run(partload, db, source).output
    twins.insert("1,2024-01-02\n", "CSV")
    twins.assert_same()
