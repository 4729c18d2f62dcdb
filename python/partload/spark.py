"""Writes Spark DataFrames to ClickHouse, exactly once.

The driver plans, each task builds and ships the parts of its partition, and the driver commits the
one attempt of each task that Spark accepted.
"""

from __future__ import annotations

import contextlib
import json
import secrets
import tempfile
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from partload import program
from partload.errors import PartloadError
from partload.program import Summary
from partload.stage import RESULT_SCHEMA, Stager

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import DataType

_STAGE_OPTIONS = ("threads", "memory", "temp_dir")
_COMMIT_OPTIONS = ("state_dir", "config", "connection")
_LOSERS_SECONDS = 60


def write(
    dataframe: DataFrame, table: str, *, job_id: str | None = None, **options: object
) -> Summary:
    """Loads `dataframe` into `table`, "db.name", matching columns by name.

    `options` are the flags of `partload load`, such as host="ch1:8123" or copy_method="tar", and
    `password` and `ssh_password`. `threads` and `memory` are for each task.

    A `job_id` loads once, however often this is called. Without one, each call loads.

    Raises PartloadError if planning or the commit fails, and Spark's own error if its job does.
    """
    summary, _ = _write(dataframe, table, job_id, options)
    return summary


def _write(
    dataframe: DataFrame, table: str, job_id: str | None, options: dict[str, object]
) -> tuple[Summary, bool]:
    """Also returns whether it computed `dataframe`, which a job that is loaded has no need of."""
    passwords = program.take_secrets(options)
    context = _context_of(dataframe)
    on_one_machine = context and context.master.startswith("local")
    # That the driver sees a server's files says nothing about the executors' machines.
    if options.get("copy_method") in (None, "auto") and not on_one_machine:
        options["copy_method"] = "tar"
    stage_flags = program.flags_of({name: options.get(name) for name in _STAGE_OPTIONS})
    state_flags = program.flags_of({name: options.get(name) for name in _COMMIT_OPTIONS})
    job_id = job_id or f"spark-{secrets.token_hex(8)}"
    plan = program.run(["plan", f"--job-id={job_id}", *program.flags_of(options), table], passwords)

    with tempfile.NamedTemporaryFile("w", prefix="partload-plan-") as plan_file:
        json.dump(plan, plan_file)
        plan_file.flush()
        manifests = []
        if computed := plan["state"] != "loaded":
            try:
                manifests = stage_partitions(
                    dataframe, Stager(json.dumps(plan), stage_flags, passwords)
                )
            except Exception:
                with contextlib.suppress(PartloadError):
                    program.run(["abort", "--json", *state_flags, plan["job"]], passwords)
                raise
        words = ["commit", "--json", *state_flags, f"--plan={plan_file.name}", "-"]
        summary = program.run(words, passwords, "".join(f"{line}\n" for line in manifests))
        return summary, computed


def foreach_batch(
    table: str, *, stream_id: str | None = None, **options: object
) -> Callable[[DataFrame, int], None]:
    """A function for `writeStream.foreachBatch`, which loads each micro-batch once.

    A micro-batch is known by its number and the query's id, which Spark keeps in the checkpoint.
    `stream_id` replaces that id: it must change whenever the checkpoint starts afresh.
    """

    def write_batch(dataframe: DataFrame, batch_id: int) -> None:
        stream = stream_id or _query_id(dataframe)
        _, computed = _write(dataframe, table, f"{stream}-{batch_id}", dict(options))
        if not computed:
            # Spark saves a micro-batch's state, such as the keys that dropDuplicates has seen,
            # only as it computes the rows.
            dataframe.write.format("noop").mode("append").save()

    return write_batch


def _query_id(dataframe: DataFrame) -> str:
    if context := _context_of(dataframe):
        found = context.getLocalProperty("sql.streaming.queryId")
        if found:
            return str(found)
    raise PartloadError("Spark does not tell this query's id; give foreach_batch a stream_id")


def _context_of(dataframe: DataFrame) -> Any:
    """Nothing under Spark Connect."""
    try:
        return dataframe.sparkSession.sparkContext
    except (AttributeError, NotImplementedError):
        return None


def stage_partitions(dataframe: DataFrame, stager: Stager) -> list[str]:
    """Returns the manifests, in the partitions' order."""
    # A bound method has the name that Spark's UI wants, and shows nothing of its object.
    results = _portable(dataframe).mapInArrow(stager.__call__, RESULT_SCHEMA).collect()
    if context := _context_of(dataframe):
        _await_losers(context.statusTracker(), {row.stage for row in results})
    return [row.manifest for row in sorted(results, key=lambda row: row.batch)]


def _await_losers(tracker: Any, stages: set[int]) -> None:
    """The commit removes other attempts' parts, so a speculative task should not outlast it."""
    deadline = time.monotonic() + _LOSERS_SECONDS
    for stage in stages:
        while (info := tracker.getStageInfo(stage)) and time.monotonic() < deadline:
            if info.numActiveTasks == 0:
                break
            time.sleep(0.05)


def _portable(dataframe: DataFrame) -> DataFrame:
    from pyspark.sql.functions import col

    if all(_portable_type(each.dataType) == each.dataType for each in dataframe.schema):
        return dataframe
    return dataframe.select(
        [
            col("`{}`".format(each.name.replace("`", "``")))
            .cast(_portable_type(each.dataType))
            .alias(each.name)
            for each in dataframe.schema
        ]
    )


def _portable_type(kind: DataType) -> DataType:
    """ClickHouse takes a timestamp without a zone for UTC. As text, it keeps its wall clock."""
    from pyspark.sql import types

    if isinstance(kind, types.TimestampNTZType):
        return types.StringType()
    if isinstance(kind, types.ArrayType):
        return types.ArrayType(_portable_type(kind.elementType), kind.containsNull)
    if isinstance(kind, types.MapType):
        key, value = _portable_type(kind.keyType), _portable_type(kind.valueType)
        return types.MapType(key, value, kind.valueContainsNull)
    if isinstance(kind, types.StructType):
        return types.StructType(
            [
                types.StructField(each.name, _portable_type(each.dataType), each.nullable)
                for each in kind
            ]
        )
    return kind
