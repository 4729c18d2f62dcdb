"""s3:// on a real SeaweedFS, and http(s):// on a server that can be made to misbehave."""

import base64
import gzip
import json
import re
import signal
import ssl
import subprocess
import threading
import time
from datetime import UTC, datetime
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

    def transcode(self, body, tag):
        """As Google Cloud Storage does: decompressed, whole, and without a length."""
        self.send_response(200)
        self.send_header("ETag", tag)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(gzip.decompress(body))

    def do_GET(self):
        web = self.server
        path = self.path.partition("?")[0]
        web.requests.append(self)
        fault = web.fault(self)
        if path.startswith("/moved/"):
            return self.answer(302, Location=self.path.removeprefix("/moved"))
        if isinstance(fault, tuple):
            return self.answer(fault[0], f"<Error><Code>{fault[1]}</Code></Error>".encode())
        if "list-type=2" in self.path:
            return self.answer(200, web.listing(path.rstrip("/") + "/"))
        if isinstance(fault, int) or path not in web.files:
            return self.answer(fault or 404, x_amz_bucket_region="eu-west-1")
        body = web.files[path]
        status, headers = 200, {"ETag": f'"{hash(body)}"'}
        if path in web.gzip_encoded:
            if self.headers["Accept-Encoding"] != "gzip":
                return self.transcode(body, "W/" + headers["ETag"])
            headers["Content_Encoding"] = "gzip"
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
        self.fault = lambda request: None  # A status, one with S3's code, "cut", or nothing.
        self.gzip_encoded = set()

    def listing(self, bucket):
        objects = "".join(
            f"<Contents><Key>{path.removeprefix(bucket)}</Key><Size>{len(body)}</Size>"
            f"<ETag>&#34;{hash(body)}&#34;</ETag></Contents>"
            for path, body in self.files.items()
        )
        return f"<ListBucketResult>{objects}</ListBucketResult>".encode()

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


