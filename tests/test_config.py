"""--config and --connection."""

import contextlib
import socket

import pytest
from harness.events import kill_at


@pytest.fixture
def dead():
    """Four addresses that are ours, and refuse every connection."""
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(4)]
        for each in sockets:
            each.bind(("127.0.0.99", 0))
        yield ["{}:{}".format(*each.getsockname()) for each in sockets]


@pytest.fixture
def write(partload):
    del partload.env["CLICKHOUSE_HOST"]

    def write(text, mode=0o600):
        path = partload.folder / ".config/partload/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    return write


def test_flags_outrank_variables_which_outrank_the_file(cluster, partload, write, dead):
    path = write(f"""
        retries = 0
        host = "{dead[1]}"
        delimiter = ";"
        [default]
        host = "{dead[2]}"
        [bare]
        [secret]
        host = "{cluster.host}"
        password-file = "missing"
        """)

    def said(*flags, **env):
        return partload.run("status", *flags, env=env, code=None).stderr

    assert dead[2] in said()
    assert dead[1] in said("--connection=bare")
    overridden = said("--connection=bare", CLICKHOUSE_HOST=dead[0])
    assert dead[0] in overridden and "$CLICKHOUSE_HOST overrides the host" in overridden
    assert dead[3] in said("--host", dead[3], CLICKHOUSE_HOST=dead[0])
    assert str(path.parent / "missing") in said("--connection=secret")
    assert said("--connection=secret", "--password=") == ""
    assert "did you mean bare?" in said("--connection=bar")
    path.rename(partload.folder / "other.toml")
    assert dead[2] in said("--config=other.toml")
    assert dead[2] in said(PARTLOAD_CONFIG="other.toml")
    assert "gone.toml" in said("--config=gone.toml")


def test_a_load_and_its_resumption(cluster, db, partload, write, dead):
    table = db.create("t", "id Int8, note Nullable(String)")
    text = f"""
        [default]
        host = "{dead[0]}"
        [prod]
        host = ["{cluster.host}", "{dead[0]}"]
        password = "{{}}"
        null = ["none", "-"]
        header = false
        columns = ["id", "note", "extra"]
        skip-unknown-columns = true
        threads = 1
        setting.max_threads = 1
        """
    write(text.format(""))
    (partload.folder / "a.csv").write_text("1,none,x\n2,-,x\n3,text,x\n")
    kill_at(partload, "commit.decided", "--connection=prod", "--job-id=a", table, "a.csv")
    partload.run("resume", "a")  # The job's own host, not the file's default one.
    assert db.rows("SELECT id, note FROM t ORDER BY id") == [(1, None), (2, None), (3, "text")]

    write(text.format("hunter2"), 0o644)
    result = partload.run("verify", "--json", "--connection=prod", "a", code=None)
    assert result.code != 0 and "others can read it" in result.events[0]["message"]
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("password = hunter2", "line 1, column 12: not TOML"),
        ("password = 12hunter2", "not TOML"),
        ("password = ['hunter2']", "line 1: password: it takes one value"),
        ("[unused]\nssh_user = 'a'", "line 2: ssh_user is not a flag that a file can set; did you"),
        ("force = true", "force is not a flag that a file can set"),
        ("secure = 'no'", "secure: write true or false"),
        ("threads = 0", 'line 1: threads: "0" is not a whole number'),
        ("password = 'hunter2'\npassword-file = 'a'", "give it or password"),
    ],
)
def test_mistakes(program, text, message):
    (program.folder / "a.toml").write_text(text)
    result = program.run("load", "--config=a.toml", "db.t", "a.csv", code=2)
    assert message in result.stderr and "hunter2" not in result.stderr
