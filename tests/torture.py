"""Seeded loads under random kills and faults, each compared with its INSERT twin.

`make torture` runs it. A seed fixes a run's data, flags and faults, but not their timing.
"""

import argparse
import contextlib
import os
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import Cluster, Partload
from harness.events import COLUMNS, ENGINE, write_events
from harness.http_relay import HttpRelay
from harness.old_server import OldCluster
from harness.old_twins import OldTwins
from harness.sshd import FaultyRelay, Sshd

# A fault strikes a random moment after one of these.
MOMENTS = ["job.claimed", "batch.cut", "batch.recorded", "commit.checked"] + 2 * [
    "commit.decided",
    "attach.intent",
    "attach.renamed",
    "attach.replied",
]
FAULTS = ["kill"] * 3 + ["term", "worker", "server", "server", "http", "http", "ssh"]
MOST_RERUNS = 12


class SandboxGround:
    name = "plain MergeTree"
    modes = ["parts", "parts", "commit-every", "ledger", "replace", "insert"]
    faults = FAULTS

    def __init__(self, stack, _):
        self.cluster = stack.enter_context(Cluster())

    @contextlib.contextmanager
    def twins(self):
        with self.cluster.database() as db:
            t = db.twins(COLUMNS, f"{ENGINE} SETTINGS non_replicated_deduplication_window = 1000")
            t.detached = db.detached
            yield t

    def revive(self):
        self.cluster.start()

    def compare(self, t):
        t.assert_same()


class ReplicatedGround:
    name = "ReplicatedMergeTree"
    modes = ["parts", "parts", "parts", "commit-every", "replace"]
    faults = [*FAULTS, "zookeeper"]

    def __init__(self, stack, folder):
        self.cluster = stack.enter_context(OldCluster(folder / "old"))

    @contextlib.contextmanager
    def twins(self):
        t = OldTwins(self.cluster)
        yield t
        t.drop()

    def revive(self):
        self.cluster.revive()

    def compare(self, t):
        t.assert_same(sync=True)


