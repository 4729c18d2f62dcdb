"""Materialized views and dictionaries are built off the cluster, and equal their INSERT twins."""

import contextlib
import json
import shutil
import signal

import pytest
from harness import ROOT, Cluster, Partload, restore
from harness.manual import Shell, quoted
from harness.streams import Stream
from harness.view_twins import ViewTwins

COLUMNS = "id UInt64, ts DateTime, user UInt32, amount UInt32"
BY_MONTH = "MergeTree PARTITION BY toYYYYMM(ts) ORDER BY id"
DAILY = (
    "CREATE MATERIALIZED VIEW to_daily TO daily_local AS "
    "SELECT toDate(ts) AS day, sum(amount) AS total FROM t_local GROUP BY day"
)
NAMES = [
    "CREATE TABLE names (user UInt64, name String) ENGINE = Memory",
    "INSERT INTO names SELECT number, concat('user ', toString(number)) FROM numbers(5)",
    "CREATE DICTIONARY d (user UInt64, name String DEFAULT 'nobody', loud String EXPRESSION "
    "upper(name)) PRIMARY KEY user SOURCE(CLICKHOUSE(DB '{db}' TABLE 'names')) LIFETIME(0) "
    "LAYOUT(HASHED())",
]
USERS = """<users><limited><password/><profile>default</profile><grants>
<query>GRANT SELECT ON system.*</query><query>GRANT SELECT, INSERT ON hiding.t</query>
<query>GRANT SELECT, INSERT ON hiding.t_local</query></grants></limited></users>"""


@pytest.fixture(scope="module")
def cluster():
    with Cluster(weights=(1, 2), users=USERS) as started:
        yield started


@pytest.fixture
def twins(cluster, db):
    with cluster.database(f"{db}_twin") as twin:
        yield ViewTwins(db, twin)


def csv(first=0, rows=200, months=(1, 2)):
    lines = (
        f"{i},2024-0{months[i % len(months)]}-1{i % 3} 12:00:00,{i % 7},{i % 90 + 1}\n"
        for i in range(first, first + rows)
    )
    return "id,ts,user,amount\n" + "".join(lines)


def write(twins, path, **shape):
    """Writes the file, and inserts it into the twin."""
    path.write_text(csv(**shape))
    twins.insert("t", path)
    return path


def with_daily(twins, engine=BY_MONTH, partition="toYYYYMM(day)"):
    table = twins.create("t", COLUMNS, engine, "id")
    summing = f"SummingMergeTree PARTITION BY {partition} ORDER BY day"
    twins.create("daily", "day Date, total UInt64", summing, "toDayOfMonth(day)")
    twins.define(DAILY)
    return table


def failures(result):
    failed = (e for e in result.events if e["type"] == "check" and e["level"] == "fail")
    return " ".join(f"{check['message']} {check['fix']}" for check in failed)


def assert_untouched(twins, partload):
    sql = f"SELECT count() FROM system.parts WHERE database = '{twins.db}'"
    assert set(twins.db.on_all(sql)) == {"0"}
    partload.assert_clean(twins.db)


