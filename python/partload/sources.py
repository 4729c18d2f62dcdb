"""A job file's Hive, HdfsFile, Iceberg or Jdbc source, as a DataFrame.

src/seatunnel/ turns the source's options into the fields that are read here.
"""

from __future__ import annotations

import datetime
import decimal
import operator
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

Warn = Callable[[str], None]

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_ENGINE_TYPES = {
    "boolean": "Bool",
    "byte": "Int8",
    "short": "Int16",
    "integer": "Int32",
    "long": "Int64",
    "float": "Float32",
    "double": "Float64",
    "date": "Date32",
    "timestamp": "DateTime64(6)",
    "timestamp_ntz": "DateTime64(6)",
}


class Refusal(Exception):
    """The source cannot be read as the job file asks. The arguments are a message and a hint."""


@dataclass
class Source:
    fields: list[tuple[str, str]] = field(repr=False)

    @property
    def kind(self) -> str:
        return self.one("kind")

    def every(self, name: str) -> list[str]:
        return [value for key, value in self.fields if key == name]

    def one(self, name: str, fallback: str = "") -> str:
        return next(iter(self.every(name)), fallback)

    def group(self, name: str) -> dict[str, str]:
        """The fields called NAME:KEY, by KEY."""
        prefix = f"{name}:"
        return {key[len(prefix) :]: value for key, value in self.fields if key.startswith(prefix)}

    def without_secrets(self, text: str) -> str:
        for key, value in self.fields:
            if value and re.search("password|secret|token|credential|option:url", key, re.I):
                text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "[hidden]", text)
        return text

    def environment(self) -> dict[str, str]:
        variables = {"TZ": self.one("zone")}
        if user := self.one("user"):
            variables["HADOOP_USER_NAME"] = user
        if krb5 := self.one("krb5"):
            others = os.environ.get("JAVA_TOOL_OPTIONS", "")
            variables["JAVA_TOOL_OPTIONS"] = f'{others} "-Djava.security.krb5.conf={krb5}"'
        return variables

    def launch_settings(self) -> dict[str, str]:
        settings = {"spark.executorEnv.TZ": self.one("zone")}
        if self.kind == "hive":
            settings["spark.sql.catalogImplementation"] = "hive"
        if self.one("keytab"):
            settings["spark.kerberos.principal"] = self.one("principal")
            settings["spark.kerberos.keytab"] = self.one("keytab")
        return settings

    def hadoop_settings(self) -> dict[str, str]:
        settings = {}
        for site in map(Path, self.every("site")):
            if not site.exists():
                raise Refusal(f"there is no {site}", "name Hadoop's settings by a local path")
            for path in sorted(site.glob("*-site.xml")) if site.is_dir() else [site]:
                for each in ElementTree.parse(path).iter("property"):
                    settings[each.findtext("name", "").strip()] = each.findtext("value", "")
        return settings | self.group("hadoop")

    def read(self, spark: Any, warn: Warn) -> Any:
        readers = {"hive": _hive, "files": _files, "iceberg": _iceberg, "jdbc": _jdbc}
        # Whatever Spark's defaults say, a file that cannot be read is a failure.
        spark.conf.set("spark.sql.files.ignoreCorruptFiles", "false")
        spark.conf.set("spark.sql.files.ignoreMissingFiles", "false")
        # Drivers and Hive turn a clock time into an instant by Java's zone. Casts must undo that.
        java_zone = spark.sparkContext._jvm.java.time.ZoneId.systemDefault().getId()
        spark.conf.set("spark.sql.session.timeZone", java_zone)
        frame = readers[self.kind](self, spark, warn)
        if columns := self.every("column"):
            frame = frame.select([_quoted(name) for name in columns])
        return frame


def columns_of(frame: Any) -> list[tuple[str, str]]:
    """Each column's name, and the ClickHouse type that holds its values."""
    return [(each.name, _engine_type(each.dataType)) for each in frame.schema]


def _engine_type(kind: Any, nullable: bool = True) -> str:
    name = kind.typeName()
    if name == "array":
        return f"Array({_engine_type(kind.elementType)})"
    if name == "map":
        return f"Map({_engine_type(kind.keyType, False)}, {_engine_type(kind.valueType)})"
    if name == "struct":
        elements = (f"{_quoted(each.name)} {_engine_type(each.dataType)}" for each in kind)
        return f"Tuple({', '.join(elements)})"
    bare = _ENGINE_TYPES.get(name, "String")
    if name == "decimal":
        bare = f"Decimal({kind.precision}, {kind.scale})"
    return f"Nullable({bare})" if nullable else bare


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _joined(join: Callable[[Any, Any], Any], conditions: Sequence[Any]) -> Any:
    """As a balanced tree, since Spark walks it by recursion."""
    if len(conditions) == 1:
        return conditions[0]
    half = len(conditions) // 2
    return join(_joined(join, conditions[:half]), _joined(join, conditions[half:]))


