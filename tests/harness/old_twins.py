"""Twin Replicated tables on an OldCluster."""

import secrets

from harness.environment import wait_until
from harness.events import COLUMNS, ENGINE, KEYS
from harness.operator import answer


class OldTwins:
    def __init__(self, cluster):
        self.cluster = cluster
        self.table = f"t{secrets.token_hex(4)}"
        self.local = f"{self.table}_local"
        self.twin = f"{self.table}_twin"
        # The twin is not replicated, and is filled on one replica, so that faults can't touch it.
        self.engines = {
            self.table: f"ReplicatedMergeTree('/{self.table}/{{shard}}', '{{replica}}') {KEYS}",
            self.twin: ENGINE,
        }
        for name, engine in self.engines.items():
            cluster.everywhere(f"CREATE TABLE {name}_local ({COLUMNS}) ENGINE = {engine}")
            cluster.everywhere(
                f"CREATE TABLE {name} AS {name}_local "
                f"ENGINE = Distributed('{{cluster}}', default, {name}_local, intHash32(id))"
            )

    def insert(self, path):
        self.cluster.query(f"INSERT INTO {self.twin} FORMAT CSVWithNames\n{path.read_text()}")

    def _sync(self, nodes):
        for node in nodes:
            if node.process:
                node.query(f"SYSTEM SYNC REPLICA {self.local}")

    def _await_rows(self, node, count):
        sql = f"SELECT count() FROM {self.local}"
        wait_until(lambda: int(node.query(sql)) >= count, f"{count} rows on {node.endpoint}")

    def assert_same(self, sync=False):
        """Every replica has its shard's rows of the twin."""
        if sync:
            self._sync(self.cluster.nodes)
        for shard in self.cluster.shards:
            twin = "".join(node.query(f"SELECT * FROM {self.twin}_local") for node in shard)
            assert twin
            for node in shard:
                if sync:
                    # After a restart, 18.16 can end SYSTEM SYNC REPLICA with parts unfetched.
                    self._await_rows(node, twin.count("\n"))
                rows = node.query(f"SELECT * FROM {self.local}").splitlines()
                assert sorted(rows) == sorted(twin.splitlines()), f"{node.endpoint}: {len(rows)}"

    def detached(self):
        folders = [node.detached_folder("default", self.local) for node in self.cluster.nodes]
        return sorted(path for folder in folders for path in folder.iterdir())

    def answer(self, advice):
        running = [node for node in self.cluster.nodes if node.process]
        return answer(running, "default", self.local, advice)

    def drop(self):
        for name in self.engines:
            self.cluster.everywhere(f"DROP TABLE {name}")
            self.cluster.everywhere(f"DROP TABLE {name}_local")
