"""The manual's examples, for tests to run."""

import contextlib
import functools
import os
import re
import signal
import subprocess

from harness.environment import BINARY, ROOT

# The reference has usage lines in the same kind of block as its examples.
BLOCK = re.compile(r"^(?:```(sh|sql|python)|Examples:\n\n```text)\n(.*?)^```", re.S | re.M)


@functools.cache
def all_examples():
    """Each block of Python, and each command or statement of the other blocks."""
    found = set()
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for language, text in BLOCK.findall(page.read_text()):
            lines = re.sub(r" +# .*|\\\n *", "", text).splitlines()
            found.update([text] if language == "python" else lines)
    return found


def find_example(words):
    """The one example that is `words`, or else holds them."""
    if words in all_examples():
        return words
    found = [example for example in all_examples() if words in example]
    assert len(found) == 1, f"{words!r} is in {found}"
    return found[0]


def quoted(literal):
    """An example to run. test_examples.py reads these calls, to find any that no test runs."""
    return find_example(literal)


def adapted(example, stand_ins):
    """With this machine's addresses and names in place of the manual's."""
    for theirs, ours in stand_ins.items():
        example = example.replace(theirs, str(ours))
    return example


class Shell:
    """A reader's shell, in the folder of `partload`, which is also its home."""

    def __init__(self, partload, stand_ins=None):
        self.folder = partload.folder
        # A job file would copy over SSH, to a port that is not the tests'.
        self.stand_ins = {"partload run": "partload run --copy-method=local"} | (stand_ins or {})
        self.bin = self.folder / ".bin"
        self.bin.mkdir()
        (self.bin / "partload").symlink_to(BINARY)
        path = f"{self.bin}:{os.environ['PATH']}"
        self.env = partload.env | {"PATH": path, "HOME": str(self.folder)}
        self.env.setdefault("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))

    def _start(self, example, shell="bash"):
        return subprocess.Popen(
            [shell, "-c", adapted(example, self.stand_ins)],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, example, code=0, shell="bash"):
        """Returns what it printed."""
        with self._start(example, shell) as process:
            output = process.communicate()[0]
        assert process.returncode == code, f"{example}\n{output}"
        return output

    @contextlib.contextmanager
    def running(self, example):
        """Runs it until the end of the `with` statement, and then presses Ctrl-C."""
        with self._start(example) as process:
            try:
                yield
            finally:
                os.killpg(process.pid, signal.SIGINT)
                print(process.communicate()[0])
