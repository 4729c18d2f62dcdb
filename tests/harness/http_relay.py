"""Stands between partload and ClickHouse's HTTP ports, to lose and delay requests and replies."""

import contextlib
import http.client
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote_plus


class HttpRelay:
    """Listens on each node's own address. `hosts` is the value for --host.

    `fault` is called with each request's SQL, and returns None or one of:
      lose-request  close the connection without passing it on
      lose-reply    pass it on, then close the connection
      hang-reply    pass it on, and say nothing
      hold-request  close the connection, and pass it on only when release() is called
    """

    def __init__(self, nodes, certificate=None):
        self.fault = lambda sql: None
        self.faults = []
        self._held = []
        self._closing = threading.Event()
        self._servers = []
        for node in nodes:
            server = ThreadingHTTPServer((node.host, 0), self._handler(node))
            if certificate:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(certificate)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            self._servers.append(server)
        self.hosts = ",".join("{}:{}".format(*server.server_address) for server in self._servers)

    def fail(self, fault, containing, times=1, skip=0):
        """Commits `fault` on requests that hold this text, after letting `skip` of them pass."""
        turns = [None] * skip + [fault] * times
        self.fault = lambda sql: turns.pop(0) if containing in sql and turns else None

    def release(self):
        """Passes the held requests on, and returns their HTTP statuses."""
        held, self._held = self._held, []
        return [forward()[0] for forward in held]

    def _handler(self, node):
        relay = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                request = ("POST", self.path, body, dict(self.headers))
                fault = relay.fault(unquote_plus(self.path) + body[:2000].decode(errors="replace"))
                if fault:
                    relay.faults.append(fault)
                if fault == "hold-request":
                    relay._held.append(lambda: forward(node, request))
                elif fault != "lose-request":
                    with contextlib.suppress(OSError, http.client.HTTPException):
                        reply = forward(node, request)
                        if not fault:
                            return self.reply(*reply)
                if fault == "hang-reply":
                    relay._closing.wait(120)
                self.close_connection = True
                with contextlib.suppress(OSError):
                    self.connection.shutdown(socket.SHUT_RDWR)

            def reply(self, status, body):
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def handle(self):
                with contextlib.suppress(OSError):
                    super().handle()

            def log_message(self, *_):
                pass

        return Handler

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.set()
        for server in self._servers:
            server.shutdown()
            server.server_close()


def forward(node, request):
    with contextlib.closing(http.client.HTTPConnection(node.host, node.http_port, 120)) as link:
        link.request(*request)
        response = link.getresponse()
        return response.status, response.read()
