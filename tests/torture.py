"""Seeded loads under random kills and faults, each compared with its INSERT twin.

`make torture` runs it. A seed fixes a run's data, flags and faults, but not their timing.
"""

import argparse
import contextlib
import itertools
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from harness import Cluster, Partload, restore
from harness.events import COLUMNS, ENGINE, write_events
from harness.http_relay import HttpRelay
from harness.old_server import OldCluster
from harness.old_twins import OldTwins
from harness.operator import answer
from harness.profiles import HOSTILE, HOSTILE_USERS, IMPATIENT, merged
from harness.replicated import ReplicatedCluster
from harness.sources import free_ports
from harness.sshd import FaultyRelay, Sshd

# A fault strikes a random moment after one of these.
MOMENTS = ["job.claimed", "batch.cut", "batch.recorded", "commit.checked"] + 2 * [
    "commit.decided",
    "attach.intent",
    "attach.renamed",
    "attach.replied",
]
FAULTS = ["kill"] * 3 + ["term", "worker", "server", "server", "http", "http", "ssh"]
# With --copy-method restore, these take the place of the moments of an ATTACH.
RESTORE_MOMENTS = {
    "attach.intent": "move.intent",
    "attach.renamed": "move.marked",
    "attach.replied": "move.replied",
}
MOST_RERUNS = 12
RUNS_PER_CLUSTER = 50


class PlainGround:
    name = "26.7, plain MergeTree"
    modes = ["parts", "parts", "commit-every", "ledger", "replace", "insert", "insert"]
    faults = FAULTS
    users = ["default", *HOSTILE]
    proxies = [False, True]
    can_restore = True
    seconds_to_fault = 0.03  # On average, after its moment.
    engine = f"{ENGINE} SETTINGS non_replicated_deduplication_window = 1000"

    def __init__(self, stack, _):
        self.cluster = stack.enter_context(Cluster((1, 2), users=merged(*HOSTILE_USERS)))

    @contextlib.contextmanager
    def twins(self, seed):
        with self.cluster.database() as db:
            # partload writes wide parts itself, and the engine writes such small compact ones.
            wide = f"min_bytes_for_wide_part = {0 if seed % 2 else 10 << 20}"
            joint = ", " if "SETTINGS" in self.engine else " SETTINGS "
            t = db.twins(COLUMNS, self.engine + joint + wide)
            t.detached = db.detached
            yield t

    def advise(self, t, error):
        """Does what an error tells the operator to. Returns the words of a command to run next."""
        assert error["kind"] != "mismatch", error

    def compare(self, t):
        t.assert_same()


class ViewsGround(PlainGround):
    """Each commit spans three tables: t feeds `copy`, which has another key and feeds `sums`."""

    name = "26.7, plain MergeTree with views"
    modes = ["parts", "parts", "commit-every", "ledger", "replace"]
    seconds_to_fault = 0.15  # Long enough to reach the later tables.

    @contextlib.contextmanager
    def twins(self, seed):
        with super().twins(seed) as t:
            t.copy = t.db.twins(COLUMNS, ENGINE, "intHash32(id)", name="copy")
            summing = "SummingMergeTree PARTITION BY day ORDER BY day"
            t.sums = t.db.twins("day UInt8, n UInt64", summing, name="sums")
            for side in ("", "_twin"):
                t.db.on_all(
                    f"CREATE MATERIALIZED VIEW to_copy{side} TO copy{side} "
                    f"AS SELECT * FROM t{side}_local WHERE id % 5"
                )
                t.db.on_all(
                    f"CREATE MATERIALIZED VIEW to_sums{side} TO sums{side}_local "
                    f"AS SELECT day, count() AS n FROM copy{side}_local GROUP BY day"
                )
            yield t

    def compare(self, t):
        t.db.on_all("SYSTEM FLUSH DISTRIBUTED copy_twin")
        t.assert_same()
        t.copy.assert_same()
        t.db.on_all("OPTIMIZE TABLE sums_local FINAL")
        t.db.on_all("OPTIMIZE TABLE sums_twin_local FINAL")
        t.sums.assert_same()


class ReplicatedGround(PlainGround):
    name = "26.7, ReplicatedMergeTree"
    faults = [*FAULTS, "zookeeper", "session", "keeper-commit", "keeper-commit", "keeper-outage"]
    engine = ENGINE

    def __init__(self, stack, _):
        users = merged(*HOSTILE_USERS, IMPATIENT)
        self.cluster = stack.enter_context(ReplicatedCluster((1, 2), users=users))

    def advise(self, t, error):
        if "against Keeper" in error["message"]:
            self.cluster.restart_replicas(t.db.name, t.local)
        if error["kind"] == "mismatch":
            return answer(self.cluster.nodes, t.db.name, t.local, error["next"])
        return None

    def compare(self, t):
        t.assert_same()
        # A part that Keeper lacks would go now, and one that only Keeper has would be missed.
        self.cluster.restart_replicas(t.db.name, t.local)
        t.assert_same()


