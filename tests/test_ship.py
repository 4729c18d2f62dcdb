"""One contract for the four copy methods, the remote ones against a real sshd."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import Account, Cluster, Partload, Sshd, require, wait_until
from harness.disk import Disk, small_disk
from harness.environment import free_port, is_running
from harness.events import kill_at, only_job
from harness.sshd import FaultyRelay, make_key

REMOTE = ["tar", "scp", "rsync"]
METHODS = ["local", *REMOTE]
# The projection gives each part a folder inside it.
COLUMNS = "id Int64, `a b` String, PROJECTION p (SELECT count())"
ENGINE = "MergeTree PARTITION BY id % 2 ORDER BY id"


def make_twins(db, folder, kib=8, engine=ENGINE):
    """Twins, and rows.csv in `folder`, whose parts take about `kib` KiB."""
    noise = random.Random(kib)
    rows = "".join(f"{i - 20},{noise.randbytes(kib * 8).hex()}\n" for i in range(64))
    (folder / "rows.csv").write_text("id,a b\n" + rows)
    twins = db.twins(COLUMNS, engine, "id")
    twins.insert(folder / "rows.csv")
    return twins


def load_words(twins, method, *flags):
    return ["load", "--json", f"--copy-method={method}", *flags, twins.table, "rows.csv"]


def assert_loaded(partload, twins):
    twins.assert_same()
    for reply in twins.db.on_all("CHECK TABLE t_local", check_query_single_value_result=1):
        assert reply == "1"
    partload.assert_clean(twins.db)


def assert_refused(partload, twins, check, *flags, method="tar", env=None):
    """Returns the message and the fix of the precheck that failed."""
    result = partload.run(*load_words(twins, method, *flags), env=env, code=4)
    (failed,) = [e for e in result.events if e["type"] == "check" and e["level"] == "fail"]
    assert failed["id"] == check
    assert twins.count() == 0
    partload.assert_clean(twins.db)
    return f"{failed['message']}\n{failed['fix']}"


def processes_naming(text):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if text.encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
        except OSError:
            continue
    return found


@pytest.fixture
def twins(db, tmp_path):
    return make_twins(db, tmp_path)


@pytest.fixture
def other_file_system(tmp_path):
    """A temp folder from which local copy cannot just rename."""
    require(os.stat("/dev/shm").st_dev != tmp_path.stat().st_dev, "/dev/shm as a file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield folder


def test_the_contract_covers_every_method(partload):
    manual = partload.run("manual", "markdown").stdout
    (listed,) = set(re.findall(r"`--copy-method METHOD`.*One of: (.*) \|", manual))
    # A restore leaves nothing in detached/, so its contract is in test_restore.py.
    assert set(listed.split(", ")) == {*METHODS, "auto", "restore"}


@pytest.mark.parametrize("method", [*METHODS, "auto"])
def test_equals_insert(partload, twins, sshd, method):
    before = sshd.logins()
    partload.run(*load_words(twins, method, "--threads=1", *sshd.flags()))
    assert_loaded(partload, twins)
    # The coordinator and the worker share one login to each of three hosts.
    assert sshd.logins() - before == (3 if method in REMOTE else 0)
    wait_until(lambda: not processes_naming(str(sshd.identity)), "ssh to end")


@pytest.mark.parametrize("method", METHODS)
def test_flipped_byte(partload, twins, sshd, method, other_file_system):
    env, reached = partload.failpoint("ship.copied=stop")
    # Under a limit the copies take turns, so no other is being verified when the worker stops.
    flags = ["--bwlimit=1GiB", "--temp-dir", other_file_system, *sshd.flags()]
    run = partload.start(*load_words(twins, method, *flags), env=env)
    worker = reached()
    (inbox,) = twins.db.detached()
    victim = next(inbox.glob("*/data.bin"))
    data = bytearray(victim.read_bytes())
    data[len(data) // 2] ^= 1
    victim.write_bytes(data)
    os.kill(worker, signal.SIGCONT)
    assert f"{victim.parent.name}/data.bin on 127.0.0." in run.wait().expect(0).output
    assert_loaded(partload, twins)


@pytest.mark.parametrize("method", METHODS)
def test_a_staged_name_is_never_taken_over(partload, db, sshd, tmp_path, method):
    db.on_all("CREATE TABLE t (id UInt8) ORDER BY id")
    (tmp_path / "rows.csv").write_text("id\n1\n")
    env, reached = partload.failpoint("ship.copied=stop")
    flags = [f"--copy-method={method}", "--retries=0", *sshd.flags()]
    run = partload.start("load", *flags, f"{db}.t", "rows.csv", env=env)
    worker = reached()
    (inbox,) = db.detached()
    (part,) = inbox.iterdir()
    (inbox.parent / part.name).mkdir()
    os.kill(worker, signal.SIGCONT)
    assert "with other contents" in run.wait().expect(1).output
    assert db.value("SELECT count() FROM t") == 0


@pytest.mark.parametrize(
    ("method", "tools"), [("tar", "gnu"), ("scp", "busybox"), ("rsync", "rhel7")]
)
def test_a_load_outlives_a_power_cut(tmp_path, method, tools):
    """tests/test_faults.py does the same to a local copy."""
    with Disk() as disk, Cluster([1], parent=disk.path) as cluster, Sshd(tools=tools) as sshd:
        engine = f"{ENGINE} SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0"
        twins = make_twins(cluster.database(), tmp_path, engine=engine)
        subprocess.run(["sync", "-f", disk.path], check=True)
        Partload(tmp_path, cluster.host).run(*load_words(twins, method, *sshd.flags()))
        disk.cut_power()
        cluster.nodes[0].kill()
        disk.remount()
        cluster.start()
        twins.assert_same()


@pytest.mark.parametrize("fault", ["cut", "hang"])
@pytest.mark.parametrize("method", REMOTE)
@pytest.mark.long
def test_broken_connection(partload, db, sshd, tmp_path, method, fault):
    twins = make_twins(db, tmp_path, kib=1024)
    with FaultyRelay(sshd, fault, after=150_000) as relay:
        timeout = "--timeout=3s" if fault == "hang" else "--timeout=60s"
        result = partload.run(*load_words(twins, method, timeout, *relay.flags))
    assert relay.faults >= 1 and "retry 1" in result.output
    assert_loaded(partload, twins)


@pytest.mark.long
def test_connection_that_stays_broken(partload, db, sshd, tmp_path):
    twins = make_twins(db, tmp_path, kib=1024)
    with FaultyRelay(sshd, "cut", after=50_000, times=1000) as relay:
        result = partload.run(*load_words(twins, "tar", "--retries=1", *relay.flags), code=5)
    assert "SSH connection to 127.0.0." in result.summary["error"]["message"]
    assert twins.count() == 0
    partload.run(*load_words(twins, "tar", *sshd.flags()))
    assert_loaded(partload, twins)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.long
def test_bwlimit(partload, db, sshd, tmp_path, method):
    """The limit can only make it slower, so a busy machine cannot fail this test."""
    twins = make_twins(db, tmp_path, kib=1024)
    started = os.times().elapsed
    partload.run(*load_words(twins, method, "--threads=2", "--bwlimit=512KiB", *sshd.flags()))
    assert os.times().elapsed - started >= 2
    assert_loaded(partload, twins)


@pytest.mark.parametrize("method", REMOTE)
@pytest.mark.long
def test_copy_may_outlast_the_timeout(partload, db, sshd, tmp_path, method):
    db.on_all("CREATE TABLE t (s String) ORDER BY tuple()")
    (tmp_path / "rows.csv").write_text(f"s\n{random.Random(1).randbytes(400_000).hex()}\n")
    flags = [f"--copy-method={method}", "--bwlimit=256KiB", "--timeout=2s", *sshd.flags()]
    assert "copying to" not in partload.load(*flags, f"{db}.t", "rows.csv").output
    assert db.value("SELECT length(s) FROM t") == 800_000


def test_every_step_shares_a_session(partload, twins):
    with Sshd() as sshd:
        partload.run(*load_words(twins, "tar", "--threads=1", "--batch-size=8KiB", *sshd.flags()))
        # The coordinator's and the worker's, on each of three hosts.
        assert sshd.log.read_text().count("Starting session: command") == 6
    assert_loaded(partload, twins)


def test_kill_leaves_no_connection(partload, twins, sshd):
    env, reached = partload.failpoint("ship.copied=stop")
    run = partload.start(*load_words(twins, "tar", *sshd.flags()), env=env)
    worker = reached()
    masters = [pid for pid in processes_naming(str(sshd.identity)) if pid != run.pid]
    sessions = processes_naming(f"ControlPath=/proc/{run.pid}/")
    assert len(masters) == 3 and len(sessions) >= 4
    run.kill()
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, masters + sessions)), "ssh to end")
    partload.run(*load_words(twins, "tar", *sshd.flags()))
    assert_loaded(partload, twins)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.long
def test_path_map_and_odd_paths(partload, cluster, twins, sshd, tmp_path, method):
    mount = tmp_path / 'it\'s a "$HOME" [*] \\n; 数据: %h'
    mount.symlink_to(cluster.folder)
    flags = [f"--path-map={cluster.folder}={mount}", "--temp-dir", tmp_path / "a: 'b' %h"]
    partload.run(*load_words(twins, method, *flags, *sshd.flags()))
    assert_loaded(partload, twins)


@pytest.mark.parametrize("method", ["local", "tar"])
def test_wrong_folder(partload, cluster, twins, sshd, tmp_path, method):
    flags = [f"--path-map={cluster.folder}={tmp_path}/namesake", *sshd.flags()]
    assert "--path-map" in assert_refused(partload, twins, "write-access", *flags, method=method)
    for node in cluster.nodes:
        folder = node.detached_folder(twins.db.name, twins.local).relative_to(cluster.folder)
        (tmp_path / "namesake" / folder).mkdir(parents=True)
    said = assert_refused(partload, twins, "write-access", *flags, method=method)
    assert "is not the folder" in said


@pytest.mark.parametrize("method", ["auto", "local"])
def test_a_plan_is_not_staged_into_a_namesake(partload, cluster, twins, tmp_path, method):
    """The planning machine has the servers' folders; the staging one has others at their paths."""
    mount = tmp_path / "mount"
    mount.symlink_to(cluster.folder)
    flags = [f"--copy-method={method}", f"--path-map={cluster.folder}={mount}", "--retries=0"]
    # An sshd here would reach the namesake too, so none listens.
    words = ["plan", "--json", *flags, f"--ssh-port={free_port()}"]
    planned = partload.run(*words, twins.table, "rows.csv")
    (outline,) = [event for event in planned.events if event["type"] == "plan"]
    assert all(destination["local"] for destination in outline["destinations"])
    plan = planned.summary["plan"]
    for shard in plan["plan"]["layout"]["shards"]:
        assert "local" not in shard["replicas"][0]
        shard["replicas"][0]["local"] = True  # As earlier releases wrote it.
    (tmp_path / "plan").write_text(json.dumps(plan))
    stage = ("stage", "--plan=plan", "--batch=1")

    mount.unlink()
    namesakes = [
        mount / node.detached_folder(twins.db.name, twins.local).relative_to(cluster.folder)
        for node in cluster.nodes
    ]
    for folder in namesakes:
        folder.mkdir(parents=True)
    assert "Connection refused" in partload.run(*stage, code=5).stderr
    assert [name for folder in namesakes for name in folder.iterdir()] == []

    shutil.rmtree(mount)
    mount.symlink_to(cluster.folder)
    partload.run("commit", "--plan=plan", "-", input=partload.run(*stage).stdout)
    assert_loaded(partload, twins)