def test_every_kind_of_view_is_fed(twins, partload, tmp_path):
    twins.define(*NAMES)
    extras = ", twice UInt64 MATERIALIZED amount * 2, next UInt64 ALIAS id + 1"
    table = twins.create("t", COLUMNS + extras, "ReplacingMergeTree ORDER BY user", "id")
    twins.create("daily", "day Date, total UInt64", "SummingMergeTree ORDER BY day", "toMonth(day)")
    twins.create(
        "by_user",
        COLUMNS + ", name String DEFAULT dictGet('{db}.d', 'loud', user), twice UInt64",
        "MergeTree ORDER BY user",
        "cityHash64(dictGet('{db}.d', 'name', user))",
    )
    twins.create(
        "states",
        "name String, ids AggregateFunction(uniq, UInt64), "
        "sums AggregateFunction(sumMap, Array(UInt8), Array(UInt8))",
        "AggregatingMergeTree ORDER BY name",
    )
    twins.define(
        DAILY,
        "CREATE MATERIALIZED VIEW again TO daily AS SELECT toDate(ts) + 100 AS day, "
        "next + twice AS total FROM t_local ARRAY JOIN [1, 2] AS piece WHERE id % piece = 0",
        "CREATE MATERIALIZED VIEW to_by_user TO by_user AS SELECT * FROM t_local",
        "CREATE MATERIALIZED VIEW to_states TO states_local AS SELECT name, uniqState(id) AS ids, "
        "sumMapState([toUInt8(1)], [toUInt8(200)]) AS sums FROM by_user_local GROUP BY name",
        "CREATE MATERIALIZED VIEW kept ENGINE = MergeTree ORDER BY id AS SELECT id, twice, name "
        "FROM t_local LEFT JOIN names ON names.user = {db}.t_local.user",
        "CREATE MATERIALIZED VIEW whole ENGINE = SummingMergeTree ORDER BY tuple() AS "
        "SELECT count() AS c FROM t",
        "CREATE MATERIALIZED VIEW later REFRESH EVERY 1 YEAR ENGINE = Memory EMPTY AS "
        "SELECT id FROM t_local",
    )
    db = twins.db
    summary = partload.load(table, write(twins, tmp_path / "a.csv")).summary

    totals = twins.assert_same()
    assert (totals["t_local"], totals["kept"], totals["by_user_local"]) == (14, 200, 200)
    fed = {each["table"]: each["rows"] for each in summary["fed_tables"]}
    assert (fed[f"{db}.kept"], fed[f"{db}.by_user"], fed[f"{db}.whole"]) == (200, 200, 1)
    assert (summary["rows_attached"], summary["rows_collapsed"]) == (14, 186)
    assert f"{db}.kept got 200 rows in 2 parts" in partload.run("verify", summary["job"]).output
    partload.assert_clean(db)


@pytest.mark.parametrize("source", ["t_local", pytest.param("t", marks=pytest.mark.long)])
def test_views_that_only_copy_rows(twins, partload, tmp_path, source):
    wide = " SETTINGS min_bytes_for_wide_part = 0"
    table = twins.create("t", COLUMNS, BY_MONTH + wide, "id")
    twins.create("by_user", COLUMNS, f"MergeTree PARTITION BY user % 3 ORDER BY user{wide}", "user")
    twins.create("last", COLUMNS, "ReplacingMergeTree(id) ORDER BY user", "user")
    twins.create("turned", "amount UInt32, user UInt32, ts DateTime, id UInt64", BY_MONTH, "id")
    twins.define(
        f"CREATE MATERIALIZED VIEW to_by_user TO by_user AS SELECT * FROM {source}",
        f"CREATE MATERIALIZED VIEW to_last TO last_local AS SELECT * FROM {source}",
        f"CREATE MATERIALIZED VIEW to_turned TO turned_local AS SELECT * FROM {source}",
        "CREATE MATERIALIZED VIEW swapped TO last AS "
        "SELECT id, ts, b.amount AS user, b.user AS amount FROM by_user_local AS b",
    )
    partload.load(table, write(twins, tmp_path / "a.csv", rows=3000))
    twins.twin.on_all("SYSTEM FLUSH DISTRIBUTED last")
    totals = twins.assert_same()
    assert totals["by_user_local"] == totals["turned_local"] == 3000


