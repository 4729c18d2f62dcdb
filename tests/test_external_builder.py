"""--clickhouse-local. `partload local` is a real clickhouse-local, so it stands for the user's."""

import shlex

import pytest
from harness import BINARY

ROWS = 'k,ts,s\n-1,1709323200,"tab\there"\n2,1709323200,"line\nbreak\\"\n3,1709409600,\\N\n'
COLUMNS = "k Int8, ts DateTime, s Nullable(String), d Int32 MATERIALIZED k * 2"
ENGINE = "MergeTree PARTITION BY toYYYYMMDD(ts) ORDER BY k"


def script(path, body):
    """A program that notes its arguments in `path`.log."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\necho "$@" >>{shlex.quote(f"{path}.log")}\n{body}\n')
    path.chmod(0o755)
    return path


@pytest.fixture
def twins(db, partload):
    (partload.folder / "rows.csv").write_text(ROWS)
    return db.twins(COLUMNS, ENGINE, "k")


@pytest.mark.parametrize(
    ("name", "spelling", "subcommand"),
    [("clickhouse", "{}", ""), ("clickhouse", "{} local", ""), ("clickhouse-local", "{}", "local")],
)
def test_each_spelling_builds_the_same_rows(twins, partload, name, spelling, subcommand):
    program = script(partload.folder / "my bin" / name, f'exec {BINARY} {subcommand} "$@"')
    twins.insert(ROWS)
    partload.load("--clickhouse-local", spelling.format(program), twins.table, "rows.csv")
    twins.assert_same()
    assert "INSERT INTO" in program.with_suffix(".log").read_text()


def test_compatible_mode_gives_the_folder_in_a_config(twins, partload):
    program = script(partload.folder / "clickhouse", f'exec {BINARY} "$@"')
    twins.insert(ROWS)
    partload.load("--clickhouse-local", program, "--compatible-mode", twins.table, "rows.csv")
    twins.assert_same()
    assert "--path" not in program.with_suffix(".log").read_text()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("echo 'out of cheese' >&2; exit 70", "status 70: out of cheese"),
        ("true", "FILE_NOT_EXISTS"),
    ],
    ids=["fails", "does nothing"],
)
def test_its_failure_stops_the_job(twins, db, partload, body, message):
    program = script(partload.folder / "clickhouse", body)
    result = partload.load("--clickhouse-local", program, twins.table, "rows.csv", code=None)
    assert result.code in (1, 4)
    assert message in result.output
    assert twins.count() == 0
    partload.assert_clean(db)


def test_a_missing_program_is_refused(twins, partload):
    result = partload.load("--clickhouse-local=./nowhere local", twins.table, "rows.csv", code=4)
    assert "./nowhere" in result.output


@pytest.mark.parametrize(("flags", "asked"), [((), False), (("--writer=engine",), True)])
def test_wide_parts_of_a_plain_table_need_no_program(db, partload, flags, asked):
    program = script(partload.folder / "clickhouse", f'exec {BINARY} "$@"')
    engine = "MergeTree ORDER BY k SETTINGS min_bytes_for_wide_part = 0"
    twins = db.twins("k Int8, ts DateTime, s Nullable(String)", engine, "k")
    (partload.folder / "rows.csv").write_text(ROWS)
    twins.insert(ROWS)
    partload.load("--clickhouse-local", program, *flags, twins.table, "rows.csv")
    twins.assert_same()
    log = program.with_suffix(".log")
    assert (log.exists() and "INSERT INTO" in log.read_text()) == asked
