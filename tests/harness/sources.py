"""Servers that input comes from. Each is a context manager, and listens on loopback only."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from harness.cluster import sql_string
from harness.environment import require, wait_until


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class Server:
    host = "127.0.0.1"

    def __init__(self, account=None):
        """`account` runs the server if the tests run as root."""
        self._scratch = tempfile.TemporaryDirectory(prefix="partload-source-")
        self.folder = Path(self._scratch.name)
        self._as = ["setpriv"]
        if account and os.getuid() == 0:
            shutil.chown(self.folder, account)
            self._as += [f"--reuid={account}"]

    def _start(self, command, is_ready):
        log = self.folder / "log"
        with log.open("w") as file:
            self._process = subprocess.Popen(
                [*self._as, "--pdeathsig=KILL", *map(str, command)],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                cwd=self.folder,
            )

        def ready():
            assert self._process.poll() is None, log.read_text()[-3000:]
            return is_ready()

        wait_until(ready, f"{command[0]} to start")

    def _stop(self):
        self._process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()
        self._process.wait(60)
        self._scratch.cleanup()


class SqlServer(Server):
    def function(self, table=None, password=None, sql=None, port=None):
        """The table function that reads `table`, or else the server's own query `sql`."""
        what = f"query({sql_string(sql)})" if sql else sql_string(table)
        place = f"'{self.host}:{port or self.port}', '{self.database}'"
        return f"{self.kind}({place}, {what}, '{self.user}', '{password or self.password}')"


