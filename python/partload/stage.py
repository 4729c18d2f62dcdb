"""What runs on an executor: one partition's Arrow batches, streamed into `partload stage`."""

import contextlib
import ctypes
import itertools
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from partload.arrow import portable_schema, relabelled
from partload.program import find_program, result_of

RESULT_SCHEMA = "stage long, batch long, manifest string"


def _end_with_parent() -> None:
    """Spark stops a task by killing its Python worker, which must not leave a copy running."""
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGTERM)


@dataclass
class Stager:
    """A function for DataFrame.mapInArrow. It gives a row of RESULT_SCHEMA for each partition."""

    plan: str
    flags: list[str]
    secrets: dict[str, str] = field(repr=False)

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow
        from pyspark import TaskContext

        task = TaskContext.get()
        assert task
        rest = (batch for batch in batches if batch.num_rows > 0)
        first = next(rest, None)
        if first is None:
            return
        number = task.partitionId() + 1
        manifest = self._stage(number, task.cpus(), first.schema, itertools.chain([first], rest))
        yield pyarrow.RecordBatch.from_pylist(
            [{"stage": task.stageId(), "batch": number, "manifest": json.dumps(manifest)}]
        )

    def _stage(self, number: int, cpus: int, schema: Any, batches: Iterable[Any]) -> object:
        import pyarrow

        schema = portable_schema(schema)
        # Spark removes its own folders, even after it has killed a task.
        scratch = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
        with tempfile.TemporaryDirectory(prefix="partload-", dir=scratch) as folder:
            plan, output, errors = (Path(folder, name) for name in ("plan", "output", "errors"))
            plan.write_text(self.plan)
            words = ["stage", f"--plan={plan}", f"--batch={number}", "--format=ArrowStream"]
            words += [f"--threads={cpus}", f"--temp-dir={folder}", *self.flags, "-"]
            with output.open("wb") as out, errors.open("wb") as err:
                process = subprocess.Popen(
                    [find_program(), *words],
                    stdin=subprocess.PIPE,
                    stdout=out,
                    stderr=err,
                    env={**os.environ, **self.secrets},
                    preexec_fn=_end_with_parent,
                )
            assert process.stdin
            try:
                # If it stops reading, its own message says why.
                with contextlib.suppress(BrokenPipeError):
                    writer = pyarrow.ipc.new_stream(process.stdin, schema)
                    for batch in batches:
                        writer.write_batch(relabelled(batch, schema))
                    writer.close()
                    process.stdin.close()
                status = process.wait()
            finally:
                # After a failure upstream, it must not take the end of its input for all of it.
                process.kill()
                process.wait()
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.close()
            return result_of("stage", status, output.read_bytes(), errors.read_bytes())
