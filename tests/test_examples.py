"""Runs the manual's examples as they are written, but for addresses and names."""

import ast
import gzip
import os
import re
import shlex
import shutil
import subprocess

import pytest
from harness import BINARY, ROOT, Account, Cluster, Partload, Sshd, wait_until
from harness.manual import Shell, adapted, all_examples, find_example, quoted

NOT_RUN = {
    "make ": "these start the tests and the benchmark; test_manual.py runs the demo's script",
    "pip install ": "slow/check_packages.py installs the wheel, without Spark",
    'eval "$(aws ': "it needs an account at Amazon",
}
ROWS = "".join(f"{i},name {i}\n" for i in range(100))
CSV = "id,name\n" + ROWS
JSON_LINES = "".join(f'{{"id": {i}, "name": "name {i}"}}\n' for i in range(100))
JOB = "3f9c2a7be410"


def test_every_example_is_run():
    run = set()
    for path in (ROOT / "tests").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "quoted":
                run.add(find_example(ast.literal_eval(node.args[0])))
    assert not [each for each in all_examples() - run if not each.startswith(tuple(NOT_RUN))]


def make_events(db):
    twins = db.twins("id Int64, name String", name="events")
    twins.insert(CSV)
    return twins


@pytest.fixture
def events(db):
    return make_events(db)


@pytest.fixture
def shell(partload, events, sshd, tmp_path):
    """Each input that the manual names holds the rows of the twin."""
    for folder in ("exports", "data", "logs", "incoming"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.csv").write_text(CSV)
    (tmp_path / "events.csv").write_text(CSV)
    (tmp_path / "app.jsonl").write_text(JSON_LINES)
    (tmp_path / "exports/a.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    for path in ("events.parquet", "exports/a.parquet"):
        (tmp_path / path).write_bytes(
            events.db.query_bytes(f"SELECT * FROM {events.twin} FORMAT Parquet")
        )
    cluster = events.db.cluster
    login = shlex.join([*sshd.flags(), "--copy-method=tar"])
    return Shell(
        partload,
        {
            "db.events": events.table,
            "ch1:8123": cluster.host,
            "--ssh-user clickhouse": f"--ssh-user {sshd.user} {login}",
            "--ssh-user root": f"--ssh-user {sshd.user} {login}",
            "/usr/bin/clickhouse": BINARY,
            "/var/lib/clickhouse=/srv/clickhouse": f"{cluster.folder}={cluster.folder}",
            "ch1=docker1": f"127.0.0.1=localhost {login}",
            "export-day": "cat events.csv",
        },
    )


@pytest.mark.parametrize(
    "example",
    [
        quoted("'exports/*.csv.gz'"),
        quoted("partload load --host ch1:8123 db.events events.csv"),
        quoted("--rejects rejects/"),
        quoted("--path-map"),
        quoted("--clickhouse-local"),
        quoted("--method insert"),
    ],
)
def test_loads(shell, events, example):
    shell.run(example)
    events.assert_same()


def test_looking_without_loading(shell, events):
    assert "a.parquet" in shell.run(quoted("load --dry-run"))
    assert shell.run(quoted("partload local -q")) == "100\n"
    assert events.count() == 0


@pytest.mark.parametrize(
    "examples",
    [
        [quoted("plan --job-id nightly"), quoted("> 1.manifest"), quoted("*.manifest")],
        [quoted("plan db.events"), quoted("> 1.json"), "partload commit --plan plan.json 1.json"],
        [
            quoted("plan --job-id 2024"),
            "echo id | partload stage --plan plan.json --batch 1 - > 1.json",
            quoted("export-day"),
            quoted("1.json 2.json"),
        ],
    ],
)
def test_phases(shell, events, examples):
    for example in examples:
        shell.run(example)
    events.assert_same()


def test_job_files(shell, events, tmp_path):
    (tmp_path / "job.conf").write_text(f"""
        source {{ LocalFile {{
            path = "{tmp_path}/events.csv", file_format_type = csv, skip_header_row_number = 1
            schema {{ fields {{ id = bigint, name = string }} }}
        }} }}
        sink {{ ClickhouseFile {{
            host = "{events.db.cluster.host}", database = {events.db}, table = events
            username = default, password = "", node_free_password = true
        }} }}""")
    shell.run(quoted("partload run -c job.conf --check"))
    shell.run(quoted("day=2025-01-31 --check"))
    shell.run(quoted("--dry-run --ssh-sudo"))
    assert events.count() == 0
    shell.run(quoted("partload run -c job.conf -i day=2025-01-31"))
    shell.run(quoted("partload run -c job.conf"))
    events.assert_same()


@pytest.mark.parametrize("example", [quoted("incoming/"), quoted("tail -F")])
def test_streams(shell, events, example):
    shell.stand_ins |= {
        "tail -F": "tail -n 100 -F",
        "--follow": "--follow --checkpoint-interval=1s",
    }
    os.utime(shell.folder / "incoming/a.csv", (1, 1))
    with shell.running(example):
        wait_until(lambda: events.count() >= 100, "the rows")
    events.assert_same()


def stop_a_load(shell, partload, events, failpoint):
    env, reached = partload.failpoint(failpoint)
    partload.load(events.table, "events.csv", env=env, code=-9)
    assert reached()
    (job,) = re.findall(r"\b[0-9a-f]{12}\b", shell.run(quoted("partload status")))
    shell.stand_ins[JOB] = job
    return job


def test_resuming(shell, partload, events):
    job = stop_a_load(shell, partload, events, "commit.decided")
    assert "committing" in shell.run(quoted("partload status 3f9c2a7be410"))
    assert job in shell.run(quoted("status --host"))
    assert "is not committing a part" in shell.run(quoted("--attached"), code=2)
    shell.run(quoted("partload resume 3f9c2a7be410"))
    shell.run(quoted("partload verify"))
    events.assert_same()


@pytest.mark.parametrize("journal", ["kept", "lost"])
def test_aborting(shell, partload, events, journal):
    stop_a_load(shell, partload, events, "batch.recorded")
    assert events.db.detached()
    if journal == "lost":
        shutil.rmtree(partload.state_dir)
        shell.run(quoted("abort 3f9c2a7be410 --host"))
    else:
        shell.run(quoted("partload abort 3f9c2a7be410"))
    assert (events.count(), events.db.detached()) == (0, [])


def test_queries(db, partload, postgres, mariadb):
    table = db.create("t", "id Int64, day Date")
    source = db.create("orders", "id Int64, day Date")
    db.query("INSERT INTO orders VALUES (1, '2023-12-31'), (4, '2024-01-01')")
    node = db.cluster.nodes[0]
    stand_ins = {"old:9000": f"{node.host}:{node.native_port}", "shop.orders": source}
    partload.load(table, "--query", adapted(quoted("shop.orders) WHERE day <"), stand_ins))
    for number, server, example in [
        (2, postgres, quoted("FROM postgresql(")),
        (3, mariadb, quoted("FROM mysql(")),
    ]:
        server.query("CREATE TABLE sales (id bigint, day date)")
        server.query(f"INSERT INTO sales VALUES ({number}, '2024-01-01')")
        address = f"{server.host}:{server.port}"
        stand_ins = {"db1:5432": address, "db2:3306": address, "shop": server.database}
        stand_ins |= {"orders": "sales", "'me'": f"'{server.user}'", "password": server.password}
        partload.load(table, "--query", adapted(example, stand_ins))
    assert db.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,), (3,)]


