"""Apache SeaTunnel 2.3.8 as a peer, with its Clickhouse sink.

Its ClickhouseFile sink does not work with this release of ClickHouse.
"""

import re
from pathlib import Path

from harness.seatunnel import run_seatunnel

from bench.workloads import Workload

# Its client cannot read a compressed reply.
PROFILE = (
    "<profiles><default><enable_http_compression>0</enable_http_compression></default></profiles>"
)
TYPES = {
    "UInt8": "int",
    "UInt": "bigint",
    "Decimal": '"decimal(15, 2)"',
    "Date": "date",
    "": "string",
}


def job_file(workload: Workload, path: Path, host: str, database: str) -> str:
    """It has one reader. With two, SeaTunnel loads some files twice."""
    fields = [
        f"{name} = {next(TYPES[start] for start in TYPES if type_.startswith(start))}"
        for name, type_ in re.findall(r"(l_\w+) (\w+)", workload.columns)
    ]
    return f"""
env {{ job.mode = BATCH, job.retry.times = 0 }}
source {{ LocalFile {{
  path = "{path}", file_format_type = csv, field_delimiter = ","
  schema {{ fields {{ {", ".join(fields)} }} }}
}} }}
sink {{ Clickhouse {{
  host = "{host}", database = "{database}", table = t, username = default, password = ""
  bulk_size = 200000
}} }}
"""


def load(workload: Workload, path: Path, host: str, database: str, scratch: Path) -> None:
    (scratch / "job.conf").write_text(job_file(workload, path, host, database))
    run_seatunnel(scratch, "job.conf", {}, jvm=("-Xmx2g",), timeout=3600)
