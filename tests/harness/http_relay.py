"""Stands between partload and ClickHouse's HTTP ports, to lose and delay requests and replies."""

import contextlib
import http.client
import itertools
import secrets
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

# Of those that partload could send, the URL parameters that chproxy passes on.
CHPROXY_PARAMETERS = {"query", "database", "default_format", "extremes", "max_result_rows"}


class HttpRelay:
    """Listens on each node's own address. `hosts` is the value for --host.

    `fault` is called with each request's SQL, and returns None or one of:
      lose-request  close the connection without passing it on
      lose-reply    pass it on, then close the connection
      hang-reply    pass it on, and say nothing
      hold-request  close the connection, and pass it on only when release() is called
      cut-reply     pass it on, and answer 200 with a body that stops short
      cut-headers   don't pass it on, and close the connection among the headers of a 200
      empty-reply   don't pass it on, and answer 200 with no body

    While `like_chproxy` is set, it drops the URL parameters that it doesn't know, gives each query
    an id of its own, and answers a SELECT that it has seen before from a cache. With `balancing`,
    there is one address, and requests go to the nodes in turn. `rewrite` may change their SQL.
    """

    def __init__(self, nodes, certificate=None, like_chproxy=False, balancing=False):
        self.fault = lambda sql: None
        self.rewrite = lambda sql: sql
        self.like_chproxy = like_chproxy
        self.requests = []  # The SQL of each, as `fault` sees it.
        self._cache = {}
        self.faults = []
        self._held = []
        self._closing = threading.Event()
        self._servers = []
        for behind in [nodes] if balancing else [[node] for node in nodes]:
            handler = self._handler(itertools.cycle(behind))
            server = ThreadingHTTPServer((behind[0].host, 0), handler)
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

    def _forward(self, node, path, body, headers):
        if "query" not in dict(parse_qsl(urlsplit(path).query)):
            body = self.rewrite(body.decode(errors="surrogateescape"))
            body = body.encode(errors="surrogateescape")
            headers = headers | {"Content-Length": str(len(body))}
        if not self.like_chproxy:
            return forward(node, ("POST", path, body, headers))
        parameters = [p for p in parse_qsl(urlsplit(path).query) if p[0] in CHPROXY_PARAMETERS]
        path = "/?" + urlencode([*parameters, ("query_id", secrets.token_hex(8))])
        reply = self._cache.get((node.host, body)) or forward(node, ("POST", path, body, headers))
        if reply[0] == 200 and body.startswith(b"SELECT"):
            self._cache[node.host, body] = reply
        return reply

    def forget(self):
        """Frees the requests and replies that it has kept."""
        self.requests.clear()
        self._cache.clear()

    def _handler(self, nodes):
        relay = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                request = (next(nodes), self.path, body, dict(self.headers))
                sql = unquote_plus(self.path) + body[:2000].decode(errors="replace")
                relay.requests.append(sql)
                fault = relay.fault(sql)
                if fault:
                    relay.faults.append(fault)
                if fault == "hold-request":
                    relay._held.append(lambda: relay._forward(*request))
                elif fault == "cut-headers":
                    self.wfile.write(b"HTTP/1.1 200 OK\r\nX-ClickHouse-Progress: {}\r\n")
                elif fault == "empty-reply":
                    return self.reply(200, b"")
                elif fault != "lose-request":
                    with contextlib.suppress(OSError, http.client.HTTPException):
                        reply = relay._forward(*request)
                        if fault == "cut-reply":
                            return self.reply(200, reply[1][:-1] or b"<html>")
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
