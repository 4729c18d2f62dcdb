"""Runs the ClickHouse inside a chdb package, which has no listener of its own.

engine.py PACKAGE serve FOLDER     answers queries over HTTP, and prints its port
engine.py PACKAGE local ARGS...    is clickhouse-local, where the package has that entry point
"""

import ctypes
import importlib.util
import os
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

PACKAGE = Path(sys.argv[1])
(LIBRARY,) = PACKAGE.glob("chdb/_chdb*.so")
HTTP_ONLY = {"query", "query_id", "wait_end_of_query", "database"}


PARTS = (
    "database String, table String, partition_id String, min_block_number Int64, "
    "max_block_number Int64, rows UInt64, active UInt8, path String, bytes_on_disk UInt64, "
    "uuid UUID"
)
NO_UUID = "00000000-0000-0000-0000-000000000000"
POLICIES = "policy_name String, volume_name String, volume_priority UInt8, disks Array(String)"


class LocalResult(ctypes.Structure):
    _fields_ = [
        ("buffer", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("_statistics", ctypes.c_uint64 * 4),
        ("error", ctypes.c_char_p),  # Only from query_stable_v2.
    ]


def local(arguments):
    library = ctypes.CDLL(LIBRARY)
    has_errors = hasattr(library, "query_stable_v2")
    entry = library.query_stable_v2 if has_errors else library.query_stable
    entry.restype = ctypes.POINTER(LocalResult)
    words = [os.fsencode(word) for word in ["clickhouse", *arguments]]
    result = entry(len(words), (ctypes.c_char_p * len(words))(*words))
    if result and has_errors and result[0].error:
        os.write(2, result[0].error)
        os._exit(1)
    if result and result[0].size:
        sys.stdout.buffer.write(ctypes.string_at(result[0].buffer, result[0].size))
        sys.stdout.flush()
    os._exit(0)


def with_server_tables(sql, folder):
    """Old releases have these system tables only in the server, so the folder stands in."""
    if "system.parts" in sql:
        rows = [str(("", "", "", 0, 0, 0, 0, "", 0, NO_UUID))]
        for count in Path(folder).glob("data/*/*/[!t]*/count.txt"):
            database, table, name = count.parts[-4:-1]
            *partition, first, last, _ = name.split("_")
            partition_id = partition[0][:6] if len(partition) > 1 else partition[0]
            numbers = int(first), int(last), int(count.read_text()), 1
            rows.append(
                str((database, table, partition_id, *numbers, f"{count.parent}/", 1, NO_UUID))
            )
        sql = sql.replace("system.parts", f"values('{PARTS}', {', '.join(rows)})")
    return sql.replace("system.disks", f"(SELECT '{folder}/' AS path)").replace(
        "system.storage_policies", f"values('{POLICIES}', ('default', 'default', 1, ['default']))"
    )


def open_session(folder):
    """A function from SQL to its result, which raises RuntimeError."""
    spec = importlib.util.spec_from_file_location("_chdb", LIBRARY)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if hasattr(module, "connect"):
        connection = module.connect(folder)
        return lambda sql: connection.query(sql, "TSV").bytes()

    def in_a_process(sql):
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            if (child := os.fork()) == 0:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(out.fileno(), 1)
                os.dup2(err.fileno(), 2)
                local(["--multiquery", f"--path={folder}", f"--query={sql}"])
            status = os.waitpid(child, 0)[1]
            out.seek(0)
            err.seek(0)
            said = err.read().decode(errors="replace")
            if status != 0 or "DB::Exception" in said:
                raise RuntimeError(said)
            return out.read()

    if in_a_process("SELECT count() FROM system.tables WHERE name = 'parts'") == b"1\n":
        return in_a_process
    return lambda sql: in_a_process(with_server_tables(sql, folder))


def serve(folder):
    query, lock = open_session(folder), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sql = self.rfile.read(int(self.headers["Content-Length"])).decode()
            # Older embedded engines never get round to removing a dropped table's files.
            sql = sql.replace("` SYNC", "`")
            settings = parse_qsl(urlsplit(self.path).query)
            prefix = "".join(f"SET {k} = '{v}'; " for k, v in settings if k not in HTTP_ONLY)
            try:
                with lock:
                    status, body = 200, query(prefix + sql)
            except RuntimeError as error:
                status, body = 500, str(error)[max(0, str(error).find("Code: ")) :].encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    os.read(0, 1)  # Until whoever started it is gone.
    os._exit(0)


if sys.argv[2] == "local":
    local(sys.argv[3:])
serve(sys.argv[3])
