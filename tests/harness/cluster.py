"""Real servers, started by `partload sandbox`."""

import http.client
import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from harness.environment import BINARY, ROOT, is_running, wait_until


class QueryError(Exception):
    pass


def sql_name(name):
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def sql_string(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


class Queries:
    """The ways to read a reply. Keywords become URL parameters: settings, database, user."""

    def query(self, sql, data=None, **parameters):
        """The reply as text, without its last newline. `data` is the body of an INSERT."""
        reply = self.query_bytes(sql, data, **parameters)
        return reply.decode(errors="surrogateescape").removesuffix("\n")

    def rows(self, sql, **parameters):
        """The reply as tuples of JSON values, with 64-bit integers as numbers."""
        parameters.setdefault("output_format_json_quote_64bit_integers", 0)
        text = self.query(sql, default_format="JSONCompactEachRow", **parameters)
        return [tuple(json.loads(line)) for line in text.split("\n") if line]

    def value(self, sql, **parameters):
        ((value,),) = self.rows(sql, **parameters)
        return value


class Node(Queries):
    """Has shard, replica (both from 1), weight, host, http_port, native_port, folder and pid."""

    def __init__(self, cluster, fields):
        self._cluster = cluster
        vars(self).update(fields)

    @property
    def endpoint(self):
        return f"{self.host}:{self.http_port}"

    def query_bytes(self, sql, data=None, **parameters):
        parameters.setdefault("wait_end_of_query", 1)
        if data is None:
            data = sql
        else:
            parameters["query"] = sql
        if isinstance(data, Path):
            data = data.read_bytes()
        elif isinstance(data, str):
            data = data.encode(errors="surrogateescape")
        connection = http.client.HTTPConnection(self.host, self.http_port, timeout=240)
        try:
            connection.request("POST", "/?" + urlencode(parameters), data)
            response = connection.getresponse()
            body = response.read()
        finally:
            connection.close()
        if response.status != 200:
            raise QueryError(f"{self.host}: {body.decode(errors='replace')}\n{sql[:2000]}")
        return body

    def detached_folder(self, database, table):
        where = f"database = {sql_string(database)} AND name = {sql_string(table)}"
        return Path(
            self.value(f"SELECT data_paths[1] FROM system.tables WHERE {where}"), "detached"
        )

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def kill(self):
        """kill -9. Returns once the process has gone."""
        os.kill(self.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(self.pid), "the node to end")

    def start(self):
        """Starts it again, with any other node of its cluster that is down."""
        self._cluster.start()

    def restart(self):
        self.kill()
        self.start()


class Cluster(Queries):
    """A sandbox on free ports. Its name is `sandbox`, or `{cluster}`. Queries go to the first node.

    `config` and `users` are XML elements for the root of each node's configuration and users;
    `{node_folder}` in them is the node's own folder. SQL cannot create users: define them there.
    With `account`, the nodes run as that user; with `engine`, on that libchdb.so.
    Use it in a `with` statement, or call stop(). The nodes end with this process in any case.
    """

    name = "sandbox"

    def __init__(
        self,
        weights=(2, 4, 5),
        replicas=1,
        time_zone="UTC",
        config="",
        users="",
        account=None,
        parent=None,
        engine=None,
    ):
        self._scratch = tempfile.TemporaryDirectory(prefix="partload-cluster-", dir=parent)
        os.chmod(self._scratch.name, 0o755)  # Some tests log in as other users.
        self.folder = Path(self._scratch.name, "sandbox")
        self.nodes = []
        self._account = account
        self._engine = engine
        self._binary = self._install_for(account) if account else BINARY
        self._reaper = subprocess.Popen(
            ["sh", "-c", 'read _; exec "$0" sandbox down --delete --dir "$1"', BINARY, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.start("--port=0", *self._flags(weights, replicas, time_zone, config, users))

    def _install_for(self, account):
        """The checkout and the engine's cache may be in a home that the account cannot enter."""
        root = self.folder.parent
        shutil.chown(root, account)
        for folder in ("bin", "lib/partload"):
            (root / folder).mkdir(parents=True)
        engine = subprocess.check_output([ROOT / "scripts/fetch-engine"], text=True).strip()
        try:
            os.link(engine, root / "lib/partload/libchdb.so")
        except OSError:
            shutil.copy(engine, root / "lib/partload/libchdb.so")
        return shutil.copy(BINARY, root / "bin/partload")

    def _flags(self, weights=None, replicas=None, time_zone=None, config=None, users=None):
        flags = [f"--weights={','.join(map(str, weights))}"] if weights else []
        flags += [f"--replicas={replicas}"] if replicas else []
        flags += [f"--time-zone={time_zone}"] if time_zone else []
        for name, xml in (("config", config), ("users", users)):
            if xml:
                path = self.folder.parent / f"{name}.xml"
                path.write_text(f"<clickhouse>{xml}</clickhouse>")
                flags.append(f"--{name}={path}")
        return flags

    def _sandbox(self, *words):
        command = [self._binary, "sandbox", "--json", "--dir", self.folder, *words]
        options = {"env": os.environ | {"PARTLOAD_LIBCHDB": self._engine}} if self._engine else {}
        if self._account:
            options = {"user": self._account, "group": self._account, "extra_groups": []}
            options |= {"env": {"HOME": str(self.folder.parent)}, "cwd": "/"}
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def start(self, *flags):
        """Starts the nodes that are down."""
        described = self._sandbox("up", *flags)["nodes"]
        del self.nodes[len(described) :]
        self.nodes += [Node(self, {}) for _ in described[len(self.nodes) :]]
        for node, fields in zip(self.nodes, described, strict=True):
            vars(node).update(fields)

    def reconfigure(self, **options):
        """Restarts it with other options of the constructor, on the same ports and data."""
        self._sandbox("down")
        self.start(*self._flags(**options))

    def stop(self):
        self._reaper.communicate(timeout=120)
        self._scratch.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def host(self):
        """The value for --host."""
        return self.nodes[0].endpoint

    def query_bytes(self, sql, data=None, **parameters):
        return self.nodes[0].query_bytes(sql, data, **parameters)

    def on_all(self, sql, **parameters):
        """Runs it on every node, as ON CLUSTER would, and returns the replies."""
        return [node.query(sql, **parameters) for node in self.nodes]

    def engine_for(self, database, table, engine):
        """What follows ENGINE = for a table that a test defines with `engine`."""
        return engine

    def revive(self):
        self.start()

    def database(self, name=None):
        return Database(self, name or f"test_{secrets.token_hex(4)}")


class Database(Queries):
    """A new database on every node, in which its queries run. A `with` statement drops it."""

    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name
        cluster.on_all(f"CREATE DATABASE {sql_name(name)}")

    def __str__(self):
        return self.name

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.drop()

    def drop(self):
        if not all(is_running(node.pid) for node in self.cluster.nodes):
            self.cluster.revive()
        self.cluster.on_all(f"DROP DATABASE IF EXISTS {sql_name(self.name)} SYNC")

    def query_bytes(self, sql, data=None, **parameters):
        return self.cluster.query_bytes(sql, data, database=self.name, **parameters)

    def on_all(self, sql, **parameters):
        return self.cluster.on_all(sql, database=self.name, **parameters)

    def create(self, name, columns, engine="MergeTree ORDER BY tuple()", sharding_key=None):
        """Makes `name`_local, and the Distributed table `name`, on every node. Returns db.name.

        `engine` is all that follows ENGINE =. The default key is a hash of the first column.
        """
        local = sql_name(f"{name}_local")
        engine = self.cluster.engine_for(self.name, name, engine)
        self.on_all(f"CREATE TABLE {local} ({columns}) ENGINE = {engine}")
        if sharding_key is None:
            first = sql_name(self.rows(f"DESCRIBE {local}")[0][0])
            sharding_key = f"cityHash64(ifNull(toString({first}), ''))"
        self.on_all(
            f"CREATE TABLE {sql_name(name)} AS {local} ENGINE = Distributed('{{cluster}}', "
            f"{sql_string(self.name)}, {sql_string(name + '_local')}, {sharding_key})"
        )
        return f"{self.name}.{name}"

    def twins(self, columns, engine="MergeTree ORDER BY tuple()", sharding_key=None, name="t"):
        from harness.twins import Twins

        return Twins(self, name, columns, engine, sharding_key)

    def detached(self):
        """Every path in a detached/ folder of its tables, on any node and disk."""
        sql = (
            "SELECT arrayJoin(data_paths) FROM system.tables "
            f"WHERE database = {sql_string(self.name)} AND engine LIKE '%MergeTree'"
        )
        folders = [Path(path) for node in self.cluster.nodes for (path,) in node.rows(sql)]
        return sorted(path for folder in folders for path in folder.glob("detached/*"))
