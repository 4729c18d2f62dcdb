"""Runs the program under test."""

import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.environment import BINARY, wait_until


@dataclass
class Result:
    code: int  # Negative for a signal.
    stdout: str
    stderr: str

    @property
    def events(self):
        """The objects that --json printed."""
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    @property
    def summary(self):
        last = self.events[-1]
        assert last["type"] == "summary", last
        return last

    @property
    def output(self):
        return self.stdout + self.stderr

    def expect(self, code=0):
        assert self.code == code, f"exit {self.code}, not {code}\n{self.output[-6000:]}"
        return self


class Running:
    """A run in the background."""

    def __init__(self, command, stdin, env, cwd):
        self._files = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=stdin, stdout=self._files[0], stderr=self._files[1], env=env, cwd=cwd
        )
        self.pid = self.process.pid

    def _read(self, index):
        descriptor = self._files[index].fileno()
        data = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        return data.decode(errors="surrogateescape")

    @property
    def stdout(self):
        """What it has printed so far."""
        return self._read(0)

    @property
    def stderr(self):
        return self._read(1)

    def wait(self, timeout=240, data=None):
        """Writes `data` to its standard input, closes that, and waits for its end."""
        try:
            self.process.communicate(data, timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise AssertionError(f"still running after {timeout} s\n{self.stderr}") from None
        return Result(self.process.returncode, self.stdout, self.stderr)

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.signal(signal.SIGKILL)
        return self.wait()

    def close(self):
        self.process.kill()
        self.process.wait()
        for file in self._files:
            file.close()


class Partload:
    """Runs partload in `folder`, with state and temp folders of its own.

    `host` becomes CLICKHOUSE_HOST. `env` holds the variables of every run.
    """

    def __init__(self, folder, host=None, load_flags=()):
        self.load_flags = load_flags
        self.folder = Path(folder)
        self.state_dir = self.folder / ".state/partload"
        self.temp_dir = self.folder / ".temp"
        self.temp_dir.mkdir(parents=True, exist_ok=True)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("CLICKHOUSE_")}
        self.env |= {"XDG_STATE_HOME": str(self.state_dir.parent), "TMPDIR": str(self.temp_dir)}
        self.env["XDG_CONFIG_HOME"] = str(self.folder / ".config")
        if host:
            self.env["CLICKHOUSE_HOST"] = host
        self.runs = []

    def start(self, *words, env=None, stdin=subprocess.PIPE):
        """Starts it in the background."""
        if words[:1] == ("load",):
            words = ("load", *self.load_flags, *words[1:])
        env = self.env | {name: str(value) for name, value in (env or {}).items()}
        self.runs.append(Running([BINARY, *map(str, words)], stdin, env, self.folder))
        return self.runs[-1]

    def run(self, *words, input=None, env=None, code=0, timeout=240):
        """Runs it to its end, and asserts the exit code unless `code` is None."""
        data = input.encode(errors="surrogateescape") if isinstance(input, str) else input
        stdin = subprocess.DEVNULL if input is None else subprocess.PIPE
        result = self.start(*words, env=env, stdin=stdin).wait(timeout, data)
        return result if code is None else result.expect(code)

    def load(self, *words, **options):
        """`partload load --json ...`, with the options of run()."""
        return self.run("load", "--json", *words, **options)

    def failpoint(self, spec):
        """For PARTLOAD_FAILPOINT=`spec`: the `env` of a run, and a function that waits until the
        failpoint has acted and returns the id of the process that reached it."""
        path = Path(tempfile.mkdtemp(prefix=".failpoint-", dir=self.folder), "pid")

        def reached(timeout=60):
            pid = int(wait_until(lambda: path.exists() and path.read_text(), spec, timeout))
            if spec.endswith("=stop"):
                wait_until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text(), "the stop")
            return pid

        return {"PARTLOAD_FAILPOINT": spec, "PARTLOAD_FAILPOINT_FILE": path}, reached

    def assert_clean(self, db=None):
        """Nothing is left in the temp folder, or in a detached/ folder of `db`."""
        left = sorted(self.temp_dir.iterdir()) + (db.detached() if db else [])
        assert not left, f"left behind: {left}"

    def close(self):
        for run in self.runs:
            run.close()
