"""Seeded random tables, with a query that gives rows for each."""

import random
from dataclasses import dataclass, field

from harness.cluster import sql_name, sql_string

# Each value is SQL over {h}, a UInt64 that differs between rows and columns.
TEXT = "['', 'a', 'b c', '数据', 'it''s', 'x\"y', 'tab\\t', 'line\\n', 'a,b', '\\\\'][{h} % 10 + 1]"
SECONDS = "1709200000 + {h} % 400000"  # Around the end of February 2024.
INTEGERS = {
    f"{sign}Int{bits}": f"to{sign}Int{bits}({{h}})"
    for sign in ("", "U")
    for bits in (8, 16, 32, 64)
}
KEY_TYPES = INTEGERS | {
    "Int128": "toInt128(toInt64({h})) * 1000003",
    "UInt256": "toUInt256({h}) * {h} * {h}",
    "Bool": "{h} % 2",
    "Decimal(9, 2)": "toDecimal32(toInt16({h}), 2) / 100",
    "Decimal(38, 10)": "toDecimal128(toInt64({h}), 10) / 1000",
    "String": f"concat({TEXT}, repeat('z', {{h}} % 7 * ({{h}} % 31)))",
    "LowCardinality(String)": TEXT,
    "FixedString(4)": "left(hex({h}), 4)",
    "Date": f"toDate(toDateTime({SECONDS}))",
    "Date32": "toDate32('1950-01-01') + {h} % 50000",
    "DateTime": f"toDateTime({SECONDS})",
    "DateTime('Asia/Kolkata')": f"toDateTime({SECONDS})",
    "DateTime64(3)": f"fromUnixTimestamp64Milli(toInt64(({SECONDS}) * 1000 + {{h}} % 1000))",
    "Enum8('no' = -1, 'maybe' = 0, 'yes' = 5)": "['no', 'maybe', 'yes'][{h} % 3 + 1]",
    "UUID": "reinterpretAsUUID(MD5(toString({h})))",
    "IPv4": "toIPv4(toUInt32({h}))",
    "IPv6": "CAST(MD5(toString({h})), 'IPv6')",
}
SCALARS = KEY_TYPES | {"Float32": "toInt16({h}) / 8", "Float64": "toInt32({h}) / 1024"}
SPECIAL = {
    "LowCardinality(Nullable(String))": f"if({{h}} % 4 = 0, NULL, {TEXT})",
    "Variant(Array(UInt8), UInt64)": (
        "if({h} % 2, CAST({h}, 'Variant(Array(UInt8), UInt64)'), "
        "CAST([toUInt8({h})], 'Variant(Array(UInt8), UInt64)'))"
    ),
    "JSON": "concat('{{\"n\":', toString({h} % 99), ',\"p', toString({h} % 3), '\":\"v\"}}')",
    "Point": "(toInt8({h}) / 2, toInt16({h}) / 4)",
}
NAMES = ["c{}", "c{}", "with space {}", "it's {}", "列{}", "back`tick{}", "a{}.b", "ttl{}"]
CODECS = ["ZSTD(2)", "LZ4HC", "NONE"]
SETTINGS = [
    "index_granularity = 8",
    "min_bytes_for_wide_part = 0",
    "ratio_of_defaults_for_sparse_serialization = 0.1",
    "compress_marks = 0",
    "enable_block_number_column = 1",
]
ENGINES = [
    "MergeTree",
    "ReplacingMergeTree",
    "ReplacingMergeTree(ver)",
    "SummingMergeTree(total)",
    "AggregatingMergeTree",
    "CoalescingMergeTree",
    "CollapsingMergeTree(sign)",
    "VersionedCollapsingMergeTree(sign, ver)",
]


@dataclass
class Column:
    name: str
    type: str
    value: str = ""  # SQL over `number` for the input; empty if the input lacks the column.
    clauses: str = ""

    @property
    def sql(self):
        return sql_name(self.name)

    @property
    def definition(self):
        return f"{self.sql} {self.type} {self.clauses}"

    @property
    def stored(self):
        return not self.clauses.startswith(("EPHEMERAL", "ALIAS"))


