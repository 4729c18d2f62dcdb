"""Real Spark on loopback, with executors that are processes of their own."""

import contextlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.environment import BINARY, ROOT, free_port, require, wait_until

MASTER = "local-cluster[2,1,1024]"


def spark_environment(folder, program=BINARY, for_tests=True):
    """The variables of a driver, which its executors inherit. `folder` takes Spark's files.

    For tests, Java starts quickly at the cost of running slowly, and Spark logs its events.
    """
    found = importlib.util.find_spec("pyspark")
    require(found and shutil.which("java"), "pyspark and Java")
    # A local cluster keeps its executors' files in Spark's home.
    home = Path(folder, "spark")
    (home / "conf").mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(found.origin).with_name(name))
    (home / "RELEASE").touch()
    (home / "events").mkdir()
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC" if for_tests else ""
    (home / "conf/spark-defaults.conf").write_text(f"""
        spark.driver.host 127.0.0.1
        spark.driver.extraJavaOptions {quick_start}
        spark.executor.extraJavaOptions {quick_start}
        spark.ui.enabled false
        spark.ui.showConsoleProgress false
        spark.master.rest.enabled false
        spark.local.dir {home}/local
        spark.eventLog.enabled {str(for_tests).lower()}
        spark.eventLog.compress false
        spark.eventLog.dir {home}/events
        spark.sql.shuffle.partitions 2
    """)
    return {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": str(ROOT / "python"),
        "PARTLOAD_PYTHON": sys.executable,
        "PARTLOAD_BIN": str(program),
    }


@contextlib.contextmanager
def standalone_cluster(env):
    """Gives the URL of a master with workers on 127.0.0.1 and 127.0.0.2, which Spark takes for two
    hosts. `env` is from spark_environment()."""
    home, port = Path(env["SPARK_HOME"]), free_port()
    url = f"spark://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:

        def start(role, host, ready, *words):
            log = home / f"{role}-{host}.log"
            name = f"org.apache.spark.deploy.{role.lower()}.{role}"
            process = subprocess.Popen(
                [home / "bin/spark-class", name, "--host", host, "--webui-port", "0", *words],
                env=os.environ | env | {"SPARK_LOCAL_IP": host},
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            wait_until(lambda: ready in log.read_text(), f"Spark's {role}", 120)

        start("Master", "127.0.0.1", "New state: ALIVE", "--port", str(port))
        for host in ("127.0.0.1", "127.0.0.2"):
            sizes = ["--cores", "1", "--memory", "1g", "--work-dir", home / f"work-{host}"]
            start("Worker", host, "Successfully registered", *sizes, url)
        yield url


def faulty_program(folder):
    """A stand-in for the program, which runs it, and may spoil a `stage` that has succeeded.

    `fail`, `stall` or `kill-executor` in `folder`/fault-N spoils the next attempt at batch N.
    """
    path = Path(folder, "faulty-partload")
    path.write_text(f"""#!{sys.executable} -S
import os, subprocess, sys, time
command = [{str(BINARY)!r}, *sys.argv[1:]]
batch = next((word[8:] for word in sys.argv if word.startswith("--batch=")), None)
order = f"{folder}/fault-{{batch}}"
if not os.path.exists(order):
    os.execv(command[0], command)
subprocess.run(command, check=True)
fault = open(order).read()
os.remove(order)
if fault == "kill-executor":
    pid = os.getpid()
    while b"CoarseGrainedExecutorBackend" not in open(f"/proc/{{pid}}/cmdline", "rb").read():
        pid = int(open(f"/proc/{{pid}}/stat").read().rpartition(")")[2].split()[1])
    os.kill(pid, 9)
if fault != "fail":
    time.sleep(200)
sys.exit(1)
""")
    path.chmod(0o755)
    return path
