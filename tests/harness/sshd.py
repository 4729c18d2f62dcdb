"""A real sshd on loopback, accounts to log in to, and a relay that breaks connections."""

import contextlib
import os
import pwd
import re
import secrets
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from harness.environment import free_port, require, wait_until

SSHD = "/usr/sbin/sshd"


def make_key(path):
    """Makes a key pair, and returns the public half."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


# As in coreutils 8.22, which RHEL 7 has. In place of writing out the whole machine, it takes note.
OLD_SYNC = """#!/bin/sh
case $1 in -*) echo "sync: invalid option" >&2; exit 1 ;; esac
[ $# = 0 ] || echo "sync: ignoring all arguments" >&2
echo "sync $*" >>"$HOME/whole-syncs"
"""


class Sshd:
    """Listens on `hosts`, and lets any account in with `identity`, or with its password.

    `config` is more lines for sshd_config. `tools` is what logins find: "gnu"; "rhel7", with the
    sync of coreutils 8.22; or "busybox", with nothing else but rsync. Use it in a `with` statement,
    or call stop().
    """

    def __init__(self, hosts=("127.0.0.1", "127.0.0.2", "127.0.0.3"), config="", tools="gnu"):
        require(Path(SSHD).exists(), "openssh-server")
        self._scratch = tempfile.TemporaryDirectory(prefix="partload-sshd-")
        self.folder = Path(self._scratch.name)
        self.folder.chmod(0o755)
        self.port = free_port()
        self.user = pwd.getpwuid(os.geteuid()).pw_name
        self.identity = self.folder / "identity"
        self.known_hosts = self.folder / "known_hosts"
        self.log = self.folder / "log"
        make_key(self.identity)
        self.known_hosts.write_text("* " + make_key(self.folder / "host_key"))
        # Logins find programs here first, and have it as their home, with no start-up files.
        self.home = self.folder / "home"
        self.home.mkdir()
        path = f"{self.home}:/usr/bin:/bin"
        if tools == "rhel7":
            self.add_program("sync", OLD_SYNC)
        elif tools == "busybox":
            require(shutil.which("busybox"), "busybox")
            subprocess.run(["busybox", "--install", "-s", self.home], check=True)
            (self.home / "rsync").symlink_to(shutil.which("rsync"))
            path = self.home
        listen = "\n".join(f"ListenAddress {host}:{self.port}" for host in hosts)
        (self.folder / "config").write_text(f"""{config}
{listen}
HostKey {self.folder}/host_key
AuthorizedKeysFile {self.identity}.pub
PidFile none
StrictModes no
PermitRootLogin prohibit-password
MaxStartups 100
LogLevel DEBUG1
SetEnv HOME={self.home} PATH={path}
Subsystem sftp internal-sftp
""")
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        command = [SSHD, "-D", "-f", self.folder / "config", "-E", self.log]
        self.process = subprocess.Popen(["setpriv", "--pdeathsig=TERM", *command])

        def listening():
            said = self.log.read_text() if self.log.exists() else ""
            assert self.process.poll() is None, said
            return said.count("Server listening on") == len(hosts)

        wait_until(listening, "sshd")

    def add_program(self, name, text):
        """Logins run this script in place of the program `name`."""
        (self.home / name).unlink(missing_ok=True)
        (self.home / name).write_text(text)
        (self.home / name).chmod(0o755)

    def options(self, known_hosts=None):
        """Values for --ssh-option or ssh -o, which keep the tester's own keys and hosts out."""
        return [
            f"UserKnownHostsFile={known_hosts or self.known_hosts}",
            "GlobalKnownHostsFile=/dev/null",
            "IdentitiesOnly=yes",
            "IdentityAgent=none",
        ]

    def flags(self, port=None, identity=True, known_hosts=None):
        """The flags with which partload logs in."""
        flags = [f"--ssh-port={port or self.port}"]
        flags += [f"--ssh-option={option}" for option in self.options(known_hosts)]
        if identity:
            return [*flags, f"--ssh-identity={self.identity}"]
        return [*flags, "--ssh-option=PubkeyAuthentication=no"]

    def logins(self):
        return len(re.findall(r"\nAccepted (publickey|password) for", self.log.read_text()))

    def stop(self):
        self.process.terminate()
        self.process.wait()
        self._scratch.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Account:
    """A new account of this machine, with a random password, removed by the `with` statement."""

    def __init__(self, role, sudo=False):
        require(os.geteuid() == 0, "root, to make accounts")
        require(shutil.which("sudo") or not sudo, "sudo")
        self.name = f"partload-test-{role}-{secrets.token_hex(2)}"
        self.password = f"it's $ {secrets.token_hex(16)}"
        self._sudoers = Path("/etc/sudoers.d", self.name)
        subprocess.run(["useradd", "-M", "-d", "/", "-s", "/bin/sh", self.name], check=True)
        subprocess.run(["chpasswd"], input=f"{self.name}:{self.password}", text=True, check=True)
        self.uid = pwd.getpwnam(self.name).pw_uid
        if sudo:
            self._sudoers.write_text(f"{self.name} ALL=(root) NOPASSWD: ALL\n")
            self._sudoers.chmod(0o440)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sudoers.unlink(missing_ok=True)
        subprocess.run(["userdel", "--force", self.name], check=True, capture_output=True)


class FaultyRelay:
    """Relays to a server's port. Once `after` bytes have gone up a connection (with `down`, down
    it), it commits `fault`: "cut" closes the connection, and "hang" relays nothing more. It does so
    `times` times."""

    def __init__(self, server, fault, after, times=1, down=False):
        self._server, self._down = server, down
        self._target = ("127.0.0.1", server.port)
        self._fault, self._after, self._times = fault, after, times
        self._stopped = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.faults = 0
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def flags(self):
        """If the server is an sshd, those with which partload logs in through the relay."""
        return [*self._server.flags(self.port), "--ssh-option=HostName=127.0.0.1"]

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with contextlib.suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sent = 0
            while sent < self._after or self.faults >= self._times:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    (server if source is client else client).sendall(data)
                    sent += len(data) if (source is server) == self._down else 0
            self.faults += 1
            if self._fault == "hang":
                self._stopped.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
