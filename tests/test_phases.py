"""plan, stage and commit, as a scheduler drives them."""

import json

import pytest
from harness.events import events_csv, write_events


def save(partload, name, *words, **options):
    (partload.folder / name).write_text(partload.run(*words, **options).stdout)
    return name


def test_batches_of_the_plan(db, t, partload, tmp_path):
    plan = ("plan", "--batch-size", "6KiB", t.table, write_events(tmp_path / "a.csv", t))
    batches = json.loads((tmp_path / save(partload, "plan", *plan)).read_text())["batches"]
    assert len(batches) > 1
    stage = ("stage", "--plan", "plan", "--batch")
    # The stages need no journal.
    env = {"XDG_STATE_HOME": "/nonexistent"}
    names = [save(partload, f"m{b['number']}", *stage, b["number"], env=env) for b in batches]
    loser = save(partload, "loser", *stage, 1, "--json")
    assert t.count() == 0

    commit = ("commit", "--plan", "plan")
    assert "has no manifest" in partload.run(*commit, *names[1:], code=2).stderr
    assert "two manifests" in partload.run(*commit, *names, loser, code=2).stderr
    assert partload.run(*commit, "--json", *names).summary["rows_attached"] == 600
    assert partload.run(*commit, "--json", *names).summary["status"] == "already_loaded"
    assert json.loads(partload.run(*plan).stdout)["state"] == "loaded"
    t.assert_same()
    partload.assert_clean(db)


@pytest.mark.parametrize("failpoint", ["commit.checked", "attach.replied"])
@pytest.mark.long
def test_input_that_the_scheduler_brings(db, t, partload, failpoint):
    plan = ("plan", "--json", "--job-id", "day 1", t.table)
    save(partload, "plan", *plan)
    manifests = ""
    for batch in (7, 3):
        t.insert(text := events_csv(first=batch * 600))
        manifests += partload.run("stage", "--plan=plan", "--batch", batch, "-", input=text).stdout
    env, reached = partload.failpoint(failpoint)
    partload.run("commit", "--plan=plan", "-", input=manifests, env=env, code=-9)
    reached()
    partload.run("commit", "--plan=plan", "-", input=manifests)
    assert partload.run(*plan).summary["plan"]["state"] == "loaded"
    t.assert_same()
    partload.assert_clean(db)


def test_foreign_manifests_and_later_formats_are_refused(db, t, partload, tmp_path):
    for name in ("a", "b"):
        save(partload, name, "plan", t.table)
    manifest = partload.run("stage", "--plan=a", "--batch=1", "-", input=events_csv()).stdout
    assert (
        "belongs to job" in partload.run("commit", "--plan=b", "-", input=manifest, code=2).stderr
    )
    later = json.dumps(json.loads(manifest) | {"format_version": 99})
    assert "upgrade" in partload.run("commit", "--plan=a", "-", input=later, code=2).stderr

    db.on_all(f"ALTER TABLE {t.local} MODIFY COLUMN note LowCardinality(String)")
    assert "has changed" in partload.run("commit", "--plan=a", "-", input=manifest, code=4).stderr
    assert t.count() == 0