def test_abort_needs_neither_ssh_nor_the_server(tmp_path):
    with Cluster([1]) as cluster:
        twins = make_twins(cluster.database(), tmp_path)
        partload = Partload(tmp_path, cluster.host)
        flags = [f"--ssh-port={free_port()}", "--retries=0"]
        plan = partload.run("plan", *flags, twins.table, "rows.csv").stdout
        (tmp_path / "plan").write_text(plan)
        partload.run("stage", "--plan=plan", "--batch=1")
        folder = cluster.nodes[0].detached_folder(twins.db.name, twins.local)
        assert len(list(folder.iterdir())) == 3
        cluster.nodes[0].kill()
        partload.run("abort", json.loads(plan)["job"])
        assert list(folder.iterdir()) == []


def test_host_keys(partload, twins, sshd, tmp_path):
    known = tmp_path / "known_hosts"
    known.write_text("")
    said = assert_refused(partload, twins, "ssh", *sshd.flags(known_hosts=known))
    assert "Host key verification failed" in said and f"ssh -p {sshd.port} " in said
    assert known.read_text() == ""
    known.write_text("* " + make_key(tmp_path / "other_key"))
    assert "HAS CHANGED" in assert_refused(partload, twins, "ssh", *sshd.flags(known_hosts=known))


