"""By tar, the parts that partload writes itself go to the node as they are written."""

import os
import random
import signal

import pytest
from harness import Sshd
from harness.sshd import FaultyRelay

ENGINE = "MergeTree PARTITION BY id % 2 ORDER BY id SETTINGS min_bytes_for_wide_part = 0"


def make_twins(db, folder, kib, sharding_key="id"):
    """Twins, and rows.csv in `folder`, whose parts take about `kib` KiB."""
    noise = random.Random(kib)
    rows = "".join(f"{i - 20},{noise.randbytes(512).hex()}\n" for i in range(kib))
    (folder / "rows.csv").write_text("id,a b\n" + rows)
    twins = db.twins("id Int64, `a b` String", ENGINE, sharding_key)
    twins.insert(folder / "rows.csv")
    return twins


def load_words(twins, *flags):
    return ["load", "--json", "--copy-method=tar", *flags, twins.table, "rows.csv"]


def assert_loaded(partload, twins):
    twins.assert_same()
    assert set(twins.db.on_all("CHECK TABLE t_local", check_query_single_value_result=1)) == {"1"}
    partload.assert_clean(twins.db)


def test_parts_skip_the_temp_disk_and_a_damaged_one_is_built_again(db, partload, sshd, tmp_path):
    twins = make_twins(db, tmp_path, kib=64, sharding_key="0")
    (tmp_path / "temp").mkdir()
    env, reached = partload.failpoint("ship.copied=stop")
    run = partload.start(*load_words(twins, "--temp-dir=temp", *sshd.flags()), env=env)
    worker = reached()
    assert list((tmp_path / "temp").rglob("id.bin")) == []
    # Later parts may be on their way too, in folders that are still named for the uplink.
    copies = [path for inbox in twins.db.detached() for path in inbox.glob("*/id.bin")]
    victim = next(path for path in copies if "-up" not in path.parent.name)
    victim.write_bytes(victim.read_bytes()[:-1] + b"?")
    os.kill(worker, signal.SIGCONT)
    assert "id.bin on 127.0.0." in run.wait().expect(0).output
    assert_loaded(partload, twins)


@pytest.mark.long
@pytest.mark.parametrize("tools", ["gnu", "busybox", "rhel7"])
def test_a_part_larger_than_the_buffer_outlives_a_cut(db, partload, tmp_path, tools):
    twins = make_twins(db, tmp_path, kib=100_000, sharding_key="0")
    with Sshd(tools=tools) as sshd, FaultyRelay(sshd, "cut", after=30_000_000) as relay:
        result = partload.run(*load_words(twins, "--memory=600MiB", *relay.flags))
    assert relay.faults >= 1 and result.summary["parts"] == 3
    assert_loaded(partload, twins)
