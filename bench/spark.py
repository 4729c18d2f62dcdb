"""make bench-spark ARGS='...'. Writes one DataFrame with partload and with the JDBC driver."""

import argparse
import functools
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import partload.spark
from harness import ROOT, Cluster
from harness.spark import spark_environment

from bench.workloads import WORKLOADS, generate

JDBC_VERSION = "0.11.2"
JDBC_SHA256 = "2f3a0ee866119948102008107af6a8f4301cacb132975d1a4441895ca62f5713"
JDBC_BATCH_ROWS = 100_000  # Spark's default of 1,000 would make the server the limit.
LINEITEM = WORKLOADS["parquet"]


def fetch_driver() -> Path:
    jar = ROOT / f"build/jdbc/clickhouse-jdbc-{JDBC_VERSION}-all.jar"
    if not jar.exists():
        artifact = f"-Dartifact=com.clickhouse:clickhouse-jdbc:{JDBC_VERSION}:jar:all"
        command = ["mvn", "-q", "-B", "dependency:copy", artifact]
        subprocess.run([*command, f"-DoutputDirectory={jar.parent}"], check=True)
    if hashlib.sha256(jar.read_bytes()).hexdigest() != JDBC_SHA256:
        sys.exit(f"{jar} is not the pinned driver")
    return Path(jar)


def start_spark(folder: str) -> Any:
    os.environ.update(spark_environment(folder, for_tests=False))
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master(f"local-cluster[{os.cpu_count()},1,2048]")
    builder = builder.config("spark.executor.memory", "2g").config(
        "spark.jars", str(fetch_driver())
    )
    spark = builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def measure(cluster: Any, write: Callable[[str], object]) -> dict[str, Any]:
    with cluster.database() as db:
        table = db.create("t", LINEITEM.columns, LINEITEM.engine, LINEITEM.sharding_key)
        server_cpu = sum(node.cpu_seconds() for node in cluster.nodes)
        start = time.monotonic()
        write(table)
        return {
            "wall_seconds": time.monotonic() - start,
            "server_cpu_seconds": sum(node.cpu_seconds() for node in cluster.nodes) - server_cpu,
            "shards": db.on_all("SELECT count(), sum(cityHash64(*)) FROM t_local"),
        }


def compare(spark: Any, cluster: Any, options: argparse.Namespace, folder: str) -> dict[str, Any]:
    path = generate(LINEITEM, options.rows, options.data.resolve())
    frame = spark.read.parquet(str(path))
    # Spark reads UInt64 as a decimal.
    frame = frame.withColumn("l_orderkey", frame.l_orderkey.cast("long"))

    def by_jdbc(rows: Any, table: str) -> None:
        writer = rows.write.format("jdbc").mode("append")
        writer.options(
            url=f"jdbc:clickhouse://{cluster.host}/?jdbc_ignore_unsupported_values=true",
            driver="com.clickhouse.jdbc.ClickHouseDriver",
            user="default",
            password="",
            dbtable=table,
            batchsize=JDBC_BATCH_ROWS,
            isolationLevel="NONE",
        ).save()

    def by_partload(rows: Any, table: str) -> None:
        partload.spark.write(rows, table, host=cluster.host, state_dir=f"{folder}/state")

    writers = {"jdbc": by_jdbc, "partload": by_partload}
    samples: dict[str, list[dict[str, Any]]] = {name: [] for name in writers}
    for repeat in range(options.repeats + 1):
        # The first round, on a tenth of the rows, warms Java up and is not counted.
        rows = frame if repeat else frame.where("l_suppkey % 10 = 0")
        for name, writer in writers.items():
            sample = measure(cluster, functools.partial(writer, rows))
            print(
                f"{name:9} {sample['wall_seconds']:7.2f} s {'' if repeat else 'warm-up'}",
                flush=True,
            )
            samples[name] += [sample] if repeat else []
    return samples


def report(samples: dict[str, Any], rows: int) -> str:
    shards = {tuple(sample["shards"]) for runs in samples.values() for sample in runs}
    if len(shards) != 1 or sum(int(line.split()[0]) for line in shards.pop()) != rows:
        sys.exit("the writers loaded different rows")
    lines = ["| Writer | Wall s, median (range) | Server CPU s |", "|---|---|---|"]
    medians = {}
    for name, runs in samples.items():
        walls = [run["wall_seconds"] for run in runs]
        medians[name] = statistics.median(walls)
        cpu = statistics.median(run["server_cpu_seconds"] for run in runs)
        lines.append(
            f"| {name} | {medians[name]:.1f} ({min(walls):.1f} to {max(walls):.1f}) | {cpu:.1f} |"
        )
    ratio = medians["jdbc"] / medians["partload"]
    return "\n".join([*lines, "", f"{rows:,} rows: partload is {ratio:.1f} times as fast.", ""])


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench-spark", description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path, default=ROOT / "build/bench")
    parser.add_argument("--data", type=Path, default=ROOT / "build/bench/data", help="kept inputs")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster([1, 1]) as cluster,
        start_spark(folder) as spark,
    ):
        samples = compare(spark, cluster, options, folder)
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "spark.json").write_text(json.dumps(samples, indent=1))
    print("\n" + report(samples, options.rows))


if __name__ == "__main__":
    main()
