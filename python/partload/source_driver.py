"""The Spark driver for a job file's Hive, HdfsFile, Iceberg or Jdbc source.

The program carries this package, and talks to it on descriptor 3; see spark_reader.cc.

    from the program   MASTER NAME PROGRAM HOW_TO_INSTALL (FIELD VALUE)...
    to it              columns (NAME TYPE)...
    from the program   stage PLAN SECRETS FLAG... | stop
    to it              manifests MANIFEST...

A reply may follow `warning TEXT` messages, or be `error EXIT_CODE MESSAGE HINT`.
"""

from __future__ import annotations

import contextlib
import glob
import importlib.util
import os
import re
import shutil
import socket
import struct
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from partload import sources
from partload.spark import stage_partitions
from partload.stage import Stager

_LENGTH = struct.Struct("=Q")
_STAGE_FAILURE = re.compile(r"partload stage exited with (\d+)\n(.*?)(?:\n\s*\n|\n\s+at |$)", re.S)
_NO_ICEBERG = re.compile("Cannot find catalog plugin|IncompatibleClassChange|NoSuchMethodError")
_ADD_JAR = (
    "put it in Spark's jars folder, or set PYSPARK_SUBMIT_ARGS='--jars FILE.jar pyspark-shell'"
)


class Channel:
    """The messages of channel.h, as text."""

    def __init__(self) -> None:
        connection = socket.socket(fileno=3)
        connection.set_inheritable(False)
        self._file = connection.makefile("rwb")

    def send(self, *message: str) -> None:
        self._file.write(_LENGTH.pack(len(message)))
        for field in map(os.fsencode, message):
            self._file.write(_LENGTH.pack(len(field)) + field)
        self._file.flush()

    def receive(self) -> list[str]:
        return [os.fsdecode(self._file.read(self._length())) for _ in range(self._length())]

    def _length(self) -> int:
        return int(_LENGTH.unpack(self._file.read(_LENGTH.size))[0])


@dataclass
class ProgramStager(Stager):
    """Prefers the driver's own program, where an executor has it at the same path."""

    program: str

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        if shutil.which(self.program):
            os.environ.setdefault("PARTLOAD_BIN", self.program)
        return super().__call__(batches)


def _missing_for_spark() -> list[str]:
    if home := os.environ.get("SPARK_HOME"):
        sys.path += glob.glob(f"{glob.escape(home)}/python/lib/*.zip")
    missing = [name for name in ("pyspark", "pyarrow") if not importlib.util.find_spec(name)]
    return missing + ([] if os.environ.get("JAVA_HOME") or shutil.which("java") else ["Java"])


def _start_spark(master: str, name: str, source: sources.Source) -> Any:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.update(source.environment())
    folder = Path(__file__).parents[1]
    settings = source.launch_settings() | {"spark.sql.warehouse.dir": f"{folder.as_uri()}/tables"}
    if master.startswith("local["):
        # Nothing else needs to reach it.
        settings |= {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    context = SparkContext(master, name, conf=SparkConf().setAll(list(settings.items())))
    # These may hold secrets, and the settings above go on Java's command line.
    hadoop: Any = context._jsc
    for key, value in source.hadoop_settings().items():
        hadoop.hadoopConfiguration().set(key, value)
    context.addPyFile(shutil.make_archive(str(folder / "package"), "zip", folder, "partload"))
    return SparkSession(context)


def _explain(error: Exception, source: sources.Source) -> tuple[int, str, str]:
    """The exit code, the message and the hint, from among Spark's stack traces."""
    if isinstance(error, sources.Refusal):
        return 4, error.args[0], error.args[1]
    text = str(error)
    if own := _STAGE_FAILURE.search(text):
        return int(own[1]), "on Spark: " + own[2].removeprefix("error: "), ""
    if source.kind == "jdbc" and re.search("ClassNotFoundException|No suitable driver", text):
        driver = source.one("option:driver", "for this url")
        return 4, f"Spark lacks the JDBC driver {driver}", f"get the driver's jar; {_ADD_JAR}"
    if source.kind == "iceberg" and _NO_ICEBERG.search(text):
        import pyspark

        release = ".".join(pyspark.__version__.split(".")[:2])
        hint = f"get the jar iceberg-spark-runtime-{release}, or a Spark that has one; {_ADD_JAR}"
        return 4, f"Spark lacks an Iceberg that is built for its release, {release}", hint
    lines = [line for line in text.splitlines() if line and not line[0].isspace()]
    lines = [line for line in lines if not line.startswith("An error occurred while calling")]
    causes = [line for line in lines if line.startswith("Caused by")]
    return 1, "Spark: " + "\n".join([*lines[:1], *causes[-1:]] or [repr(error)])[:2000], ""


def main() -> None:
    channel = Channel()
    master, name, program, how_to_install, *fields = channel.receive()
    source = sources.Source(list(zip(fields[::2], fields[1::2], strict=True)))
    if missing := _missing_for_spark():
        lacks = f"{sys.executable} finds no {' and no '.join(missing)}"
        channel.send("error", "4", f"this source needs Spark, and {lacks}", how_to_install)
        return
    with contextlib.ExitStack() as stack:
        try:
            spark = stack.enter_context(_start_spark(master, name, source))
            frame = source.read(spark, lambda text: channel.send("warning", text))
            channel.send("columns", *(text for pair in sources.columns_of(frame) for text in pair))
            request = channel.receive()
            if request[0] == "stage":
                _, plan, secrets, *flags = request
                stager = ProgramStager(plan, flags, {"PARTLOAD_STAGE_SECRETS": secrets}, program)
                channel.send("manifests", *stage_partitions(frame, stager))
        except Exception as error:
            code, message, hint = _explain(error, source)
            channel.send("error", str(code), source.without_secrets(message), hint)