@pytest.mark.parametrize(
    ("extra", "flags"),
    [
        pytest.param("", [], id="spilled"),
        pytest.param("", ["--spill-limit=0"], id="unspilled", marks=pytest.mark.long),
        pytest.param(", d Dynamic", [], id="engine", marks=pytest.mark.long),
    ],
)
def test_a_copy_in_another_order_is_written_from_the_same_rounds(twins, partload, extra, flags):
    """The input outgrows the memory. `last` shows whether equal keys kept their input order."""
    columns = "id UInt64, user UInt32, tag LowCardinality(String), text String" + extra
    partitioned = "PARTITION BY intDiv(user, 500) ORDER BY"
    table = twins.create("t", columns, f"MergeTree {partitioned} id", "user")
    copies = {
        "by_tag": f"MergeTree {partitioned} (tag, user)",
        "last": f"ReplacingMergeTree {partitioned} user",
    }
    for name, engine in copies.items():
        twins.create(name, columns, engine, "user")
        twins.define(f"CREATE MATERIALIZED VIEW to_{name} TO {name}_local AS SELECT * FROM t_local")
    select = (
        "SELECT cityHash64(number) AS id, id % 999 AS user, hex(id % 13) AS tag, "
        f"repeat(hex(id), 60) AS text{', 1 AS d' if extra else ''} FROM numbers(120000)"
    )
    path = partload.folder / "a.csv"
    path.write_bytes(twins.db.query_bytes(f"{select} FORMAT CSVWithNames"))
    twins.insert("t", path)
    words = ["--memory=420MiB", "--threads=1", *flags, table, "-"]
    summary = partload.load(*words, input=path.read_bytes()).summary

    for name in ("t_local", "by_tag_local", "last_local FINAL"):
        for where in ("1", "tag = '05' AND user BETWEEN 100 AND 600"):
            sql = f"SELECT count(), sum(cityHash64(id, user, tag, text)) FROM {name} WHERE {where}"
            assert twins.db.on_all(sql) == twins.twin.on_all(sql)
    fed = {each["table"]: each for each in summary["fed_tables"]}[f"{twins.db}.by_tag_local"]
    assert fed["rows"] == 120_000
    assert flags or extra or fed["parts"] == 4


def test_a_row_that_a_copy_refuses_names_the_copy(twins, partload, tmp_path):
    table = twins.create("t", COLUMNS, BY_MONTH, "id")
    twins.create("odd", COLUMNS, BY_MONTH.replace("BY id", "BY intDiv(1, user)"), "id")
    twins.define("CREATE MATERIALIZED VIEW to_odd TO odd_local AS SELECT * FROM t_local")
    (tmp_path / "a.csv").write_text(csv())
    result = partload.load(table, tmp_path / "a.csv", code=6)
    assert f"feeding {twins.db}.odd_local: the table refuses a row" in result.output
    assert_untouched(twins, partload)


@pytest.mark.long
def test_a_dry_run_draws_the_tree_and_the_summary_counts_it(twins, partload, tmp_path):
    table, db = with_daily(twins), twins.db
    twins.define("CREATE MATERIALIZED VIEW days ORDER BY day AS SELECT day FROM daily_local")
    path = write(twins, tmp_path / "a.csv")
    tree = (
        f"{db}.t\n  -> {db}.daily_local (through {db}.to_daily)\n"
        f"     -> {db}.days (the view's inner table)\n"
    )
    assert tree in partload.run("load", "--dry-run", table, path).stdout
    assert_untouched(twins, partload)
    lines = [line.split() for line in partload.run("load", table, path).stdout.splitlines()]
    assert [f"{db}.daily_local", "6", "4"] in [line[:3] for line in lines]
    twins.assert_same()


@pytest.mark.long
@pytest.mark.parametrize("engine", ["Null", f"{BY_MONTH} TTL ts + INTERVAL 1 DAY"])
def test_views_see_rows_that_the_source_drops(twins, partload, tmp_path, engine):
    partload.load(with_daily(twins, engine), write(twins, tmp_path / "a.csv"))
    if engine != "Null":
        twins.define("OPTIMIZE TABLE t_local FINAL")
    assert twins.assert_same() == {"daily_local": 6}


