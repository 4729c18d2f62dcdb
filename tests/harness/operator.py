"""An operator who settles exit 7 on a Replicated table."""

import re
import shutil

from harness.events import COLUMNS, ENGINE


def answer(nodes, database, table, advice):
    """Follows the manual: reads the kept copy's rows, and looks for them in the table. Returns the
    words of the command that records what it found."""
    attached, not_attached = (line.split()[1:] for line in advice.split("\n")[-2:])
    partition = re.search(r"partition_id = '(\w+)'", advice)[1]
    copies = [
        (node, node.detached_folder(database, table) / f"{attached[-1]}-keep") for node in nodes
    ]
    node, kept = next((node, kept) for node, kept in copies if kept.exists())
    look = f"{database}.look"
    node.query(f"SYSTEM SYNC REPLICA {database}.{table}")
    node.query(f"CREATE TABLE {look} ({COLUMNS}) ENGINE = {ENGINE}")
    shutil.copytree(kept, node.detached_folder(database, "look") / f"{partition}_1_1_0")
    node.query(f"ALTER TABLE {look} ATTACH PART '{partition}_1_1_0'")
    found = node.query(
        f"SELECT count() FROM {database}.{table} WHERE id IN (SELECT id FROM {look})"
    )
    node.query(f"DROP TABLE {look}")
    return attached if int(found) else not_attached
