"""Streams and batch loads from a real Apache Kafka broker."""

import json
import os
import random
import shutil
import signal
import threading
import time

import pytest
from confluent_kafka import TopicPartition
from harness import ROOT, wait_until
from harness.environment import free_port
from harness.kafka import Kafka
from harness.manual import Shell, quoted
from harness.streams import Stream


@pytest.fixture(scope="module")
def kafka():
    with Kafka() as broker:
        yield broker


@pytest.fixture
def table(db):
    return db.create("t", "n UInt32")


def numbers(*span):
    return [json.dumps({"n": n}) for n in range(*span)]


def loaded(db):
    return [n for (n,) in db.rows("SELECT n FROM t ORDER BY n")]


def load(partload, kafka, table, topic, *flags, code=0):
    return partload.load(*flags, table, f"kafka://{kafka.servers}/{topic}", code=code)


def run_job(partload, db, options, code=0):
    (partload.folder / "job.conf").write_text(f"""source {{ Kafka {{ {options} }} }}
        sink {{ Clickhouse {{ host = "{db.cluster.host}", database = {db}, table = t }} }}""")
    return partload.run("run", "--json", "-c", "job.conf", code=code)


@pytest.mark.parametrize(
    "example",
    [quoted("kafka://broker"), quoted("examples/kafka-stream.conf"), quoted("-c kafka.conf")],
)
def test_the_manuals_examples(partload, db, kafka, example):
    columns = "id Int64, at DateTime, name String, note Nullable(String), price Decimal(9, 2)"
    twins = db.twins(columns, name="events")
    message = json.dumps({"id": 1, "at": "2025-01-01 00:00:00", "name": "one", "price": 1.5})
    twins.insert(message, "JSONEachRow")
    topic = kafka.topic()
    kafka.send(topic, [message])
    variables = f"host={db.cluster.host},database={db},brokers={kafka.servers},topic={topic}"
    job = f"{ROOT}/examples/kafka-stream.conf -i {variables}"
    stand_ins = {
        "examples/kafka-stream.conf": job,
        "kafka.conf": job,
        "--metrics 9464": f"--metrics {free_port()}",
    }
    stand_ins |= {"db.events": twins.table, "broker:9092/events": f"{kafka.servers}/{topic}"}
    with Shell(partload, stand_ins).running(f"{example} --checkpoint-interval=1s"):
        wait_until(twins.count, "the row")
    twins.assert_same()


@pytest.mark.long
def test_ten_random_kills_leave_every_message_once(partload, db, kafka):
    seed = int(os.environ.get("PARTLOAD_SEED") or random.randrange(2**32))
    print(f"PARTLOAD_SEED={seed}")
    chance = random.Random(seed)
    columns = "id Int64, at DateTime, name String, note Nullable(String), price Decimal(9, 2)"
    twins = db.twins(columns, "MergeTree ORDER BY id", name="events")
    topic = kafka.topic(partitions=4)
    sent = []
    enough = threading.Event()

    def produce():
        producer = kafka.producer()
        while not enough.wait(0.005):
            n = len(sent)
            row = {"id": n, "at": "2025-01-01 00:00:00", "name": f'"{n}"\n', "price": n / 4}
            sent.append(json.dumps(row))
            producer.produce(topic, sent[-1], partition=n % 4)
        assert producer.flush(60) == 0

    def start():
        variables = f"host={db.cluster.host},database={db},brokers={kafka.servers},topic={topic}"
        return Stream(
            partload,
            "run",
            "-c",
            ROOT / "examples/kafka-stream.conf",
            "-i",
            variables,
            interval="10ms",
        )

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        for kill in range(10):
            stream = start()
            if kill % 3 != 2:  # The others die while they start, or finish an earlier commit.
                before = twins.count()
                wait_until(lambda before=before: twins.count() > before, "a commit", 120)
            time.sleep(chance.uniform(0, 0.8))
            assert stream.run.kill().code == -9
    finally:
        enough.set()
        producer.join()
    stream = start()
    stream.until("rows_total", len(sent))
    assert stream.stop().summary["rows_attached"] == len(sent)
    twins.insert("\n".join(sent), "JSONEachRow")
    twins.assert_same()
    partload.assert_clean(db)
    watcher = kafka.consumer("events-loader")
    offsets = watcher.committed([TopicPartition(topic, n) for n in range(4)], timeout=30)
    watcher.close()
    assert sum(partition.offset for partition in offsets) == len(sent)