def test_login_failures(partload, twins, sshd):
    assert "Permission denied" in assert_refused(
        partload, twins, "ssh", *sshd.flags(identity=False)
    )
    assert "refused" in assert_refused(partload, twins, "ssh", *sshd.flags(port=free_port()))
    assert "bogus" in assert_refused(partload, twins, "ssh", "--ssh-option=bogus=1", *sshd.flags())


def test_missing_tool(partload, twins, tmp_path):
    (tmp_path / "bin").mkdir()
    tools = "sh cat chmod chown find id ls mkdir mv rm sort stat sync xargs"
    for tool in tools.split():
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    with Sshd(config=f"SetEnv HOME={tmp_path} PATH={tmp_path}/bin") as sshd:
        said = assert_refused(partload, twins, "ssh", *sshd.flags(), method="rsync")
        assert "dd: not found" in said and "coreutils" in said
        (tmp_path / "bin/dd").symlink_to(shutil.which("dd"))
        said = assert_refused(partload, twins, "ssh-tools", *sshd.flags(), method="rsync")
    assert "lacks cksum rsync" in said


@pytest.mark.parametrize("tools", ["busybox", "rhel7"])
@pytest.mark.long
def test_other_tools(partload, cluster, twins, tmp_path, tools):
    """A damaged copy, a killed commit, and a replacement, all under an odd path."""
    mount = tmp_path / "it's 数据 [*]"
    mount.symlink_to(cluster.folder)
    with Sshd(tools=tools) as sshd:
        flags = [f"--path-map={cluster.folder}={mount}", "--threads=1", *sshd.flags()]
        words = load_words(twins, "tar", *flags)
        partload.run(*words, env=partload.failpoint("attach.renamed")[0], code=-9)
        partload.run(*words)
        assert_loaded(partload, twins)
        assert not (sshd.home / "whole-syncs").exists()

        env, reached = partload.failpoint("ship.copied=stop")
        run = partload.start(*words, "--replace-partitions", "--bwlimit=1GiB", env=env)
        worker = reached()
        (inbox,) = twins.db.detached()
        with next(inbox.glob("*/data.bin")).open("ab") as victim:
            victim.write(b"\0")
        os.kill(worker, signal.SIGCONT)
        assert "/data.bin on 127.0.0." in run.wait().expect(0).output
        assert (sshd.home / "whole-syncs").exists() == (tools == "rhel7")
    assert_loaded(partload, twins)


