"""The tables that each release is tried on."""

from dataclasses import dataclass

# One load then leaves both a compact part and a wide one.
BOTH_FORMS = (
    "PARTITION BY k < 100 ORDER BY k {} "
    "SETTINGS min_rows_for_wide_part = 500, min_bytes_for_wide_part = 0"
)


@dataclass
class Case:
    name: str
    columns: dict  # Definition to SQL over `number`; None for one that the input lacks.
    engine: str = "MergeTree " + BOTH_FORMS.format("")
    shown: str = "*"  # What is compared.
    where: tuple = ("k = 7", "k > 2900")
    settings: tuple = ()  # That a release may need for CREATE.
    flags: tuple = ()  # {program} is the release's own clickhouse-local.


KEY = {"k UInt32": "number"}
BASIC = KEY | {
    "d Date": "toDate('2024-02-01') + number % 40",
    "t DateTime": "toDateTime(1709323200 + number)",
    "s String": "concat('word', toString(number % 50), ' text')",
    "n Nullable(Int64)": "if(number % 3 = 0, NULL, -toInt64(number))",
    "a Array(String)": "arrayMap(i -> toString(i), range(number % 3))",
    "e Enum8('a' = 1, 'b' = 2)": "CAST(toInt8(number % 2 + 1), 'Enum8(\\'a\\' = 1, \\'b\\' = 2)')",
    "money Decimal(18, 2)": "toDecimal64(number, 2)",
    "sparse UInt16": "number % 100 = 0",
    "twice UInt64 MATERIALIZED k * 2": None,
}
TYPES = BASIC | {
    "l LowCardinality(Nullable(String))": "nullIf(toString(number % 5), '0')",
    "t64 DateTime64(3)": "toDateTime64(1709323200 + number, 3)",
    "m Map(String, Array(UInt8))": "map('x', range(number % 3))",
    "p Tuple(x Int8, y String)": "(number % 9, '')",
    "ip IPv6": "toIPv6(concat('::', toString(number % 99)))",
    "`nest.a` Array(UInt8)": "range(number % 2)",
    "`nest.b c` Array(UInt8)": "range(number % 2)",
    f"{'long' * 35} UInt8": "1",
}
PLAIN = {definition: value for definition, value in BASIC.items() if value} | {
    "few LowCardinality(String)": "toString(number % 5)",
    # These outgrow the dictionary that a part's granules share.
    "many LowCardinality(String)": "concat(toString(number), repeat('x', 900))",
    "`a b` Array(Array(Nullable(Int8)))": "[[], [NULL, toInt8(number % 9)]]",
}
INDEXES = {
    "z UInt64 CODEC(Delta, ZSTD) TTL d + INTERVAL 60 YEAR": "number * 3",
    "INDEX `by z` z TYPE minmax GRANULARITY 1": None,
    "INDEX i2 n TYPE set(0) GRANULARITY 1": None,
    "INDEX i3 s TYPE tokenbf_v1(256, 2, 0) GRANULARITY 1": None,
    "INDEX i4 a TYPE bloom_filter GRANULARITY 1": None,
    "PROJECTION by_t (SELECT k, t, s ORDER BY t)": None,
}
VARIANT = "Variant(Array(UInt64), UInt64)"
STATES = {
    "sum": "[k]",
    "avg": "[k]",
    "uniq": "[k]",
    "uniqExact": "[k]",
    "uniqCombined": "[k]",
    "quantile": "[k]",
    "groupArray": "[k]",
    "max": "[toString(k)]",
    "argMax": "[toString(k)], [k]",
    "sumMap": "[[k]], [[k]]",
}

CASES = [
    Case("Basic types", BASIC, "MergeTree PARTITION BY toYYYYMM(d) ORDER BY k"),
    Case(
        "Old-style table",
        BASIC,
        "MergeTree(d, k, 128)",
        settings=("allow_deprecated_syntax_for_merge_tree",),
    ),
    Case("Other types", TYPES),
    Case(
        "Wide parts that partload writes",
        PLAIN,
        "MergeTree PARTITION BY toYYYYMM(d) ORDER BY (few, t, k) "
        "SETTINGS min_bytes_for_wide_part = 0, index_granularity = 64",
        where=("few = '3'", "few = '1' AND t > 1709324000", "d > '2024-03-02'", "many LIKE '77%'"),
    ),
    Case(
        "Compact parts that partload writes",
        PLAIN | {"padding String": "repeat('-', 3000)"},  # Smaller parts are the engine's.
        "MergeTree PARTITION BY toYYYYMM(d) ORDER BY (few, t, k) SETTINGS index_granularity = 64",
        where=("few = '3'", "few = '1' AND t > 1709324000", "d > '2024-03-02'", "many LIKE '77%'"),
    ),
    Case(
        "Indexes, projections, TTL",
        BASIC | INDEXES,
        "MergeTree " + BOTH_FORMS.format("TTL d + INTERVAL 70 YEAR") + ", index_granularity = 64",
        where=("z = 300", "n = -7", "hasToken(s, 'word7')", "has(a, '1')", "t < 1709323300"),
    ),
    Case(
        "Aggregate states",
        KEY
        | {
            f"s_{name} DEFAULT arrayReduce('{name}State', {arguments})": None
            for name, arguments in STATES.items()
        },
        "AggregatingMergeTree ORDER BY k",
        shown=", ".join(["k", *(f"finalizeAggregation(s_{name})" for name in STATES)]),
    ),
    Case(
        "Variant, Dynamic",
        KEY
        | {
            f"v {VARIANT}": f"if(number % 2, number::{VARIANT}, [number]::{VARIANT})",
            "y Dynamic DEFAULT v": None,
        },
        shown="k, toString(v), variantType(v), toString(y), dynamicType(y), v.UInt64",
        settings=("allow_experimental_variant_type", "allow_experimental_dynamic_type"),
    ),
    Case(
        "JSON",
        KEY
        | {
            "text String": """concat('{"n":1,"p', toString(number % 9), '":{"q":["v"]}}')""",
            "j JSON(max_dynamic_paths = 3, n UInt8) DEFAULT text": None,
        },
        shown="k, toJSONString(j), j.n, toString(j.p7.q)",
        settings=("allow_experimental_json_type",),
    ),
    Case(
        "Text index",
        BASIC | {"INDEX words s TYPE text(tokenizer = 'splitByNonAlpha') GRANULARITY 1": None},
        where=("hasToken(s, 'word7')",),
        settings=("allow_experimental_full_text_index",),
    ),
    Case("Copy method restore", TYPES, flags=("--copy-method=restore", "--serve=127.0.0.1:0")),
    Case("Its own clickhouse-local", TYPES, flags=("--clickhouse-local={program}",)),
    Case(
        "The same, compatible mode",
        TYPES,
        flags=("--clickhouse-local={program}", "--compatible-mode"),
    ),
]
