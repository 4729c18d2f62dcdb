"""Advice that needs another program is followed in a shell, and then the input loads."""

import pytest
from harness.manual import Shell

ROWS = r"printf 'id\n7\n'"
# How the input is made, its name, words of the advice, and what following it comes to.
CASES = {
    "nested objects": (
        """echo '{"after": {"id": 7}}' > a.jsonl""",
        "a.jsonl",
        "jq -c .after FILE | partload load DB.TABLE -",
        "jq -c .after a.jsonl | LOAD -",
    ),
    "an archive in an archive": (
        f"{ROWS} > a.csv && tar -cf in.tar a.csv && tar -cf out.tar in.tar && rm a.csv in.tar",
        "out.tar",
        "unpack it, and load the folder",
        "mkdir out && tar -xf out.tar -C out && LOAD out",
    ),
    "a large window": (
        f"{ROWS} | zstd --long=31 > a.csv.zst",
        "a.csv.zst",
        "decompress it into a pipe, and load -",
        "zstd -dc --long=31 a.csv.zst | LOAD -",
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_the_advice_works(db, partload, case):
    make, name, advice, follow = CASES[case]
    table = db.create("t", "id UInt8")
    shell = Shell(partload, {"LOAD": f"partload load --host {db.cluster.host} {table}"})
    shell.run(make)
    refusal = partload.load(table, name, code=None)
    assert refusal.code in (4, 6) and advice in refusal.summary["error"]["next"]
    shell.run(follow)
    assert db.rows(f"SELECT id FROM {table}") == [(7,)]
