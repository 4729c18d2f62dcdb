"""For tests of --copy-method restore."""

import contextlib
import http.client
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SERVE = ("--copy-method=restore", "--serve=127.0.0.1:0")


def staging_tables(db):
    """On any node."""
    return [name for names in db.on_all("SHOW TABLES LIKE 'partload%'") for name in names.split()]


def objects_in(s3, db):
    function = f"s3('{s3.endpoint}/{s3.bucket}/{db}/**', '{s3.access_key}', '{s3.secret_key}', One)"
    return db.value(f"SELECT count() FROM {function}", s3_throw_on_zero_files_match=0)


class FetchRelay:
    """Stands between the servers and the `port` of --serve. `flags` lead a load through it.

    `change` is called with the path and the body of each file, and returns the body to send, or
    None to cut the connection in the middle of it. `requests` has the path and headers of each.
    """

    def __init__(self, port):
        self.change = lambda path, body: body
        self.requests = []
        relay = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                relay.requests.append((self.path, dict(self.headers)))
                with contextlib.suppress(OSError, http.client.HTTPException):
                    self.pass_on()

            do_HEAD = do_GET

            def pass_on(self):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 60)) as link:
                    link.request(self.command, self.path, headers=dict(self.headers))
                    response = link.getresponse()
                    body = response.read()
                sent = relay.change(self.path, body) if body and response.status < 300 else body
                self.send_response(response.status)
                self.send_header("Content-Length", response.getheader("Content-Length"))
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if sent is None else sent)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.flags = (
            f"--serve=127.0.0.1:{port}",
            f"--serve-as=127.0.0.1:{self._server.server_port}",
        )

    def spoil(self, how, wanted=lambda body: True):
        """Applies `how` once, to the first file of a part that is `wanted`. Returns a list that
        then has its path."""
        spoiled, lock = [], threading.Lock()

        def change(path, body):
            with lock:
                of_part = "probe" not in path and not path.endswith(("/.backup", "/1"))
                if spoiled or not of_part or not wanted(body):
                    return body
                spoiled.append(path)
            return how(body)

        self.change = change
        return spoiled

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def flip_a_bit(body, at=None):
    at = len(body) // 2 if at is None else at
    return body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :]


def answer(nodes, advice):
    """Settles exit 7 as its message says. Returns the command that records the answer."""
    attached, not_attached = (line.split()[1:] for line in advice.split("\n")[-2:])
    table, rows, staging = re.search(
        r"look in (\S+) .*\n *(SELECT \* FROM (\S+) .*)", advice
    ).groups()
    node = next(node for node in nodes if node.value(f"EXISTS TABLE {staging}"))
    found = node.value(f"SELECT count() FROM {table} WHERE id IN (SELECT id FROM ({rows}))")
    return attached if found else not_attached