def test_precheck_names_each_missing_flag(partload, twins):
    with Sshd(tools="rhel7") as sshd:
        for tool, flag in {"mv": "-T", "xargs": "-P", "dd": "conv=fsync", "tar": "-xmof"}.items():
            refusal = f'case " $* " in *" {flag} "*) exit 1 ;; esac'
            sshd.add_program(tool, f'#!/bin/sh\n{refusal}\nexec {shutil.which(tool)} "$@"\n')
        said = assert_refused(partload, twins, "ssh-tools", *sshd.flags())
    for name in ("mv -T", "xargs -0 -n -P", "dd that syncs", "tar -xmo"):
        assert name in said
    assert "chmod" not in said


def test_precheck_tries_sftp(partload, twins):
    with Sshd(config='ForceCommand eval "$SSH_ORIGINAL_COMMAND"') as sshd:
        said = assert_refused(partload, twins, "ssh-tools", *sshd.flags(), method="scp")
    assert "scp cannot copy" in said


@pytest.mark.parametrize("configured", [None, "aes256-ctr"])
def test_the_users_ssh_config_wins(partload, twins, tmp_path, configured):
    """It also has an alias, a forced terminal, and a login that prints."""
    with Sshd(config='ForceCommand echo Welcome; eval "$SSH_ORIGINAL_COMMAND"') as sshd:
        lines = ["Host ch", "HostName 127.0.0.1", f"Port {sshd.port}", "RequestTTY force"]
        lines += [f"IdentityFile {sshd.identity}", "ControlPersist 600", *sshd.options()]
        lines += [f"Ciphers {configured}"] if configured else []
        (tmp_path / "config").write_text("\n".join(lines))
        (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {tmp_path}/config "$@"\n')
        (tmp_path / "ssh").chmod(0o755)
        flags = [f"--ssh-host={node.host}=ch" for node in twins.db.cluster.nodes]
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        partload.run(*load_words(twins, "tar", "--threads=1", *flags), env=env)
        assert sshd.logins() == 1
        assert f"cipher: {configured or 'aes128-gcm'}" in sshd.log.read_text()
    assert_loaded(partload, twins)


def test_scp_of_older_releases(partload, twins, sshd, tmp_path):
    (tmp_path / "scp").write_text('#!/bin/sh\nexec /usr/bin/scp -O "$@"\n')
    (tmp_path / "scp").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    partload.run(*load_words(twins, "scp", *sshd.flags()), env=env)
    assert_loaded(partload, twins)


class TestAccounts:
    """The server runs as an account of its own, as a real one does."""

    @pytest.fixture(scope="class")
    @classmethod
    def accounts(cls):
        with Account("server") as server, Account("admin", sudo=True) as admin:
            yield {"server": server, "admin": admin}

    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, accounts):
        with Cluster([1], account=accounts["server"].name) as started:
            yield started

    @pytest.mark.parametrize(
        ("method", "login"),
        [("local", "root"), *((m, who) for m in REMOTE for who in ("root", "server", "admin"))],
    )
    def test_the_server_owns_the_parts(self, partload, twins, sshd, accounts, method, login):
        flags = [] if login == "root" else [f"--ssh-user={accounts[login].name}"]
        flags += ["--ssh-sudo"] if login == "admin" else []
        umask = os.umask(0o077)
        try:
            partload.run(*load_words(twins, method, *flags, *sshd.flags()))
        finally:
            os.umask(umask)
        assert_loaded(partload, twins)
        table = twins.db.cluster.nodes[0].detached_folder(twins.db.name, twins.local).parent
        assert {path.stat().st_uid for path in table.rglob("*")} == {accounts["server"].uid}

    def test_password(self, partload, twins, sshd, accounts):
        server = accounts["server"]
        flags = [f"--ssh-user={server.name}", *sshd.flags(identity=False)]
        said = assert_refused(partload, twins, "ssh", *flags, env={"PARTLOAD_SSH_PASSWORD": "no"})
        assert "Permission denied" in said

        env, reached = partload.failpoint("ship.copied=stop")
        env["PARTLOAD_SSH_PASSWORD"] = server.password
        run = partload.start(*load_words(twins, "rsync", "-v", *flags), env=env)
        worker = reached()
        secret = server.password.split()[-1]
        assert not processes_naming(secret)
        os.kill(worker, signal.SIGCONT)
        assert secret not in run.wait().expect(0).output
        assert_loaded(partload, twins)

    def test_without_the_right_to_write(self, partload, twins, sshd, accounts):
        flags = [f"--ssh-user={accounts['admin'].name}", *sshd.flags()]
        assert "--ssh-sudo" in assert_refused(partload, twins, "write-access", *flags)
        flags = [f"--ssh-user={accounts['server'].name}", "--ssh-sudo", *sshd.flags()]
        assert "sudo without a password" in assert_refused(partload, twins, "ssh", *flags)


