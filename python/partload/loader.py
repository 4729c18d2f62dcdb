"""partload.load(): runs `partload load` on paths, or on a dataframe's Arrow batches."""

import contextlib
import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from partload import arrow, program
from partload.errors import PartloadWarning
from partload.program import Summary
from partload.progress import ProgressLine, is_watched

Listener = Callable[[dict[str, Any]], object]

_POLL_SECONDS = 0.1
_STOP_SECONDS = 60


def load(
    data: object, table: str, *, progress: bool | Listener | None = None, **options: object
) -> Summary:
    """Loads `data` into `table`, "db.name", matching columns by name, and returns the summary.

    `data` is a path, glob or URL, or a list of them; a pandas or Polars dataframe, a DuckDB
    relation, a pyarrow table or dataset, or anything else that offers an Arrow stream; a list or an
    iterator of such dataframes; or None, with `query`.

    `options` are the flags of `partload load`, such as host="ch1:8123" or method="insert", and
    `ssh_password`. A file loads once. A dataframe loads on each call, unless it has a `job_id`.

    `progress` is shown on a terminal and in a notebook. True or False overrides that, and a
    function gets each progress event in place of it.

    Raises a subclass of PartloadError. If reading `data` raises, so does this, and nothing of it is
    loaded. The program's warnings become PartloadWarnings.
    """
    paths = _paths_in(data)
    stream = arrow.batches_of(data) if paths is None else None
    secrets = program.take_secrets(options)
    line = ProgressLine() if progress is True or (progress is None and is_watched()) else None
    listener = progress if callable(progress) else line.show if line else None
    summary = None
    with tempfile.TemporaryDirectory(prefix="partload-python-") as folder:
        if (query := options.pop("query", None)) is not None:
            # It may hold a password, which must stay out of the process list.
            options["query_file"] = Path(folder, "query")
            Path(folder, "query").write_text(str(query))
        if stream:
            options["format"] = "ArrowStream"
        words = ["load", "--json", *program.flags_of(options), "--", table]
        run = _Run(Path(folder), listener)
        try:
            summary = run.finish([*words, *(["-"] if paths is None else paths)], secrets, stream)
        finally:
            if line:
                line.finish(summary)
            for message in run.warnings:
                warnings.warn(message, PartloadWarning, stacklevel=2)
    return summary


def _paths_in(data: object) -> list[str] | None:
    """None unless `data` names its input."""
    if data is None:
        return []
    items = data if isinstance(data, list | tuple) else [data]
    paths = [os.fsdecode(item) for item in items if isinstance(item, str | os.PathLike)]
    return paths if len(paths) == len(items) else None


class _ArrowPipe:
    """The program's standard input, as a sink for an Arrow stream.

    The stream's first bytes are in it before the program starts. So if this process dies, the
    program sees a stream that was cut short, and never an empty input that it would call loaded.
    """

    _START = b"\xff\xff\xff\xff"
    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._sent_ahead = file.write(self._START)

    def write(self, data: Any) -> None:
        rest = memoryview(data)
        skipped = min(self._sent_ahead, len(rest))
        self._sent_ahead -= skipped
        rest = rest[skipped:]
        while rest:
            rest = rest[self._file.write(rest) :]


class _Run:
    """One run of the program. It prints to files, so that it never waits for us."""

    def __init__(self, folder: Path, listener: Listener | None) -> None:
        self._output = folder / "output"
        self._errors = folder / "errors"
        self._seen_bytes = 0
        self._listener = listener
        self.warnings: list[str] = []

    def finish(
        self, words: list[str], secrets: dict[str, str], stream: tuple[Any, Iterator[Any]] | None
    ) -> Summary:
        reading, writing = os.pipe()
        with open(reading, "rb") as theirs, open(writing, "wb", buffering=0) as ours:
            pipe = _ArrowPipe(ours)
            with self._output.open("wb") as out, self._errors.open("wb") as err:
                process = subprocess.Popen(
                    [program.find_program(), *words],
                    stdin=theirs if stream else None,
                    stdout=out,
                    stderr=err,
                    env={**os.environ, **secrets},
                    # Ctrl-C reaches it through us only, since a second signal would cut short its
                    # tidying up.
                    start_new_session=True,
                )
            theirs.close()
            try:
                if stream:
                    self._send(pipe, *stream)
                ours.close()
                while process.poll() is None:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
                    self._read_events()
            finally:
                _stop(process)
        self._read_events()
        output, errors = self._output.read_bytes(), self._errors.read_bytes()
        return program.result_of("load", process.returncode, output, errors)

    def _send(self, pipe: _ArrowPipe, schema: Any, batches: Iterator[Any]) -> None:
        import pyarrow

        writer = pyarrow.ipc.new_stream(pipe, schema)
        for batch in batches:
            try:
                writer.write_batch(batch)
            except BrokenPipeError:
                return  # It has stopped reading, and its summary says why.
            self._read_events()
        with contextlib.suppress(BrokenPipeError):
            writer.close()

    def _read_events(self) -> None:
        with self._output.open("rb") as file:
            file.seek(self._seen_bytes)
            lines = [line for line in file if line.endswith(b"\n")]
        self._seen_bytes += sum(map(len, lines))
        for event in map(json.loads, lines):
            if event["type"] == "progress" and self._listener:
                self._listener(event)
            elif event["type"] == "warning" or event.get("level") == "warn":
                self.warnings.append("; ".join(filter(None, [event["message"], event.get("fix")])))
            elif event.get("status") == "loaded_with_rejects":
                count, folder = event["rows_rejected"], event["rejects_dir"]
                self.warnings.append(f"rejected rows: {count:,}; they are in {folder}")


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Lets a program that is still running stop at a safe point, and remove what it staged."""
    try:
        process.terminate()
        process.wait(_STOP_SECONDS)
    finally:
        process.kill()
        process.wait()
