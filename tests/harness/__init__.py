"""What the integration tests share. conftest.py makes fixtures of these."""

from harness.cluster import Cluster, Database, Node, QueryError
from harness.environment import BINARY, ROOT, require, shared_data, wait_until
from harness.runner import Partload, Result, Running
from harness.twins import Twins

__all__ = [
    "BINARY",
    "ROOT",
    "Cluster",
    "Database",
    "Node",
    "Partload",
    "QueryError",
    "Result",
    "Running",
    "Twins",
    "require",
    "shared_data",
    "wait_until",
]
