"""What the integration tests share. conftest.py makes fixtures of these."""

from harness.cluster import Cluster, Database, Node, QueryError
from harness.environment import BINARY, ROOT, require, shared_data, wait_until
from harness.runner import Partload, Result, Running
from harness.sources import S3, MariaDb, Postgres
from harness.sshd import Account, Sshd
from harness.twins import Twins

__all__ = [
    "BINARY",
    "ROOT",
    "S3",
    "Account",
    "Cluster",
    "Database",
    "MariaDb",
    "Node",
    "Partload",
    "Postgres",
    "QueryError",
    "Result",
    "Running",
    "Sshd",
    "Twins",
    "require",
    "shared_data",
    "wait_until",
]
