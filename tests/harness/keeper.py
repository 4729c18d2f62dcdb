"""A real ZooKeeper, and a relay that cuts a server's connection to it in the middle of a commit."""

import contextlib
import socket
import socketserver
import struct
import subprocess
import threading

from harness.environment import free_port, wait_until

MULTI = 14  # The operation code of a transaction.


class Daemon:
    def __init__(self, folder, command):
        self.folder = folder
        self.command = command
        self.process = None

    def spawn(self):
        with open(self.folder / "output.log", "ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.folder)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


class ZooKeeper(Daemon):
    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.port = free_port()
        (folder / "zoo.cfg").write_text(
            f"dataDir={folder}\nclientPort={self.port}\nclientPortAddress=127.0.0.1\n"
            "tickTime=500\nmaxSessionTimeout=60000\nadmin.enableServer=false\nforceSync=no\n"
        )
        java = ["java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        super().__init__(folder, [*java, "-cp", "/usr/share/java/zookeeper.jar", main, "zoo.cfg"])

    def start(self):
        self.spawn()
        wait_until(self.answers, "ZooKeeper")

    def answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=2) as link:
                link.sendall(b"srvr")
                return b"Mode:" in link.recv(4096)
        except OSError:
            return False


def hang_up(*links):
    for link in links:
        with contextlib.suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)


def commits_a_part(frame):
    return frame[8:12] == struct.pack(">i", MULTI) and b"/log/log-" in frame and b"/parts/" in frame


class KeeperRelay:
    """Passes connections on to a ZooKeeper. ClickHouse gives its session up when one is cut."""

    def __init__(self, zookeeper):
        self.faults = []  # Those that have struck.
        self._turns = []
        self._links = set()
        self._down = False
        relay = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                address = ("127.0.0.1", zookeeper.port)
                with contextlib.suppress(OSError), socket.create_connection(address) as keeper:
                    relay._serve(self.request, keeper)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def fail(self, fault, skip=0, stay_down=False):
        """Cuts the connection at a transaction that commits a part, after letting `skip` pass.

        With "lose-request" ZooKeeper never gets the transaction; with "lose-reply" it does. With
        `stay_down`, no server can reach ZooKeeper again until mend().
        """
        self._turns = [None] * skip + [(fault, stay_down)]

    def cut(self, stay_down=False):
        """Ends every server's session now."""
        self._down = stay_down
        hang_up(*list(self._links))

    def mend(self):
        self._turns = []
        self._down = False

    def close(self):
        self.cut(stay_down=True)
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, server, keeper):
        if self._down:
            return
        self._links.add(server)
        for link in (server, keeper):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=self._pass_replies, args=(keeper, server), daemon=True)
        replies.start()
        try:
            with server.makefile("rb") as requests:
                while len(head := requests.read(4)) == 4:
                    frame = head + requests.read(struct.unpack(">i", head)[0])
                    if commits_a_part(frame) and self._turns and (turn := self._turns.pop(0)):
                        self._strike(*turn, frame, server, keeper)
                        replies.join(5)
                        return
                    keeper.sendall(frame)
        finally:
            self._links.discard(server)
            hang_up(server, keeper)

    def _strike(self, fault, stay_down, frame, server, keeper):
        self._down = stay_down
        hang_up(server)
        if fault == "lose-reply":
            keeper.sendall(frame)
        else:
            hang_up(keeper)
        self.faults.append(fault)

    @staticmethod
    def _pass_replies(keeper, server):
        with contextlib.suppress(OSError):
            while data := keeper.recv(65536):
                server.sendall(data)
        hang_up(server)