def test_grants(tmp_path):
    grants = [quoted("ON db.events TO"), quoted("ON db.events_local TO"), quoted("ON system.*")]
    queries = "".join(f"<query>{grant.removesuffix(' TO loader;')}</query>" for grant in grants)
    users = f"<users><loader><password/><grants>{queries}</grants></loader></users>"
    with Cluster(weights=(1, 1), users=users) as cluster:
        events = make_events(cluster.database("db"))
        Partload(tmp_path, cluster.host).load("--user=loader", "db.events", "-", input=CSV)
        events.assert_same()


def test_giving_the_servers_user_a_login(program):
    config = "AuthorizedKeysFile .ssh/authorized_keys\nStrictModes yes"
    with Account("server") as account, Sshd(["127.0.0.1"], config) as sshd:
        subprocess.run(["usermod", "--shell", "/usr/sbin/nologin", account.name], check=True)
        shell = Shell(program, {"clickhouse": account.name, "loader.pub": f"{sshd.identity}.pub"})
        try:
            for example in (quoted("install -d"), quoted("loader.pub"), quoted("usermod")):
                shell.run(example)
            options = [f"-o{option}" for option in [*sshd.options(), "BatchMode=yes"]]
            login = ["ssh", f"-p{sshd.port}", f"-i{sshd.identity}", *options]
            said = subprocess.check_output([*login, f"{account.name}@127.0.0.1", "id -un"])
        finally:
            shutil.rmtree(f"/home/{account.name}", ignore_errors=True)
    assert said.decode().strip() == account.name


def test_the_sandbox(program):
    shell = Shell(program)
    try:
        # The first `up` has a port of its own, which the others remember.
        shell.run(quoted("--weights 2,4,5"))
        shell.env["CLICKHOUSE_HOST"] = re.search(
            r"--host (\S+)", shell.run(quoted("partload sandbox up"))
        )[1]
        shell.run(quoted("CREATE DATABASE db"))
        shell.run(quoted("CREATE TABLE t_local"))
        shell.run(quoted("CREATE TABLE t AS"))
        shell.run(quoted("1,one"))
        assert shell.run(quoted("SELECT _shard_num")) == "1\t1\tone\n2\t2\ttwo\n"
        assert "Stopped 3 nodes" in shell.run(quoted("partload sandbox down"))
    finally:
        shell.run(quoted("down --delete"))
    assert not (program.state_dir / "sandbox").exists()


def test_installing_completions(program, tmp_path):
    shell = Shell(program)
    assert "partload" in shell.run(quoted("completions bash") + "; complete -p partload")
    (tmp_path / ".zfunc").mkdir()
    shell.run(quoted("completions zsh"), shell="zsh")
    assert (tmp_path / ".zfunc/_partload").read_text().startswith("#compdef partload")
    asked = quoted("completions fish") + "; complete -C 'partload sand'"
    assert "sandbox" in shell.run(asked, shell="fish")
