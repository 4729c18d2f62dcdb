"""Tables and servers on which ATTACH alone would give other rows than INSERT, or wrong answers."""

import pytest
from harness import Cluster, Partload, wait_until

CONFIG = """
<storage_configuration>
  <disks>
    <warm><path>{node_folder}/warm/</path></warm>
    <cold><path>{node_folder}/cold/</path></cold>
  </disks>
  <policies><tiers><volumes>
    <hot><disk>default</disk><disk>warm</disk></hot>
    <archive><disk>cold</disk></archive>
  </volumes></tiers></policies>
</storage_configuration>
<graphite_rollup><default>
  <function>max</function><retention><age>0</age><precision>3600</precision></retention>
</default></graphite_rollup>
<merge_tree><index_granularity>128</index_granularity></merge_tree>
"""
USERS = """
<profiles><odd>
  <least_greatest_legacy_null_behavior>1</least_greatest_legacy_null_behavior>
  <optimize_on_insert>0</optimize_on_insert>
  <data_type_default_nullable>1</data_type_default_nullable>
  <max_rows_to_read>100000</max_rows_to_read>
  <distributed_foreground_insert>1</distributed_foreground_insert>
</odd></profiles>
<users><odd><password/><profile>odd</profile><networks><ip>::/0</ip></networks></odd></users>
"""


@pytest.fixture(scope="module")
def cluster():
    with Cluster((3, 8), time_zone="Asia/Shanghai", config=CONFIG, users=USERS) as started:
        yield started


def write(partload: Partload, text, name="rows.csv"):
    (partload.folder / name).write_text(text)
    return partload.folder / name


def load_both(partload, twins, text, *flags, **settings):
    """Loads CSV with a header into the table, and inserts it into the twin."""
    header = text.split("\n")[0].split(",")
    twins.insert(text, columns=", ".join(f"`{name}`" for name in header), **settings)
    return partload.load(*flags, twins.table, write(partload, text))


def distribute(db, twins, columns, key):
    """Gives both Distributed tables other columns than the local ones have."""
    for name, local in ((twins.name, twins.local), (twins.twin, twins.twin_local)):
        db.on_all(
            f"CREATE OR REPLACE TABLE {name} ({columns}) "
            f"ENGINE = Distributed(sandbox, {db}, {local}, {key})"
        )


def test_the_servers_time_zone_decides_the_partition(db, partload):
    table = db.create("t", "ts DateTime", "MergeTree PARTITION BY toYYYYMMDD(ts) ORDER BY ts")
    partload.load(table, write(partload, "ts\n1709323200\n"), env={"TZ": "UTC"})
    assert db.rows("SELECT _partition_id, toUInt32(ts) FROM t") == [("20240302", 1709323200)]


def test_absent_columns_take_their_defaults(db, partload):
    columns = "a Int32, b Int32 MATERIALIZED a * 2, c Int32 DEFAULT a + 1, s String DEFAULT 'x'"
    partload.load(db.create("t", columns), write(partload, "a\n21\n"))
    assert db.rows("SELECT a, b, c, s FROM t") == [(21, 42, 22, "x")]


def test_a_later_update_reaches_the_loaded_rows(db, partload):
    table = db.create("t", "k UInt8, v String", "MergeTree ORDER BY k")
    partload.load(table, write(partload, "k,v\n" + "".join(f"{k},old\n" for k in range(20))))
    db.on_all("ALTER TABLE t_local UPDATE v = 'new' WHERE 1", mutations_sync=1)
    assert db.rows("SELECT v, count() FROM t GROUP BY v") == [("new", 20)]


@pytest.mark.parametrize("method", ["parts", "insert"])
def test_a_broken_constraint_changes_nothing(db, partload, method):
    table = db.create("t", "a Int32, CONSTRAINT positive CHECK a > 0")
    # Far enough down that no sample holds it, and behind batches that are staged already.
    good = write(partload, "a\n" + "1\n2\n" * 50_000, "1.csv")
    bad = write(partload, "a\n" + "3\n" * 50_000 + "-7\n", "2.csv")
    result = partload.load(f"--method={method}", "--batch-size=300KiB", table, good, bad, code=6)
    assert "positive" in result.output
    assert "a = -7" in result.output
    assert db.value("SELECT count() FROM t") == 0
    partload.assert_clean(db)


