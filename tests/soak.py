"""`make soak`: a Kafka stream through many checkpoints, in which nothing may grow."""

import json
import os
from pathlib import Path
from statistics import median

import pytest
from harness import ROOT
from harness.kafka import Kafka
from harness.streams import Stream

CHECKPOINTS = int(os.environ.get("PARTLOAD_CHECKPOINTS") or 1000)
ROWS = 100


def family(pid):
    children = (p.read_text().split() for p in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(each for pids in children for child in pids for each in family(int(child)))]


def measure(pid, partload):
    """Between checkpoints: the processes' summed PSS and open files, and two folders' bytes."""

    def size(folder):
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    pids = family(pid)
    rollups = [Path(f"/proc/{each}/smaps_rollup").read_text().split() for each in pids]
    return {
        # The engine's code is shared with the servers, so its part of the PSS follows their use.
        "memory_kib": sum(int(words[words.index("Pss_Anon:") + 1]) for words in rollups),
        "open_files": sum(len(os.listdir(f"/proc/{each}/fd")) for each in pids),
        "journal_bytes": size(partload.state_dir),
        "temp_bytes": size(partload.temp_dir),
    }


@pytest.mark.timeout(0)
def test_nothing_grows(partload, db):
    columns = "id Int64, at DateTime, name String, note Nullable(String), price Decimal(9, 2)"
    db.create("events", columns, "MergeTree ORDER BY id")
    samples = []
    with Kafka() as kafka:
        topic = kafka.topic(partitions=4)
        producer = kafka.producer()
        variables = f"host={db.cluster.host},database={db},brokers={kafka.servers},topic={topic}"
        job = ROOT / "examples/kafka-stream.conf"
        stream = Stream(partload, "run", "-c", job, "-i", variables, interval="20ms")
        for done in range(CHECKPOINTS):
            for n in range(done * ROWS, (done + 1) * ROWS):
                producer.produce(topic, json.dumps({"id": n, "name": str(n)}), partition=n % 4)
            producer.flush(60)
            stream.until("rows_total", (done + 1) * ROWS)
            if done % 10 == 9:
                samples.append(measure(stream.run.pid, partload))
                print(done + 1, samples[-1], flush=True)
        assert stream.metrics()["checkpoints_total"] >= CHECKPOINTS
        stream.stop()
    assert db.rows("SELECT count(), uniqExact(id) FROM events") == [(CHECKPOINTS * ROWS,) * 2]
    fifth = len(samples) // 5
    for name in samples[0]:
        early, late = (
            median(s[name] for s in part) for part in (samples[fifth : 2 * fifth], samples[-fifth:])
        )
        print(f"{name}: {early} in the second fifth, {late} in the last")
        assert late <= 1.1 * early, name
