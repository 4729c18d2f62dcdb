"""What earlier releases stored still works.

released/N holds a journal, a plan and a manifest of format version N, as a release wrote them: the
journal has loaded a.csv, and has planned the job of b.csv. Words between @ signs stand for what
differs from run to run. Those files never change; a new version gets a new folder.
"""

import json
import os
import sqlite3

import pytest
from harness import ROOT, Cluster
from harness.manual import adapted

UUID = "00000000-0000-4000-8000-000000000001"


@pytest.fixture(scope="module")
def cluster():
    with Cluster(weights=(1,)) as started:
        yield started


def prepare(db, folder):
    """Makes the table and the files. Returns what the words stand for."""
    db.query(f"CREATE TABLE t UUID '{UUID}' (id UInt8) ORDER BY id")
    for name, text in (("a.csv", "id\n1\n"), ("b.csv", "id\n2\n3\n")):
        (folder / name).write_text(text)
        os.utime(folder / name, (1_700_000_000, 1_700_000_000))
    (node,) = db.cluster.nodes
    return {
        "@NODE@": node.folder,
        "@FILES@": folder,
        "@DATABASE@": db.name,
        "@ENDPOINT@": node.endpoint,
        '"native_port":@PORT@': f'"native_port":{node.native_port}',
        "@SERVER@": db.value("SELECT serverUUID()"),
    }


@pytest.mark.parametrize("version", sorted(os.listdir(ROOT / "tests/released")))
def test_a_released_job_is_finished(db, partload, tmp_path, version):
    words = prepare(db, tmp_path)
    stored = {
        p.name: adapted(p.read_text(), words) for p in ROOT.glob(f"tests/released/{version}/*")
    }
    partload.state_dir.mkdir(parents=True)
    journal = sqlite3.connect(partload.state_dir / "journal.db")
    journal.executescript(stored["journal.sql"])
    journal.close()
    (tmp_path / "plan.json").write_text(stored["plan.json"])

    jobs = [event for event in partload.run("status", "--json").events if event["type"] == "job"]
    assert [job["state"] for job in jobs] == ["loaded", "staging"]
    assert partload.load(f"{db}.t", "a.csv").summary["status"] == "already_loaded"

    # The part that the old manifest names is staged anew, and given that name.
    partload.run("stage", "--plan=plan.json", "--batch=1")
    (part,) = db.detached()
    part.rename(part.with_name(json.loads(stored["manifest.json"])["parts"][0]["name"]))
    partload.run("commit", "--plan=plan.json", "-", input=stored["manifest.json"])
    assert db.rows("SELECT id FROM t ORDER BY id") == [(2,), (3,)]
    partload.assert_clean(db)
