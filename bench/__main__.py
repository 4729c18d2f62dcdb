"""make bench ARGS='...'. Writes results.md, results.json and chart.svg."""

import argparse
import json
import os
import random
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

from harness import BINARY, ROOT, S3, Cluster
from harness.sshd import Sshd

from bench import seatunnel
from bench.chart import chart
from bench.contenders import CONTENDERS, CORES, TUNED
from bench.measure import Bench, Latency, Sample
from bench.report import Results, latency_table, target_table
from bench.workloads import WORKLOADS, generate, split

# partload alone on the CSV workload, in another shape; then measurements of their own.
VARIANTS = ("shards", "files", "tiny")
TENFOLD = {"tenfold": "csv", "tenfold-parquet": "parquet"}
ONLY_CSV = ("engine", "600MiB", "program", "where", "restore", "seatunnel")
CHARTED = {"csv": "CSV", "parquet": "Parquet", "tenfold": "CSV", "tenfold-parquet": "Parquet"}
EXTRAS = ("dashboard", "reader", "s3-disk")


def parse_arguments() -> argparse.Namespace:
    everything = [*WORKLOADS, *TENFOLD, *VARIANTS, *EXTRAS]
    usual = [way for way in CONTENDERS if way != "seatunnel"]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--rows", type=int, default=8_000_000, help="of the CSV; others scale")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workloads", nargs="+", choices=everything, default=everything)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=usual)
    parser.add_argument("--out", type=Path, default=ROOT / "build/bench")
    parser.add_argument("--data", type=Path, default=ROOT / "build/bench/data", help="kept inputs")
    return parser.parse_args()


def rows_of(sample: Sample) -> str:
    """Equal for runs that must leave the same rows on each shard."""
    return "csv" if sample.workload.endswith(("files", "-base")) else sample.workload