class Postgres(SqlServer):
    """Has host, port, user, password and database."""

    kind = "postgresql"
    user = database = "postgres"

    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
        require(found, "Debian's postgresql")
        super().__init__("postgres")
        self._bin = found[-1].parent
        self.password = secrets.token_hex(8)
        (self.port,) = free_ports(1)
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        initdb = [self._bin / "initdb", "-D", "data", "-U", self.user, "-E", "UTF8", "--locale=C"]
        initdb += ["--no-sync", "--auth=md5", "--pwfile=password"]
        subprocess.run([*self._as, *initdb], cwd=self.folder, check=True, capture_output=True)
        command = [found[-1], "-D", "data", "-F", "-h", self.host, "-p", self.port, "-k", ""]
        self._start(command, lambda: self._psql("SELECT 1").returncode == 0)

    def _stop(self):
        self._process.send_signal(signal.SIGQUIT)  # It ends its children, and waits for no client.

    def _psql(self, sql):
        command = [self._bin / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-U", self.user]
        command += ["-h", self.host, "-p", str(self.port)]
        env = {"PGPASSWORD": self.password, "PGCLIENTENCODING": "UTF8"}
        return subprocess.run(command, input=sql, env=env, capture_output=True, text=True)

    def query(self, sql):
        done = self._psql(sql)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")


class MariaDb(SqlServer):
    """Has host, port, user, password and database."""

    kind = "mysql"
    user = "reader"
    database = "shop"

    def __init__(self):
        server = shutil.which("mariadbd", path=os.environ["PATH"] + ":/usr/sbin")
        require(server, "Debian's mariadb-server-core")
        super().__init__("nobody")
        self.password = secrets.token_hex(8)
        (self.port,) = free_ports(1)
        options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=4M"]
        install = [*self._as, "mariadb-install-db", *options, "--skip-test-db"]
        subprocess.run(install, cwd=self.folder, check=True, capture_output=True)
        (self.folder / "init.sql").write_text(
            f"CREATE DATABASE {self.database} CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO {self.user}@'%' IDENTIFIED BY '{self.password}';\n"
        )
        options += [f"--bind-address={self.host}", f"--port={self.port}", "--skip-name-resolve"]
        options += [f"--socket={self.folder}/socket", f"--init-file={self.folder}/init.sql"]
        self._start([server, *options], lambda: self._client("SELECT 1").returncode == 0)

    def _client(self, sql):
        command = ["mariadb", "--no-defaults", "-NB", "--default-character-set=utf8mb4"]
        command += [f"-h{self.host}", f"-P{self.port}", f"-u{self.user}", self.database]
        env = os.environ | {"MYSQL_PWD": self.password}
        return subprocess.run(command, input=sql, env=env, capture_output=True, text=True)

    def query(self, sql):
        done = self._client(sql)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")


class S3(Server):
    """SeaweedFS, with one bucket. Has endpoint, bucket, access_key, secret_key, and `env`, the
    variables that lead partload to it."""

    bucket = "data"
    access_key = "reader"

    def __init__(self, volumes=32):
        """It holds up to so many `volumes` of 64 MB."""
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        weed = cache / "partload/seaweedfs/bin/weed"
        require(weed.exists(), "SeaweedFS for the S3 tests; `make test` gets it with micromamba")
        super().__init__()
        self.secret_key = secrets.token_hex(16)
        keys = {"accessKey": self.access_key, "secretKey": self.secret_key}
        actions = ["Admin", "Read", "List", "Write"]
        identity = {"name": "reader", "credentials": [keys], "actions": actions}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

        command = [weed, "server", "-dir=.", f"-ip={self.host}", f"-ip.bind={self.host}", "-filer"]
        command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
        command += ["-master.peers=none", "-master.volumeSizeLimitMB=64", f"-volume.max={volumes}"]
        command += ["-volume.minFreeSpace=0", "-filer.localSocket=filer", "-s3.localSocket=s3"]
        ports = free_ports(8)
        self._sockets = []  # It makes these whatever its flags say.
        for index, role in enumerate(("s3", "master", "volume", "filer")):
            command += [f"-{role}.port={ports[index]}", f"-{role}.port.grpc={ports[index + 4]}"]
            self._sockets.append(Path(f"/tmp/seaweedfs-{role}-grpc-{ports[index + 4]}.sock"))
        self.endpoint = f"http://{self.host}:{ports[0]}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
        }
        self._start(command, lambda: self._put({"": b""}).returncode == 0)

    def _stop(self):
        super()._stop()
        for path in self._sockets:
            path.unlink(missing_ok=True)

    @property
    def keys_xml(self):
        return (
            f"<access_key_id>{self.access_key}</access_key_id>"
            f"<secret_access_key>{self.secret_key}</secret_access_key>"
        )

    @property
    def disk_config(self):
        """For Cluster: a disk in the bucket, and a storage policy over it, both named s3."""
        return f"""<storage_configuration>
            <disks><s3><type>s3</type>{self.keys_xml}
              <endpoint>{self.endpoint}/{self.bucket}/disk/</endpoint></s3></disks>
            <policies><s3><volumes><v><disk>s3</disk></v></volumes></s3></policies>
            </storage_configuration>"""

    def _put(self, objects, headers=()):
        command = ["curl", "-sSf", "--fail-early", "--aws-sigv4", "aws:amz:us-east-1:s3"]
        command += ["-u", f"{self.access_key}:{self.secret_key}"]
        for header in ["x-amz-content-sha256: UNSIGNED-PAYLOAD", *headers]:
            command += ["-H", header]
        for number, (key, data) in enumerate(objects.items()):
            path = self.folder / f"upload-{number}"
            path.write_bytes(data.encode() if isinstance(data, str) else data)
            command += ["-T", path, f"{self.endpoint}/{self.bucket}/{quote(key)}".rstrip("/")]
        return subprocess.run(command, capture_output=True)

    def put_many(self, objects, headers=()):
        """Stores text or bytes under each key of a dictionary."""
        done = self._put(objects, headers)
        assert done.returncode == 0, done.stderr

    def put(self, key, data, headers=()):
        """Stores one object, and returns its s3:// URL."""
        self.put_many({key: data}, headers)
        return f"s3://{self.bucket}/{key}"
