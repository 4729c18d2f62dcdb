"""The Spark driver of `partload --master`. The program carries this file; see spark_stager.cc.

It speaks the messages of channel.h on descriptor 3:

    from the coordinator   setup MASTER NAME PROGRAM VERSION SECRETS TIMEOUT_SECONDS TEMPORARY_KIND
                           stage ID PLAN SHARE BATCH MAX_ERRORS
    to it                  ready SLOTS | ID REPLY

REPLY is a worker's last message, after any "warning" messages. Each batch is a Spark task, which
runs one worker on an executor. Everything that a task uses is sent by value, so executors need the
program but no Python package.
"""

import contextlib
import glob
import os
import random
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from typing import Any

Message = list[bytes]
LENGTH = "=Q"


def send(channel: socket.socket, message: Message) -> None:
    fields = b"".join(struct.pack(LENGTH, len(text)) + text for text in message)
    channel.sendall(struct.pack(LENGTH, len(message)) + fields)


def receive(channel: socket.socket) -> Message:
    def read(size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (piece := channel.recv(size - len(data))):
                raise EOFError
            data += piece
        return bytes(data)

    def read_length() -> int:
        return int(struct.unpack(LENGTH, read(struct.calcsize(LENGTH)))[0])

    return [read(read_length()) for _ in range(read_length())]


@dataclass
class Executor:
    """What tasks do."""

    program: str
    version: str
    secrets: bytes = field(repr=False)
    timeout_seconds: float
    temporary_kind: bytes

    def find_program(self) -> str:
        for candidate in (os.environ.get("PARTLOAD_BIN"), self.program, "partload"):
            if candidate and (found := shutil.which(candidate)):
                return found
        raise RuntimeError(f"{socket.gethostname()} has no partload on its PATH")

    def check(self, _: object) -> None:
        found = subprocess.check_output([self.find_program(), "--version"], text=True).split()[-1]
        if found != self.version:
            raise RuntimeError(f"{socket.gethostname()} has partload {found}, not {self.version}")

    def stage(self, request: Message) -> list[Message]:
        """Raises after a temporary failure, so that Spark tries again, perhaps elsewhere."""
        plan, share, batch, max_errors = request
        attempt = str(random.SystemRandom().randrange(1 << 32, 1 << 48)).encode()
        # Spark removes its own folders, even after it has killed a task.
        scratch = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
        ours, theirs = socket.socketpair()
        with ours, tempfile.TemporaryDirectory(prefix="partload-", dir=scratch) as folder:
            with theirs:
                worker = subprocess.Popen(
                    [
                        "sh",
                        "-c",
                        'exec "$0" worker "$1" 3<&0 </dev/null',
                        self.find_program(),
                        folder,
                    ],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                )
            try:
                ours.settimeout(self.timeout_seconds)
                send(ours, [b"start", plan, self.secrets, share])
                send(ours, [b"stage", batch, attempt, max_errors])
                replies = self.await_end(ours)
            except (EOFError, OSError) as error:
                raise RuntimeError(f"a worker on {socket.gethostname()} died or hung") from error
            finally:
                worker.kill()
                worker.wait()
        if replies[-1][:2] == [b"error", self.temporary_kind]:
            raise RuntimeError(replies[-1][2].decode(errors="replace"))
        return replies

    @staticmethod
    def await_end(channel: socket.socket) -> list[Message]:
        replies: list[Message] = []
        while not replies or replies[-1][0] == b"warning":
            message = receive(channel)
            if message[0] != b"progress":
                replies.append(message)
        return replies


def cause_of(error: Exception) -> bytes:
    """The line of a task's own error, from among Spark's stack traces."""
    lines = str(error).splitlines() or [repr(error)]
    own = [line.removeprefix("RuntimeError: ") for line in lines if line.startswith("RuntimeError")]
    return (own[0] if own else "\n".join(lines[:2])).encode(errors="replace")


def start_spark(master: str, name: str) -> Any:
    if home := os.environ.get("SPARK_HOME"):
        sys.path += glob.glob(f"{glob.escape(home)}/python/lib/*.zip")
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    from pyspark import SparkContext

    return SparkContext(master, name)


def serve(channel: socket.socket, context: Any, executor: Executor) -> None:
    sending = threading.Lock()

    def run(request: Message) -> None:
        try:
            (replies,) = (
                context.parallelize([0], 1).map(lambda _: executor.stage(request[2:])).collect()
            )
        except Exception as error:
            replies = [
                [b"error", executor.temporary_kind, b"on Spark: " + cause_of(error), b"", b"0"]
            ]
        with sending, contextlib.suppress(OSError):
            for reply in replies:
                send(channel, [request[1], *reply])

    with contextlib.suppress(EOFError, OSError):
        while (request := receive(channel))[0] == b"stage":
            threading.Thread(target=run, args=[request], daemon=True).start()


def main() -> None:
    channel = socket.socket(fileno=3)
    channel.set_inheritable(False)
    _, master, name, program, version, secrets, timeout, temporary_kind = receive(channel)
    executor = Executor(
        os.fsdecode(program), version.decode(), secrets, float(timeout), temporary_kind
    )
    context = start_spark(master.decode(), name.decode(errors="replace"))
    try:
        try:
            context.parallelize([0], 1).foreach(executor.check)
        except Exception as error:
            sys.exit(cause_of(error).decode())
        send(channel, [b"ready", str(context.defaultParallelism).encode()])
        serve(channel, context, executor)
    finally:
        context.stop()


if __name__ == "__main__":
    main()
