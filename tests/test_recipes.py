"""Runs each of docs/recipes.md as it is written, but for addresses and names."""

import os
import shutil

import pytest
from harness import BINARY, Cluster
from harness.manual import Shell, adapted, quoted

COLUMNS = "id Int64, day Date, total Decimal(9, 2)"
ENGINE = "MergeTree PARTITION BY toYYYYMM(day) ORDER BY id"


def orders(month, first=0, count=50):
    return f"""SELECT toInt64(number) AS id, makeDate(2024, {month}, 1 + id % 28) AS day,
        toDecimal32(id, 2) / 4 AS total FROM numbers({first}, {count})"""


def export(db, path, select):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(db.query_bytes(f"{select} FORMAT CSVWithNames"))


@pytest.fixture
def twins(db):
    return db.twins(COLUMNS, ENGINE, name="orders")


@pytest.fixture
def shell(db, partload):
    """Only the config file knows the host."""
    config = partload.folder / ".config/partload/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[prod]\nhost = "{partload.env.pop("CLICKHOUSE_HOST")}"\n')
    return Shell(partload, {"shop.": f"{db}."})


@pytest.mark.long
def test_a_nightly_load_from_s3(db, twins, shell, s3):
    shell.env |= s3.env
    shell.stand_ins["s3://exports"] = f"s3://{s3.bucket}/{db}"
    for night in (1, 2):
        s3.put(f"{db}/orders/{night}.parquet", db.query_bytes(f"{orders(night)} FORMAT Parquet"))
        twins.insert_select(orders(night))
        assert "Loaded 50 rows" in shell.run(quoted("s3://exports/orders/"))
    twins.assert_same()


def test_a_backfill_of_one_month(db, twins, shell, tmp_path):
    db.query(f"INSERT INTO orders {orders(3, count=70)} UNION ALL {orders(4)}")
    export(db, tmp_path / "fixed/a.csv", f"{orders(3, 100)} UNION ALL {orders(4, 900, 1)}")
    twins.insert_select(f"{orders(3, 100)} UNION ALL {orders(4)}")
    march = quoted('march="') + "; "
    listed = shell.run(march + quoted("fixed/ --dry-run"))
    assert ["202403", "70", "50"] in map(str.split, listed.splitlines()) and "202404" not in listed
    diff = march + quoted('diff --connection prod --where "$march"')
    shell.run(diff, code=7)
    shell.run(march + quoted("fixed/ --quiet"))
    shell.run(diff)
    twins.assert_same()


@pytest.mark.long
def test_a_move_from_postgres(db, shell, postgres, tmp_path):
    postgres.query(f"""
        CREATE TABLE {db} (id bigint PRIMARY KEY, day date NOT NULL, total numeric(9, 2));
        INSERT INTO {db} SELECT n, date '2024-03-01' + n % 60, nullif(n, 7) / 4.0
        FROM generate_series(1, 1000) n""")
    stand_ins = {"db1:5432": f"{postgres.host}:{postgres.port}", "shop": postgres.database}
    stand_ins |= {"orders": db, "'me'": f"'{postgres.user}'", "password": postgres.password}
    (tmp_path / "orders.sql").write_text(adapted(quoted("FROM postgresql("), stand_ins))
    command = quoted("--job-id from-postgres") + " --batch-size 8KiB"
    shell.run(f"PARTLOAD_FAILPOINT=batch.recorded=kill {command}; exit $?", code=137)
    shell.run(command)
    assert "Nothing to do" in shell.run(command)
    line = "concat(id, '|', day, '|', ifNull(toDecimalString(total, 2), ''))"
    loaded = db.query(f"SELECT {line} FROM orders ORDER BY id FORMAT TSV")
    assert loaded == postgres.query(f"SELECT * FROM {db} ORDER BY id")
    diff = "partload diff --connection prod shop.orders --query-file orders.sql --split-by id"
    assert "Read 1,000" in shell.run(f"{diff} --compute 'total=total * 1'")


@pytest.mark.long
def test_a_move_between_clusters(db, twins, shell):
    with Cluster(weights=(1, 1)) as old_cluster:
        old = old_cluster.database(db.name)
        old.create("orders", COLUMNS, ENGINE)
        old.query(f"INSERT INTO orders {orders(3)} UNION ALL {orders(4)}")
        node = old_cluster.nodes[0]
        shell.stand_ins["old:9000"] = f"{node.host}:{node.native_port}"
        query = quoted('query="SELECT') + "; "
        for first in (100, 200):
            old.query(f"INSERT INTO orders {orders(3, first)}")
            shell.run(query + quoted('--replace-partitions shop.orders --query "$query"'))
        assert "Equal" in shell.run(query + quoted("diff --connection prod shop.orders"))
    for first in (0, 100, 200):
        twins.insert_select(orders(3, first))
    twins.assert_same()


@pytest.mark.long
def test_a_pod_that_keeps_no_journal(db, twins, shell, partload):
    shell.env["POD_IP"] = "127.0.0.1"
    shell.stand_ins[":9400"] = ":0"
    for month in (3, 4):
        export(db, shell.folder / f"mounted/{month}.csv", orders(month))
        twins.insert_select(orders(month))
        assert "Loaded 50 rows" in shell.run(quoted('--serve "$POD_IP'))
        shutil.rmtree(partload.state_dir)
    twins.assert_same()
    partload.assert_clean(db)


@pytest.mark.long
def test_a_dataframe(twins, shell, tmp_path, monkeypatch, capsys):
    (tmp_path / "march.csv").write_text("id,day,total\n1,2024-03-01,2.5\n2,2024-03-02,0.3001\n")
    monkeypatch.setattr(os, "environ", shell.env | {"PARTLOAD_BIN": str(BINARY)})
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        exec(adapted(quoted('pandas.read_csv("march.csv"'), shell.stand_ins), {})
        assert capsys.readouterr().out == "2 rows, 1 values rounded\n"
    twins.insert("1,2024-03-01,2.5\n2,2024-03-02,0.3\n", "CSV")
    twins.assert_same()


@pytest.mark.long
@pytest.mark.parametrize("failpoint", ["batch.recorded", "attach.replied"])
def test_a_job_that_is_retried_on_a_new_machine(db, twins, shell, partload, failpoint):
    export(db, shell.folder / "daily/2024-03-01/a.csv", orders(3))
    twins.insert_select(orders(3))
    shell.env["DAY"] = "2024-03-01"
    command = quoted('--job-id "orders-$DAY"')
    shell.run(f"PARTLOAD_FAILPOINT={failpoint}=kill {command}; exit $?", code=137)
    for said in ("Loaded 50 rows", "Nothing to do"):
        shutil.rmtree(partload.state_dir)
        assert said in shell.run(command)
    twins.assert_same()
