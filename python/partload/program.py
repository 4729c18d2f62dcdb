"""Finds the partload program, turns keywords into its flags, and runs it."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from partload.errors import ERROR_OF_EXIT_CODE, PartloadError

Summary = dict[str, Any]
"""The last object that `partload load --json` prints."""

_SECRET_VARIABLES = {"password": "CLICKHOUSE_PASSWORD", "ssh_password": "PARTLOAD_SSH_PASSWORD"}


def find_program() -> str:
    """$PARTLOAD_BIN, or else the program that the wheel carries, or else the one on PATH."""
    if chosen := os.environ.get("PARTLOAD_BIN"):
        if found := shutil.which(chosen):
            return os.path.abspath(found)
        raise PartloadError(f"PARTLOAD_BIN names {chosen}, which is not a program")
    carried = Path(__file__).parent / "native/bin/partload"
    if carried.exists():
        return str(carried)
    if found := shutil.which("partload"):
        return found
    raise PartloadError("cannot find the partload program; install it, or set PARTLOAD_BIN")


def flags_of(options: Mapping[str, object]) -> list[str]:
    """True is a switch, a list repeats the flag, and a dict repeats it with K=V."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, Mapping):
            flags += [f"{flag}={key}={item}" for key, item in value.items()]
        elif isinstance(value, list | tuple):
            joined = name in ("host", "columns")
            flags += [f"{flag}={item}" for item in ([",".join(value)] if joined else value)]
        elif value is not None and value is not False:
            flags.append(f"{flag}={value}")
    return flags


def take_secrets(options: dict[str, object]) -> dict[str, str]:
    """Moves passwords out of `options`, into variables for the program's environment.

    Files and variables are read here, because an executor would not have them.
    """
    secrets = {}
    for name, variable in _SECRET_VARIABLES.items():
        value, path = options.pop(name, None), options.pop(f"{name}_file", None)
        if value is None and path is not None:
            value = Path(str(path)).read_text().rstrip("\r\n")
        if value is None:
            value = os.environ.get(variable)
        if value is not None:
            secrets[variable] = str(value)
    return secrets


def run(words: Sequence[str], secrets: Mapping[str, str], text: str = "") -> dict[str, Any]:
    """Runs the program with `text` as its input, and returns the last JSON object it printed."""
    done = subprocess.run(
        [find_program(), *words],
        input=text.encode(),
        capture_output=True,
        env={**os.environ, **secrets},
        check=False,
    )
    return result_of(words[0], done.returncode, done.stdout, done.stderr)


def result_of(command: str, status: int, output: bytes, errors: bytes) -> dict[str, Any]:
    loaded_with_rejects = 3
    objects = [json.loads(line) for line in output.splitlines() if line.endswith(b"}")]
    if status in (0, loaded_with_rejects) and objects:
        return dict(objects[-1])
    said = [errors.decode(errors="replace").strip()]
    for event in objects:
        if event.get("level") == "fail":
            said += [event["message"], event["fix"]]
        if event.get("error") and event["error"]["message"] not in said[0]:
            said += [event["error"][key] for key in ("message", "state", "next")]
    details = "\n".join(dict.fromkeys(filter(None, said)))
    summary = objects[-1] if objects and objects[-1].get("type") == "summary" else None
    kind = ERROR_OF_EXIT_CODE.get(status, PartloadError)
    raise kind(f"partload {command} exited with {status}\n{details}".strip(), status, summary)
