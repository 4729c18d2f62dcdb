"""A small partitioned table and its files, for tests of the commit."""

COLUMNS = "id UInt64, day UInt8, note String"
KEYS = "PARTITION BY day ORDER BY id"
ENGINE = f"MergeTree {KEYS}"
# Cuts write_events()'s usual file into several batches.
SMALL_BATCHES = ("--batch-size", "4KiB", "--threads", "1")


def events_csv(first=0, rows=600, days=(1, 2)):
    lines = (f"{i},{days[i // 7 % len(days)]},note {i}\n" for i in range(first, first + rows))
    return "id,day,note\n" + "".join(lines)


def write_events(path, twins=None, **options):
    """Writes the file, and inserts it into the twin if there is one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(events_csv(**options))
    if twins:
        twins.insert(path)
    return path


def kill_at(partload, failpoint, *words, **options):
    """Runs `load`, and asserts that it died at the failpoint."""
    env, reached = partload.failpoint(failpoint)
    partload.load(*words, env=env, code=-9, **options)
    reached()


def only_job(partload):
    (job,) = [e for e in partload.run("status", "--json").events if e["type"] == "job"]
    return job
