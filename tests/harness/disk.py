"""Small file systems of their own, to fill up or to cut the power of."""

import contextlib
import fcntl
import os
import struct
import subprocess
import tempfile
from pathlib import Path

from harness.environment import require, wait_until

# From Linux's ext4.h: stop at once, writing neither data nor the journal.
EXT4_IOC_SHUTDOWN = 0x8004587D
EXT4_GOING_FLAGS_NOLOGFLUSH = 2


@contextlib.contextmanager
def small_disk(folder):
    """Mounts 16 MiB of memory at `folder`, inside a `with` statement."""
    command = ["mount", "-t", "tmpfs", "-o", "size=16m", "partload-test", folder]
    require(subprocess.run(command, check=False).returncode == 0, "the right to mount")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Disk:
    """An ext4 file system, mounted at `path` inside a `with` statement."""

    def __enter__(self):
        require(os.geteuid() == 0 and os.path.exists("/dev/loop-control"), "root and loop devices")
        self._scratch = tempfile.TemporaryDirectory(prefix="partload-disk-")
        self._image = Path(self._scratch.name, "image")
        self.path = Path(self._scratch.name, "disk")
        self.path.mkdir()
        subprocess.run(
            ["mkfs.ext4", "-q", "-m", "0", self._image, "128M"], check=True, capture_output=True
        )
        self._mount()
        return self

    def __exit__(self, *_):
        self._unmount()
        self._scratch.cleanup()

    def _mount(self):
        # Otherwise ext4 would write out by itself every five seconds, and on some renames.
        options = "loop,commit=3600,noauto_da_alloc"
        subprocess.run(["mount", "-o", options, self._image, self.path], check=True)

    def _unmount(self):
        command = ["umount", self.path]
        wait_until(lambda: subprocess.run(command, capture_output=True).returncode == 0, "umount")

    def fill(self):
        command = ["dd", "if=/dev/zero", f"of={self.path}/filler", "conv=notrunc", "oflag=append"]
        for block in ("1M", "1k"):
            subprocess.run([*command, f"bs={block}"], capture_output=True)
            subprocess.run(["sync", "-f", self.path], check=True)

    def unfill(self):
        (self.path / "filler").unlink()

    def cut_power(self):
        """Whatever has not been synced is lost. Every call on it fails until remount()."""
        descriptor = os.open(self.path, os.O_RDONLY)
        fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", EXT4_GOING_FLAGS_NOLOGFLUSH))
        os.close(descriptor)

    def remount(self):
        self._unmount()
        self._mount()
