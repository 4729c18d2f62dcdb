"""The ways to load a file. Each returns once every row is on its shard."""

import os
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from harness import BINARY, Database
from harness.cluster import sql_string
from harness.sshd import Sshd

from bench import seatunnel
from bench.workloads import ENVIRONMENT, Workload, split

CORES = len(os.sched_getaffinity(0))

# Few large parts, and no work that a one-off load over a fast network can do without.
TUNING = {
    "max_insert_block_size": "2000000",
    "min_insert_block_size_rows": "2000000",
    "min_insert_block_size_bytes": str(512 << 20),
    "async_insert": "0",
    "deduplicate_insert": "disable",
    "network_compression_method": "NONE",
}


@dataclass
class Task:
    """Load `paths` into the Distributed table `t` of `db`."""

    workload: Workload
    paths: list[Path]
    db: Database
    sshd: Sshd
    scratch: Path  # Empty.

    def streams(self) -> list[Path]:
        """A file for each core, where the format allows. Cutting them is not timed."""
        return split(self.paths[0], CORES) if self.workload.splittable else self.paths


def run_together(commands: Sequence[Sequence[str | Path]]) -> None:
    def run(command: Sequence[str | Path]) -> None:
        done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} failed: {done.stdout[-2000:]}{done.stderr[-2000:]}")

    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(run, commands))


def curl(task: Task, path: Path, settings: dict[str, str], host: str) -> list[str | Path]:
    query = urlencode(
        {"query": f"INSERT INTO {task.db}.t FORMAT {task.workload.format}"} | settings
    )
    packed = ["-H", "Content-Encoding: gzip"] if path.suffix == ".gz" else []
    upload = ["-X", "POST", "--request-target", f"/?{query}", "-T", str(path)]
    return [
        "curl",
        "-sS",
        "--fail-with-body",
        "--noproxy",
        "*",
        *packed,
        *upload,
        f"http://{host}/",
    ]


def local(query: str, settings: dict[str, str], *flags: str) -> list[str | Path]:
    assignments = [f"SET {name} = {sql_string(value)}; " for name, value in settings.items()]
    return [BINARY, "local", *flags, "-q", "".join(assignments) + query]


def plain_insert(task: Task) -> None:
    for path in task.paths:
        run_together([curl(task, path, {}, task.db.cluster.host)])


def tuned_http(task: Task) -> None:
    """The servers parse, each taking a stream."""
    nodes = task.db.cluster.nodes
    run_together(
        [
            curl(task, path, TUNING, nodes[number % len(nodes)].endpoint)
            for number, path in enumerate(task.streams())
        ]
    )


def tuned_native(task: Task) -> None:
    """clickhouse-local parses and routes, and sends each shard Native blocks."""
    shards = ",".join(f"{node.host}:{node.native_port}" for node in task.db.cluster.nodes)
    into = f"remote('{shards}', {task.db}, t_local, 'default', '', {task.workload.sharding_key})"
    settings = TUNING | {"distributed_foreground_insert": "1", "prefer_localhost_replica": "0"}
    # Small blocks parse faster, and the pipeline joins them.
    del settings["max_insert_block_size"]
    run_together(
        [
            local(f"INSERT INTO FUNCTION {into} SELECT * FROM {task.workload.read(path)}", settings)
            for path in task.streams()
        ]
    )


def split_by_shard(task: Task) -> Path:
    """Writes one CSV file for each shard. Returns their path, with {_partition_id} from 0."""
    workload, shards = task.workload, len(task.db.cluster.nodes)
    pattern = task.scratch / "shard{_partition_id}.csv"
    into, source = workload.read(pattern), workload.read(task.paths[0])
    key = workload.sharding_key
    if workload.format == "CSV":  # Only the key has to be parsed.
        into = f"file({sql_string(str(pattern))}, LineAsString, 'line String')"
        source = f"file({sql_string(str(task.paths[0]))}, LineAsString)"
        key = "cityHash64(toUInt64(substringIndex(line, ',', 1)))"
    else:
        into = into.replace(f", {workload.format}, ", ", CSV, ")
    query = f"INSERT INTO FUNCTION {into} PARTITION BY {key} % {shards} SELECT * FROM {source}"
    run_together([local(query, {"min_insert_block_size_rows": "65536"})])
    return pattern


def classic(task: Task) -> None:
    """Text for each shard, clickhouse-local, scp, ATTACH."""
    workload, nodes = task.workload, task.db.cluster.nodes
    pattern = str(split_by_shard(task))
    builds = []
    for number in range(len(nodes)):
        text = sql_string(pattern.format(_partition_id=number))
        query = (
            f"CREATE DATABASE b; CREATE TABLE b.t ({workload.columns}) ENGINE = {workload.engine}; "
            "SYSTEM STOP MERGES b.t; "
            f"INSERT INTO b.t SELECT * FROM file({text}, CSV, {sql_string(workload.columns)})"
        )
        builds.append(local(query, {}, f"--path={task.scratch}/{number}"))
    run_together(builds)

    parts = [sorted(task.scratch.glob(f"{n}/store/*/*/*_0")) for n in range(len(nodes))]
    scp = ["scp", "-rq", f"-P{task.sshd.port}", f"-i{task.sshd.identity}"]
    scp += [f"-o{option}" for option in task.sshd.options()]
    run_together(
        [
            [*scp, *built, f"{node.host}:{node.detached_folder(task.db.name, 't_local')}"]
            for node, built in zip(nodes, parts, strict=True)
        ]
    )
    for node, built in zip(nodes, parts, strict=True):
        for part in built:
            node.query(f"ALTER TABLE {task.db}.t_local ATTACH PART '{part.name}'")


def partload(task: Task, *flags: str) -> None:
    places = [f"--state-dir={task.scratch}/state", f"--temp-dir={task.scratch}"]
    command = [BINARY, "load", "--quiet", f"--host={task.db.cluster.host}", *places, *flags]
    run_together([[*command, f"{task.db}.t", *task.paths]])


CONTENDERS: dict[str, Callable[[Task], None]] = {
    "plain": plain_insert,
    "tuned-http": tuned_http,
    "tuned-native": tuned_native,
    "classic": classic,
    "seatunnel": lambda task: seatunnel.load(
        task.workload, task.paths[0], task.db.cluster.host, task.db.name, task.scratch
    ),
    "local": lambda task: partload(task, "--copy-method=local"),
    "engine": lambda task: partload(task, "--copy-method=local", "--writer=engine"),
    "600MiB": lambda task: partload(task, "--copy-method=local", "--memory=600MiB"),
    "program": lambda task: partload(task, "--copy-method=local", f"--clickhouse-local={BINARY}"),
    "where": lambda task: partload(task, "--copy-method=local", "--where=l_quantity > 0"),
    "ssh": lambda task: partload(task, "--copy-method=tar", *task.sshd.flags()),
    "restore": lambda task: partload(task, "--copy-method=restore", "--serve=127.0.0.1:0"),
    "insert": lambda task: partload(task, "--method=insert"),
}
TUNED = ("tuned-http", "tuned-native")
TITLES = {
    "plain": "plain INSERT",
    "tuned-http": "tuned INSERT, HTTP",
    "tuned-native": "tuned INSERT, Native",
    "classic": "classic recipe",
    "seatunnel": "SeaTunnel 2.3.8",
    "local": "partload, local copy",
    "engine": "partload --writer engine",
    "600MiB": "partload --memory 600MiB",
    "program": "partload --clickhouse-local",
    "where": "partload --where",
    "ssh": "partload, SSH",
    "restore": "partload, restore",
    "insert": "partload --method insert",
}