def test_the_last_row_wins_across_batches_and_workers(db, partload):
    table = db.create("t", "k UInt32, v UInt32", "ReplacingMergeTree PARTITION BY k % 2 ORDER BY k")
    # Values fall, so that neither the largest nor the first is the last.
    text = "k,v\n" + "".join(f"{n % 100},{300_000 - n}\n" for n in range(300_000))
    partload.load("--threads=2", "--batch-size=300KiB", table, write(partload, text))
    assert db.rows("SELECT min(v), max(v), count() FROM t FINAL") == [(1, 100, 100)]


def test_empty_fields_take_defaults_that_depend_on_each_other(db, partload):
    twins = db.twins("a Int32, b Int32 DEFAULT a + 1, c Int32 DEFAULT b * 10", sharding_key="c")
    load_both(partload, twins, "a,b,c\n1,,\n2,7,\n3,,5\n4,0,0\n")
    twins.assert_same()
    assert db.rows("SELECT b, c FROM t ORDER BY a") == [(2, 20), (7, 70), (4, 5), (0, 0)]


def test_a_random_default_is_routed_by_the_value_that_is_stored(db, partload):
    table = db.create("t", "a UInt8, r UInt32 DEFAULT rand()", sharding_key="r")
    partload.load(table, write(partload, "a\n" + "1\n" * 500))
    assert db.on_all("SELECT groupUniqArray(r % 11 < 3) FROM t_local") == ["[1]", "[0]"]


def test_a_distributed_table_with_other_columns(db, partload):
    twins = db.twins(
        "k UInt8, s String DEFAULT 'local', own UInt64 DEFAULT k + 1, m Int8 MATERIALIZED 1"
    )
    distribute(db, twins, "k Int64, s String DEFAULT 'outer', m Int8 MATERIALIZED -k", "m")
    load_both(partload, twins, "k\n" + "".join(f"{k}\n" for k in range(100)))
    twins.assert_same()
    result = partload.load(twins.table, write(partload, "k\n300\n", "wide.csv"), code=6)
    assert "column k does not fit the local table's UInt8" in result.output
    twins.assert_same()


def test_an_ephemeral_column_feeds_a_plain_tables_columns(db, partload):
    db.query("CREATE TABLE t (e String EPHEMERAL, m String MATERIALIZED upper(e)) ORDER BY m")
    partload.load(f"{db}.t", write(partload, "e\nabc\n"))
    assert db.value("SELECT m FROM t") == "ABC"


def test_awkward_names(cluster, partload):
    with cluster.database("数据 'base") as db:
        columns = "`a b` UInt8, `it's` String, `x.y` UInt8, `列` UInt8 DEFAULT `a b` + 1"
        engine = "MergeTree PARTITION BY `x.y` ORDER BY `it's` COMMENT 'SETTINGS a = 1'"
        twins = db.twins(columns, engine, "`a b`", name="my 表")
        load_both(partload, twins, "a b,it's,x.y\n1,q,2\n5,r,3\n")
        twins.assert_same()


def test_a_ttl_moves_loaded_parts_to_their_volume(db, partload):
    engine = (
        "MergeTree PARTITION BY d ORDER BY d TTL d + 1 TO VOLUME 'archive', "
        "d + INTERVAL 90 YEAR TO DISK 'cold' SETTINGS storage_policy = 'tiers'"
    )
    db.query(f"CREATE TABLE t (d Date) ENGINE = {engine}")
    partload.load(f"{db}.t", write(partload, "d\n2001-01-01\n2050-01-01\n"))
    cold = f"SELECT partition FROM system.parts WHERE database = '{db}' AND disk_name = 'cold'"
    assert wait_until(lambda: db.rows(cold), "the move") == [("2001-01-01",)]
    assert db.value("SELECT count() FROM t") == 2


