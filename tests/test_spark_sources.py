"""The sources of a job file that Spark reads. Each run starts Java."""

import signal
import subprocess
import sys

import pytest
from harness import ROOT, Cluster
from harness.jobs import run_job, sink_of
from harness.metastore import Metastore
from harness.seatunnel import jar, spark_for_iceberg

pytestmark = pytest.mark.long

COLUMNS = "id Int64, at DateTime, name String, note Nullable(String), price Decimal(9, 2)"
HIVE_COLUMNS = "id bigint, at timestamp, name string, note string, price decimal(9, 2)"


@pytest.fixture(scope="module")
def cluster():
    with Cluster(time_zone="Asia/Shanghai") as started:
        yield started


@pytest.fixture(scope="module")
def metastore(tmp_path_factory):
    with Metastore(tmp_path_factory.mktemp("hive")) as started:
        started.sql("CREATE DATABASE shop")
        yield started


@pytest.fixture(autouse=True)
def spark(partload, metastore):
    # The program must bring its own Python package, and a zone must not move a wall clock.
    partload.env |= metastore.env | {"PYTHONPATH": "", "TZ": "America/New_York"}


def test_the_hive_example_loads_orc_partitions_once(partload, db, metastore):
    metastore.sql(
        f"CREATE TABLE shop.events ({HIVE_COLUMNS}) PARTITIONED BY (month string) STORED AS ORC",
        *(
            f"""INSERT INTO shop.events PARTITION (month = '{month}')
            SELECT id, timestamp'2024-01-02 03:04:05', 'n' || id,
                if(id % 2 = 0, 'a\\nb', NULL), 1.25
            FROM range({first}, {first + 40})"""
            for month, first in (("2024-01", 0), ("2024-011", 100))
        ),
    )
    twins = db.twins(COLUMNS, name="events")
    twins.insert_select("""SELECT number, '2024-01-02 03:04:05', 'n' || toString(number),
        if(number % 2 = 0, 'a\\nb', NULL), 1.25 FROM numbers(40)""")
    words = ["run", "--json", "-c", ROOT / "examples/hive.conf", "--copy-method=local"]
    words += [f"-imetastore={metastore.uri},host={db.cluster.host},database={db}", "--job-id=jan"]

    env, reached = partload.failpoint("attach.replied")
    partload.run(*words, env=env, code=-signal.SIGKILL)
    assert reached() and twins.count() > 0
    partload.run(*words)
    twins.assert_same()
    assert db.detached() == []


def test_a_text_table_on_a_cluster_into_a_table_that_is_made_for_it(partload, db, metastore):
    metastore.sql(
        """CREATE TABLE shop.notes (id int, note string, tags array<string>, unread int)
        PARTITIONED BY (day date) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'""",
        "INSERT INTO shop.notes PARTITION (day = '2024-01-01') VALUES (1, 'a', array('x'), 0)",
        "INSERT INTO shop.notes PARTITION (day = '2024-01-02') VALUES (2, NULL, array('y'), 0)",
    )
    source = f"""Hive {{ table_name = shop.notes, metastore_uri = "{metastore.uri}"
        read_columns = [id, note, tags, day] }}"""
    sql = 'Sql { query = "select id + 1 as id, note, tags, day from t" }'
    run_job(partload, source, sink_of(db), sql, ["--master=local-cluster[1,1,1024]"])
    assert db.rows("SELECT * FROM t ORDER BY id") == [
        (2, "a", ["x"], "2024-01-01"),
        (3, None, ["y"], "2024-01-02"),
    ]


def test_jdbc_with_a_database_that_the_engine_cannot_read(partload, db, metastore):
    url = metastore.derby(
        "orders",
        "CREATE TABLE orders (id int, placed timestamp, name varchar(9), price decimal(9, 2))",
        "INSERT INTO orders VALUES (NULL, NULL, NULL, NULL), "
        + ", ".join(f"({n}, '2024-01-02 03:04:05', 'n{n}', 1.25)" for n in range(20)),
    )
    twins = db.twins("id Int32, placed DateTime, name String, price Decimal(9, 2)")
    db.query("INSERT INTO t (id) VALUES (-1)")
    text = "".join(f"{n},2024-01-02 03:04:05,n{n},1.25\n" for n in range(20))
    twins.insert(text + "\\N,\\N,\\N,\\N\n", "CSV")
    source = f"""Jdbc {{ url = "{url}", query = "select * from orders"
        partition_column = id, partition_num = 2 }}"""
    run_job(partload, source, sink_of(db, "data_save_mode = DROP_DATA"))
    twins.assert_same()


