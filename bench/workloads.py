"""The benchmark's tables, and the files that are loaded into them."""

import gzip
import os
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from harness import BINARY
from harness.cluster import sql_string

ENVIRONMENT = os.environ | {"TZ": "UTC"}  # The servers' zone.


@dataclass(frozen=True)
class Workload:
    name: str
    columns: str
    engine: str
    key: str  # The first column, a UInt64. Rows are sharded by its cityHash64.
    values: str  # SQL over `number`, for each column.
    format: str = "CSV"
    suffix: str = "csv"
    scale: float = 1  # Its rows for each row of lineitem.
    views: tuple[tuple[str, str, str], ...] = ()  # Each has a name, an engine and a SELECT.

    @property
    def sharding_key(self) -> str:
        return f"cityHash64({self.key})"

    @property
    def splittable(self) -> bool:
        return self.suffix in ("csv", "jsonl")

    def read(self, path: Path) -> str:
        """A table function for clickhouse-local."""
        return f"file({sql_string(str(path))}, {self.format}, {sql_string(self.columns)})"


def draw(salt: int | str, below: int) -> str:
    return f"cityHash64(number, {salt}) % {below}"


def pick(salt: int | str, words: str, separator: str = " ") -> str:
    choices = words.split(separator)
    return f"{choices}[{draw(salt, len(choices))} + 1]"


def lineitem() -> Workload:
    words = (
        "slyly final deposits carefully ironic packages regular furious blithe pending requests "
        "accounts above the quick express"
    )
    ship_date = f"toDate('2023-01-01') + {draw(10, 730)}"
    money, label = "Decimal(15, 2)", "LowCardinality(String)"
    columns = {
        "l_orderkey UInt64": draw(1, 60_000_000),
        "l_partkey UInt32": draw(2, 2_000_000),
        "l_suppkey UInt32": draw(3, 100_000),
        "l_linenumber UInt8": "number % 7 + 1",
        f"l_quantity {money}": f"toDecimal64({draw(4, 50)} + 1, 2)",
        f"l_extendedprice {money}": f"toDecimal64({draw(5, 10_000_000)} / 100, 2)",
        f"l_discount {money}": f"toDecimal64({draw(6, 11)} / 100, 2)",
        f"l_tax {money}": f"toDecimal64({draw(7, 9)} / 100, 2)",
        f"l_returnflag {label}": pick(8, "A N R"),
        f"l_linestatus {label}": pick(9, "O F"),
        "l_shipdate Date": ship_date,
        "l_commitdate Date": f"{ship_date} + {draw(11, 60)}",
        "l_receiptdate Date": f"{ship_date} + {draw(12, 30)}",
        f"l_shipinstruct {label}": pick(
            13, "DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN", ","
        ),
        f"l_shipmode {label}": pick(14, "AIR,MAIL,SHIP,TRUCK,RAIL,FOB,REG AIR", ","),
        "l_comment String": (
            f"arrayStringConcat(arrayMap(i -> {pick('i, 15', words)}, range(2 + number % 4)), ' ')"
        ),
    }
    engine = "PARTITION BY toYYYYMM(l_shipdate) ORDER BY (l_shipdate, l_orderkey)"
    return from_columns("csv", columns, engine)


def with_default() -> Workload:
    """lineitem, where one row in a hundred leaves a column to its DEFAULT."""
    plain = lineitem()
    column = "l_receiptdate Date"
    # NULL is written as \\N, which an INSERT takes for the default too.
    return replace(
        plain,
        name="default",
        columns=plain.columns.replace(column, f"{column} DEFAULT l_shipdate + 3"),
        values=plain.values.replace(
            ", 'Date') AS l_receiptdate",
            " + if(number % 100 = 0, NULL, 0), 'Nullable(Date)') AS l_receiptdate",
        ),
    )


def with_views() -> Workload:
    """lineitem with a daily roll-up, uniq states, and a copy in another order."""
    by_month = "PARTITION BY toYYYYMM(l_shipdate)"
    daily = (
        "daily",
        f"SummingMergeTree {by_month} ORDER BY (l_shipdate, l_shipmode)",
        "SELECT l_shipdate, l_shipmode, count() AS items, sum(l_extendedprice) AS price "
        "FROM t_local GROUP BY l_shipdate, l_shipmode",
    )
    distinct = (
        "suppliers",
        f"AggregatingMergeTree {by_month} ORDER BY l_shipdate",
        "SELECT l_shipdate, uniqState(l_suppkey) AS suppliers FROM t_local GROUP BY l_shipdate",
    )
    copy = ("by_part", f"MergeTree {by_month} ORDER BY l_partkey", "SELECT * FROM t_local")
    return replace(lineitem(), name="views", views=(daily, distinct, copy))