class Session:
    def __init__(self, options: argparse.Namespace, bench: Bench) -> None:
        self.options = options
        self.bench = bench
        self.samples: list[Sample] = []
        self.latencies: list[Latency] = []
        self.reader_ratio: float | None = None

    def input(self, workload: str, rows: int | None = None) -> tuple[Path, int]:
        rows = rows or int(self.options.rows * WORKLOADS[workload].scale)
        return generate(WORKLOADS[workload], rows, self.options.data.resolve()), rows

    def record(self, sample: Sample, rows: int) -> None:
        print(f"{sample.workload:8} {sample.contender:13} {sample.wall_seconds:6.2f} s", flush=True)
        if sample.rows != rows:
            sys.exit(f"{sample.contender} loaded {sample.rows} rows of {rows}")
        for earlier in self.samples:
            if rows_of(earlier) == rows_of(sample) and earlier.digest != sample.digest:
                sys.exit(f"{sample.contender} and {earlier.contender} loaded different rows")
        self.samples.append(sample)

    def contenders(self, workload: str) -> list[str]:
        """Once both tuned INSERTs have run, one that is clearly slower is dropped."""
        results = Results(self.samples)
        best = results.median(workload, "tuned") or 0
        slow = [way for way in TUNED if (results.median(workload, way) or 0) > best * 1.1]
        return [way for way in self.options.contenders if way not in slow]

    def compare(self, name: str) -> None:
        path, rows = self.input(name)
        for turn in range(self.options.repeats):
            # A run pays for what the one before it left in memory and on the disk.
            ways = [way for way in self.contenders(name) if name == "csv" or way not in ONLY_CSV]
            if WORKLOADS[name].views:  # Of the others, some attach parts that feed no view.
                ways = [way for way in ways if way in ("plain", "local")]
            for contender in random.Random(turn).sample(ways, len(ways)):
                self.record(self.bench.sample(name, WORKLOADS[name], [path], contender), rows)

    def compare_tenfold(self, name: str) -> None:
        """Ten links to one file. The plain INSERT and its merges take minutes, so it runs once."""
        workload = WORKLOADS[TENFOLD[name]]
        path, rows = self.input(workload.name)
        paths = [path.with_name(f"copy{n}-{path.name}") for n in range(10)]
        for copy in paths:
            copy.unlink(missing_ok=True)
            os.link(path, copy)
        ours = ["local", "engine"] if workload.name == "csv" else ["local"]
        for contender in [*ours, "plain", *ours * (self.options.repeats - 1)]:
            if contender in self.options.contenders:
                self.record(self.bench.sample(name, workload, paths, contender), rows * 10)

    def vary(self, name: str, bench: Bench) -> None:
        path, rows = self.input("csv", 100 if name == "tiny" else None)
        paths = [split(path, 10_000)[0].parent] if name == "files" else [path]
        for _ in range(self.options.repeats):
            # A machine's speed drifts, so what it is compared with runs just before it.
            if name != "tiny":
                base = self.bench.sample(f"{name}-base", WORKLOADS["csv"], [path], "local")
                self.record(base, self.options.rows)
            self.record(bench.sample(name, WORKLOADS["csv"], paths, "local"), rows)

    def onto_s3(self, name: str) -> None:
        """An INSERT and a restore into a table on an S3 disk. The S3 server's CPU is left out."""
        path, rows = self.input("csv")
        csv = WORKLOADS["csv"]
        workload = replace(csv, engine=f"{csv.engine} SETTINGS storage_policy = 's3'")
        with S3(volumes=256) as s3, Cluster(weights=(1, 1), config=s3.disk_config) as cluster:
            bench = Bench(cluster, self.bench.sshd)
            for contender in ["plain", "restore"] * self.options.repeats:
                self.record(bench.sample(name, workload, [path], contender), rows)

    def run(self, name: str) -> None:
        if name in WORKLOADS:
            self.compare(name)
        elif name in TENFOLD:
            self.compare_tenfold(name)
        elif name == "shards":
            with Cluster(weights=[1] * 16) as cluster:
                self.vary(name, Bench(cluster, self.bench.sshd))
        elif name in VARIANTS:
            self.vary(name, self.bench)
        elif name == "s3-disk":
            self.onto_s3(name)
        elif name == "dashboard":
            paths = [self.input("csv")[0]]
            for contender in ["idle", *self.contenders("csv")]:
                self.latencies.append(self.bench.latency(WORKLOADS["csv"], paths, contender))
        elif name == "reader":
            program, (path, _) = BINARY.with_name("reader_bench"), self.input("csv")
            printed = subprocess.check_output([program, path, WORKLOADS["csv"].columns])
            self.reader_ratio = json.loads(printed)["ratio"]


def main() -> None:
    options = parse_arguments()
    with (
        Cluster(weights=(1, 1), users=seatunnel.PROFILE) as cluster,
        Sshd(["127.0.0.1", "127.0.0.2"]) as sshd,
    ):
        session = Session(options, Bench(cluster, sshd))
        version = cluster.value("SELECT version()")
        for name in options.workloads:
            session.run(name)

    results = Results(session.samples)
    targets = results.targets(session.reader_ratio)
    tables = [results.table(), target_table(targets)]
    tables += [latency_table(session.latencies)] if session.latencies else []
    print("\n" + "\n".join(tables))
    record = {
        "cores": CORES,
        "clickhouse": version,
        "samples": [asdict(sample) for sample in session.samples],
        "latencies": [asdict(latency) for latency in session.latencies],
        "targets": [asdict(target) | {"met": target.met} for target in targets],
    }
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "results.md").write_text("\n".join(tables))
    (options.out / "results.json").write_text(json.dumps(record, indent=1) + "\n")
    if shown := [name for name in CHARTED if name in options.workloads]:
        rows = {name: options.rows * (10 if name in TENFOLD else 1) for name in shown}
        titles = {name: f"{rows[name]:,} rows of {CHARTED[name]}" for name in shown}
        (options.out / "chart.svg").write_text(chart(results, titles))
    print(f"Results are in {options.out}")


if __name__ == "__main__":
    main()
