"""make bench-memory ARGS='...'. Loads inputs that strain --memory, and prints each one's peak."""

import argparse
import gzip
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
from harness import BINARY, ROOT, Cluster

from bench.measure import children_cpu_seconds, descendants, repeating, resident_bytes

MIB = 1 << 20
TEXT = "k UInt64, s String"


@dataclass(frozen=True)
class HardInput:
    description: str
    columns: str
    write: Callable[[Path], object]


def repeated(rows: int, size: int) -> pa.Table:
    """Every row has the same string, which is held once."""
    codes = pa.array([0] * rows, pa.int32())
    strings = pa.DictionaryArray.from_arrays(codes, ["x" * size])
    return pa.table({"k": pa.array(range(rows), pa.int64()), "s": strings})


def write_parquet(table: pa.Table, path: Path) -> None:
    pyarrow.parquet.write_table(table, path, row_group_size=len(table), store_schema=False)


def write_arrow(table: pa.Table, path: Path) -> None:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def write_lines(line: str, rows: int, path: Path, header: str = "") -> None:
    """`line` has %d for the row's number."""
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write(header)
        file.writelines(line % number for number in range(rows))


def export(select: str, form: str, path: Path, settings: str = "max_block_size = 500") -> None:
    with path.open("wb") as file:
        query = f"{select} SETTINGS {settings} FORMAT {form}"
        subprocess.run([BINARY, "local", "-q", query], stdout=file, check=True)


def write_orc(table: pa.Table, path: Path) -> None:
    with pyarrow.orc.ORCWriter(path, dictionary_key_size_threshold=1, batch_size=500) as writer:
        for batch in table.to_batches(500):
            writer.write(pa.table(batch).cast(pa.schema({"k": pa.int64(), "s": pa.string()})))


def wide(count: int, suffix: str, rows: int = 4000) -> HardInput:
    names = ["k", *(f"c{number}" for number in range(1, count))]

    def write(path: Path) -> None:
        if suffix == "csv":
            write_lines("%d" + ",123456" * (count - 1) + "\n", rows, path, ",".join(names) + "\n")
            return
        table = pa.table(dict.fromkeys(names, pa.array(range(rows))))
        (pyarrow.orc.write_table if suffix == "orc" else write_parquet)(table, path)

    columns = ", ".join(f"{name} UInt64" for name in names)
    return HardInput(f"{rows:,} rows of {count:,} columns", columns, write)


LONG = "25,000 rows of one 20 KB string"
LONG_SELECT = "SELECT number AS k, repeat('x', 20000) AS s FROM numbers(25000)"
INPUTS = {
    "dictionary.parquet": HardInput(LONG, TEXT, lambda p: write_parquet(repeated(25000, 20000), p)),
    "dictionary.orc": HardInput(LONG, TEXT, lambda p: write_orc(repeated(25000, 20000), p)),
    "dictionary.arrow": HardInput(LONG, TEXT, lambda p: write_arrow(repeated(25000, 20000), p)),
    "long.avro": HardInput(LONG, TEXT, lambda p: export(LONG_SELECT, "Avro", p)),
    "long.native": HardInput(LONG, TEXT, lambda p: export(LONG_SELECT, "Native", p)),
    "long.jsonl.gz": HardInput(
        LONG, TEXT, lambda p: write_lines('{"k":%d,"s":"' + "x" * 20000 + '"}\n', 25000, p)
    ),
    "rows.csv.gz": HardInput(
        "700,000 rows of 1 KB",
        TEXT,
        lambda p: write_lines("%d," + "x" * 1000 + "\n", 700_000, p, "k,s\n"),
    ),
    "padded.csv.gz": HardInput(
        "50,000 rows of 40 letters, each for a FixedString(256)",
        "k UInt64" + "".join(f", c{number} FixedString(256)" for number in range(40)),
        lambda p: write_lines("%d" + ",y" * 40 + "\n", 50_000, p),
    ),
    "values.csv.gz": HardInput(
        "Five values of 60 MB",
        TEXT,
        lambda p: write_lines("%d," + "x" * 60_000_000 + "\n", 5, p, "k,s\n"),
    ),
    "group.parquet": HardInput(
        "One row group of 400 MB",
        TEXT,
        lambda p: write_parquet(
            pa.table({"k": range(400_000), "s": [os.urandom(500).hex() for _ in range(400_000)]}), p
        ),
    ),
    "200.csv.gz": wide(200, "csv"),
    "2000.csv.gz": wide(2000, "csv"),
    "200.parquet": wide(200, "parquet"),
    "2000.parquet": wide(2000, "parquet"),
    "2000-long.parquet": wide(2000, "parquet", rows=20_000),
    "2000.orc": wide(2000, "orc"),
}


def load(cluster: Cluster, columns: str, path: Path, flags: list[str]) -> tuple[int, float, str]:
    """The peak in MiB, the loader's CPU seconds, and what it printed if it failed."""
    with cluster.database() as db, tempfile.TemporaryDirectory() as scratch:
        table = db.create("t", columns, "MergeTree ORDER BY k", "k")
        places = [f"--host={cluster.host}", f"--state-dir={scratch}", f"--temp-dir={scratch}"]
        command = [str(BINARY), "load", "--quiet", *places, *flags, table, str(path)]
        others = set(descendants(os.getpid()))
        sizes = []
        cpu = children_cpu_seconds()
        with repeating(lambda: sizes.append(resident_bytes(descendants(os.getpid(), others)))):
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        failure = " ".join(done.stderr.split()) if done.returncode else ""
        return max(sizes) // MIB, children_cpu_seconds() - cpu, failure


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.memory", description=__doc__)
    parser.add_argument("--memory", type=int, default=600, help="the limit, in MiB")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--methods", nargs="+", default=["parts", "insert"])
    parser.add_argument("--data", type=Path, default=ROOT / "build/bench/data", help="kept inputs")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)

    print("| Input | Holds | Method | Limit MiB | Peak MiB | Loader CPU s | Outcome |")
    print("| --- " * 7 + "|")
    with Cluster(weights=(1, 1)) as cluster:
        for name in options.inputs:
            hard, path = INPUTS[name], options.data / name
            if not path.exists():
                hard.write(path.with_suffix(".new"))
                path.with_suffix(".new").rename(path)
            for method in options.methods:
                flags = [f"--memory={options.memory}MiB", "--threads=2", f"--method={method}"]
                runs = [load(cluster, hard.columns, path, flags) for _ in range(options.repeats)]
                peaks, cpus, failures = zip(*runs, strict=True)
                spread = f" ({min(peaks)} to {max(peaks)})" if len(runs) > 1 else ""
                print(
                    f"| {name} | {hard.description} | {method} | {options.memory} "
                    f"| {statistics.median(peaks):.0f}{spread} | {statistics.median(cpus):.1f} "
                    f"| {max(failures) or 'loaded'} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
