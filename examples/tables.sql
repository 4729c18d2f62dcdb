-- The table that the examples load. Run this on every node.
CREATE TABLE events_local
(
    id    Int64,
    at    DateTime,
    name  String,
    note  Nullable(String),
    price Decimal(9, 2)
)
ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY id;

CREATE TABLE events AS events_local
ENGINE = Distributed('{cluster}', currentDatabase(), events_local, cityHash64(id));
