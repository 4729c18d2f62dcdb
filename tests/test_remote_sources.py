"""s3:// on a real SeaweedFS, and http(s):// on a server that can be made to misbehave."""

import base64
import gzip
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TOTALS = "SELECT count(), uniqExact(n), max(n) FROM t"


def numbers(db, start, count, format):
    select = f"SELECT number n, hex(sipHash128(n)) s FROM numbers({start}, {count})"
    return db.query_bytes(f"{select} FORMAT {format}", output_format_parquet_row_group_size=10000)


def assert_nowhere(secret, partload, *results):
    assert all(secret not in result.output for result in results)
    files = [path for path in partload.state_dir.rglob("*") if path.is_file()]
    assert files
    assert all(secret.encode() not in path.read_bytes() for path in files)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        web = self.server
        path = self.path.partition("?")[0]
        web.requests.append(self)
        fault = web.fault(self)
        if path.startswith("/moved/"):
            return self.answer(302, Location=self.path.removeprefix("/moved"))
        if isinstance(fault, int) or path not in web.files:
            return self.answer(fault or 404, x_amz_bucket_region="eu-west-1")
        body = web.files[path]
        status, headers = 200, {"ETag": f'"{hash(body)}"'}
        if web.ranges and "Range" in self.headers:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            headers["Content_Range"] = f"bytes {first}-{last}/{len(body)}"
            status, body = 206, body[first : last + 1]
        if fault == "cut" and len(body) > 1_500_000:
            self.close_connection = True
            headers["Content_Length"], body = len(body), body[:1_500_000]
        return self.answer(status, body, **headers)


class Web(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        self.ranges = True
        self.fault = lambda request: None  # A status, "cut", or nothing.

    def handle_error(self, *_):
        pass  # A reader may hang up once it has seen enough.

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self


@pytest.fixture
def web():
    with Web() as server:
        yield server
        server.shutdown()


@pytest.fixture
def table(db):
    return db.create("t", "n UInt32, s String, part UInt8")


def test_s3_folders_patterns_and_large_objects(db, partload, s3, table):
    s3.put("all/part=1/a b+ü&.csv", numbers(db, 0, 10, "CSVWithNames"))
    s3.put("all/part=2/b.csv.gz", gzip.compress(numbers(db, 10, 10, "CSVWithNames")))
    s3.put("all/part=2/c.orc", numbers(db, 20, 10, "ORC"))
    s3.put("all/_SUCCESS", "not data")
    s3.put("all-but-not-this", "not data")
    s3.put("big/x/1.parquet", numbers(db, 30, 150_000, "Parquet"))
    s3.put("big/x/1.txt", "not data")
    one = s3.put("big/2.csv", numbers(db, 150_030, 150_000, "CSVWithNames"))
    words = [table, "s3://data/all", "s3://data/big/**/*.parquet", one, "--batch-size", "3MiB"]
    first = partload.load(*words, env=s3.env)
    assert first.summary["parts"] > 2 * 3
    again = partload.load(*words, env=s3.env)
    assert db.rows(TOTALS) == [(300_030, 300_030, 300_029)]
    assert db.value("SELECT sum(part) FROM t") == 50
    assert_nowhere(s3.secret_key, partload, first, again)


def test_s3_credentials(db, partload, s3, table, tmp_path):
    url = s3.put("one.csv", "n\n1\n")
    for name in [name for name in partload.env if name.startswith("AWS_")]:
        del partload.env[name]
    env = {"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "keys"}
    (tmp_path / "config").write_text(
        f"[default]\nendpoint_url = {s3.endpoint}\n[profile me]\nendpoint_url = {s3.endpoint}\n"
    )
    (tmp_path / "keys").write_text(
        f"[me]\naws_access_key_id = {s3.access_key}\naws_secret_access_key = {s3.secret_key}\n"
    )
    assert "no credentials were found" in partload.load(table, url, env=env, code=2).output
    wrong = s3.env | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    assert "HTTP 403" in partload.load(table, url, env=wrong, code=2).output
    assert "no object matches" in partload.load(table, url + "x", env=s3.env, code=2).output
    partload.load(table, url, env=env | {"AWS_PROFILE": "me"})
    assert db.value("SELECT n FROM t") == 1


def test_s3_follows_a_bucket_to_its_region(db, partload, web, table, tmp_path):
    keys = '{"AccessKeyId": "made", "SecretAccessKey": "b", "SessionToken": "brief"}'
    (tmp_path / "config").write_text(f"[default]\ncredential_process = echo '{keys}'\n")
    partload.env = {k: v for k, v in partload.env.items() if not k.startswith("AWS_")}
    env = {"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "none"}
    web.start().files["/bucket/a.csv"] = b"n\n1\n"
    web.fault = lambda request: None if "/eu-west-1/" in request.headers["Authorization"] else 301
    env["AWS_ENDPOINT_URL"] = f"http://{web.address}"
    partload.load(table, "s3://bucket/a.csv", env=env)
    assert db.value("SELECT n FROM t") == 1
    assert {request.headers["x-amz-security-token"] for request in web.requests} == {"brief"}


def test_s3_lists_go_on_past_one_page(db, partload, s3, table):
    s3.put_many({f"many/{n}.csv": f"n\n{n}\n" for n in range(1010)})
    partload.load(table, "s3://data/many/", env=s3.env)
    assert db.rows(TOTALS) == [(1010, 1010, 1009)]


@pytest.mark.parametrize("ranges", [True, False])
def test_http_survives_errors_and_broken_connections(db, partload, web, table, ranges):
    web.start().ranges = ranges
    web.files["/1.csv"] = numbers(db, 0, 100_000, "CSVWithNames")
    web.files["/2.csv"] = numbers(db, 100_000, 100_000, "Parquet")
    web.fault = lambda _: [None, 503, "cut", None, "cut"][len(web.requests) % 5]
    url = f"http://me:hunter22@{web.address}/moved/{{1,2}}.csv?token=t0ps3cret"
    result = partload.load(table, url, "--batch-size", "3MiB")
    assert db.rows(TOTALS) == [(200_000, 200_000, 199_999)]
    login = "Basic " + base64.b64encode(b"me:hunter22").decode()
    assert {request.headers["Authorization"] for request in web.requests} == {login}
    for secret in ("hunter22", "t0ps3cret"):
        assert_nowhere(secret, partload, result)

    # A new signature does not make it a new input.
    web.fault = lambda _: None
    partload.load(table, url.replace("t0ps3cret", "other"))
    assert db.value("SELECT count() FROM t") == 200_000


def test_http_failures_name_their_cause(db, partload, web, table):
    url = f"http://{web.start().address}/a.csv"
    assert "HTTP 404" in partload.load(table, url, code=2).output
    web.fault = lambda _: 503
    assert "HTTP 503" in partload.load(table, url, "--retries", 1, code=5).output
    web.fault = lambda _: web.files.update({"/a.csv": f"n\n{len(web.requests)}\n".encode()})
    assert "a.csv changed" in partload.load(table, url, code=4).output
    assert db.value("SELECT count() FROM t") == 0


def test_https_checks_the_certificate(db, partload, web, table, tmp_path):
    command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "certificate"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    web.socket = context.wrap_socket(web.socket, server_side=True)
    web.start().files["/a.csv"] = b"n\n1\n"
    url = f"https://{web.address}/a.csv"
    assert "certificate" in partload.load(table, url, code=2).output
    partload.load(
        table, url, env={"AWS_CA_BUNDLE": "", "CURL_CA_BUNDLE": "", "SSL_CERT_FILE": "certificate"}
    )
    assert db.value("SELECT n FROM t") == 1