def children_of(pid):
    with contextlib.suppress(OSError):
        lists = [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children")]
        return [int(child) for text in lists for child in text.split()]
    return []


class Run:
    def __init__(self, ground, relay, sshd, folder, seed):
        self.ground, self.relay, self.sshd = ground, relay, sshd
        self.random = random.Random(seed)
        self.partload = Partload(folder, relay.hosts, ["--copy-method", "local"])
        self.mode = self.random.choice(ground.modes)
        self.faults = self.random.choices(ground.faults, k=self.random.randint(1, 3))
        self.unsettled = False

    def words(self, t):
        folder = self.partload.folder
        if self.mode == "replace":
            self.partload.load(t.table, write_events(folder / "old.csv", first=10**6, rows=300))
        for i in range(self.random.randint(1, 3)):
            write_events(
                folder / f"in/{i}.csv", t, first=i * 1000, rows=self.random.randint(200, 500)
            )
        words = ["--batch-size", "6KiB", "--threads", self.random.randint(1, 2), "--retries", 2]
        words += {
            "commit-every": ["--commit-every", "8KiB"],
            "ledger": ["--commit-every", "8KiB", "--ledger-table", "ledger"],
            "replace": ["--replace-partitions"],
            "insert": ["--method", "insert"],
        }.get(self.mode, [])
        return ["load", "--json", "--timeout", "10s", *words, t.table, "in"]

    def strike(self, fault, run):
        if fault in ("kill", "term"):
            run.signal(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
        elif fault == "worker":
            for child in children_of(run.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
        elif fault == "server":
            self.random.choice(self.ground.cluster.nodes).kill()
        elif fault == "zookeeper":
            self.ground.cluster.zookeeper.kill()
        if fault in ("server", "zookeeper") and self.random.random() < 0.5:
            self.ground.revive()

    def suffer(self, fault, words):
        if fault == "ssh":
            with FaultyRelay(self.sshd, "cut", self.random.randint(3000, 40000), 3) as cutter:
                method = self.random.choice(["tar", "scp", "rsync"])
                flags = ["--copy-method", method, *cutter.flags]
                return self.partload.run(*words, *flags, code=None)
        if fault == "http":
            kind = self.random.choice(["lose-request", "lose-reply", "hold-request"])
            text = self.random.choice(["ALTER TABLE", "ALTER TABLE", "INSERT INTO", "SELECT"])
            self.relay.fail(kind, text, self.random.randint(1, 3), self.random.randint(0, 5))
            return self.partload.run(*words, code=None)
        moment = self.random.choice(MOMENTS)
        if self.mode == "insert":
            moment = moment.replace("attach.renamed", "insert.intent").replace("attach", "insert")
        env, _ = self.partload.failpoint(f"{moment}=stop")
        run = self.partload.start(*words, env=env)
        stat = Path(f"/proc/{run.pid}/stat")
        while run.process.poll() is None and ") T " not in stat.read_text():
            time.sleep(0.005)
        run.signal(signal.SIGCONT)
        time.sleep(self.random.expovariate(1 / 0.03))
        self.strike(fault, run)
        return run.wait()

    def recover(self, t, result):
        """Mends the cluster, and answers exit 7 as an operator would."""
        self.relay.fault = lambda sql: None
        self.ground.revive()
        self.relay.release()
        while result.code == 7:
            assert isinstance(self.ground, ReplicatedGround), result.output
            self.unsettled = True
            result = self.partload.run(
                *t.answer(result.summary["error"]["next"]), "--json", code=None
            )
        assert result.code in (0, 4, 5, 143, -signal.SIGKILL, -signal.SIGTERM), result.output
        if self.mode == "ledger" and self.random.random() < 0.5:
            self.lose_journal(t)

    def lose_journal(self, t):
        shutil.rmtree(self.partload.state_dir)
        events = self.partload.run("status", "--json", "--table", t.table).events
        for job in {event["job"] for event in events if event["type"] == "orphans"}:
            abort = ("abort", job, "--table", t.table, "--ledger-table", "ledger")
            assert self.partload.run(*abort, code=None).code in (0, 4)

    def go(self):
        with self.ground.twins() as t:
            words = self.words(t)
            for fault in self.faults:
                self.recover(t, self.suffer(fault, words))
            for _ in range(MOST_RERUNS):
                result = self.partload.run(*words, code=None)
                if result.code == 0:
                    break
                self.recover(t, result)
            result.expect()
            self.ground.compare(t)
            # ignored_ holds what a killed server itself set aside, under a name that it chose.
            left = [path for path in t.detached() if not path.name.startswith("ignored_")]
            assert left == [], left
            self.partload.assert_clean()


def torture(ground_type, seeds):
    counts = Counter()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="partload-torture-")))
        ground = ground_type(stack, folder)
        relay = stack.enter_context(HttpRelay(ground.cluster.nodes))
        sshd = stack.enter_context(Sshd())
        for seed in seeds:
            run = Run(ground, relay, sshd, folder / str(seed), seed)
            print(f"{ground.name}, seed {seed}: {run.mode}; {', '.join(run.faults)}", flush=True)
            try:
                run.go()
            except BaseException:
                for each in run.partload.runs:
                    print(
                        each.process.args[1:],
                        each.process.returncode,
                        each.stdout[-3000:],
                        sep="\n",
                    )
                raise
            finally:
                run.partload.close()
            counts.update(runs=1, faults=len(run.faults), unsettled=run.unsettled)
    print(
        f"{ground.name}: {counts['runs']} runs with {counts['faults']} faults; no row lost or "
        f"doubled; {counts['unsettled']} runs met exit 7"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first run's")
    parser.add_argument("--plain", type=int, default=200, help="runs on the sandbox")
    parser.add_argument("--replicated", type=int, default=100, help="runs with ZooKeeper")
    options = parser.parse_args()
    for ground, runs in ((SandboxGround, options.plain), (ReplicatedGround, options.replicated)):
        if runs:
            torture(ground, range(options.seed, options.seed + runs))


if __name__ == "__main__":
    main()
