"""Random graphs of materialized views and dictionaries. A graph depends on its seed alone.

Every table has the columns k, day, tag and n, so that any view can read any table.
"""

import random

COLUMNS = "k UInt32, day Date, tag {tag}, n Int64"
TAG_TYPES = ["String", "LowCardinality(String)"]
KEYS = ["k", "cityHash64(tag)", "intHash32(k) + toDayOfMonth(day)", "dictGet('{db}.d', 'rank', k)"]
PARTITIONS = ["", "PARTITION BY toYYYYMM(day)", "PARTITION BY k % 3"]
EXTRA_COLUMNS = [
    "e UInt64 DEFAULT k * 2",
    "e String MATERIALIZED upper(tag)",
    "e UInt64 ALIAS k + 1",
    "e String DEFAULT dictGet('{db}.d', 'name', k)",
    "e String MATERIALIZED joinGet('{db}.j', 'name', k)",
    "e Nullable(DateTime('Asia/Tokyo')) DEFAULT if(k % 2, toDateTime(day, 'UTC'), NULL)",
    "e Array(UInt32) DEFAULT range(k % 3)",
]
TAGS = [
    "s.tag",
    "concat(s.tag, 'x')",
    "dictGet('d', 'name', s.k)",
    "dictGetOrDefault({db}.d, 'name', s.k + 30, s.tag)",
    "joinGet('{db}.j', 'name', s.k)",
    "dictGet('{db}.periods', 'name', toUInt64(s.k % 5), s.day)",
]
FILTERS = [
    "1",
    "s.k % 3 != 0",
    "s.n > 0",
    "s.k > 1000000",
    "dictHas('{db}.d', s.k)",
    "s.k IN (SELECT k FROM names WHERE rank % 2)",
    "s.k NOT IN (SELECT k FROM per_node)",
]
STATES = {
    "uniq, UInt32": "uniqState(s.k)",
    "uniqExact, Int64": "uniqExactState(s.n)",
    "avg, Int64": "avgState(s.n)",
    "quantileExact(0.5), Int64": "quantileExactState(0.5)(s.n)",
    "groupBitmap, UInt32": "groupBitmapState(s.k)",
    "sumMap, Array(UInt8), Array(UInt8)": "sumMapState([toUInt8(s.k % 3)], [toUInt8(200)])",
}
LOOKUPS = [
    "CREATE TABLE names (k UInt32, name String, rank UInt32) ENGINE = Memory",
    "INSERT INTO names SELECT number, concat('n', toString(number % 7)), number * 7 % 11 "
    "FROM numbers(40)",
    "CREATE DICTIONARY d (k UInt64, name String DEFAULT '?', rank UInt32 DEFAULT 3) PRIMARY KEY k "
    "SOURCE(CLICKHOUSE(DB '{db}' TABLE 'names')) LIFETIME(0) LAYOUT({layout}())",
    "CREATE DICTIONARY periods (k UInt64, since Date, till Nullable(Date), name String) "
    "PRIMARY KEY k SOURCE(CLICKHOUSE(QUERY 'SELECT k, toDate(19760) + rank AS since, "
    "if(k % 2, NULL, since + 20) AS till, name FROM {db}.names')) LIFETIME(0) "
    "LAYOUT(RANGE_HASHED()) RANGE(MIN since MAX till)",
    "CREATE TABLE j (k UInt32, name String) ENGINE = Join(ANY, LEFT, k)",
    "INSERT INTO j SELECT k, name FROM names WHERE k % 4",
    "CREATE TABLE per_node (k UInt32) ENGINE = Memory",
    "INSERT INTO per_node SELECT number * 3 + toUInt8(getMacro('shard')) FROM numbers(15)",
]


