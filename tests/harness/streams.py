"""Starts streams, and reads their metrics."""

import re
import signal
import urllib.request

from harness.environment import free_port, wait_until


class Stream:
    """A `load --follow` or a `run` in the background, with metrics on a free port."""

    def __init__(self, partload, *words, interval="100ms", **options):
        self.port = free_port()
        flags = [f"--metrics={self.port}", f"--checkpoint-interval={interval}"]
        self.run = partload.start(*words, *flags, "--json", "--copy-method=local", **options)

    def metrics(self):
        """By name, without the prefix; summed over the streams. Empty until it listens."""
        assert self.run.process.poll() is None, self.run.stdout + self.run.stderr
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            page = opener.open(f"http://127.0.0.1:{self.port}/metrics", timeout=30).read().decode()
        except OSError:
            return {}
        totals = {}
        for name, value in re.findall(r"^partload_(\w+)\{.*\} (\d+)$", page, re.MULTILINE):
            totals[name] = totals.get(name, 0) + int(value)
        return totals

    def until(self, name, least):
        wait_until(lambda: self.metrics().get(name, 0) >= least, f"{name} to reach {least}", 120)

    def idle(self):
        """Returns after a whole checkpoint that began after the call."""
        self.until("last_checkpoint_timestamp_seconds", 1)
        name = "last_checkpoint_timestamp_seconds"
        for _ in range(2):
            self.until(name, self.metrics()[name] + 1)

    def write(self, text):
        self.run.process.stdin.write(text.encode())
        self.run.process.stdin.flush()

    def stop(self, code=0):
        self.run.signal(signal.SIGTERM)
        self.run.process.wait(120)  # Its standard input stays open meanwhile.
        return self.run.wait().expect(code)
