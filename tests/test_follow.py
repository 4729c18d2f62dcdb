"""`load --follow`, from a folder and from standard input."""

import signal

import pytest
from harness import wait_until
from harness.streams import Stream

COLUMNS = "n UInt32, s String"


def rows(start, stop):
    return "".join(f'{n},"row\n{n}"\n' for n in range(start, stop))


def follow(partload, table, source, *flags, **options):
    return Stream(partload, "load", "--follow", "--settle=200ms", *flags, table, source, **options)


@pytest.fixture
def folder(partload):
    (partload.folder / "in").mkdir()
    return partload.folder / "in"


def test_a_file_is_read_only_once_it_has_arrived(partload, db, folder):
    twins = db.twins(COLUMNS)
    (folder / "first.csv").write_text("n,s\n" + rows(0, 10))
    stream = follow(partload, twins.table, folder)
    stream.until("rows_total", 10)

    (folder / "renamed.csv.tmp").write_text("n,s\n" + rows(10, 20))
    with (folder / "slow.csv").open("w") as slow:
        slow.write("n,s\n" + rows(20, 25))
        slow.flush()
        stream.idle()
        now = stream.metrics()
        assert (twins.count(), now["lag"], now["checkpoints_total"]) == (10, 1, 1)
        slow.write(rows(25, 30))
    (folder / "renamed.csv.tmp").rename(folder / "renamed.csv")
    stream.until("rows_total", 30)

    with (folder / "first.csv").open("a") as loaded:
        loaded.write(rows(90, 91))
    stream.until("errors_total", 1)
    result = stream.stop()
    assert "first.csv changed after it was loaded" in result.output
    assert result.summary["rows_attached"] == 30
    twins.insert(rows(0, 30), "CSV")
    twins.assert_same()
    partload.assert_clean(db)


def test_a_metrics_port_is_not_shared(partload, db, folder):
    table = db.create("t", COLUMNS)
    stream = follow(partload, table, folder)
    stream.until("last_checkpoint_timestamp_seconds", 1)
    second = partload.load("--follow", f"--metrics={stream.port}", table, "-", code=2)
    assert "cannot serve metrics" in second.output
    stream.stop()


@pytest.mark.parametrize(
    "failpoint", ["batch.cut", "batch.recorded", "attach.replied", "stream.committed"]
)
def test_a_restart_goes_on_exactly_once(partload, db, folder, failpoint):
    twins = db.twins(COLUMNS)
    (folder / "a.csv").write_text(rows(0, 50))
    env, reached = partload.failpoint(failpoint)
    killed = follow(partload, twins.table, folder, env=env)
    reached()
    killed.run.wait()
    (folder / "b.csv").write_text(rows(50, 100))
    stream = follow(partload, twins.table, folder)
    stream.until("rows_total", 100)
    stream.stop()
    twins.insert(rows(0, 100), "CSV")
    twins.assert_same()
    partload.assert_clean(db)


def test_standard_input_commits_whole_rows(partload, db):
    twins = db.twins(COLUMNS)
    stream = follow(partload, twins.table, "-")
    stream.write("s,n\n")
    stream.idle()
    stream.write('"a",1\n"half of\n')
    stream.until("rows_total", 1)
    stream.write('a row",2\nb,3\n')
    stream.until("rows_total", 3)
    result = stream.run.wait(data=b"last,4").expect()
    assert result.summary["rows_attached"] == 4
    twins.insert('1,a\n2,"half of\na row"\n3,b\n4,last\n', "CSV")
    twins.assert_same()
    partload.assert_clean(db)


def test_standard_input_is_cut_between_rows_wherever_writes_end(partload, db):
    twins = db.twins(COLUMNS)
    stream = follow(partload, twins.table, "-", interval="20ms")
    text = rows(0, 60000)
    for start in range(0, len(text), 300_007):
        stream.write(text[start : start + 300_007])
        stream.until("rows_total", start // 20 + 1)
    stream.run.wait().expect()
    twins.insert(text, "CSV")
    twins.assert_same()


def test_sigterm_commits_what_has_arrived(partload, db):
    table = db.create("t", COLUMNS)
    stream = follow(partload, table, "-", interval="1h")
    stream.until("last_checkpoint_timestamp_seconds", 1)
    stream.write('{"n": 1}\n{"n": 2}\n{"n":')
    assert "5 bytes of standard input are not a whole row" in stream.stop().output
    assert db.rows("SELECT n FROM t ORDER BY n") == [(1,), (2,)]


def test_a_bad_row_names_its_line_in_the_whole_stream(partload, db):
    stream = follow(partload, db.create("t", "n UInt8, m UInt8"), "-")
    stream.write("n,m\n1,1\n2,2\n")
    stream.until("rows_total", 2)
    result = stream.run.wait(data=b"3,3\n300,4\n").expect(6)
    assert "standard input line 5" in result.output
    assert db.value("SELECT count() FROM t") == 2


def test_unmerged_parts_hold_the_reader_back(partload, db):
    engine = "MergeTree ORDER BY n SETTINGS parts_to_delay_insert = 2"
    table = db.create("t", COLUMNS, engine, sharding_key="0")
    db.on_all("SYSTEM STOP MERGES t_local")
    stream = follow(partload, table, "-")
    for n in (1, 2, 3):
        stream.write(f"{n},x\n")
        stream.until(*(("rows_total", n) if n < 3 else ("errors_total", 1)))
    assert "waiting for merges" in stream.run.stdout
    assert db.value("SELECT count() FROM t") == 2
    db.on_all("SYSTEM START MERGES t_local")
    db.query("OPTIMIZE TABLE t_local")
    stream.until("rows_total", 3)
    stream.stop()


def test_a_stream_outlasts_a_server(partload, db, folder):
    twins = db.twins(COLUMNS)
    stream = follow(partload, twins.table, folder)
    stream.until("last_checkpoint_timestamp_seconds", 1)
    db.cluster.nodes[1].kill()
    (folder / "a.csv").write_text(rows(0, 50))
    stream.until("errors_total", 1)
    db.cluster.start()
    stream.until("rows_total", 50)
    stream.stop()
    twins.insert(rows(0, 50), "CSV")
    twins.assert_same()


def test_a_job_file_follows_two_folders(partload, db):
    db.create("t", COLUMNS)
    sources = ""
    for n, name in enumerate("ab"):
        (partload.folder / name).mkdir()
        (partload.folder / name / "rows").write_text(f"{n}\x01{name}\n")
        sources += f"""LocalFile {{ path = {name}, file_format_type = text, plugin_output = {name}
            schema {{ fields {{ n = int, s = string }} }} }}\n"""
    (partload.folder / "job.conf").write_text(f"""env {{ job.mode = "STREAMING" }}
        source {{ {sources} }}
        sink {{ Clickhouse {{ host = "{db.cluster.host}", database = {db}, table = t
                              plugin_input = [a, b] }} }}""")
    stream = Stream(partload, "run", "-c", "job.conf", "--settle=0")
    wait_until(lambda: stream.metrics().get("rows_total") == 2, "both files")
    stream.run.signal(signal.SIGINT)
    stream.run.wait().expect()
    assert db.rows("SELECT * FROM t ORDER BY n") == [(0, "a"), (1, "b")]


def test_only_what_can_grow_is_followed(partload, db):
    table = db.create("t", COLUMNS)
    (partload.folder / "a.csv").write_text("1,x\n")
    assert "is not a folder" in partload.load("--follow", table, "a.csv", code=2).output
    assert "does not exist" in partload.load("--follow", table, "nowhere", code=2).output
