"""Apache SeaTunnel 2.3.8 itself, in local mode on loopback."""

import functools
import subprocess
from pathlib import Path

from harness.environment import ROOT, free_port

_CONNECTORS = {
    "source.LocalFile": "connector-file-local",
    "source.FakeSource": "connector-fake",
    "source.Jdbc": "connector-jdbc",
    "source.Clickhouse": "connector-clickhouse",
    "sink.Clickhouse": "connector-clickhouse",
}


@functools.cache
def _jars():
    return Path(subprocess.check_output([ROOT / "scripts/fetch-seatunnel"], text=True).strip())


def jar(name):
    """The one jar of seatunnel-pom.xml whose name starts so."""
    (found,) = _jars().glob(f"{name}*.jar")
    return found


def spark_for_iceberg():
    """The package of a Spark that Iceberg's jar is built for."""
    return _jars() / "python/pyspark"


def _configure(home):
    port = free_port()
    (home / "connectors").mkdir(parents=True)
    for name in set(_CONNECTORS.values()):
        (home / "connectors" / jar(name).name).symlink_to(jar(name))
    (home / "connectors/plugin-mapping.properties").write_text(
        "".join(f"seatunnel.{plugin} = {name}\n" for plugin, name in _CONNECTORS.items())
    )
    (home / "hazelcast.yaml").write_text(f"""
hazelcast:
  network:
    port: {{port: {port}}}
    interfaces: {{enabled: true, interfaces: [127.0.0.1]}}
    join:
      auto-detection: {{enabled: false}}
      multicast: {{enabled: false}}
      tcp-ip: {{enabled: false}}
  properties:
    hazelcast.phone.home.enabled: false
    hazelcast.socket.bind.any: false
    hazelcast.logging.type: log4j2
""")
    (home / "hazelcast-client.yaml").write_text(f"""
hazelcast-client:
  network:
    auto-detection: {{enabled: false}}
    cluster-members: ["127.0.0.1:{port}"]
""")
    (home / "seatunnel.yaml").write_text(f"""
seatunnel:
  engine:
    slot-service: {{dynamic-slot: true}}
    checkpoint:
      storage:
        type: localfile
        plugin-config: {{namespace: "{home}/checkpoints/"}}
""")


QUICK_START = ("-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def run_seatunnel(folder, job_file, variables, jvm=QUICK_START, timeout=240):
    """Runs the job in `folder`, in a JVM whose zone is UTC. Fails the test if the job fails."""
    home = Path(folder, "seatunnel")
    _configure(home)
    names = ("seatunnel-starter", "seatunnel-transforms", "seatunnel-hadoop3", "mysql-connector")
    command = [
        *("java", *jvm, "-Duser.timezone=UTC"),
        "--add-opens=java.base/java.net=ALL-UNNAMED",
        f"-DSEATUNNEL_HOME={home}",
        f"-Djava.io.tmpdir={home}",
        f"-Dseatunnel.config={home}/seatunnel.yaml",
        f"-Dhazelcast.config={home}/hazelcast.yaml",
        f"-Dhazelcast.client.config={home}/hazelcast-client.yaml",
        *("-cp", ":".join(str(jar(name)) for name in names)),
        "org.apache.seatunnel.core.starter.seatunnel.SeaTunnelClient",
        *("-m", "local", "-c", job_file),
        *(word for name, value in variables.items() for word in ("-i", f"{name}={value}")),
    ]
    log = home / "log"
    with log.open("w") as out:
        done = subprocess.run(
            command, cwd=folder, stdout=out, stderr=out, timeout=timeout, check=False
        )
    causes = [line for line in log.read_text().splitlines() if line.startswith("Caused by")]
    assert done.returncode == 0, "\n".join([str(log), *causes[-5:]])
