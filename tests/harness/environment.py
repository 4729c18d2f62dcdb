"""Where things are, and what to do when one is missing."""

import os
import socket
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PARTLOAD_BIN") or ROOT / "build/partload").resolve()


def require(condition, what):
    """Skips the test unless `condition` holds. In CI, it fails instead."""
    if condition:
        return
    import pytest

    if os.environ.get("CI"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def shared_data(*parts):
    """A path in the folder of public test files, which is beside the checkout."""
    path = Path(os.environ.get("PARTLOAD_TEST_DATA") or ROOT.parent / "shared/data", *parts)
    require(path.exists(), f"{path}; PARTLOAD_TEST_DATA names another folder")
    return path


def wait_until(condition, what="the condition", timeout=60):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_running(pid):
    """False for a zombie too, once all its threads have ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return False
    return state[0] != "Z" or int(state[17]) > 1
