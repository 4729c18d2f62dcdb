"""Debian's ClickHouse 18.16 with ZooKeeper: the one server here whose replicas fetch parts."""

import os
import urllib.error
import urllib.request
from pathlib import Path

from harness.environment import free_port, wait_until
from harness.keeper import Daemon, ZooKeeper

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "partload"
DEBIAN_SERVER = CACHE / "clickhouse-18.16/usr/sbin/clickhouse-server"

USERS = """<yandex>
<profiles><default><insert_distributed_sync>1</insert_distributed_sync></default></profiles>
<users><default><password></password><networks><ip>127.0.0.0/8</ip></networks>
<profile>default</profile><quota>default</quota></default></users>
<quotas><default></default></quotas>
</yandex>"""


def server_command():
    """PARTLOAD_TEST_CLICKHOUSE names a `clickhouse` program to test in place of Debian's."""
    own = os.environ.get("PARTLOAD_TEST_CLICKHOUSE")
    return [own, "server"] if own else [str(DEBIAN_SERVER)]


class OldNode(Daemon):
    def __init__(self, folder, shard, replica):
        folder.mkdir(parents=True)
        super().__init__(folder, [*server_command(), f"--config-file={folder}/config.xml"])
        self.shard, self.replica = shard, replica
        self.host = f"127.0.{shard}.{replica}"
        self.http_port, self.tcp_port = free_port(), free_port()
        self.endpoint = f"{self.host}:{self.http_port}"

    def configure(self, shared):
        (self.folder / "users.xml").write_text(USERS)
        (self.folder / "config.xml").write_text(f"""<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>{self.host}</listen_host>
<http_port>{self.http_port}</http_port><tcp_port>{self.tcp_port}</tcp_port>
<interserver_http_host>{self.host}</interserver_http_host>
<interserver_http_port>{free_port()}</interserver_http_port>
<path>{self.folder}/db/</path><users_config>users.xml</users_config>
<mark_cache_size>5368709120</mark_cache_size><timezone>UTC</timezone>
<macros><cluster>main</cluster><shard>{self.shard}</shard><replica>r{self.replica}</replica></macros>
{shared}
</yandex>""")

    def start(self):
        # Killed during an empty Replicated table's first attach, 18.16 won't start without this.
        flags = self.folder / "db/flags"
        flags.mkdir(parents=True, exist_ok=True)
        (flags / "force_restore_data").touch()
        self.spawn()
        wait_until(self.answers, f"ClickHouse in {self.folder}")

    def answers(self):
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "output.log").read_text()[-2000:])
        try:
            return self.query("SELECT 1") == "1\n"
        except OSError:
            return False

    def query(self, sql, timeout=60):
        body = sql if isinstance(sql, bytes) else sql.encode()
        try:
            with urllib.request.urlopen(f"http://{self.endpoint}/", body, timeout) as reply:
                return reply.read().decode()
        except urllib.error.HTTPError as error:
            raise RuntimeError(error.read().decode()) from None

    def detached_folder(self, database, table):
        return Path(self.table_folder(database, table)) / "detached"

    def table_folder(self, database, table):
        columns = self.query("DESCRIBE system.tables")
        path = "data_paths[1]" if "data_paths" in columns else "data_path"
        where = f"database = '{database}' AND name = '{table}'"
        return self.query(f"SELECT {path} FROM system.tables WHERE {where}").strip()


class OldCluster:
    """The cluster `main`. Use it in a `with` statement."""

    def __init__(self, folder, weights=(1, 2), replicas=2, zookeeper=True):
        folder = Path(folder)
        self.zookeeper = ZooKeeper(folder / "zookeeper") if zookeeper else None
        self.shards = [
            [OldNode(folder / f"s{shard}r{r}", shard, r) for r in range(1, replicas + 1)]
            for shard in range(1, len(weights) + 1)
        ]
        self.nodes = [node for shard in self.shards for node in shard]
        self.hosts = ",".join(node.endpoint for node in self.nodes)
        shared = "<remote_servers><main>"
        for weight, shard in zip(weights, self.shards, strict=True):
            shared += f"<shard><weight>{weight}</weight>"
            shared += f"<internal_replication>{int(zookeeper)}</internal_replication>"
            for node in shard:
                shared += f"<replica><host>{node.host}</host><port>{node.tcp_port}</port></replica>"
            shared += "</shard>"
        shared += "</main></remote_servers>"
        if self.zookeeper:
            shared += (
                f"<zookeeper><node><host>127.0.0.1</host><port>{self.zookeeper.port}</port></node>"
                "<session_timeout_ms>3000</session_timeout_ms></zookeeper>"
            )
            # Tests restart the replicas of almost empty tables, to have their parts checked.
            ratio = "replicated_max_ratio_of_wrong_parts"
            shared += f"<merge_tree><{ratio}>1</{ratio}></merge_tree>"
        for node in self.nodes:
            node.configure(shared)
        self.daemons = ([self.zookeeper] if self.zookeeper else []) + self.nodes

    def __enter__(self):
        try:
            for daemon in self.daemons:
                daemon.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in self.daemons:
            daemon.kill()

    def query(self, sql):
        return self.nodes[0].query(sql)

    def everywhere(self, sql):
        return [node.query(sql) for node in self.nodes]

    def revive(self):
        """Starts what is down, and waits until every replica can write."""
        for daemon in self.daemons:
            if daemon.process is None:
                daemon.start()
        sql = "SELECT count() FROM system.replicas WHERE is_readonly OR is_session_expired"
        wait_until(lambda: set(self.everywhere(sql)) == {"0\n"}, "the replicas", 120)
