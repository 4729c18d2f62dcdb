"""partload from Python.

`partload.load` loads files and dataframes into ClickHouse, and `partload.spark` Spark's DataFrames.
"""

from partload import spark
from partload.errors import (
    BadInputError,
    CheckError,
    LockedError,
    MismatchError,
    PartloadError,
    PartloadWarning,
    TemporaryError,
    UsageError,
)
from partload.loader import load
from partload.program import Summary, find_program

__all__ = [
    "BadInputError",
    "CheckError",
    "LockedError",
    "MismatchError",
    "PartloadError",
    "PartloadWarning",
    "Summary",
    "TemporaryError",
    "UsageError",
    "find_program",
    "load",
    "spark",
]
