"""make compat: has real releases of ClickHouse attach, read, check and merge partload's parts.

Arguments name the servers to try; the default is all. Prints the matrix of docs/tables.md.
"""

import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from compat.cases import CASES
from harness import Partload
from harness.old_server import CACHE, OldCluster

PACKAGES = [
    "chdb==0.8.0",
    "chdb==0.11.5",
    "chdb==1.4.1",
    "chdb==2.1.1",
    "chdb==3.4.1",
    "chdb==3.7.2",
    "chdb-core==26.3.0",
    "chdb-core==26.11.1",
]
ENGINE = Path(__file__).with_name("engine.py")


class Server:
    def __init__(self, endpoint, program=None):
        self.endpoint = endpoint
        self.program = program
        self.release = ".".join(self.query("SELECT version()").split(".")[:2])
        self.settings = set(self.query("SELECT name FROM system.settings").split())

    def query(self, sql, switched_on=()):
        url = f"http://{self.endpoint}/?" + "&".join(f"{name}=1" for name in switched_on)
        try:
            with urllib.request.urlopen(url, sql.encode(), 300) as reply:
                return reply.read().decode()
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{error.read().decode()[:1000]}\nin: {sql[:300]}") from None


@contextmanager
def start(name, folder):
    if name == "debian":
        with OldCluster(folder, weights=[1], replicas=1, zookeeper=False) as cluster:
            yield Server(cluster.hosts)
        return
    package = CACHE / "compat" / name.replace("==", "-")
    if not package.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--only-binary=:all:", f"--target={package}", name], check=True)
    program = folder / "clickhouse"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{ENGINE}" "{package}" "$@"\n')
    program.chmod(0o755)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program, "serve", folder / "data"], text=True, **pipes) as process:
        endpoint = f"127.0.0.1:{int(process.stdout.readline())}"
        yield Server(endpoint, None if name.startswith("chdb-core") else program)


def assert_same(server, case, database):
    def answers(table):
        selects = [
            f"SELECT {number}, {case.shown} FROM {database}.{table} WHERE {where}"
            for number, where in enumerate(["1 = 1", *case.where])
        ]
        return sorted(server.query(" UNION ALL ".join(selects)).split("\n"))

    loaded, inserted = answers("loaded"), answers("twin")
    assert len(inserted) > 3000
    assert loaded == inserted, sorted(set(loaded) ^ set(inserted))[:4]


def attempt(server, case, database, folder):
    """Returns the matrix's cell."""
    switches = [name for name in case.settings if name in server.settings]
    if "{program}" in " ".join(case.flags) and not server.program:
        return "–"
    server.query(f"CREATE DATABASE {database}")
    given = {definition: value for definition, value in case.columns.items() if value}
    names = [d[: d.index("`", 1) + 1] if d[0] == "`" else d.split()[0] for d in given]
    values = [f"{value} AS {name}" for name, value in zip(names, given.values(), strict=True)]
    select = f"SELECT {', '.join(values)} FROM numbers(3000)"

    def insert(table):
        server.query(f"INSERT INTO {database}.{table} ({', '.join(names)}) {select}", switches)

    try:
        for table in ("loaded", "twin"):
            definition = f"({', '.join(case.columns)}) ENGINE = {case.engine}"
            server.query(f"CREATE TABLE {database}.{table} {definition}", switches)
        insert("twin")
    except RuntimeError as error:
        print(f"  {server.release} lacks {case.name}: {str(error)[:150]}", file=sys.stderr)
        return "–"
    (folder / "rows").write_text(server.query(f"{select} FORMAT TSVWithNames", switches))
    flags = ["--copy-method=local", *(flag.format(program=server.program) for flag in case.flags)]
    result = Partload(folder, server.endpoint).run(
        "load", "--format=TSVWithNames", *flags, f"{database}.loaded", "rows", code=None
    )
    if result.code == 4:
        assert server.query(f"SELECT count() FROM {database}.loaded") == "0\n"
        said = " ".join(result.output.split())
        assert "does not write" in said or "cannot take parts by RESTORE" in said, result.output
        return "refused"
    result.expect(0)

    assert_same(server, case, database)
    if "check_query_single_value_result" in server.settings:
        # 26.3 finds fault with its own JSON parts too.
        loaded, inserted = (
            server.query(f"CHECK TABLE {database}.{table}", ["check_query_single_value_result"])
            for table in ("loaded", "twin")
        )
        assert loaded == "1\n" or inserted == "0\n", "CHECK TABLE fails"
    # Our parts are merged with the server's own.
    for table in ("loaded", "twin"):
        insert(table)
        server.query(f"OPTIMIZE TABLE {database}.{table} FINAL")
    assert_same(server, case, database)
    return "yes"


def main():
    columns = {}
    for name in sys.argv[1:] or ["debian", *PACKAGES]:
        with tempfile.TemporaryDirectory() as scratch, start(name, Path(scratch)) as server:
            cells = columns[server.release] = []
            for number, case in enumerate(CASES):
                try:
                    cells.append(attempt(server, case, f"case{number}", Path(scratch)))
                except (AssertionError, RuntimeError) as error:
                    cells.append("FAILED")
                    print(f"  {server.release} fails {case.name}: {error}", file=sys.stderr)
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    rows += zip([case.name for case in CASES], *columns.values(), strict=True)
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    sys.exit(any("FAILED" in cells for cells in columns.values()))


main()