def test_latest_is_pinned_and_new_partitions_are_read_whole(partload, db, kafka, table):
    topic = kafka.topic()
    kafka.send(topic, numbers(5))
    words = ["load", "--follow", "--kafka-start=latest", table, f"kafka://{kafka.servers}/{topic}"]
    env, reached = partload.failpoint("kafka.pinned")
    killed = Stream(partload, *words, env=env)
    reached()
    killed.run.wait()
    kafka.send(topic, numbers(5, 8))
    kafka.grow(topic, 2)
    kafka.send(topic, numbers(8, 10), partition=1)
    stream = Stream(partload, *words)
    stream.until("rows_total", 5)
    stream.idle()
    now = stream.metrics()
    assert (now["checkpoints_total"], now["lag"], now["errors_total"]) == (1, 0, 0)
    stream.stop()
    assert loaded(db) == [5, 6, 7, 8, 9]


def test_only_committed_transactions_are_read(partload, db, kafka, table):
    topic = kafka.topic()
    producer = kafka.producer(transactional_id=topic)
    producer.init_transactions(60)
    ends = [producer.commit_transaction, producer.abort_transaction, lambda _: None]
    for i, end in enumerate(ends):
        producer.begin_transaction()
        for message in numbers(10 * i, 10 * i + 2):
            producer.produce(topic, message)
        producer.flush(60)
        end(60)
    kafka.send(topic, numbers(30, 31))
    load(partload, kafka, table, topic)
    assert loaded(db) == [0, 1]
    producer.commit_transaction(60)
    wait_until(
        lambda: load(partload, kafka, table, topic).summary["rows_attached"] > 2, "the marker"
    )
    assert loaded(db) == [0, 1, 20, 21, 30]


def test_a_compacted_topic_has_gaps_and_tombstones(partload, db, kafka, table):
    topic = kafka.topic(cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    kafka.send(topic, numbers(20), key="same")
    kafka.send(topic, [None], key="gone")
    kafka.send(topic, numbers(50, 51), key="last")

    def first_offset():
        consumer = kafka.consumer()
        consumer.assign([TopicPartition(topic, 0, 0)])
        offset = consumer.poll(30).offset()
        consumer.close()
        return offset

    wait_until(lambda: first_offset() == 19, "compaction")
    assert load(partload, kafka, table, topic).summary["rows_read"] == 2
    assert loaded(db) == [19, 50]


def test_messages_lost_to_retention_stop_the_load(partload, db, kafka, table):
    topic = kafka.topic()
    kafka.send(topic, numbers(2))
    load(partload, kafka, table, topic)
    kafka.send(topic, numbers(2, 6))
    kafka.delete_before(topic, 0, 4)
    assert "deleted the offsets 2 to 3" in load(partload, kafka, table, topic, code=4).output
    load(partload, kafka, table, topic, "--skip-lost-offsets")
    assert loaded(db) == [0, 1, 4, 5]


def test_a_partition_loads_once_whatever_list_it_is_in(partload, db, kafka, table):
    first, second = kafka.topic(), kafka.topic()
    kafka.send(first, numbers(3))
    kafka.send(second, numbers(3, 5))
    partload.run("resume", load(partload, kafka, table, first).summary["job"])
    load(partload, kafka, table, f"{first},{second}")
    kafka.send(first, numbers(5, 6))
    load(partload, kafka, table, first)
    assert loaded(db) == [0, 1, 2, 3, 4, 5]
    assert f"did you mean {first}?" in load(partload, kafka, table, first + "x", code=4).output


@pytest.mark.long
def test_the_ledger_keeps_offsets_when_the_journal_is_lost(partload, db, kafka, table):
    first, second = kafka.topic(partitions=2), kafka.topic()

    def load_without_journal(topics, **options):
        shutil.rmtree(partload.state_dir, ignore_errors=True)
        flags = ["--ledger-table=ledger", "--kafka-start=latest"]
        partload.load(*flags, table, f"kafka://{kafka.servers}/{topics}", **options)

    kafka.send(first, numbers(100, 102), partition=0)
    kafka.send(first, numbers(102, 104), partition=1)
    kafka.send(second, numbers(104, 106))
    load_without_journal(first)
    kafka.send(first, numbers(2), partition=0)
    env, reached = partload.failpoint("attach.replied")
    load_without_journal(first, env=env, code=-9)
    reached()
    kafka.send(first, numbers(2, 3), partition=1)
    load_without_journal(first)
    assert loaded(db) == [0, 1, 2]

    kafka.send(first, numbers(3, 4), partition=0)
    load_without_journal(f"{first},{second}")
    kafka.send(first, numbers(4, 5), partition=0)
    kafka.send(second, numbers(5, 6))
    load_without_journal(first)
    load_without_journal(f"{second},{first}")
    assert loaded(db) == [0, 1, 2, 3, 4, 5]
    partload.assert_clean(db)


def test_a_stream_goes_on_from_the_ledger(partload, db, kafka, table):
    topic = kafka.topic()
    words = ["load", "--follow", "--ledger-table=ledger", table, f"kafka://{kafka.servers}/{topic}"]
    for end in (2, 4):
        shutil.rmtree(partload.state_dir, ignore_errors=True)
        kafka.send(topic, numbers(end - 2, end))
        stream = Stream(partload, *words)
        stream.until("rows_total", end)
        stream.run.kill()
    assert loaded(db) == [0, 1, 2, 3]


def test_a_scram_login_that_changes_during_the_load(partload, db, kafka, table):
    topic = kafka.topic()
    kafka.send(topic, numbers(2))
    login = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\n"
    login += f"sasl.username={kafka.user}\nsasl.password="
    (partload.folder / "login").write_text(login + kafka.password)
    words = ["--kafka-config=login", table, f"kafka://{kafka.login_servers}/{topic}"]
    env, reached = partload.failpoint("batch.cut=stop")
    run = partload.start("load", "--timeout=3s", "--retries=0", *words, env=env)
    reached()
    kafka.set_scram_password("renewed")
    run.signal(signal.SIGCONT)
    assert "renew it" in run.wait().expect(5).output
    (partload.folder / "login").write_text(login + "renewed")
    partload.load(*words)
    assert loaded(db) == [0, 1]


def test_every_compression_of_messages(partload, db, kafka, table):
    topic = kafka.topic()
    for n, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        producer = kafka.producer(compression_type=codec)
        producer.produce(topic, f'{{"n": {n}{" " * 1000}}}')
        assert producer.flush(60) == 0
    load(partload, kafka, table, topic)
    assert loaded(db) == [0, 1, 2, 3]


def test_a_bad_message_names_its_offset(partload, db, kafka, table):
    topic = kafka.topic()
    kafka.send(topic, [*numbers(2), '{"n": ', *numbers(2, 3)])
    assert f"{topic}-0 offset 2" in load(partload, kafka, table, topic, code=6).output
    assert loaded(db) == []
    options = f"""bootstrap.servers = "{kafka.servers}", topic = {topic}
        format_error_handle_way = skip, schema {{ fields {{ n = int }} }}"""
    assert run_job(partload, db, options, code=3).summary["rows_rejected"] == 1
    assert loaded(db) == [0, 1, 2]


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (
            "start_mode = timestamp, start_mode.timestamp = {1}, start_mode.end_timestamp = {3}",
            [1, 2],
        ),
        ("start_mode = specific_offsets, start_mode.offsets {{ {topic}-0 = 3 }}", [3]),
        ("consumer.group = {topic}", [2, 3]),
    ],
)
@pytest.mark.long
def test_start_modes(partload, db, kafka, table, start, expected):
    topic = kafka.topic()
    times = [int(time.time() * 1000) + n for n in range(4)]
    for n, timestamp in enumerate(times):
        kafka.send(topic, [f'x"y;{n}'], timestamp=timestamp)
    earlier = kafka.consumer(topic)
    earlier.commit(offsets=[TopicPartition(topic, 0, 2)], asynchronous=False)
    earlier.close()
    options = f"""bootstrap.servers = "{kafka.servers}", topic = "{topic[:-1]}.", pattern = true
        format = text, field_delimiter = ";", schema {{ fields {{ s = string, n = int }} }}
        {start.format(*times, topic=topic)}"""
    run_job(partload, db, options)
    assert loaded(db) == expected


