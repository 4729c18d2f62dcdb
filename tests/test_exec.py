"""--exec, through a stand-in for kubectl whose containers have nothing but BusyBox."""

import os
import shlex
import shutil
import signal
import subprocess

import pytest
from harness import require
from harness.events import COLUMNS, ENGINE, kill_at, only_job, write_events
from harness.manual import Shell, quoted

# It takes only what kubectl would, talks on standard error as that does, and passes the words on
# as they are. A file named `fault` is run once, in place of the command.
KUBECTL = """#!/bin/sh
here=$(cd "${0%/*}" && pwd)
[ "$1" = exec ] || exit 64
if [ "$2" = -i ]; then shift 2; else shift; exec </dev/null; fi
pod=$1
[ "$2" = -- ] || exit 64
shift 2
case $pod in 127.0.0.?|pod-*) ;; *) echo "pods \\"$pod\\" not found" >&2; exit 1 ;; esac
echo "$pod" >>"$here/pods"
echo 'Defaulted container "clickhouse"' >&2
if [ -e "$here/fault" ] && mv "$here/fault" "$here/used" 2>/dev/null; then . "$here/used"; fi
exec env -i PATH="$here/image" "$@"
"""
# By its path, so that no test can reach a real kubectl.
STAND_IN = "./tools/stand-in"
EXEC = f"--exec={STAND_IN} exec -i {{host}} --"


@pytest.fixture
def tools(partload, tmp_path):
    require(shutil.which("busybox"), "busybox")
    folder = tmp_path / "tools"
    (folder / "image").mkdir(parents=True)
    subprocess.run(["busybox", "--install", "-s", folder / "image"], check=True)
    for name, text in {"stand-in": KUBECTL, "ssh": "#!/bin/sh\nexit 64\n"}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    partload.env["PATH"] = f"{folder}:{os.environ['PATH']}"
    return folder


@pytest.fixture
def twins(db, tmp_path):
    made = db.twins(COLUMNS, ENGINE, "id", name="events")
    write_events(tmp_path / "events.csv", made)
    return made


def test_the_manuals_example(partload, twins, tools):
    names = {"kubectl": STAND_IN, "db.events": twins.table, "ch1:8123": twins.db.cluster.host}
    names["ch-0.ch.prod.svc=ch-0"] = "127.0.0.2=" + shlex.quote("pod-it's $two")
    Shell(partload, names).run(quoted("--exec 'kubectl exec -i {host} --' --ssh-host"))
    twins.assert_same()
    partload.assert_clean(twins.db)
    pods = set((tools / "pods").read_text().splitlines())
    assert pods == {"127.0.0.1", "pod-it's $two", "127.0.0.3"}


@pytest.mark.long
def test_a_killed_commit_is_finished_and_a_staged_job_aborted(partload, twins, tools):
    words = [EXEC, twins.table, "events.csv"]
    kill_at(partload, "batch.recorded", *words)
    assert twins.db.detached()
    (tools / "pods").unlink()
    partload.run("abort", only_job(partload)["job"])
    assert (tools / "pods").exists() and not twins.db.detached()

    kill_at(partload, "attach.renamed", *words)
    partload.load(*words)
    twins.assert_same()
    partload.load(*words, "--replace-partitions")
    twins.assert_same()
    partload.assert_clean(twins.db)


@pytest.mark.long
@pytest.mark.parametrize(
    "fault",
    [
        "echo 'container is restarting' >&2; exit 1",
        # The stream ends inside the archive.
        'dd bs=1 count=1500 status=none | env -i PATH="$here/image" "$@"; exit 1',
        "exec cat >/dev/null 3>&1 4>&2",
    ],
)
def test_a_broken_command_is_run_again(partload, twins, tools, fault):
    env, reached = partload.failpoint("job.claimed=stop")
    run = partload.start("load", EXEC, "--timeout=5s", twins.table, "events.csv", env=env)
    coordinator = reached()
    (tools / "fault").write_text(fault)
    os.kill(coordinator, signal.SIGCONT)
    assert "retry 1" in run.wait().expect(0).output
    twins.assert_same()
    partload.assert_clean(twins.db)


@pytest.mark.long
def test_refusals(partload, twins, tools):
    def refusal(*flags, code=4):
        return partload.load("--retries=0", *flags, twins.table, "events.csv", code=code).output

    said = refusal(EXEC, "--ssh-host=127.0.0.2=gone")
    assert "not found" in said and f"echo ok | {STAND_IN} exec -i gone -- sh -c cat" in said
    assert "as with -i" in refusal(EXEC.replace(" -i", ""))
    assert "this machine lacks ./missing" in refusal("--exec=./missing {host}")
    assert "not closed" in refusal(EXEC + " 'open", code=2)
    assert "needs SSH" in refusal(EXEC, "--copy-method=rsync", code=2)
    (tools / "image/tar").unlink()
    assert "127.0.0.1 lacks tar" in refusal(EXEC)
    assert twins.count() == 0
    partload.assert_clean(twins.db)