class TestFullDisk:
    """The tables are on a disk of 16 MiB."""

    ENGINE = ENGINE + " SETTINGS storage_policy = 'small'"

    @pytest.fixture(scope="class")
    @classmethod
    def disk(cls, tmp_path_factory):
        with small_disk(tmp_path_factory.mktemp("disk")) as folder:
            yield folder

    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, disk):
        config = f"""<storage_configuration>
            <disks><small><path>{disk}/data/</path></small></disks>
            <policies><small><volumes><only><disk>small</disk></only></volumes></small></policies>
            </storage_configuration>"""
        with Cluster([1], config=config) as started:
            yield started

    @pytest.fixture
    def leave(self, disk):
        """Fills the disk but for this many KiB."""

        def fill(kib):
            (disk / "filler").write_bytes(b"")
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - kib * 1024))

        yield fill
        (disk / "filler").unlink(missing_ok=True)

    @pytest.mark.parametrize("method", ["local", "tar"])
    def test_precheck_keeps_the_floor(self, partload, db, sshd, tmp_path, leave, method):
        twins = make_twins(db, tmp_path, engine=self.ENGINE)
        leave(700)
        said = assert_refused(partload, twins, "disk-space", *sshd.flags(), method=method)
        assert "has 700" in said and "keeps 819" in said
        partload.run(*load_words(twins, method, "--keep-free=0", *sshd.flags()))
        assert_loaded(partload, twins)

    @pytest.mark.parametrize("method", METHODS)
    @pytest.mark.long
    def test_fills_up_during_the_copy(self, partload, db, sshd, tmp_path, leave, disk, method):
        twins = make_twins(db, tmp_path, kib=1024, engine=self.ENGINE)
        words = load_words(twins, method, "--threads=1", "--retries=1", *sshd.flags())
        run = partload.start(*words, "--bwlimit=700KiB")
        wait_until(lambda: any("-in" in path.name for path in db.detached()), "the copy")
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(16 << 20))
        assert "no space on 127.0.0.1" in run.wait().expect(5).summary["error"]["message"]
        assert twins.count() == 0
        partload.assert_clean(db)
        leave(8000)
        partload.run(*words)
        assert_loaded(partload, twins)