@pytest.fixture
def profile(partload, web, tmp_path):
    """Leads partload to `web` as its S3, and returns a function that writes the AWS profile."""
    partload.env = {k: v for k, v in partload.env.items() if not k.startswith("AWS_")}
    partload.env |= {"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "none"}
    partload.env |= {"AWS_ENDPOINT_URL": f"http://{web.start().address}"}
    return lambda text: (tmp_path / "config").write_text(f"[default]\n{text}\n")


def key_of(request):
    return re.search("Credential=(.*?)/", request.headers["Authorization"])[1]


@pytest.mark.long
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


@pytest.mark.parametrize(
    ("url", "refusal"),
    [
        ("s3://bucket/{0}.csv", (400, "ExpiredToken")),
        ("http://{1}/bucket/{0}.csv?X-Amz-Signature=old", 403),
    ],
)
def test_keys_that_expire_keep_the_staged_work(db, partload, web, table, profile, url, refusal):
    profile("aws_access_key_id = old\naws_secret_access_key = b")
    for n in (0, 1):
        web.files[f"/bucket/{n}.csv"] = numbers(db, 100 * n, 100, "CSVWithNames")
    url = url.format("{0,1}", web.address)
    flags = ["--batch-size=4KiB", "--threads=1", "--retries=0", table]
    env, reached = partload.failpoint("batch.recorded=stop")
    run = partload.start("load", "--json", *flags, url, env=env)
    reached()
    web.fault = lambda request: refusal if "=old" in request.path + str(request.headers) else None
    run.signal(signal.SIGCONT)
    output = run.wait().expect(5).output
    assert "renew them, and run the same command again" in output and "staged is kept" in output
    staged = db.detached()
    assert staged

    partload.load(*flags, url, code=2)
    assert db.detached() == staged
    profile("aws_access_key_id = new\naws_secret_access_key = b")
    web.fault = lambda _: None
    assert partload.load(*flags, url.replace("old", "new")).summary["rows_read"] == 200
    assert db.rows(TOTALS) == [(200, 200, 199)]
    partload.assert_clean(db)


def test_keys_that_may_only_list_are_refused_at_once(partload, web, table, profile):
    profile("aws_access_key_id = a\naws_secret_access_key = b")
    web.files["/bucket/a.csv"] = b"n\n1\n"
    web.fault = lambda request: None if "list-type" in request.path else (403, "AccessDenied")
    assert "HTTP 403: AccessDenied" in partload.load(table, "s3://bucket/", code=2).output
    assert len(web.requests) == 2


@pytest.mark.parametrize("how", ["expiration", "refusal", "file"])
def test_each_process_renews_the_profiles_keys(db, partload, web, table, profile, tmp_path, how):
    def issue(key, seconds):
        end = datetime.fromtimestamp(time.time() + seconds, UTC).isoformat()
        keys = {"Version": 1, "AccessKeyId": key, "SecretAccessKey": "s3cr3t", "Expiration": end}
        (tmp_path / "keys").write_text(json.dumps(keys))
        static = f"aws_access_key_id = {key}\naws_secret_access_key = s3cr3t"
        profile(static if how == "file" else "credential_process = cat keys")

    issue("old", 1 if how == "expiration" else 3600)
    web.files["/bucket/a.csv"] = b"n\n1\n"
    env, reached = partload.failpoint("job.claimed=stop")
    run = partload.start("load", "--retries=0", table, "s3://bucket/a.csv", env=env)
    reached()
    issue("new", 3600)
    if how == "expiration":
        time.sleep(1)
    refused = []

    def refuse_old_keys(request):
        if key_of(request) != "old":
            return None
        refused.append(request)
        return 401, "InvalidAccessKeyId"

    web.fault = refuse_old_keys
    run.signal(signal.SIGCONT)
    assert_nowhere("s3cr3t", partload, run.wait().expect())
    # The coordinator and the worker are each refused once, unless they know the time.
    assert len(refused) == (0 if how == "expiration" else 2)
    assert db.value("SELECT n FROM t") == 1


def test_s3_with_the_bucket_in_the_host(db, partload, web, table, profile):
    web.files |= {"/a.csv": b"n\n1\n", "/b.csv": b"n\n2\n"}
    host = f"localhost:{web.server_port}"
    partload.env |= {"AWS_ENDPOINT_URL": f"http://{host}", "no_proxy": "*"}
    refusal = (403, "SecondLevelDomainForbidden")
    web.fault = lambda request: None if request.headers["Host"] == f"bucket.{host}" else refusal
    assert "addressing_style" in partload.load(table, "s3://bucket/a*", code=2).output

    (partload.folder / "job.conf").write_text(f"""source {{ S3File {{
        bucket = "s3a://bucket", path = "/b.csv", file_format_type = csv, skip_header_row_number = 1
        hadoop_s3_properties {{ "fs.s3a.path.style.access" = false }}
        schema {{ fields {{ n = int }} }} }} }}
        sink {{ Clickhouse {{ host = "{db.cluster.host}", database = {db}, table = t }} }}""")
    partload.run("run", "-c", "job.conf")
    profile("s3 =\n  addressing_style = virtual")
    partload.load(table, "s3://bucket/a*")
    assert db.rows(TOTALS) == [(2, 2, 2)]


@pytest.mark.parametrize("url", ["s3://bucket/", "http://{}/bucket/{{0..2}}"])
def test_objects_that_the_server_decompresses(db, partload, web, table, profile, url):
    contents = [numbers(db, 0, 1000, "CSVWithNames"), numbers(db, 1000, 1000, "Parquet")]
    contents.append(gzip.compress(numbers(db, 2000, 1000, "CSVWithNames")))
    web.files = {f"/bucket/{n}": gzip.compress(each) for n, each in enumerate(contents)}
    web.gzip_encoded = set(web.files)
    for _ in range(2):
        partload.load(table, url.format(web.address))
    assert db.rows(TOTALS) == [(3000, 3000, 2999)]


def test_s3_objects_with_a_content_encoding(db, partload, s3, table):
    for n, key in enumerate(["encoded/a.csv", "encoded-b.csv"]):
        data = gzip.compress(numbers(db, 1000 * n, 1000, "CSVWithNames"))
        s3.put(key, data, ["Content-Encoding: gzip"])
    partload.load(table, "s3://data/encoded/", "s3://data/encoded-b.csv", env=s3.env)
    assert db.rows(TOTALS) == [(2000, 2000, 1999)]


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
