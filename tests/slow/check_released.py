"""The released program is killed in the middle of a job, and this build goes on with it."""

import shutil
import subprocess

import pytest
from harness import ROOT
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, write_events

LEDGER = ("--ledger-table=ledger", "--commit-every=4KiB", *SMALL_BATCHES)
QUERY = "SELECT number AS id, 1 AS day, 'x' AS note FROM numbers(10)"


@pytest.fixture(scope="module")
def released():
    return subprocess.check_output([ROOT / "scripts/build-released"], text=True).strip()


@pytest.fixture
def t(db):
    return db.twins(COLUMNS, f"{ENGINE} SETTINGS non_replicated_deduplication_window = 100")


def run_released(released, partload, words, failpoint=""):
    env = partload.env | {"PARTLOAD_FAILPOINT": failpoint}
    done = subprocess.run([released, "load", *words], env=env, cwd=partload.folder, check=False)
    assert done.returncode == (-9 if failpoint else 0)


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("failpoint", "flags"),
    [
        ("batch.recorded:2", SMALL_BATCHES),
        ("attach.renamed:2", ()),
        ("attach.replied:3", ()),
        ("insert.replied:2", ("--method=insert",)),
        ("replace.created", ("--replace-partitions",)),
        ("replace.replaced:3", ("--replace-partitions",)),
        ("attach.replied:8", LEDGER),
        ("ledger.finished", LEDGER),
        ("", LEDGER),
    ],
)
def test_a_job_is_finished(released, db, t, partload, tmp_path, failpoint, flags):
    words = (*flags, t.table, write_events(tmp_path / "a.csv", t, rows=1200))
    run_released(released, partload, words, failpoint)
    if flags == LEDGER:
        shutil.rmtree(partload.state_dir)
    partload.load(*words)
    t.assert_same()
    assert db.detached() == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize("failpoint", ["attach.replied", "ledger.finished", ""])
def test_a_name_in_its_ledger_loads_once(released, t, partload, failpoint):
    words = ("--job-id=a", "--ledger-table=ledger", t.table, "--query", QUERY)
    run_released(released, partload, words, failpoint)
    partload.load("--state-dir=elsewhere", *words)
    assert t.count() == 10