def test_a_missing_driver_is_named(partload, db):
    source = """Jdbc { url = "jdbc:oracle:thin:@127.0.0.1:1:x", driver = oracle.jdbc.OracleDriver
        user = me, password = "hush-hush", query = "select 1 from dual" }"""
    result = run_job(partload, source, sink_of(db), code=4)
    error = result.summary["error"]
    assert "oracle.jdbc.OracleDriver" in error["message"] and "--jars" in error["next"]
    assert "hush" not in result.output and db.rows("SHOW TABLES") == []


def hdfs_file(partload, files):
    for name, text in files.items():
        (partload.folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (partload.folder / "in" / name).write_text(text)
    return f"""HdfsFile {{ fs.defaultFS = "file:///", path = "{partload.folder}/in"
        file_format_type = csv, skip_header_row_number = 1, file_filter_pattern = ".*csv"
        schema {{ fields {{ id = int, name = string, at = timestamp }} }} }}"""


def test_hdfs_files(partload, db):
    twins = db.twins("id Int32, name Nullable(String), at Nullable(DateTime), city String")
    files = {
        "city=a%2Fb/1.csv": 'id,name,at\n1,"x,\n""y""",2024-01-02 03:04:05\n',
        "city=c d/2.csv": "id,name,at\n2, \n",
        "city=c d/3.bak": "id,name,at\n3\n",
    }
    run_job(partload, hdfs_file(partload, files), sink_of(db, plugin="ClickhouseFile"))
    twins.insert('1,"x,\n""y""",2024-01-02 03:04:05,a/b\n2,\\N,\\N,c d\n', "CSV")
    twins.assert_same()


def test_a_bad_row_on_spark_leaves_nothing(partload, db):
    twins = db.twins("id Int32, name String")
    source = hdfs_file(partload, {"1.csv": "id\n1\n2\n", "2.csv": "id\n3000000000\n"})
    result = run_job(partload, source, sink_of(db, plugin="ClickhouseFile"), code=6)
    assert "3000000000" in result.summary["error"]["message"]
    assert (twins.count(), db.detached()) == (0, [])


def iceberg(partload):
    partload.env["PYSPARK_SUBMIT_ARGS"] = f"--jars {jar('iceberg')} pyspark-shell"
    return f"""Iceberg {{ catalog_name = seatunnel, namespace = shop, table = visits
        iceberg.catalog.config {{ type = hadoop, warehouse = "{partload.folder}/lake" }} }}"""


def test_iceberg(partload, db):
    source = iceberg(partload)
    home = spark_for_iceberg()
    partload.env |= {"PYTHONPATH": str(home.parent), "SPARK_HOME": str(home)}
    partload.env["SPARK_CONF_DIR"] = str(partload.folder)
    (partload.folder / "spark-defaults.conf").write_text(f"""
        spark.driver.host 127.0.0.1
        spark.driver.extraJavaOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
        spark.ui.enabled false
        spark.sql.catalog.lake org.apache.iceberg.spark.SparkCatalog
        spark.sql.catalog.lake.type hadoop
        spark.sql.catalog.lake.warehouse file://{partload.folder}/lake
    """)
    script = """from pyspark.sql import SparkSession
with SparkSession.builder.master("local[1]").getOrCreate() as spark:
    spark.sql("CREATE TABLE lake.shop.visits AS SELECT id, 'n' || id AS name FROM range(30)")"""
    subprocess.run(
        [sys.executable, "-c", script], env=partload.env, cwd=partload.folder, check=True
    )
    twins = db.twins("id Int64, name String")
    twins.insert_select("SELECT number, 'n' || toString(number) FROM numbers(30)")
    run_job(partload, source, sink_of(db, plugin="ClickhouseFile"))
    twins.assert_same()


def test_an_iceberg_for_another_spark_is_named(partload, db):
    error = run_job(partload, iceberg(partload), sink_of(db), code=4).summary["error"]
    assert "iceberg-spark-runtime-4.3" in error["next"]