def test_a_jaas_login_and_messages_without_a_schema(partload, db, kafka):
    db.create("t", "content String")
    topic = kafka.topic()
    kafka.send(topic, ["two\nlines", ""])
    jaas = "org.apache.kafka.common.security.plain.PlainLoginModule required "
    jaas += f"username='{kafka.user}' password='{kafka.password}';"
    options = f"""bootstrap.servers = "{kafka.login_servers}", topic = {topic}
        kafka.config {{ security.protocol = SASL_PLAINTEXT, sasl.mechanism = PLAIN
                        sasl.jaas.config = "{jaas}" }}"""
    assert kafka.password not in run_job(partload, db, options).output
    assert db.rows("SELECT * FROM t ORDER BY 1") == [("",), ("two\nlines",)]
    for path in partload.state_dir.rglob("*"):
        assert path.is_dir() or kafka.password.encode() not in path.read_bytes()


@pytest.mark.long
def test_creating_a_table_and_expressions(partload, db, kafka):
    topic = kafka.topic()
    kafka.send(topic, numbers(10))
    flags = ["--create", "--compute=twice=2 * n", "--where=n % 2 = 1"]
    assert load(partload, kafka, f"{db}.t", topic, *flags).summary["rows_filtered"] == 5
    kafka.send(topic, numbers(10, 12))
    load(partload, kafka, f"{db}.t", topic, *flags)
    assert db.rows("SELECT n, twice FROM t ORDER BY n") == [(n, 2 * n) for n in range(1, 12, 2)]