@pytest.mark.long
def test_a_table_and_its_views_agree_on_random_values(twins, partload, tmp_path):
    extras = ", u UUID DEFAULT generateUUIDv4(), r UInt32 MATERIALIZED rand()"
    table = twins.create("t", COLUMNS + extras, BY_MONTH, "rand()")
    twins.define("CREATE MATERIALIZED VIEW v ORDER BY id AS SELECT id, u, r FROM t_local")
    partload.load(table, write(twins, tmp_path / "a.csv"))
    own, seen = (twins.db.on_all(f"SELECT id, u, r FROM {t} ORDER BY id") for t in ("t_local", "v"))
    assert own == seen and all(own)
    assert twins.db.rows("SELECT count(), uniqExact(u), uniqExact(r) > 1 FROM t") == [(200, 200, 1)]


@pytest.mark.long
def test_lookups_of_every_kind(twins, partload, tmp_path):
    db = twins.db
    twins.define(
        *NAMES,
        "CREATE TABLE j (user UInt32, name String) ENGINE = Join(ANY, LEFT, user)",
        "INSERT INTO j SELECT * FROM names",
        "CREATE TABLE latest (user UInt32, v UInt8, m UInt8 MATERIALIZED v + 1) "
        "ENGINE = ReplacingMergeTree ORDER BY user",
        "SYSTEM STOP MERGES latest",
        "INSERT INTO latest VALUES (1, 1)",
        "INSERT INTO latest SELECT 1, toUInt8(getMacro('shard')) + 1",
        "CREATE DICTIONARY nets (prefix String, net UInt8) PRIMARY KEY prefix "
        "SOURCE(CLICKHOUSE(QUERY 'SELECT ''0.0.0.0/26'' AS prefix, 7 AS net')) "
        "LIFETIME(0) LAYOUT(IP_TRIE())",
        "CREATE TABLE odd (user UInt32) ENGINE = Log",
        "INSERT INTO odd VALUES (1), (3)",
    )
    db.on_all(f"CREATE FUNCTION {db}_plus AS x -> x + 1")
    extras = ", name String DEFAULT joinGet('{db}.j', 'name', user)"
    table = twins.create("t", COLUMNS + extras, BY_MONTH, f"{db}_plus(id)")
    twins.define(
        f"CREATE MATERIALIZED VIEW v ORDER BY id AS SELECT {db}_plus(id) AS id, name, m, "
        "t_local.user IN odd AS o, "
        "dictGet(nets, 'net', toIPv4(amount)) AS net FROM t_local "
        "LEFT JOIN latest AS l FINAL ON l.user = t_local.user"
    )
    partload.load(table, write(twins, tmp_path / "a.csv"))
    assert twins.assert_same()["v"] == 200


@pytest.mark.long
def test_a_copy_has_no_credentials_and_lasts_for_the_job(twins, partload, tmp_path):
    twins.define(*NAMES)
    table = twins.create(
        "t", COLUMNS + ", name String DEFAULT dictGet('{db}.d', 'name', user)", BY_MONTH, "id"
    )
    path = write(twins, tmp_path / "a.csv", rows=400)
    env, _ = partload.failpoint("batch.recorded=kill")
    words = ("--batch-size=6KiB", "--threads=1", table, path)
    partload.load(*words, env=env, code=-signal.SIGKILL)
    stored = b"".join(file.read_bytes() for file in partload.state_dir.glob("journal.db*"))
    assert b"LAYOUT(HASHED" in stored and b"SOURCE" not in stored
    twins.db.on_all("TRUNCATE TABLE names")
    twins.db.on_all("SYSTEM RELOAD DICTIONARY d")
    partload.load(*words)
    twins.assert_same()


