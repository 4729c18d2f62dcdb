"""`partload sandbox`, `partload local`, and the twin tables that other tests rely on."""

import socket
import subprocess
from pathlib import Path

import pytest
from harness import Cluster
from harness.environment import is_running, wait_until


def test_local_reads_standard_input(program):
    flags = ["-S", "a Int8, b Int8", "--input-format", "CSV"]
    assert (
        program.run("local", *flags, "-q", "SELECT a + b FROM table", input="1,2").stdout == "3\n"
    )
    assert program.run("local", input="SELECT 5").stdout == "5\n"


@pytest.mark.parametrize(
    "insert",
    ["INSERT INTO t (a) FORMAT CSV", "INSERT INTO t SELECT * FROM input('a Int8') FORMAT CSV"],
)
def test_local_inserts_standard_input(program, insert):
    sql = f"CREATE TABLE t (a Int8) ENGINE = Memory; {insert}; SELECT sum(a) FROM t"
    assert program.run("local", "-q", sql, input="3\n4\n").stdout == "7\n"


def test_local_exit_status(program):
    assert program.run("local", "-q", "CREATE TABLE t (a Int8) ENGINE = Memory").output == ""
    assert "UNKNOWN_IDENTIFIER" in program.run("local", "-q", "SELECT x", code=1).stderr
    assert "--bogus" in program.run("local", "--bogus", code=1).stderr


def test_twins_tell_tables_apart(db):
    twins = db.twins("id Int64", "MergeTree PARTITION BY id % 2 ORDER BY id", "id")
    twins.insert_select("SELECT number FROM numbers(11)")
    assert db.on_all("SELECT count() FROM t_twin_local") == ["2", "4", "5"]
    db.query("INSERT INTO t SELECT number FROM numbers(11)")
    twins.assert_same()
    db.query("INSERT INTO t VALUES (7)")
    with pytest.raises(AssertionError, match="shard 3"):
        twins.assert_same()


def test_options_and_restart():
    users = "<users><reader><password>x</password><profile>default</profile></reader></users>"
    config = "<macros><home>{node_folder}</home></macros>"
    with Cluster([1], replicas=2, time_zone="Asia/Shanghai", config=config, users=users) as cluster:
        first, second = cluster.nodes
        assert second.rows("SELECT timezone(), getMacro('home')", user="reader", password="x") == [
            ("Asia/Shanghai", second.folder)
        ]
        db = cluster.database()
        db.create("t", "id Int8")
        db.query("INSERT INTO t VALUES (1)")
        pids = first.pid, second.pid
        second.restart()
        assert first.pid == pids[0] and second.pid != pids[1]
        assert db.on_all("SELECT id FROM t_local") == ["1", "1"]
    wait_until(lambda: not is_running(first.pid) and not is_running(second.pid), "their end", 10)


def test_down_ends_only_its_own_processes(program):
    try:
        (node,) = program.run("sandbox", "up", "--shards=1", "--port=0", "--json").summary["nodes"]
        assert f"--host 127.0.0.1:{node['http_port']}" in program.run("sandbox", "up").stdout
        assert "other options" in program.run("sandbox", "up", "--shards=2", code=2).stderr
    finally:
        assert "Stopped 1 node." in program.run("sandbox", "down").stdout
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        Path(node["folder"], "pid").write_text(str(stranger.pid))
        assert program.run("sandbox", "down", "--delete", "--json").summary["stopped"] == 0
        assert stranger.poll() is None
    assert not Path(node["folder"]).exists()


def test_refusals(program, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = program.run("sandbox", "up", "--json", "--port", taken.getsockname()[1], code=4)
    assert "is in use" in result.summary["error"]["message"]
    result = program.run("sandbox", "up", "--port=0", "--shards=1", "--time-zone=Mars", code=None)
    assert result.code != 0 and "Mars" in result.stderr
    assert "holds other files" in program.run("sandbox", "up", "--dir", tmp_path, code=2).stderr
    program.run("sandbox", "down", "--delete", "--dir", tmp_path)
    assert tmp_path.exists()