@dataclass
class RandomTable:
    """`columns` and `engine` are what Database.twins takes."""

    seed: int
    fields: list = field(default_factory=list)
    extras: list = field(default_factory=list)  # Indexes, projections and constraints.
    lookups: list = field(default_factory=list)  # Conditions that a key or an index can answer.

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.rows = self.random.choice([1, 30, 300, 300, 2000])
        self.kind = self.random.choice(["MergeTree"] * 4 + ENGINES)
        self._add_columns()
        self._add_engine_columns()
        self._choose_keys()
        self._add_extras()

    def _chance(self, probability):
        return self.random.random() < probability

    def _hash(self):
        return f"cityHash64(number, {self.random.getrandbits(32)})"

    def _add(self, name, type_, value="", clauses=""):
        self.fields.append(Column(name, type_, value, clauses))
        return self.fields[-1]

    def _any_type(self, h, depth=0):
        """A type, and SQL for a value."""
        shape = self.random.choice("sssnamt"[: 7 if depth < 2 else 4])
        if shape in "sn":
            type_, value = self.random.choice(list(SCALARS.items()))
            value = f"CAST({value.format(h=h)}, {sql_string(type_)})"
            if shape == "s" or type_.startswith("Low"):
                return type_, value
            return f"Nullable({type_})", f"if({h} % 5 = 0, NULL, {value})"
        i = f"i{depth}"
        type_, value = self._any_type(f"cityHash64({h}, {i})" if shape != "t" else h, depth + 1)
        items = f"arrayMap({i} -> {value}, range({h} % 3))"
        if shape == "a":
            return f"Array({type_})", items
        if shape == "m":
            keys = f"arrayMap({i} -> toString({i}), range({h} % 3))"
            return f"Map(String, {type_})", f"mapFromArrays({keys}, {items})"
        return f"Tuple(x Int16, y {type_})", f"(toInt16({h}), {value})"

    def _add_columns(self):
        # Few distinct values, so that rows share a key.
        few = f"cityHash64({self._hash()} % {self.random.choice([5, 50, 5000])})"
        type_, value = self.random.choice(list(INTEGERS.items()))
        self.id = self._add("id", type_, value.format(h=few))
        type_, value = self.random.choice(list(KEY_TYPES.items()))
        self.key = self._add("key", type_, value.format(h=f"cityHash64({self._hash()} % 4)"))
        self._add("ts", "DateTime", f"toDateTime({SECONDS.format(h=self._hash())})")
        for number in range(self.random.randint(0, 5)):
            if self._chance(0.15):
                type_, value = self.random.choice(list(SPECIAL.items()))
                value = value.format(h=self._hash())
            else:
                type_, value = self._any_type(self._hash())
            name = self.random.choice(NAMES).format(number)
            if type_.startswith("Array"):
                name = name.replace(".", "_")  # Arrays with one prefix must have equal lengths.
            codec = f"CODEC({self.random.choice(CODECS)})" if self._chance(0.2) else ""
            self._add(name, type_, value if self._chance(0.9) else "", codec)
        if self._chance(0.15):
            count = f"range({self._hash()} % 3)"
            self._add("nest.n", "Array(UInt64)", count)
            self._add("nest.s", "Array(String)", f"arrayMap(i -> hex(i), {count})")

        given = f"toInt64({self._hash()} % 9)"
        if self._chance(0.3):
            self._add("hidden", "Int64", self.random.choice(["", given]), "EPHEMERAL 4")
            self._add("shown", "Int64", "", f"{self._kind()} hidden * 2")
        if self._chance(0.4):
            self._add("day", "Date", "", f"{self._kind()} toDate(ts)")
        if self._chance(0.3):
            self._add("next", "Int64", self.random.choice(["", given]), "DEFAULT id % 100 + 1")
        if self._chance(0.2):
            self._add("label", "String", "", "ALIAS concat('#', toString(id))")

    def _kind(self):
        return self.random.choice(["DEFAULT", "MATERIALIZED"])

    def _has(self, name):
        return any(column.name == name for column in self.fields)

    def _add_engine_columns(self):
        if "ver" in self.kind:
            self._add("ver", "UInt8", f"{self._hash()} % 3")
        if "sign" in self.kind:
            self._add("sign", "Int8", f"if({self._hash()} % 3 = 0, -1, 1)")
        if "total" in self.kind:
            self._add("total", "UInt64", f"{self._hash()} % 9 + 1")
        if self.kind == "AggregatingMergeTree":
            self._add("most", "SimpleAggregateFunction(max, UInt64)", self._hash())
            state = "initializeAggregation('uniqExactState', most % 5)"
            self._add("state", "AggregateFunction(uniqExact, UInt8)", "", f"DEFAULT {state}")

    def _choose_keys(self):
        choose = self.random.choice
        day = ["day"] * 3 if self._has("day") else []
        self.partition_key = choose(
            ["", "toYYYYMM(ts)", "toYYYYMMDD(ts)", "id % 3", "key", "(toMonday(ts), id > 9)", *day]
        )
        self.sorting_key = choose(
            ["id", "(key, id)", "(id, key)", "(toStartOfHour(ts), id)", "(key, intHash32(id))"]
            + (["tuple()", "(ts, id)"] if self.kind == "MergeTree" else [])
        )
        derived = [name for name in ("next", "shown") if self._has(name)] * 2
        self.sharding_key = choose(
            ["id", "id", "cityHash64(key)", "toYYYYMMDD(ts)", "-toInt16(id)", *derived]
        )
        self.lookups += [
            "id > 40",
            f"key = {self.key_value(self.random.randrange(4))}",
            "ts < toDateTime('2024-03-02 00:00:00')",
        ]

    def key_value(self, number):
        value = KEY_TYPES[self.key.type].format(h=f"cityHash64(toUInt64({number}))")
        return f"CAST({value}, {sql_string(self.key.type)})"

    def _add_extras(self):
        self.settings = [setting for setting in SETTINGS if self._chance(0.25)]
        self.settings.append("allow_dimensions_outside_sorting_key = 1")
        if self._chance(0.4):
            kind = self.random.choice(["minmax", "set(9)", "bloom_filter"])
            self.extras.append(f"INDEX by_hour toHour(ts) TYPE {kind} GRANULARITY 1")
            self.lookups.append("toHour(ts) = 7")
        if self._chance(0.25):
            select = self.random.choice(["id, ts ORDER BY ts", "key, count() GROUP BY key"])
            self.extras.append(f"PROJECTION other (SELECT {select})")
            self.settings.append("deduplicate_merge_projection_mode = 'rebuild'")
        if self._chance(0.2):
            self.extras.append("CONSTRAINT recent CHECK toYear(ts) = 2024")
        self.ttl = self.random.choice(
            [""] * 5
            + ["ts + INTERVAL 50 YEAR", "ts + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD(1))"]
            + ["ts + INTERVAL 1 DAY DELETE WHERE id % 2 = 0"]
        )

    @property
    def columns(self):
        return ", ".join([column.definition for column in self.fields] + self.extras)

    @property
    def engine(self):
        clauses = [self.kind, f"ORDER BY {self.sorting_key}"]
        clauses += [f"PARTITION BY {self.partition_key}"] if self.partition_key else []
        clauses += ["SAMPLE BY intHash32(id)"] if "intHash32" in self.sorting_key else []
        clauses += [f"TTL {self.ttl}"] if self.ttl else []
        return " ".join([*clauses, "SETTINGS", ", ".join(self.settings)])

    @property
    def given(self):
        """The columns that the input has."""
        return [column for column in self.fields if column.value]

    @property
    def omitted(self):
        """The others, if no expression fills them."""
        kinds = ("DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL")
        return [c for c in self.fields if not c.value and not any(k in c.clauses for k in kinds)]

    def select(self, first, count):
        values = (f"CAST({c.value}, {sql_string(c.type)}) AS {c.sql}" for c in self.given)
        return f"SELECT {', '.join(values)} FROM numbers({first}, {count})"

    @property
    def compared(self):
        """SQL for every stored value of a row."""
        return ", ".join(
            f"finalizeAggregation({c.sql})" if c.type.startswith("Aggregate") else c.sql
            for c in self.fields
            if c.stored
        )