VIEW = "CREATE MATERIALIZED VIEW v ORDER BY tuple() AS "
OBSTACLES = {
    "a cache dictionary cannot be copied": [
        *NAMES[:2],
        NAMES[2].replace("HASHED()", "CACHE(SIZE_IN_CELLS 10)"),
        VIEW + "SELECT dictGet('d', 'name', user) FROM t_local",
    ],
    "the engine URL": [
        "CREATE TABLE u (id UInt64) ENGINE = URL('http://127.0.0.1:1/', CSV)",
        "CREATE MATERIALIZED VIEW v TO u AS SELECT id FROM t_local",
    ],
    "hostName()": [VIEW + "SELECT hostName() FROM t_local"],
    "only the server has": [
        VIEW + "SELECT id FROM t_local WHERE id IN (SELECT * FROM file('a', CSV, 'a UInt8'))"
    ],
    "2 times": [VIEW + "SELECT id FROM t_local WHERE id IN (SELECT id FROM t_local)"],
    "the load writes to it": [
        VIEW + "SELECT id FROM t_local WHERE toDate(ts) IN (SELECT day FROM daily_local)"
    ],
    "another view reads it": [
        VIEW + "SELECT id FROM t_local",
        VIEW.replace(" v ", " w ") + "SELECT id FROM v",
    ],
    "it is too large": [
        "CREATE TABLE big ENGINE = Memory AS SELECT number AS id, repeat('x', 900000) AS s "
        "FROM numbers(40)",
        VIEW + "SELECT id FROM t_local WHERE id IN (SELECT id FROM big)",
    ],
    "would come back": ["CREATE MATERIALIZED VIEW v TO t AS SELECT total AS id FROM daily_local"],
}


@pytest.mark.long
@pytest.mark.parametrize("reason", OBSTACLES)
def test_what_cannot_be_done_faithfully_is_refused(twins, partload, reason):
    table = with_daily(twins)
    twins.define(*OBSTACLES[reason])
    said = failures(partload.load(table, "-", input=csv(), code=4))
    assert all(words in said for words in (f"the view {twins.db}.v", reason, "--method insert")), (
        said
    )
    assert_untouched(twins, partload)


@pytest.mark.long
def test_a_view_must_be_readable_and_the_same_everywhere(cluster, partload):
    with cluster.database("hiding") as db:
        table = db.create("t", COLUMNS, BY_MONTH)
        cluster.nodes[0].query(VIEW + "SELECT id FROM t_local", database=db.name)
        assert "lacks it" in failures(partload.load(table, "-", input=csv(), code=4))
        cluster.nodes[1].query(VIEW + "SELECT id + 1 AS id FROM t_local", database=db.name)
        assert "defined differently" in failures(partload.load(table, "-", input=csv(), code=4))
        said = failures(partload.load("--user=limited", table, "-", input=csv(), code=4))
        assert "hiding.v" in said and "may not read" in said
        partload.load("--ignore-views", table, "-", input=csv())
        assert db.value("SELECT count() FROM t") == 200
        assert db.on_all("SELECT count() FROM v") == ["0", "0"]


@pytest.mark.long
def test_a_failing_view_names_the_row_and_changes_nothing(twins, partload):
    table = with_daily(twins)
    twins.define(VIEW + "SELECT intDiv(1, id - 137) AS x FROM t_local")
    message = partload.load(table, "-", input=csv(), code=6).summary["error"]["message"]
    assert f"the view {twins.db}.v fails" in message and "Division by zero" in message
    assert json.loads(message[message.index("{") :])["amount"] == 137 % 90 + 1
    assert_untouched(twins, partload)


@pytest.mark.long
@pytest.mark.parametrize(
    "change",
    [
        VIEW + "SELECT total FROM daily_local",
        "DROP VIEW to_daily",
        "ALTER TABLE to_daily MODIFY QUERY SELECT toDate(ts) AS day, id AS total FROM t_local",
        "ALTER TABLE daily_local ADD COLUMN more UInt8",
    ],
)
def test_a_change_during_the_load_is_noticed(twins, partload, tmp_path, change):
    table, path = with_daily(twins), tmp_path / "a.csv"
    path.write_text(csv())
    env, reached = partload.failpoint("batch.recorded=stop")
    run = partload.start("load", "--json", table, path, env=env)
    reached()
    twins.define(change)
    run.signal(signal.SIGCONT)
    assert "during the load" in run.wait().expect(4).summary["error"]["message"]
    assert_untouched(twins, partload)
    partload.load(table, write(twins, path))
    twins.assert_same()