def _as_wall_clocks(frame: Any, instants: Sequence[str] = ()) -> Any:
    """Spark takes a timestamp without a zone for an instant in its own. `instants` have one."""
    from pyspark.sql import functions

    return frame.select(
        [
            functions.col(_quoted(name)).cast("timestamp_ntz").alias(name)
            if kind == "timestamp" and name not in instants
            else _quoted(name)
            for name, kind in frame.dtypes
        ]
    )


def _in_partitions(paths: list[str], wanted: list[str], warn: Warn) -> list[str]:
    """SeaTunnel reads every path that has one of the texts anywhere in it."""
    for text in wanted:
        found = [path for path in paths if text in f"/{path}/"]
        if not found:
            warn(f"read_partitions: no partition matches {text}")
        if partial := [path for path in found if f"/{text.strip('/')}/" not in f"/{path}/"]:
            warn(f"read_partitions: {text} also matches {partial[0]}; a closing / would not")
    chosen = [path for path in paths if any(text in f"/{path}/" for text in wanted)]
    if not chosen:
        raise Refusal("read_partitions matches no partition", "write each as KEY=VALUE/KEY=VALUE")
    return chosen


def _hive(source: Source, spark: Any, warn: Warn) -> Any:
    from pyspark.sql import functions

    table = source.one("table")
    properties = dict(map(tuple, spark.sql(f"SHOW TBLPROPERTIES {table}").collect()))
    if properties.get("transactional", "").lower() == "true":
        raise Refusal(f"Spark cannot read the transactional table {table}", "copy it in Hive first")
    for name in ("skip.header.line.count", "skip.footer.line.count"):
        if properties.get(name, "0") != "0":
            hint = "read its folder with HdfsFile and skip_header_row_number"
            raise Refusal(f"{table} has {name}, which Spark does not honour", hint)
    frame = spark.table(table)
    if wanted := source.every("partition"):

        def equals(pair: str) -> Any:
            name, value = map(unquote, pair.split("=", 1))
            given = functions.lit(None if value == _NULL_PARTITION else value)
            return frame[_quoted(name)].eqNullSafe(given.cast(frame.schema[name].dataType))

        paths = [row[0] for row in spark.sql(f"SHOW PARTITIONS {table}").collect()]
        each = [
            _joined(operator.and_, [equals(pair) for pair in path.split("/")])
            for path in _in_partitions(paths, wanted, warn)
        ]
        frame = frame.where(_joined(operator.or_, each))
    return _as_wall_clocks(frame)


def _list_files(source: Source, spark: Any, warn: Warn) -> list[str]:
    listing = spark.read.format("binaryFile").option("recursiveFileLookup", "true")
    jvm = spark.sparkContext._jvm
    top = jvm.org.apache.hadoop.fs.Path(source.one("path"))
    top = top.getFileSystem(spark.sparkContext._jsc.hadoopConfiguration()).makeQualified(top)
    folder = top.toUri().getPath().rstrip("/")
    pattern = re.compile(source.one("pattern", ".*"))
    paths = []
    for uri in sorted(map(unquote, listing.load(source.one("path")).inputFiles())):
        path = re.sub(r"^\w+:(//[^/]*)?", "", uri)
        parent, _, name = path.rpartition("/")
        named = pattern.fullmatch(name) or pattern.fullmatch(path)
        reached = source.one("recursive") == "true" or folder in (parent, path)
        if named and reached and name.endswith(source.one("suffix")):
            paths.append(uri)
    if not paths:
        raise Refusal(f"no file to read in {source.one('path')}", "check path and its filters")
    return _in_partitions(paths, wanted, warn) if (wanted := source.every("partition")) else paths


def _text_field(source: Source, name: str, kind: str) -> Any:
    """As SeaTunnel reads delimited text: blank is NULL, and control characters part elements."""
    from pyspark.sql import functions

    text = functions.col(_quoted(name))
    text = functions.when(text.rlike(r"\S") & ~text.isin(source.every("null")), text)
    if kind.startswith("array"):
        text = functions.transform(
            functions.split(text, "\x02"), lambda each: functions.when(each != "", each)
        )
    elif kind.startswith("map"):
        text = functions.str_to_map(text, functions.lit("\x02"), functions.lit("\x03"))
    return text.alias(name)


