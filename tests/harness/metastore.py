"""A real Hive metastore on loopback, from Spark's own jars, with a Spark that makes its tables."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from harness.environment import ROOT, free_port
from harness.spark import spark_environment


class Metastore:
    """Has `uri`, and `env`, the variables of a Spark driver. Use it in a `with` statement."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.env = spark_environment(folder)
        port = free_port()
        self.uri = f"thrift://127.0.0.1:{port}"
        self._log = self.folder / "metastore.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "harness.metastore", str(port)],
                env=os.environ | self.env | {"PYTHONPATH": str(ROOT / "tests")},
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def _ask(self, *request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        assert reply == "ok\n", reply + self._log.read_text()[-3000:]

    def sql(self, *statements):
        self._ask(None, statements)

    def derby(self, name, *statements):
        """Makes a Derby database, and returns its JDBC URL."""
        url = f"jdbc:derby:{self.folder / name}"
        self._ask(url, statements)
        return url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=60)


def _start_server(jvm, port):
    """Hive's own main() would listen on every address."""
    hive, thrift = jvm.org.apache.hadoop.hive, jvm.org.apache.thrift
    conf = hive.conf.HiveConf()
    conf.set("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true")
    conf.set("hive.metastore.warehouse.dir", Path("warehouse").resolve().as_uri())
    conf.set("hive.metastore.schema.verification", "false")
    conf.set("datanucleus.schema.autoCreateAll", "true")
    handler = hive.metastore.RetryingHMSHandler.getProxy(
        conf, hive.metastore.HiveMetaStore.HMSHandler("tests", conf, False), False
    )
    socket = thrift.transport.TServerSocket(jvm.java.net.InetSocketAddress("127.0.0.1", port))
    arguments = thrift.server.TThreadPoolServer.Args(socket)
    arguments.processor(hive.metastore.TSetIpAddressProcessor(handler))
    threading.Thread(target=thrift.server.TThreadPoolServer(arguments).serve, daemon=True).start()


def _run_in_derby(jvm, url, statements):
    from py4j.protocol import Py4JJavaError

    connection = jvm.java.sql.DriverManager.getConnection(f"{url};create=true")
    for statement in statements:
        connection.createStatement().execute(statement)
    connection.close()
    try:
        jvm.java.sql.DriverManager.getConnection(f"{url};shutdown=true")
    except Py4JJavaError as error:
        # Derby reports that it has let go of a database by throwing this.
        assert error.java_exception.getSQLState() == "08006"


def _main(port):
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    conf = SparkConf().set("spark.sql.catalogImplementation", "hive")
    context = SparkContext("local[1]", "tests", conf=conf)
    _start_server(context._jvm, int(port))
    context._jsc.hadoopConfiguration().set("hive.metastore.uris", f"thrift://127.0.0.1:{port}")
    with SparkSession(context) as spark:
        for line in sys.stdin:
            url, statements = json.loads(line)
            if url:
                _run_in_derby(spark._jvm, url, statements)
            else:
                for statement in statements:
                    spark.sql(statement)
            print("ok", flush=True)


if __name__ == "__main__":
    _main(sys.argv[1])