class TestSeveralDisks:
    """The policy fills a disk of 16 MiB, of which the server keeps 4 free, before a large one."""

    ENGINE = ENGINE + " SETTINGS storage_policy = 'tiers'"

    @pytest.fixture(scope="class")
    @classmethod
    def disks(cls, tmp_path_factory):
        with small_disk(tmp_path_factory.mktemp("first")) as first:
            yield first, tmp_path_factory.mktemp("second")

    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, disks):
        config = f"""<storage_configuration><disks>
            <a><path>{disks[0]}/data/</path><keep_free_space_bytes>4194304</keep_free_space_bytes></a>
            <b><path>{disks[1]}/data/</path></b>
            <c><type>encrypted</type><disk>b</disk><path>c/</path><key>0123456789abcdef</key></c>
            </disks><policies>
            <tiers><move_factor>0</move_factor>
              <volumes><v><disk>a</disk></v><w><disk>b</disk></w></volumes></tiers>
            <secret><volumes><v><disk>c</disk></v></volumes></secret>
            </policies></storage_configuration>"""
        with Cluster([1], config=config) as started:
            yield started

    @pytest.fixture
    def twins(self, db, tmp_path):
        return make_twins(db, tmp_path, engine=self.ENGINE)

    @pytest.fixture
    def filler(self, disks):
        yield disks[0] / "filler"
        (disks[0] / "filler").unlink(missing_ok=True)

    @staticmethod
    def fill(filler):
        """Leaves more than partload's own floor, and less than the server's."""
        filler.write_bytes(bytes(shutil.disk_usage(filler.parent).free - (3 << 20)))

    @staticmethod
    def disks_used(db):
        parts = f"system.parts WHERE database = '{db}' AND table = 't_local' AND active AND rows"
        return db.query(f"SELECT DISTINCT disk_name FROM {parts} ORDER BY 1").split()

    @pytest.mark.parametrize("method", ["local", "tar"])
    def test_a_full_disk_is_passed_over(self, partload, db, twins, sshd, filler, method):
        words = load_words(twins, method, *sshd.flags())
        partload.run(*words)
        assert self.disks_used(db) == ["a"]
        self.fill(filler)
        partload.run(*words, "--replace-partitions")
        assert self.disks_used(db) == ["b"]
        assert_loaded(partload, twins)

    @pytest.mark.parametrize(
        ("failpoint", "flags", "staged_on"),
        [
            ("commit.checked", [], "a"),
            ("attach.replied", [], "b"),
            ("replace.created", ["--replace-partitions"], "a"),
        ],
    )
    @pytest.mark.long
    def test_staged_parts_are_found(self, partload, db, twins, filler, failpoint, flags, staged_on):
        if staged_on == "b":
            self.fill(filler)
        kill_at(partload, failpoint, *flags, twins.table, "rows.csv")
        if staged_on == "b":
            filler.unlink()
        else:
            self.fill(filler)
        partload.load(*flags, twins.table, "rows.csv")
        assert self.disks_used(db) == [staged_on]
        assert_loaded(partload, twins)

    def test_a_scheduler_commits_where_it_staged(self, partload, db, twins, filler, tmp_path):
        (tmp_path / "plan").write_text(partload.run("plan", twins.table, "rows.csv").stdout)
        (tmp_path / "m").write_text(partload.run("stage", "--plan=plan", "--batch=1").stdout)
        self.fill(filler)
        partload.run("commit", "--plan=plan", "m")
        assert self.disks_used(db) == ["a"]
        assert_loaded(partload, twins)

    @pytest.mark.parametrize("then", ["load", "abort", "lose the journal"])
    @pytest.mark.long
    def test_filling_up_in_mid_load(self, partload, db, twins, filler, disks, then):
        words = ("--threads=1", "--batch-size=2KiB", twins.table, "rows.csv")
        env, reached = partload.failpoint("stage.built:3=stop")
        run = partload.start("load", *words, env=env)
        worker = reached()
        self.fill(filler)
        os.kill(worker, signal.SIGCONT)
        run.wait().expect(5)
        if then == "load":
            partload.load(*words)
            assert self.disks_used(db) == ["b"]
            assert_loaded(partload, twins)
            return
        kill_at(partload, "batch.recorded", *words)
        assert all(any(path.is_relative_to(disk) for path in db.detached()) for disk in disks)
        job = only_job(partload)["job"]
        if then == "abort":
            partload.run("abort", job)
        else:
            shutil.rmtree(partload.state_dir)
            (found,) = [e for e in partload.run("status", "--json").events if "directories" in e]
            assert found["directories"] == len(db.detached())
            partload.run("abort", job, "--table", twins.table)
        assert db.detached() == []

    def test_no_plain_disk(self, partload, db, tmp_path):
        twins = make_twins(db, tmp_path, engine=ENGINE + " SETTINGS storage_policy = 'secret'")
        assert "--method insert" in assert_refused(partload, twins, "write-access", "--dry-run")
        partload.load("--method=insert", twins.table, "rows.csv")
        twins.assert_same()


def test_every_replica_gets_the_parts(sshd, tmp_path):
    with Cluster([1], replicas=2) as cluster, cluster.database() as db:
        twins = make_twins(db, tmp_path)
        partload = Partload(tmp_path, cluster.host)
        partload.run(*load_words(twins, "rsync", *sshd.flags()))
        assert_loaded(partload, twins)
