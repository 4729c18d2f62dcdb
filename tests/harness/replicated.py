"""Replicated tables on the current release, with a real ZooKeeper and one replica in each shard."""

import subprocess
import tempfile
from pathlib import Path

from harness.cluster import Cluster, sql_name
from harness.environment import ROOT, wait_until
from harness.keeper import KeeperRelay, ZooKeeper

# Every embedded node has the same server UUID, so on one sessions_path they would end each other's
# sessions. The short pauses let a replica come back, and forget a lost part, quickly.
# By default, a replica stays read-only after a restart if Keeper lacks most of its few rows.
CONFIG = """
<zookeeper>
  <node><host>127.0.0.1</host><port>{port}</port></node>
  <session_timeout_ms>6000</session_timeout_ms>
  <sessions_path>/sessions{{node_folder}}</sessions_path>
</zookeeper>
<merge_tree>
  <initialization_retry_period>1</initialization_retry_period>
  <zookeeper_session_expiration_check_period>1</zookeeper_session_expiration_check_period>
  <cleanup_delay_period>1</cleanup_delay_period>
  <max_cleanup_delay_period>1</max_cleanup_delay_period>
  <cleanup_delay_period_random_add>0</cleanup_delay_period_random_add>
  <replicated_max_ratio_of_wrong_parts>1</replicated_max_ratio_of_wrong_parts>
</merge_tree>
"""


class ReplicatedCluster(Cluster):
    """A Cluster on which Database.create() makes each table Replicated, but for the twins.

    The nodes reach `zookeeper` through `keeper`, a KeeperRelay.
    """

    def __init__(self, *arguments, config="", **options):
        self._keeper_folder = tempfile.TemporaryDirectory(prefix="partload-keeper-")
        self.zookeeper = ZooKeeper(Path(self._keeper_folder.name, "zookeeper"))
        self.zookeeper.start()
        self.keeper = KeeperRelay(self.zookeeper)
        engine = subprocess.check_output([ROOT / "scripts/make-replicated-engine"], text=True)
        config += CONFIG.format(port=self.keeper.port)
        try:
            super().__init__(*arguments, config=config, engine=engine.strip(), **options)
        except BaseException:
            self.zookeeper.kill()
            raise

    def engine_for(self, database, table, engine):
        """Turns SummingMergeTree(x) into ReplicatedSummingMergeTree(path, name, x)."""
        if table.endswith("_twin"):
            return engine
        family, rest = engine.split("MergeTree", 1)
        place = f"'/{database}/{table}/{{shard}}', '{{replica}}'"
        arguments, rest = rest[1:].split(") ", 1) if rest.startswith("(") else ("", rest)
        return f"Replicated{family}MergeTree({', '.join(filter(None, [place, arguments]))}) {rest}"

    def revive(self):
        """Starts what is down, and waits until every replica can write."""
        if self.zookeeper.process is None:
            self.zookeeper.start()
        self.keeper.mend()
        self.start()
        sql = "SELECT count() FROM system.replicas WHERE is_readonly OR is_session_expired"
        wait_until(lambda: set(self.on_all(sql)) == {"0"}, "the replicas", 120)

    def restart_replicas(self, database, table):
        """Makes each replica compare its parts with Keeper now, not in five minutes."""
        self.on_all(f"SYSTEM RESTART REPLICA {sql_name(database)}.{sql_name(table)}")
        self.revive()

    def stop(self):
        try:
            super().stop()
        finally:
            self.keeper.close()
            self.zookeeper.kill()
            self._keeper_folder.cleanup()
