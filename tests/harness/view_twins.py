"""The oracle for views: two databases with one schema, of which partload loads the first."""

import contextlib
import uuid
from collections import Counter

from harness.cluster import sql_name


class ViewTwins:
    """`db` is for partload, and a plain INSERT fills `twin`."""

    def __init__(self, db, twin):
        self.db = db
        self.twin = twin
        self.both = (db, twin)

    @classmethod
    @contextlib.contextmanager
    def on(cls, cluster):
        with cluster.database() as db, cluster.database(f"{db}_twin") as twin:
            yield cls(db, twin)

    def create(self, name, columns, engine="MergeTree ORDER BY tuple()", sharding_key=None):
        """As Database.create, with {db} for the database. Without a key, only `name`_local."""
        for db in self.both:
            its = engine
            if db is self.db and "MergeTree" in engine:
                its = db.cluster.engine_for(db.name, name, engine)
            statements = [f"CREATE TABLE {name}_local ({columns}) ENGINE = {its}"]
            if sharding_key:
                statements.append(
                    f"CREATE TABLE {name} AS {name}_local ENGINE = "
                    f"Distributed('{{cluster}}', {db}, {name}_local, {sharding_key})"
                )
            for sql in statements:
                db.on_all(sql.replace("{db}", db.name))
        return f"{self.db}.{name}"

    def define(self, *statements):
        """Runs each in both databases of every node. {db} is the database, and {uuid} is a UUID
        that the nodes share, as they would after ON CLUSTER."""
        for db in self.both:
            for sql in statements:
                db.on_all(sql.replace("{db}", db.name).replace("{uuid}", f"'{uuid.uuid4()}'"))

    def insert(self, table, data, format="CSVWithNames"):
        self.twin.query(
            f"INSERT INTO {table} FORMAT {format}", data, distributed_foreground_insert=1
        )
        for node in self.twin.cluster.nodes:
            senders = (
                "SELECT DISTINCT table FROM system.distribution_queue "
                f"WHERE database = '{self.twin}' AND data_files > 0"
            )
            assert node.rows(senders) == []

    def contents(self, db, node):
        """The rows of each table on the node as they will be after merges, by the table's name, or
        by its view's for an inner one."""
        tables = node.rows(
            "SELECT t.name, if(v.name = '', t.name, v.name), t.engine, columns "
            "FROM system.tables t "
            "JOIN (SELECT table, groupArray((name, type)) AS columns FROM system.columns "
            f"WHERE database = '{db}' AND default_kind != 'EPHEMERAL' GROUP BY table) c "
            "ON c.table = t.name LEFT JOIN (SELECT name, concat('.inner_id.', toString(uuid)) AS "
            f"kept FROM system.tables WHERE database = '{db}') v ON v.kept = t.name "
            f"WHERE t.database = '{db}' AND t.engine LIKE '%MergeTree'"
        )
        selects = []
        for name, label, engine, columns in tables:
            values = [
                f"finalizeAggregation({sql_name(column)})"
                if type_.startswith("AggregateFunction")
                else sql_name(column)
                for column, type_ in columns
            ]
            final = "" if engine.removeprefix("Replicated") == "MergeTree" else "FINAL"
            selects.append(
                f"SELECT '{label}', toString((_partition_id, {', '.join(values)})) "
                f"FROM {db}.{sql_name(name)} {final}"
            )
        # Merges never join partitions.
        settings = {"do_not_merge_across_partitions_select_final": 1}
        return Counter(node.rows(" UNION ALL ".join(selects), **settings))

    def assert_same(self, allow_empty=False):
        """Every table has its twin's rows on each node. Returns how many each has in all."""
        totals = Counter()
        for node in self.db.cluster.nodes:
            loaded, inserted = (self.contents(db, node) for db in self.both)
            extra, missing = loaded - inserted, inserted - loaded
            assert not extra and not missing, (
                f"shard {node.shard}, replica {node.replica}\n"
                f"only loaded:   {sorted(extra)[:5]}\nonly inserted: {sorted(missing)[:5]}"
            )
            totals.update(label for label, _ in loaded.elements())
        assert totals or allow_empty, "every table is empty"
        return totals
