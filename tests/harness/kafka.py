"""One Apache Kafka broker in KRaft mode, on loopback."""

import base64
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    NewPartitions,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from harness.environment import free_port, require, wait_until

# scripts/fetch-kafka fills it.
JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "partload/kafka-4.1.2")
JAVA_FLAGS = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


class Kafka:
    """`servers` is open to all; `login_servers` takes `user` and `password` by PLAIN or SCRAM."""

    def __init__(self):
        require(JARS.exists() and shutil.which("java"), "Java and scripts/fetch-kafka")
        self._scratch = tempfile.TemporaryDirectory(prefix="partload-kafka-")
        self.folder = Path(self._scratch.name)
        self.servers, self.login_servers, controller = (
            f"127.0.0.1:{free_port()}" for _ in range(3)
        )
        self.user, self.password = "loader", uuid.uuid4().hex
        listeners = f"PLAINTEXT://{self.servers},SASL_PLAINTEXT://{self.login_servers}"
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        scram = "org.apache.kafka.common.security.scram.ScramLoginModule required"
        self._config = self.folder / "server.properties"
        self._config.write_text(f"""
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{controller}
controller.listener.names=CONTROLLER
listeners={listeners},CONTROLLER://{controller}
advertised.listeners={listeners}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config={scram};
listener.name.sasl_plaintext.plain.sasl.jaas.config={login} user_{self.user}="{self.password}";
log.dirs={self.folder}/data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.dedupe.buffer.size=2000000
log.cleaner.backoff.ms=200
""")
        cluster_id = base64.urlsafe_b64encode(b"\0" + os.urandom(15)).decode().rstrip("=")
        self._java = ["java", *JAVA_FLAGS, "-cp", f"{JARS}/*"]
        self._java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        command = ["kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", self._config]
        command += ["--add-scram", f"SCRAM-SHA-512=[name={self.user},password={self.password}]"]
        subprocess.run([*self._java, *command], check=True, capture_output=True)
        self._quiet = {"bootstrap.servers": self.servers, "log_level": 0}
        self.start()

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            command = ["setpriv", "--pdeathsig=KILL", *self._java, "kafka.Kafka", self._config]
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        self.admin = AdminClient(self._quiet | {"reconnect.backoff.max.ms": 200})

        def answers():
            assert self.process.poll() is None, log.read_text()
            try:
                return self.admin.list_topics(timeout=1).brokers
            except KafkaException:
                return False

        wait_until(answers, "Kafka", timeout=180)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def topic(self, partitions=1, **config):
        """Makes a topic, and returns its name. Underscores in `config` stand for dots."""
        name = f"topic-{uuid.uuid4().hex[:8]}"
        config = {key.replace("_", "."): str(value) for key, value in config.items()}
        self.admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result()
        self._await_partitions(name, partitions)
        return name

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        self._await_partitions(topic, partitions)

    def _await_partitions(self, topic, count):
        def ready():
            found = self.admin.list_topics(topic, timeout=30).topics[topic].partitions
            return sum(partition.leader >= 0 for partition in found.values()) == count

        wait_until(ready, f"the partitions of {topic}")

    def producer(self, **config):
        config = {key.replace("_", "."): value for key, value in config.items()}
        return Producer(self._quiet | {"enable.idempotence": True} | config)

    def send(self, topic, messages, **options):
        """Returns once the broker has them all. `options` are those of Producer.produce."""
        producer = self.producer()
        failures = []
        for message in messages:
            producer.produce(topic, message, on_delivery=lambda e, _: failures.append(e), **options)
        assert producer.flush(60) == 0 and not any(failures), failures

    def delete_before(self, topic, partition, offset):
        """Does what retention would."""
        for done in self.admin.delete_records([TopicPartition(topic, partition, offset)]).values():
            done.result()

    def set_scram_password(self, password):
        kind = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        change = UserScramCredentialUpsertion(self.user, kind, password.encode())
        self.admin.alter_user_scram_credentials([change])[self.user].result()

    def consumer(self, group="tests", **config):
        config = {key.replace("_", "."): value for key, value in config.items()}
        return Consumer(self._quiet | {"group.id": group} | config)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._scratch.cleanup()
