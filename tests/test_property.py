"""Random tables and rows: each shard must end up as its INSERT twin does.

PARTLOAD_PROPERTY_CASES sets how many cases run, and PARTLOAD_PROPERTY_SEED the first one's seed.
PARTLOAD_PROPERTY_GRAPHS sets how many graphs of views run, by default one for 20 tables.
A case depends on its seed alone. Half the clusters have Replicated tables, and some cases load as a
user with a hostile profile, or through a proxy.
"""

import contextlib
import os
import random
from collections import Counter

import pytest
from harness import Cluster, Partload
from harness.http_relay import HttpRelay
from harness.profiles import HOSTILE, HOSTILE_USERS, merged
from harness.random_tables import RandomTable
from harness.random_views import RandomViews
from harness.replicated import ReplicatedCluster
from harness.view_twins import ViewTwins

FIRST_SEED = int(os.environ.get("PARTLOAD_PROPERTY_SEED", "1040"))
CASES = int(os.environ.get("PARTLOAD_PROPERTY_CASES", "20"))
GRAPHS = int(os.environ.get("PARTLOAD_PROPERTY_GRAPHS", CASES // 20))
SEEDS_PER_CLUSTER = 50
ZONES = ["UTC", "Asia/Shanghai", "America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati"]
WEIGHTS = [(2, 4, 5), (1, 1), (3, 0, 8), (7, 4), (1,), (100, 27)]
FORMATS = {"Native": "native", "TSVWithNames": "tsv", "CSVWithNames": "csv", "JSONEachRow": "jsonl"}


@pytest.fixture(scope="module")
def cluster_for():
    """Neighbouring seeds share a cluster, and one runs at a time."""
    running = {}

    def get(seed):
        group = seed // SEEDS_PER_CLUSTER
        if group not in running:
            while running:
                running.popitem()[1].stop()
            weights, zone = WEIGHTS[group // 2 % len(WEIGHTS)], ZONES[group % len(ZONES)]
            kind = ReplicatedCluster if group % 2 else Cluster
            running[group] = kind(weights, time_zone=zone, users=merged(*HOSTILE_USERS))
        return running[group]

    yield get
    for cluster in running.values():
        cluster.stop()


def assert_same_answers(twins, queries):
    """Each query, with {} for the table, has the same rows on both tables of every node."""
    union = " UNION ALL ".join(
        f"SELECT {side}, {number}, toString(tuple(*)) FROM ({query.replace('{}', table)})"
        for number, query in enumerate(queries)
        for side, table in enumerate((twins.local, twins.twin_local))
    )
    for node in twins.db.cluster.nodes:
        sides = (Counter(), Counter())
        for line in filter(None, node.query(union, database=twins.db.name).split("\n")):
            side, number, row = line.split("\t")
            sides[int(side)][queries[int(number)], row] += 1
        loaded, inserted = sorted(sides[0] - sides[1]), sorted(sides[1] - sides[0])
        assert not loaded and not inserted, f"shard {node.shard}: {loaded[:2]} != {inserted[:2]}"


def write_inputs(table, twins, folder, choices):
    """Writes the rows as one file or several, and inserts each into the twin."""
    # As text, a tuple is several CSV fields, and the other two depend on the reader's guess.
    plain = not any(w in c.type for c in table.given for w in ("Tuple", "Point", "JSON", "Variant"))
    format_ = choices.choice(list(FORMATS)) if plain else "Native"
    # What these keep of a key's rows depends on where blocks end, with INSERT too.
    files = 1 if "Collapsing" in table.kind else min(table.rows, choices.choice([1, 1, 3]))
    # A plain INSERT of JSON lists no columns, and a missing key is not the same as a column left
    # out of the list: a Date32 gets 1970 from the one and 1900 from the other.
    named = table.given + (table.omitted if format_ == "JSONEachRow" else [])
    paths = []
    for number in range(files):
        count = table.rows // files
        data = twins.db.query_bytes(f"{table.select(number * count, count)} FORMAT {format_}")
        paths.append(folder / f"{number}.{FORMATS[format_]}")
        paths[-1].write_bytes(data)
        twins.insert(data, format_, ", ".join(column.sql for column in named))
    return paths


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + CASES))
def test_a_random_table_equals_its_twin(seed, cluster_for, tmp_path):
    table, choices, cluster = RandomTable(seed), random.Random(seed), cluster_for(seed)
    print(f"seed {seed}: ({table.columns}) ENGINE = {table.engine}; by {table.sharding_key}")
    with cluster.database() as db:
        twins = db.twins(table.columns, table.engine, table.sharding_key)
        cluster.on_all(f"SYSTEM STOP MERGES {db}.{twins.local}")
        cluster.on_all(f"SYSTEM STOP MERGES {db}.{twins.twin_local}")
        paths = write_inputs(table, twins, tmp_path, choices)
        flags = ["--method=insert"] if choices.random() < 0.15 else []
        if len(paths) > 1 and choices.random() < 0.5:
            flags += [f"--batch-size={paths[0].stat().st_size}"]
        flags += ["--user", choices.choice(["default", *HOSTILE])]
        with (
            HttpRelay(cluster.nodes, like_chproxy=choices.random() < 0.5) as relay,
            contextlib.closing(Partload(tmp_path, relay.hosts)) as partload,
        ):
            partload.load(*flags, twins.table, *paths)

        # Until they are merged, the tables may have collapsed different rows.
        source = "{}" if table.kind == "MergeTree" or len(paths) == 1 else "{} FINAL"
        everything = f"SELECT _partition_id, {table.compared} FROM "
        lookups = [f"SELECT id, key, ts FROM {source} WHERE {where}" for where in table.lookups]
        totals = f"SELECT key, count() FROM {source} GROUP BY key"
        assert_same_answers(twins, [everything + source, totals, *lookups])
        checks = db.on_all(f"CHECK TABLE {twins.local}", check_query_single_value_result=1)
        assert set(checks) == {"1"}

        for local in (twins.local, twins.twin_local):
            db.on_all(f"SYSTEM START MERGES {local}")
            db.on_all(f"OPTIMIZE TABLE {local} FINAL")
        assert_same_answers(twins, [everything + "{}"])


@pytest.mark.parametrize("seed", range(FIRST_SEED + CASES - GRAPHS, FIRST_SEED + CASES)[::-1])
def test_a_random_graph_of_views_equals_its_twin(seed, cluster_for, tmp_path):
    """The seeds start where the tables' ended, whose cluster is still running."""
    cluster, choices = cluster_for(seed), random.Random(seed)
    with ViewTwins.on(cluster) as twins:
        graph = RandomViews(seed, twins)
        paths = [tmp_path / f"{number}.csv" for number in range(choices.choice([1, 3]))]
        for path in paths:
            path.write_text(graph.rows())
            twins.insert("t0", path)
        flags = choices.choice([[], ["--batch-size=4KiB"], ["--commit-every=4KiB"]])
        flags += ["--user", choices.choice(["default", *HOSTILE])]
        hosts = ",".join(node.endpoint for node in cluster.nodes)
        with contextlib.closing(Partload(tmp_path, hosts)) as partload:
            partload.load(*flags, f"{twins.db}.t0", *paths)
            partload.assert_clean(twins.db)
        twins.assert_same(allow_empty=True)