def wide() -> Workload:
    columns = {"id UInt64": draw(0, 10**12), "day Date": f"toDate('2024-01-01') + {draw(1, 180)}"}
    for n in range(2, 100):
        type_, value = [
            ("UInt32", draw(n, 100_000)),
            ("Int64", f"toInt64({draw(n, 10**10)}) - 1000000"),
            ("Float64", f"{draw(n, 100_000)} / 100"),
            ("UInt8", draw(n, 2)),
            ("LowCardinality(String)", pick(n, "red green blue black white")),
            ("String", f"hex({draw(n, 2**32)})"),
            ("Nullable(Int32)", f"nullIf({draw(n, 10)}, 0)"),
        ][n % 7]
        columns[f"c{n} {type_}"] = value
    engine = "PARTITION BY toYYYYMM(day) ORDER BY (day, id)"
    return replace(from_columns("wide", columns, engine), scale=1 / 8)


def logs() -> Workload:
    words = "GET POST user order cache miss timeout retry upstream closed accepted shard query slow"
    word = f"concat({pick('i, 4', words)}, '=', hex({draw('i, 5', 4096)}))"
    count = f"range(10 + {draw(3, 50)})"
    columns = {
        "trace UInt64": "cityHash64(number)",
        "time DateTime64(3)": "fromUnixTimestamp64Milli(toInt64(1709251200000 + number * 250))",
        "level LowCardinality(String)": pick(1, "INFO INFO INFO DEBUG WARN ERROR"),
        "service LowCardinality(String)": f"concat('service-', toString({draw(2, 40)}))",
        "message String": f"arrayStringConcat(arrayMap(i -> {word}, {count}), ' ')",
    }
    engine = "PARTITION BY toDate(time) ORDER BY (service, time)"
    return replace(from_columns("logs", columns, engine), scale=1 / 4)


def from_columns(name: str, columns: dict[str, str], clauses: str) -> Workload:
    values = []
    for column, value in columns.items():
        column_name, type_ = column.split(" ", 1)
        values.append(f"CAST({value}, {sql_string(type_)}) AS {column_name}")
    key = next(iter(columns)).split()[0]
    return Workload(name, ", ".join(columns), f"MergeTree {clauses}", key, ", ".join(values))


WORKLOADS = {
    workload.name: workload
    for workload in (
        lineitem(),
        replace(lineitem(), name="gzip", suffix="csv.gz"),
        replace(lineitem(), name="json", format="JSONEachRow", suffix="jsonl", scale=1 / 4),
        replace(lineitem(), name="parquet", format="Parquet", suffix="parquet"),
        with_default(),
        with_views(),
        wide(),
        logs(),
    )
}


def generate(workload: Workload, rows: int, folder: Path) -> Path:
    """The workload's file. It is kept in `folder` for the next run."""
    stem = "lineitem" if workload.columns == lineitem().columns else workload.name
    path = folder / f"{stem}-{rows}.{workload.suffix}"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / "draft"
    if workload.suffix == "csv.gz":
        plain = generate(replace(workload, suffix="csv"), rows, folder)
        with plain.open("rb") as source, gzip.open(draft, "wb", compresslevel=3) as packed:
            shutil.copyfileobj(source, packed, 1 << 20)
    else:
        query = (
            f"SELECT {workload.values} FROM numbers({rows}) "
            f"INTO OUTFILE {sql_string(str(draft))} TRUNCATE FORMAT {workload.format}"
        )
        subprocess.run([BINARY, "local", "-q", query], check=True, env=ENVIRONMENT)
    return draft.rename(path)


def split(path: Path, pieces: int) -> list[Path]:
    """The file's lines as `pieces` files, which are kept beside it."""
    folder = path.with_name(f"{path.name}.{pieces}")
    if not folder.exists():
        draft = path.with_name("draft-pieces")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        naming = ["-d", "-a5", f"--additional-suffix={path.suffix}"]
        subprocess.run(["split", f"--number=l/{pieces}", *naming, path, f"{draft}/"], check=True)
        draft.rename(folder)
    return sorted(folder.iterdir())