@pytest.mark.long
@pytest.mark.parametrize("lose_journal", [False, True])
def test_a_commit_killed_between_tables_is_finished(twins, partload, tmp_path, lose_journal):
    words = ("--ledger-table=ledger", with_daily(twins), write(twins, tmp_path / "a.csv"))
    env, _ = partload.failpoint("attach.recorded=kill")
    partload.load(*words, env=env, code=-signal.SIGKILL)
    assert (
        twins.db.value("SELECT count() FROM daily") == 0 < twins.db.value("SELECT count() FROM t")
    )
    if lose_journal:
        shutil.rmtree(partload.state_dir)
    assert partload.load(*words).summary["fed_tables"][0]["rows"] == 6
    twins.db.on_all("DROP TABLE IF EXISTS ledger")
    twins.assert_same()
    partload.assert_clean(twins.db)


@pytest.mark.long
def test_staged_parts_of_views_are_found_without_the_journal(twins, partload, tmp_path):
    table = with_daily(twins, "Null")
    env, _ = partload.failpoint("batch.recorded=kill")
    partload.load(table, write(twins, tmp_path / "a.csv"), env=env, code=-signal.SIGKILL)
    shutil.rmtree(partload.state_dir)
    events = partload.run("status", "--json", "--table", table).events
    (job,) = {event["job"] for event in events if event["type"] == "orphans"}
    partload.run("abort", job, "--table", table)
    assert twins.db.detached() == []


@pytest.mark.long
@pytest.mark.parametrize("copying", [(), restore.SERVE], ids=["local", "restore"])
def test_partitions_are_replaced_in_the_views_tables_too(twins, partload, tmp_path, copying):
    partload.load_flags = copying
    table = with_daily(twins)
    twins.define(
        "CREATE MATERIALIZED VIEW early PARTITION BY toYYYYMM(ts) ORDER BY id AS "
        "SELECT * FROM t_local WHERE id < 1000"
    )
    twins.db.query(
        "INSERT INTO t FORMAT CSVWithNames", csv(months=(1,)), distributed_foreground_insert=1
    )
    partload.load(table, write(twins, tmp_path / "kept.csv", months=(2,)))
    new = write(twins, tmp_path / "new.csv", first=1000, months=(1,))
    partload.load("--replace-partitions", table, new)
    assert twins.assert_same()["early"] == 200


@pytest.mark.long
@pytest.mark.parametrize(
    ("partition", "other", "reason"),
    [
        ("toYear(day)", [], "cannot be shown to match"),
        (
            "toYYYYMM(day)",
            [
                "CREATE TABLE other (day Date, total UInt64) ENGINE = Null",
                "CREATE MATERIALIZED VIEW v TO daily AS SELECT * FROM other",
            ],
            ".v may feed it too",
        ),
    ],
)
def test_replacing_names_the_table_in_the_way(twins, partload, partition, other, reason):
    table = with_daily(twins, partition=partition)
    twins.define(*other)
    said = failures(partload.load("--replace-partitions", table, "-", input=csv(), code=4))
    assert f"{twins.db}.daily_local" in said and reason in said
    assert_untouched(twins, partload)


@pytest.mark.long
def test_a_stream_feeds_views(twins, partload):
    stream = Stream(partload, "load", "--follow", "--format=csv", with_daily(twins), "-")
    for turn in range(3):
        rows = csv(first=turn * 200)
        twins.insert("t", rows)
        stream.write(rows if turn == 0 else rows.partition("\n")[2])
        stream.until("rows_total", (turn + 1) * 200)
    stream.stop()
    twins.assert_same()