def test_graphite_rows_are_rolled_up_by_the_servers_rules(db, partload):
    twins = db.twins(
        "Path String, Time DateTime, Value Float64, Timestamp UInt32",
        "GraphiteMergeTree('graphite_rollup') ORDER BY (Path, Time)",
    )
    rows = "".join(f"m{n % 5},{1709323200 + n * 60},{n},1\n" for n in range(120))
    load_both(partload, twins, "Path,Time,Value,Timestamp\n" + rows)
    for local in (twins.local, twins.twin_local):
        db.on_all(f"OPTIMIZE TABLE {local} FINAL")
    twins.assert_same()
    assert twins.count() == 10


def test_the_users_settings_decide_what_functions_return(db, partload):
    twins = db.twins(
        "k UInt8, n Nullable(UInt8), l Nullable(UInt8) DEFAULT least(k, n)",
        "ReplacingMergeTree ORDER BY k",
    )
    for local in (twins.local, twins.twin_local):
        db.on_all(f"SYSTEM STOP MERGES {local}")
    load_both(partload, twins, "k\n" + "1\n" * 150_000, "--user=odd", user="odd")
    twins.assert_same()
    assert db.rows("SELECT count(), count(l) FROM t") == [(150_000, 0)]


def test_many_rounds_over_many_partitions_give_one_part_for_each(db, partload):
    db.query("CREATE TABLE t (k UInt32, s String) PARTITION BY k % 20 ORDER BY k")
    db.query("SYSTEM STOP MERGES t")
    rows = "k,s\n" + "".join(f"{k},{'x' * 2000}\n" for k in range(100_000))
    partload.load("--memory=512MiB", f"{db}.t", "-", input=rows)
    assert db.rows("SELECT count(), uniqExact(k), uniqExact(_part) FROM t") == [
        (100_000, 100_000, 20)
    ]


@pytest.mark.parametrize(
    ("columns", "key", "named"),
    [
        ("k UInt64, v String DEFAULT dictGet('{db}.names', 'v', k)", "k", "uses {db}.names"),
        ("k UInt64, v String MATERIALIZED hostName()", "k", "hostName()"),
        ("k UInt64, CONSTRAINT known CHECK k IN {db}.keys", "k", "uses {db}.keys"),
        ("k UInt64", "cityHash64(dictGet('{db}.names', 'v', k))", "uses {db}.names"),
    ],
    ids=["default", "host", "constraint", "key"],
)
def test_what_needs_the_server_is_refused_by_name_and_inserted(db, partload, columns, key, named):
    db.on_all("CREATE TABLE source ORDER BY k AS SELECT number AS k, hex(k) AS v FROM numbers(50)")
    db.on_all("CREATE TABLE keys ENGINE = Set AS SELECT k FROM source")
    db.on_all(
        "CREATE DICTIONARY names (k UInt64, v String) PRIMARY KEY k "
        f"SOURCE(CLICKHOUSE(DB '{db}' TABLE 'source')) LAYOUT(DIRECT())"
    )
    twins = db.twins(columns.format(db=db), sharding_key=key.format(db=db))
    text = "k\n" + "".join(f"{k}\n" for k in range(50))
    refused = partload.load(twins.table, write(partload, text), code=4)
    assert named.format(db=db) in refused.output
    assert "--method insert" in refused.output
    assert twins.count() == 0
    load_both(partload, twins, text, "--method=insert")
    twins.assert_same()


@pytest.mark.parametrize(
    ("columns", "key", "named"),
    [("k UInt8", "toDate(k)", "has the type Date"), ("k UInt8, extra UInt8", "k", "extra")],
    ids=["key", "column"],
)
def test_a_table_that_takes_no_insert_is_refused(db, partload, columns, key, named):
    twins = db.twins("k UInt8")
    distribute(db, twins, columns, key)
    assert named in partload.load(twins.table, write(partload, "k\n1\n"), code=4).output


def test_an_engine_without_parts_is_refused(db, partload):
    db.query("CREATE TABLE t (k UInt8) ENGINE = Log")
    path = write(partload, "k\n1\n")
    assert "Log" in partload.load(f"{db}.t", path, code=4).output
    partload.load("--method=insert", f"{db}.t", path)
    assert db.value("SELECT k FROM t") == 1
