"""Runs one load, and measures it."""

import os
import resource
import statistics
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import Cluster
from harness.sshd import Sshd

from bench.contenders import CONTENDERS, Task
from bench.workloads import Workload

QUIET_SECONDS = 2  # Without a merge, after which merges count as settled.
DASHBOARD = "SELECT k % 100 AS bucket, count(), avg(v) FROM dashboard GROUP BY bucket"


@dataclass
class Sample:
    workload: str
    contender: str
    rows: int
    digest: str  # Of each shard's rows.
    wall_seconds: float
    loader_cpu_seconds: float
    server_cpu_seconds: float  # Of ClickHouse, until merges settle.
    sshd_cpu_seconds: float  # Of receiving files, on the servers' machines.
    loader_peak_bytes: int
    server_peak_bytes: int  # Above what the servers held before.
    parts: int  # Active when the load ends.

    @property
    def cpu_seconds(self) -> float:
        return self.loader_cpu_seconds + self.server_cpu_seconds + self.sshd_cpu_seconds


@dataclass
class Latency:
    contender: str
    median_ms: float
    p95_ms: float


def descendants(pid: int, but: Container[int] = ()) -> list[int]:
    """Leaves out those in `but`, and theirs."""
    found = []
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                found += [] if child in but else [child, *descendants(child, but)]
    return found


def resident_bytes(pids: list[int]) -> int:
    """Private memory, and mapped files once. Summing PSS instead would slow the processes down."""
    sizes: dict[bytes, tuple[int, int]] = {}
    for pid in pids:
        with suppress(OSError):
            # Between vfork and exec, a child shows its parent's command line and memory.
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
            _, resident, shared = map(int, Path(f"/proc/{pid}/statm").read_text().split()[:3])
            sizes[command] = max(sizes.get(command, (0, 0)), (resident - shared, shared))
    private, mapped = zip((0, 0), *sizes.values(), strict=True)
    return int(sum(private) + max(mapped)) * resource.getpagesize()


def read_into_cache(paths: list[Path]) -> None:
    buffer = bytearray(1 << 20)
    for path in paths:
        for file in path.iterdir() if path.is_dir() else [path]:
            with file.open("rb", buffering=0) as stream:
                while stream.readinto(buffer):
                    pass


def tree_cpu_seconds(pid: int) -> float:
    """Of a process and its descendants, living or reaped."""
    ticks = 0
    for member in [pid, *descendants(pid)]:
        with suppress(OSError):
            fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def repeating(action: Callable[[], None]) -> Iterator[None]:
    """Calls `action` every tenth of a second, in the background."""
    stop = threading.Event()

    def repeat() -> None:
        action()
        while not stop.wait(0.1):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def view_digests(task: Task) -> list[str]:
    """Of each view's rows on each shard, as they will be after merges."""
    digests: list[str] = []
    for name, engine, _ in task.workload.views:
        final = "" if engine.startswith("MergeTree") else "FINAL"
        values = "finalizeAggregation(suppliers)" if engine.startswith("Aggregating") else "*"
        digests += task.db.on_all(f"SELECT sum(cityHash64(tuple({values}))) FROM {name} {final}")
    return digests


class Bench:
    def __init__(self, cluster: Cluster, sshd: Sshd) -> None:
        self.cluster = cluster
        self.sshd = sshd

    @contextmanager
    def task(self, workload: Workload, paths: list[Path]) -> Iterator[Task]:
        """An empty table, with nothing waiting to be written."""
        with self.cluster.database() as db, tempfile.TemporaryDirectory() as scratch:
            db.create("t", workload.columns, workload.engine, workload.sharding_key)
            for name, engine, select in workload.views:
                view = f"CREATE MATERIALIZED VIEW {name} UUID '{uuid.uuid4()}'"  # As ON CLUSTER.
                db.on_all(f"{view} ENGINE = {engine} AS {select}")
            task = Task(workload, paths, db, self.sshd, Path(scratch))
            self.cluster.on_all("SYSTEM JEMALLOC PURGE")
            os.sync()
            yield task

    def server_cpu_seconds(self) -> float:
        return float(sum(node.cpu_seconds() for node in self.cluster.nodes))

    def settle(self, folders: list[Path]) -> float:
        """The servers' CPU seconds when the last merge ended. Asking them would add to it."""
        cpu, since = self.server_cpu_seconds(), time.monotonic()
        while time.monotonic() - since < QUIET_SECONDS:
            merging = any(any(folder.glob("tmp_merge_*")) for folder in folders)
            time.sleep(0.02)
            if merging:
                cpu, since = self.server_cpu_seconds(), time.monotonic()
        return cpu

    def sample(self, name: str, workload: Workload, paths: list[Path], contender: str) -> Sample:
        servers = [node.pid for node in self.cluster.nodes]
        with self.task(workload, paths) as task:
            read_into_cache(task.streams() if contender.startswith("tuned") else paths)
            tables = f"system.tables WHERE database = '{task.db}' AND engine LIKE '%MergeTree'"
            folders = [
                Path(folder)
                for node in self.cluster.nodes
                for (folder,) in node.rows(f"SELECT data_paths[1] FROM {tables}")
            ]
            others = set(descendants(os.getpid()))
            peaks = [0, resident_bytes(servers)]
            idle_bytes = peaks[1]

            def watch() -> None:
                peaks[0] = max(peaks[0], resident_bytes(descendants(os.getpid(), others)))
                peaks[1] = max(peaks[1], resident_bytes(servers))

            server_cpu = self.server_cpu_seconds()
            sshd_cpu = tree_cpu_seconds(self.sshd.process.pid)
            loader_cpu = children_cpu_seconds()
            with repeating(watch):
                start = time.monotonic()
                CONTENDERS[contender](task)
                wall = time.monotonic() - start
            loader_cpu = children_cpu_seconds() - loader_cpu
            active = f"SELECT count() FROM system.parts WHERE active AND database = '{task.db}'"
            parts = sum(map(int, self.cluster.on_all(active)))
            server_cpu = self.settle(folders) - server_cpu
            sums = task.db.on_all("SELECT count(), sum(cityHash64(tuple(*))) FROM t_local")
            return Sample(
                workload=name,
                contender=contender,
                rows=sum(int(line.split()[0]) for line in sums),
                digest=" ".join(sums + view_digests(task)),
                wall_seconds=wall,
                loader_cpu_seconds=loader_cpu,
                server_cpu_seconds=server_cpu,
                sshd_cpu_seconds=tree_cpu_seconds(self.sshd.process.pid) - sshd_cpu,
                loader_peak_bytes=peaks[0],
                server_peak_bytes=peaks[1] - idle_bytes,
                parts=parts,
            )

    def latency(self, workload: Workload, paths: list[Path], contender: str) -> Latency:
        """Of a dashboard's query during a load, or during none if `contender` is "idle"."""
        with self.task(workload, paths) as task:
            task.db.create("dashboard", "k UInt64, v Float64", "MergeTree ORDER BY k", "k")
            task.db.query("INSERT INTO dashboard SELECT number, number / 7 FROM numbers(1000000)")
            read_into_cache(task.streams() if contender.startswith("tuned") else paths)
            times = []

            def ask() -> None:
                start = time.monotonic()
                task.db.query(DASHBOARD)
                times.append((time.monotonic() - start) * 1000)

            with repeating(ask):
                CONTENDERS.get(contender, lambda _: time.sleep(2))(task)
        times.sort()
        return Latency(contender, statistics.median(times), times[len(times) * 95 // 100])