@pytest.mark.long
def test_a_job_file_feeds_views(twins, partload, tmp_path):
    with_daily(twins)
    (tmp_path / "job.conf").write_text(f"""
        source {{ LocalFile {{
            path = "{write(twins, tmp_path / "a.csv")}"
            file_format_type = csv, skip_header_row_number = 1
            schema {{ fields {{ id = bigint, ts = timestamp, user = int, amount = int }} }}
        }} }}
        sink {{ Clickhouse {{
            host = "{twins.db.cluster.host}", database = {twins.db}, table = t
        }} }}""")
    partload.run("run", "-c", "job.conf")
    twins.assert_same()


@pytest.mark.long
def test_a_scheduler_stages_views_from_the_plan(twins, partload, tmp_path):
    twins.define(*NAMES)
    table = with_daily(twins)
    twins.define(VIEW + "SELECT dictGet('d', 'name', user) AS name FROM t_local")
    plan = partload.run("plan", table, write(twins, tmp_path / "a.csv")).stdout
    (tmp_path / "plan.json").write_text(plan)
    manifest = partload.run("stage", "--plan=plan.json", "--batch=1").stdout
    # An earlier release must refuse both, since it would attach every part to one table.
    assert json.loads(plan)["format_version"] == json.loads(manifest)["format_version"] == 2
    partload.run("commit", "--plan=plan.json", "-", input=manifest)
    twins.assert_same()


@pytest.mark.long
@pytest.mark.parametrize("method", ["tar", "scp", "rsync"])
def test_views_parts_travel_over_ssh(twins, partload, sshd, tmp_path, method):
    table = with_daily(twins)
    partload.load("--copy-method", method, *sshd.flags(), table, write(twins, tmp_path / "a.csv"))
    twins.assert_same()


@pytest.mark.long
def test_each_plain_replica_gets_the_views_rows(tmp_path):
    with (
        Cluster(weights=(1,), replicas=2) as cluster,
        ViewTwins.on(cluster) as twins,
        contextlib.closing(Partload(tmp_path, cluster.host)) as partload,
    ):
        table = with_daily(twins)
        partload.load(table, write(twins, tmp_path / "a.csv"))
        assert twins.assert_same()["t_local"] == 400
        twins.define("CREATE MATERIALIZED VIEW v TO daily AS SELECT id AS total FROM t_local")
        assert "internal_replication" in failures(partload.load(table, "-", input=csv(), code=4))


@pytest.mark.long
def test_the_manuals_backfill(db, partload, tmp_path):
    db.query(quoted("CREATE TABLE sales ("))
    db.query(quoted("CREATE TABLE daily ("))
    db.query(quoted("CREATE MATERIALIZED VIEW to_daily"))
    db.query(quoted("CREATE MATERIALIZED VIEW large"))
    (tmp_path / "sales").mkdir()
    for name, month, amount in (
        ("sales/1", 1, 90),
        ("sales/2", 2, 95),
        ("corrected-january", 1, 9),
    ):
        (tmp_path / f"{name}.csv").write_text(f"time,amount\n2024-0{month}-05 10:00:00,{amount}\n")
    shell = Shell(partload, {"shop.": f"{db}."})
    drawn = shell.run(quoted("'sales/*.csv' --dry-run")).replace(f"{db}.", "shop.")
    tree = drawn[drawn.index("\nshop.sales\n") :].partition("\n\n")[0]
    assert tree in (ROOT / "docs/views.md").read_text()
    shell.run(quoted("partload load shop.sales 'sales/*.csv'"))
    shell.run(quoted("corrected-january.csv"))
    assert db.rows("SELECT * FROM daily ORDER BY day") == [("2024-01-05", 9), ("2024-02-05", 95)]
    assert db.rows("SELECT amount FROM large") == [(95,)]