class RandomViews:
    def __init__(self, seed, twins):
        """Makes the graph in both databases of `twins`. Its source is the Distributed table t0."""
        self.random = random.Random(seed)
        self.twins = twins
        self.views = 0
        self.plain = []  # Tables whose rows do not depend on where blocks end, in order.
        self.columns_of = {}
        self.partition_of = {}
        layout = self.random.choice(["HASHED", "FLAT", "SPARSE_HASHED", "COMPLEX_KEY_HASHED"])
        twins.define(*(sql.replace("{layout}", layout) for sql in LOOKUPS))
        self.add_plain_table()
        for _ in range(self.random.randint(1, 5)):
            kinds = [self.add_copy, self.add_whole_copy, self.add_roll_up, self.add_inner]
            self.random.choices(kinds, [3, 2, 2, 2])[0]()
        self.add_roll_up()

    def define(self, sql):
        print(sql)
        self.twins.define(sql)

    def create(self, name, columns, engine):
        key = self.random.choice(KEYS)
        print(f"{name} ({columns}) ENGINE = {engine}; by {key}")
        self.twins.create(name, columns, engine, key)

    def columns(self):
        return COLUMNS.format(tag=self.random.choice(TAG_TYPES))

    def add_plain_table(self, columns=None, partition=None):
        name = f"t{len(self.plain)}"
        extra = self.random.sample(EXTRA_COLUMNS, self.random.randint(0, 1))
        wide = f"SETTINGS min_bytes_for_wide_part = {self.random.choice([0, 10 << 20])}"
        if partition is None:
            partition = self.random.choice(PARTITIONS)
        self.partition_of[name] = partition
        engine = self.random.choice(
            [
                f"MergeTree {partition} ORDER BY k {wide}",
                f"MergeTree {partition} ORDER BY (tag, day) {wide}",
                f"SummingMergeTree(n) {partition} ORDER BY (k, day, tag)",
                "Null",
            ]
        )
        self.columns_of[name] = columns or ", ".join([self.columns(), *extra])
        self.create(name, self.columns_of[name], engine)
        self.plain.append(name)

    def source(self, before):
        """What follows FROM, for one of the first `before` tables."""
        name = self.random.choice(self.plain[:before])
        table = name if name == "t0" and self.random.random() < 0.25 else f"{name}_local"
        join = self.random.choice(
            [
                "",
                "",
                "ARRAY JOIN range(s.k % 3) AS piece",
                "INNER JOIN names AS other ON other.k = s.k",
                "LEFT JOIN per_node ON per_node.k = s.k",
            ]
        )
        return f"{table} AS s {join} WHERE {self.random.choice(FILTERS)}"

    def add_view(self, target, select):
        self.views += 1
        self.define(f"CREATE MATERIALIZED VIEW v{self.views} {target} AS {select}")

    def way_into(self, name):
        return f"TO {name}" if self.random.random() < 0.4 else f"TO {name}_local"

    def plain_select(self, before):
        k, tag = self.random.choice(["s.k", "toUInt32(s.k * 7 % 50)"]), self.random.choice(TAGS)
        return f"SELECT {k} AS k, s.day AS day, {tag} AS tag, s.n AS n FROM {self.source(before)}"

    def add_copy(self):
        """A view into a new table, or one more into a table that has some."""
        if len(self.plain) == 1 or self.random.random() < 0.7:
            self.add_plain_table()
        target = len(self.plain) - 1
        self.add_view(self.way_into(self.plain[target]), self.plain_select(target))

    def add_whole_copy(self):
        """A view that passes on all of a table's rows and columns, perhaps into another order."""
        source = self.random.choice(self.plain)
        alike = self.random.random() < 0.7
        partition = self.partition_of[source] if self.random.random() < 0.7 else None
        self.add_plain_table(self.columns_of[source] if alike else None, partition)
        items = self.random.choice(["*", "n, tag, day, k"]) if alike else "n, tag, day, k"
        table = source if source == "t0" and self.random.random() < 0.25 else f"{source}_local"
        self.add_view(self.way_into(self.plain[-1]), f"SELECT {items} FROM {table}")

    def add_inner(self):
        shared = self.random.choice(["", "UUID {uuid} "])
        engine = f"{shared}ENGINE = MergeTree {self.random.choice(PARTITIONS)} ORDER BY k"
        self.add_view(engine, self.plain_select(len(self.plain)))

    def add_roll_up(self):
        name = f"sums{self.views}"
        values = ["toUInt32(s.k % 4) AS k", "s.day AS day", "toString(s.tag) AS tag"]
        partition = self.random.choice(PARTITIONS)
        if self.random.random() < 0.5:
            columns, engine = self.columns() + ", c UInt64", "SummingMergeTree"
            values += ["sum(s.n) AS n", "count() AS c"]
        else:
            states = self.random.sample(sorted(STATES), 2)
            columns = self.columns().replace("n Int64", "n SimpleAggregateFunction(max, Int64)")
            columns += "".join(f", a{i} AggregateFunction({s})" for i, s in enumerate(states))
            engine = "AggregatingMergeTree"
            values += ["max(s.n) AS n", *(f"{STATES[s]} AS a{i}" for i, s in enumerate(states))]
        self.create(name, columns, f"{engine} {partition} ORDER BY (k, day, tag)")
        # A shard that gets its rows from another server takes no numbers in a view's GROUP BY.
        keys = ", ".join(value.rpartition(" AS ")[0] for value in values[:3])
        select = f"SELECT {', '.join(values)} FROM {self.source(len(self.plain))} GROUP BY {keys}"
        self.add_view(self.way_into(name), select)

    def rows(self):
        """As CSVWithNames. n is positive, so that no sum of a Summing table passes through 0."""
        lines = ["k,day,tag,n"]
        for _ in range(self.random.choice([1, 30, 400])):
            day = f"2024-0{self.random.randint(2, 3)}-1{self.random.randint(0, 2)}"
            tag = self.random.choice(["a", "b", "long tag"])
            lines.append(f"{self.random.randrange(60)},{day},{tag},{self.random.randint(1, 999)}")
        return "\n".join(lines) + "\n"
