"""The oracle: a table that partload loads, beside an equal one that a plain INSERT fills."""

from collections import Counter

from harness.cluster import sql_name


class Twins:
    """Two Distributed tables, `name` and `name`_twin, each over its own `_local` table.

    `table` is the first one's db.name, for partload. See Database.create for the arguments.
    """

    def __init__(self, db, name, columns, engine, sharding_key):
        self.db = db
        self.name = name
        self.local = f"{name}_local"
        self.twin = f"{name}_twin"
        self.twin_local = f"{name}_twin_local"
        self.table = db.create(name, columns, engine, sharding_key)
        db.create(self.twin, columns, engine, sharding_key)

    def insert(self, data, format="CSVWithNames", columns="", **settings):
        """INSERTs text, bytes or a Path's contents through the twin."""
        into = sql_name(self.twin) + (f" ({columns})" if columns else "")
        self.db.query(f"INSERT INTO {into} FORMAT {format}", data, **settings)

    def insert_select(self, select, **settings):
        self.db.query(f"INSERT INTO {sql_name(self.twin)} {select}", **settings)

    def count(self):
        """How many rows partload's table has."""
        return self.db.value(f"SELECT count() FROM {sql_name(self.name)}")

    def _rows(self, node, table, final):
        text = node.query(
            f"SELECT _partition_id, * FROM {sql_name(table)} {'FINAL' if final else ''} FORMAT TSV",
            database=self.db.name,
            asterisk_include_materialized_columns=1,
        )
        return Counter(text.split("\n") if text else [])

    def assert_same(self, final=False, allow_empty=False):
        """Each node has the same rows in both tables, in the same partitions, equally often."""
        total = 0
        for node in self.db.cluster.nodes:
            loaded = self._rows(node, self.local, final)
            inserted = self._rows(node, self.twin_local, final)
            extra, missing = loaded - inserted, inserted - loaded
            assert not extra and not missing, (
                f"shard {node.shard}, replica {node.replica}: loaded {loaded.total()} rows, "
                f"inserted {inserted.total()}\n"
                f"only loaded:   {sorted(extra)[:5]}\nonly inserted: {sorted(missing)[:5]}"
            )
            total += loaded.total()
        assert total or allow_empty, "both tables are empty"
