"""partload from Python. `partload.spark` writes Spark DataFrames to ClickHouse."""

from partload import spark
from partload.program import PartloadError, Summary, find_program

__all__ = ["PartloadError", "Summary", "find_program", "spark"]