def _read_files(source: Source, spark: Any, paths: list[str]) -> Any:
    fields = source.group("field")
    # That option keeps Spark from making columns of folders by its own rules.
    reader = spark.read.options(recursiveFileLookup="true", **source.group("option"))
    paths = [re.sub(r"([\\*?\[\]{}])", r"\\\1", path) for path in paths]
    if not fields:
        return reader.option("mergeSchema", "true").format(source.one("format")).load(paths)
    if source.one("format") == "json":
        schema = ", ".join(f"{_quoted(name)} {kind}" for name, kind in fields.items())
        return reader.schema(schema).json(paths, mode="FAILFAST")
    quoted = source.one("escape") != "none"
    reader = reader.options(
        quote='"' if quoted else "",
        escape="\\" if source.one("escape") == "backslash" else '"',
        multiLine=quoted,
        enforceSchema=not source.one("by_header"),
    )
    if not source.one("by_header"):
        reader = reader.schema(", ".join(f"{_quoted(name)} string" for name in fields))
    return reader.csv(paths)


def _files(source: Source, spark: Any, warn: Warn) -> Any:
    from pyspark.sql import functions

    spark.conf.set("spark.sql.legacy.javaCharsets", "true")
    paths = _list_files(source, spark, warn)
    frame = _read_files(source, spark, paths)
    columns: list[Any] = [_quoted(name) for name in frame.columns]
    if source.one("format") == "csv":
        columns = [_text_field(source, *each) for each in source.group("field").items()]
    folders = (folder for path in paths for folder in path.split("/")[:-1])
    keys = dict.fromkeys(folder.split("=")[0] for folder in folders if "=" in folder[1:])
    for key in keys if source.one("path_columns") else ():
        if key not in frame.columns:
            value = functions.regexp_extract("_metadata.file_path", rf"/\Q{key}\E=([^/]*)/", 1)
            # The path is a URL, of a name that Hive has escaped.
            for _ in range(2):
                escaped = functions.regexp_replace(value, r"%(?![0-9A-Fa-f]{2})", "%25")
                value = functions.url_decode(functions.regexp_replace(escaped, r"\+", "%2B"))
            columns.append(functions.when(~value.isin("", _NULL_PARTITION), value).alias(key))
    return _as_wall_clocks(frame.select(columns))


def _iceberg(source: Source, spark: Any, _: Warn) -> Any:
    # Spark takes only a word for a catalog's name. A JDBC catalog is the one kind that stores it.
    catalog = re.sub(r"\W", "_", source.one("catalog"))
    spark.conf.set(f"spark.sql.catalog.{catalog}", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in source.group("catalog").items():
        spark.conf.set(f"spark.sql.catalog.{catalog}.{key}", value)
    table = f"{_quoted(catalog)}.{source.one('table')}"
    if snapshot := source.one("snapshot"):
        frame = spark.sql(f"SELECT * FROM {table} VERSION AS OF {int(snapshot)}")
    elif moment := source.one("snapshot_ms"):
        frame = spark.sql(f"SELECT * FROM {table} TIMESTAMP AS OF timestamp_millis({int(moment)})")
    else:
        frame = spark.read.options(**source.group("option")).table(table)
    return frame.where(where) if (where := source.one("where")) else frame


def _read_query(source: Source, spark: Any, query: str, **more: str) -> Any:
    options = source.group("option") | more
    return spark.read.format("jdbc").options(dbtable=f"({query}) q", **options).load()


def _ranges(source: Source, spark: Any, columns: list[str], warn: Warn) -> dict[str, str]:
    """Spark's options for reading the query in pieces."""
    if not (column := source.one("split_by")):
        return {}
    names = [name for name in columns if name.lower() == column.lower()]
    if not names:
        raise Refusal(f"partition_column names no column of the query: {column}", "")
    # Spark quotes the name in its own queries, and the file spells it as the database takes it.
    extent = f"SELECT MIN({column}) AS lo, MAX({column}) AS hi FROM ({source.one('query')}) r"
    low, high = _read_query(source, spark, extent).first()
    if low is None:
        return {}
    if isinstance(low, int | float | decimal.Decimal):
        low, high = int(low), int(high)
    elif type(low) is not datetime.date:
        warn(f"{column} is no number and no date, so the query is read in one piece")
        return {}
    bounds = {"lowerBound": str(low), "upperBound": str(high)}
    return bounds | {"partitionColumn": names[0], "numPartitions": source.one("splits")}


def _jdbc(source: Source, spark: Any, warn: Warn) -> Any:
    query = source.one("query")
    # That option tells which columns have a zone. Values read with it are right only in UTC.
    described = _read_query(source, spark, query, preferTimestampNTZ="true")
    instants = [name for name, kind in described.dtypes if kind == "timestamp"]
    ranges = _ranges(source, spark, described.columns, warn)
    return _as_wall_clocks(_read_query(source, spark, query, **ranges), instants)
