"""Turns samples into medians, targets and tables."""

import statistics
from dataclasses import dataclass

from bench.contenders import TITLES, TUNED
from bench.measure import Latency, Sample

MIB = 1 << 20
MEMORY_LIMIT_MIB = 2048  # partload's default.


@dataclass
class Target:
    name: str
    reached: float
    bound: float
    at_least: bool

    @property
    def met(self) -> bool:
        return self.reached >= self.bound if self.at_least else self.reached <= self.bound


class Results:
    def __init__(self, samples: list[Sample]) -> None:
        self.runs: dict[tuple[str, str], list[Sample]] = {}
        workloads = [sample.workload for sample in samples]
        ways = list(TITLES)
        for sample in sorted(
            samples, key=lambda s: (workloads.index(s.workload), ways.index(s.contender))
        ):
            self.runs.setdefault((sample.workload, sample.contender), []).append(sample)

    def median(self, workload: str, contender: str, field: str = "wall_seconds") -> float | None:
        """Nothing if it was not run. "tuned" is the faster tuned INSERT."""
        if contender == "tuned":
            return min(filter(None, (self.median(workload, way) for way in TUNED)), default=None)
        runs = self.runs.get((workload, contender))
        return float(statistics.median(getattr(run, field) for run in runs)) if runs else None

    def targets(self, reader_ratio: float | None) -> list[Target]:
        """Those that the runs cover."""
        targets = []

        def ratio(name: str, a: str, b: str, bound: float, field: str = "wall_seconds") -> None:
            """`a` and `b` are workload/contender. A negative bound is an upper one."""
            top, bottom = (self.median(*side.partition("/")[::2], field=field) for side in (a, b))
            if top is not None and bottom:
                targets.append(Target(name, top / bottom, abs(bound), bound > 0))

        cpu, server = "cpu_seconds", "server_cpu_seconds"
        ratio("CSV, local copy: plain INSERT's CPU to ours", "csv/plain", "csv/local", 4, cpu)
        ratio("CSV, SSH: plain INSERT's CPU to ours", "csv/plain", "csv/ssh", 2.8, cpu)
        ratio("Parquet: plain INSERT's CPU to ours", "parquet/plain", "parquet/local", 1.8, cpu)
        for name, bound in {"csv": 2, "gzip": 1, "json": 1, "wide": 2.2, "logs": 2.2}.items():
            ratio(f"{name}: speed against tuned INSERT", f"{name}/tuned", f"{name}/local", bound)
        ratio("Server CPU against plain INSERT", "csv/local", "csv/plain", -0.03, server)
        ratio("Our writer's CPU to the engine's", "csv/local", "csv/engine", -6 / 7, cpu)
        ratio("600 MiB: CPU against the default", "csv/600MiB", "csv/local", -1.3, cpu)
        ratio("600 MiB: parts against the default", "csv/600MiB", "csv/local", -1, "parts")
        ratio("A DEFAULT column: CPU against none", "default/local", "csv/local", -1.2, cpu)
        ratio("A DEFAULT column: parts against none", "default/local", "csv/local", -1, "parts")
        ratio("Three views: plain INSERT's CPU to ours", "views/plain", "views/local", 2, cpu)
        ratio("Three views: server CPU against INSERT", "views/local", "views/plain", -0.03, server)
        if peak := self.median("views", "local", "loader_peak_bytes"):
            targets.append(Target("Three views: MiB", peak / MIB, MEMORY_LIMIT_MIB, False))
        for name, bound in {"tenfold": 6, "tenfold-parquet": 5}.items():
            ours, plain = f"{name}/local", f"{name}/plain"
            ratio(f"{name}: plain INSERT's CPU to ours", plain, ours, bound, cpu)
            ratio(f"{name}: server CPU against plain INSERT", ours, plain, -0.01, server)
            ratio(f"{name}: parts against a tenth of the rows", ours, "csv/local", -1, "parts")
            if peak := self.median(name, "local", "loader_peak_bytes"):
                targets.append(Target(f"{name}: MiB", peak / MIB, MEMORY_LIMIT_MIB, False))
        ratio(
            "tenfold: our writer's CPU to the engine's",
            "tenfold/local",
            "tenfold/engine",
            -6 / 7,
            cpu,
        )
        ratio("Restore: plain INSERT's CPU to ours", "csv/plain", "csv/restore", 2.5, cpu)
        ratio("Restore: server CPU against plain INSERT", "csv/restore", "csv/plain", -0.1, server)
        if reader_ratio is not None:
            targets.append(Target("CSV reader: speed against the engine's", reader_ratio, 5, True))
        cpu = "loader_cpu_seconds"
        ratio("16 shards: loader CPU against 2", "shards/local", "shards-base/local", -1.3, cpu)
        ratio("10,000 files: time against one", "files/local", "files-base/local", -1.5)
        ratio("10,000 files: parts against one", "files/local", "files-base/local", -1, "parts")
        if seconds := self.median("tiny", "local"):
            targets.append(Target("100 rows: seconds", seconds, 1, False))
        return targets

    def table(self) -> str:
        columns = {
            "Wall s": ("wall_seconds", 1, 2),
            "All CPU s": ("cpu_seconds", 1, 1),
            "Loader CPU s": ("loader_cpu_seconds", 1, 1),
            "Server CPU s": ("server_cpu_seconds", 1, 2),
            "sshd CPU s": ("sshd_cpu_seconds", 1, 1),
            "Loader MiB": ("loader_peak_bytes", MIB, 0),
            "Server MiB": ("server_peak_bytes", MIB, 0),
            "Parts": ("parts", 1, 0),
        }
        rows = [["Workload", "Way", "Runs", *columns]]
        for (workload, contender), runs in self.runs.items():
            rows.append([workload, TITLES[contender], str(len(runs))])
            for field, unit, digits in columns.values():
                rows[-1].append(spread([getattr(run, field) / unit for run in runs], digits))
        return markdown(rows)


def spread(values: list[float], digits: int) -> str:
    """The median, and how far the farthest value is from it."""
    median = statistics.median(values)
    distance = round(max(abs(value - median) for value in values), digits)
    return f"{median:.{digits}f}" + (f" ±{distance:.{digits}f}" if distance else "")


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def target_table(targets: list[Target]) -> str:
    rows = [["Target", "Reached", "Bound", ""]]
    for target in targets:
        bound = f"{'at least' if target.at_least else 'at most'} {target.bound:g}"
        rows.append(
            [target.name, f"{target.reached:.4g}", bound, "met" if target.met else "MISSED"]
        )
    return markdown(rows)


def latency_table(latencies: list[Latency]) -> str:
    rows = [["Dashboard query during", "Median ms", "95th percentile ms"]]
    for latency in latencies:
        title = TITLES.get(latency.contender, "no load")
        rows.append([title, f"{latency.median_ms:.0f}", f"{latency.p95_ms:.0f}"])
    return markdown(rows)
