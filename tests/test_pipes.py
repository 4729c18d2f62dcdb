"""An input that can be read only once is not known by its path."""

import os
import subprocess

import pytest
from harness import BINARY
from harness.events import events_csv, kill_at, only_job, write_events

FORMS = {
    "dash": 'cat "$1" | "$0" load "$2" -',
    "device": 'cat "$1" | "$0" load "$2" /dev/stdin',
    "descriptor": 'cat "$1" | "$0" load "$2" /dev/fd/0',
    "substitution": '"$0" load "$2" <(cat "$1")',
    "named": 'cat "$1" > fifo & "$0" load "$2" fifo; code=$?; kill $! 2>/dev/null; exit $code',
}


@pytest.mark.parametrize("form", FORMS)
def test_other_rows_through_the_same_path_are_not_dropped(t, partload, tmp_path, form):
    os.mkfifo(tmp_path / "fifo")

    def load(path, env=None):
        env = partload.env | {name: str(value) for name, value in (env or {}).items()}
        command = ["bash", "-c", FORMS[form], BINARY, path, t.table]
        return subprocess.run(
            command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False
        )

    env, reached = partload.failpoint("commit.decided")
    load(write_events(tmp_path / "a.csv", t), env)
    reached()
    other = write_events(tmp_path / "b.csv", t, first=1000)
    stopped = load(other)
    assert stopped.returncode == 7 and "this run's input was not read" in stopped.stderr
    assert t.count() == 600
    assert load(other).returncode == 0
    t.assert_same()


@pytest.mark.parametrize("failpoint", ["job.opened", "job.claimed", "batch.recorded"])
@pytest.mark.parametrize("source", ["query", "pipe"])
@pytest.mark.long
def test_resume_fails_where_it_cannot_read_the_input(t, partload, source, failpoint):
    query = "SELECT number AS id, 1 AS day, 'x' AS note FROM numbers(10)"
    words = (t.table, "--query", query) if source == "query" else (t.table, "-")
    kill_at(partload, failpoint, *words, input=events_csv(rows=10))
    result = partload.run("resume", only_job(partload)["job"], code=2)
    assert "Loaded" not in result.output and "its own command" in result.stderr
    partload.load(*words, input=events_csv(rows=10))
    assert t.count() == 10