class OldGround:
    name = "18.16, ReplicatedMergeTree, two replicas"
    modes = ["parts", "parts", "parts", "commit-every", "replace"]
    faults = [*FAULTS, "zookeeper"]
    users = ["default"]
    proxies = [False]
    can_restore = False
    seconds_to_fault = 0.03

    def __init__(self, stack, folder):
        self.cluster = stack.enter_context(OldCluster(folder / "old"))

    @contextlib.contextmanager
    def twins(self, _):
        t = OldTwins(self.cluster)
        yield t
        t.drop()

    def advise(self, t, error):
        if "against Keeper" in error["message"]:
            self.cluster.everywhere(f"SYSTEM RESTART REPLICA {t.local}")
            self.cluster.revive()
        return t.answer(error["next"]) if error["kind"] == "mismatch" else None

    def compare(self, t):
        t.assert_same(sync=True)


def children_of(pid):
    with contextlib.suppress(OSError):
        lists = [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children")]
        return [int(child) for text in lists for child in text.split()]
    return []


class Run:
    def __init__(self, ground, relay, sshd, folder, seed, restore_share):
        self.ground, self.relay, self.sshd = ground, relay, sshd
        self.seed, self.random = seed, random.Random(seed)
        self.partload = Partload(folder, relay.hosts, ["--copy-method", "local"])
        self.mode = self.random.choice(ground.modes)
        self.faults = self.random.choices(ground.faults, k=self.random.randint(1, 3))
        self.user = self.random.choice(ground.users)
        relay.like_chproxy = self.random.choice(ground.proxies)
        self.restores = (
            ground.can_restore and self.mode != "insert" and self.random.random() < restore_share
        )
        if self.restores:
            self.partload.load_flags = restore.SERVE
            self.faults = ["fetch" if fault == "ssh" else fault for fault in self.faults]
        relay.forget()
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
        return ["load", "--json", "--timeout", "4s", "--user", self.user, *words, t.table, "in"]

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
        elif fault == "session":
            self.ground.cluster.keeper.cut(stay_down=True)
        if fault in ("server", "zookeeper", "session") and self.random.random() < 0.5:
            self.ground.cluster.revive()

    def lose_keeper_in_a_commit(self, words, for_long):
        keeper = self.ground.cluster.keeper
        fault = self.random.choice(["lose-request", "lose-reply"])
        keeper.fail(fault, skip=self.random.randint(0, 3), stay_down=True)
        if for_long:
            return self.partload.run(*words, "--user=impatient", "--retries=0", code=None)
        struck = len(keeper.faults)
        run = self.partload.start(*words)
        while run.process.poll() is None and len(keeper.faults) == struck:
            time.sleep(0.005)
        time.sleep(self.random.expovariate(1 / 0.3))
        if self.random.random() < 0.3:
            self.strike(self.random.choice(["kill", "server"]), run)
        keeper.mend()
        return run.wait()

    def spoil_a_fetch(self, words):
        """In the middle of a RESTORE: a damaged file, a cut connection or a killed server."""

        def kill_a_server(body):
            self.random.choice(self.ground.cluster.nodes).kill()
            return body

        how = self.random.choice([restore.flip_a_bit, lambda _: None, kill_a_server])
        turns = itertools.count(-self.random.randint(0, 60))
        with restore.FetchRelay(*free_ports(1)) as relay:
            relay.spoil(how, lambda _: next(turns) == 0)
            return self.partload.run(*words, *relay.flags, code=None)

    def suffer(self, fault, words):
        if fault == "fetch":
            return self.spoil_a_fetch(words)
        if fault == "ssh":
            with FaultyRelay(self.sshd, "cut", self.random.randint(3000, 40000), 3) as cutter:
                method = self.random.choice(["tar", "tar", "scp", "rsync"])
                flags = ["--copy-method", method, *cutter.flags]
                return self.partload.run(*words, *flags, code=None)
        if fault in ("keeper-commit", "keeper-outage"):
            return self.lose_keeper_in_a_commit(words, fault == "keeper-outage")
        if fault == "http":
            kind = self.random.choice(["lose-request", "lose-reply", "hold-request", "cut-reply"])
            change = "INSERT INTO" if self.mode == "insert" else "ALTER TABLE"
            others = ["RESTORE TABLE", "RENAME TABLE"] if self.restores else []
            text = self.random.choice([change, change, "INSERT INTO", "SELECT", *others])
            self.relay.fail(kind, text, self.random.randint(1, 3), self.random.randint(0, 5))
            return self.partload.run(*words, code=None)
        moment = self.random.choice(MOMENTS)
        if self.mode == "insert":
            moment = moment.replace("attach.renamed", "insert.intent").replace("attach", "insert")
        if self.restores:
            moment = RESTORE_MOMENTS.get(moment, moment)
        env, _ = self.partload.failpoint(f"{moment}=stop")
        run = self.partload.start(*words, env=env)
        stat = Path(f"/proc/{run.pid}/stat")
        while run.process.poll() is None and ") T " not in stat.read_text():
            time.sleep(0.005)
        run.signal(signal.SIGCONT)
        time.sleep(self.random.expovariate(1 / self.ground.seconds_to_fault))
        self.strike(fault, run)
        return run.wait()

    def recover(self, t, result):
        """Mends the cluster, and follows the run's advice as an operator would."""
        self.relay.fault = lambda sql: None
        self.ground.cluster.revive()
        self.relay.release()
        # A job that ends while a server is down says how to remove what it could not.
        for job in set(re.findall(r"may remain on [^`]*`partload abort (\w+)`", result.output)):
            self.partload.run("abort", job, "--table", t.table, code=None)
        while result.code in (5, 7):
            error = result.summary["error"]
            if self.restores and "a merge may have taken it in" in error["message"]:
                words = restore.answer(self.ground.cluster.nodes, error["next"])
            else:
                words = self.ground.advise(t, error)
            if not words:
                break
            self.unsettled = True
            result = self.partload.run(*words, "--json", code=None)
        assert result.code in (0, 4, 5, 143, -signal.SIGKILL, -signal.SIGTERM), result.output
        if self.mode == "ledger" and self.random.random() < 0.5:
            self.lose_journal(t)

    def lose_journal(self, t):
        shutil.rmtree(self.partload.state_dir, ignore_errors=True)  # A run may have made none.
        events = self.partload.run("status", "--json", "--table", t.table).events
        for job in {event["job"] for event in events if event["type"] == "orphans"}:
            abort = ("abort", job, "--table", t.table, "--ledger-table", "ledger")
            assert self.partload.run(*abort, code=None).code in (0, 4)

    def go(self):
        with self.ground.twins(self.seed) as t:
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
            # These hold what a server itself set aside, under a name that it chose.
            theirs = ("ignored_", "broken_", "unexpected_")
            left = [path for path in t.detached() if not path.name.startswith(theirs)]
            assert left == [], left
            assert not (self.restores and restore.staging_tables(t.db))
            self.partload.assert_clean()


def torture(ground_type, seeds, restore_share):
    counts = Counter()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="partload-torture-")))
        ground = ground_type(stack, folder)
        relay = stack.enter_context(HttpRelay(ground.cluster.nodes))
        sshd = stack.enter_context(Sshd())
        for seed in seeds:
            run = Run(ground, relay, sshd, folder / str(seed), seed, restore_share)
            started = time.monotonic()
            mode = f"{run.mode} by restore" if run.restores else run.mode
            what = f"{ground.name}, seed {seed}: {mode} as {run.user}; {', '.join(run.faults)}"
            try:
                run.go()
            except BaseException:
                print("FAILED", what)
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
            print(f"{what} ({time.monotonic() - started:.0f} s)", flush=True)
            counts.update(runs=1, faults=len(run.faults), unsettled=run.unsettled)
            counts.update(inserts=run.mode == "insert", restores=run.restores)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first run's")
    parser.add_argument("--plain", type=int, default=500, help="runs on plain tables")
    parser.add_argument("--replicated", type=int, default=320, help="runs on Replicated tables")
    parser.add_argument("--old", type=int, default=60, help="runs on 18.16, with two replicas")
    parser.add_argument("--views", type=int, default=120, help="runs whose commits span tables")
    parser.add_argument("--jobs", type=int, default=4, help="clusters at a time")
    parser.add_argument(
        "--restore",
        type=float,
        default=0.3,
        help="the share of runs on 26.7 that copy parts by RESTORE",
    )
    options = parser.parse_args()
    runs = {
        ReplicatedGround: options.replicated,
        OldGround: options.old,
        ViewsGround: options.views,
        PlainGround: options.plain,
    }
    totals = {ground: Counter() for ground in runs}
    with ProcessPoolExecutor(options.jobs) as pool:
        tasks = {}
        for ground, count in runs.items():
            seeds = range(options.seed, options.seed + count)
            for first in range(0, count, RUNS_PER_CLUSTER):
                some = seeds[first : first + RUNS_PER_CLUSTER]
                tasks[pool.submit(torture, ground, some, options.restore)] = ground
        for task in as_completed(tasks):
            if task.exception():
                traceback.print_exception(task.exception())
            else:
                totals[tasks[task]] += task.result()
    for ground, counts in totals.items():
        print(
            f"{ground.name}: {counts['runs']} of {runs[ground]} runs lost and doubled no row, "
            f"under {counts['faults']} faults; {counts['inserts']} used --method insert; "
            f"{counts['restores']} used --copy-method restore; "
            f"{counts['unsettled']} met exit 7"
        )
    return any(task.exception() for task in tasks)


if __name__ == "__main__":
    sys.exit(main())
