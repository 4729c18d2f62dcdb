"""One contract for every Committer."""

import shutil

import pytest
from harness.events import COLUMNS, ENGINE, SMALL_BATCHES, kill_at, only_job, write_events
from harness.restore import SERVE, staging_tables

# The flags that choose it, and a failpoint in the middle of its commit.
COMMITTERS = {
    "attach": ([], "attach.replied:2"),
    "replace": (["--replace-partitions"], "replace.replaced:2"),
    "insert": (["--method=insert"], "insert.replied:2"),
    "move": (SERVE, "move.replied:2"),
    "move-replace": ([*SERVE, "--replace-partitions"], "move.replied:2"),
}


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.long] * (name == "move-replace"))
        for name in COMMITTERS
    ]
)
def committer(request):
    return COMMITTERS[request.param]


@pytest.fixture
def t(db):
    return db.twins(COLUMNS, f"{ENGINE} SETTINGS non_replicated_deduplication_window = 100", "id")


@pytest.fixture
def words(committer, t, tmp_path):
    return (*committer[0], *SMALL_BATCHES, t.table, write_events(tmp_path / "a.csv", t))


def assert_nothing_is_left(partload, db):
    partload.assert_clean(db)
    assert not any(db.on_all("SHOW TABLES LIKE 'partload%'"))


def test_nothing_shows_before_the_decision_and_abort_removes_it_all(db, t, partload, words):
    kill_at(partload, "commit.checked", *words)
    assert t.count() == 0
    partload.run("abort", only_job(partload)["job"])
    assert t.count() == 0
    assert_nothing_is_left(partload, db)


def test_what_vanishes_before_the_decision_is_staged_again(db, t, partload, words):
    kill_at(partload, "batch.recorded:2", *words)
    spooled = list(partload.state_dir.glob("spool/*"))
    assert db.detached() or spooled or staging_tables(db)
    for table in staging_tables(db):
        db.on_all(f"DROP TABLE IF EXISTS `{table}`")
    for folder in (*db.detached(), *spooled):
        shutil.rmtree(folder)
    assert "staging them again" in partload.load(*words).output
    t.assert_same()
    assert_nothing_is_left(partload, db)


def test_half_a_commit_is_finished_without_the_input(db, t, partload, words, committer):
    kill_at(partload, committer[1], *words)
    job = only_job(partload)["job"]
    assert partload.run("abort", job, code=None).code != 0
    words[-1].unlink()
    partload.run("resume", job)
    t.assert_same()
    assert_nothing_is_left(partload, db)
