"""Spark's names for time zones, in the spelling that Arrow and ClickHouse know."""

import re
from typing import Any

# Java's ZoneId.SHORT_IDS, which Spark takes.
_SHORT_NAMES = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
    "UT": "UTC",
    "Z": "UTC",
}
_OFFSET = re.compile(r"(?:GMT|UTC|UT)?([+-])(\d\d?)(?::?(\d\d?))?(?::?(\d\d))?")


def portable_zone(name: str) -> str:
    """The same zone. It decides the day of a timestamp, so UTC would not do for all of them."""
    if not (offset := _OFFSET.fullmatch(name)):
        return _SHORT_NAMES.get(name, name)
    sign, *fields = offset.groups("0")
    if not any(map(int, fields)):
        return "UTC"
    return f"Fixed/UTC{sign}" + ":".join(field.zfill(2) for field in fields)


def with_portable_zones(field: Any) -> Any:
    """An Arrow field, with the zones of its timestamps renamed at every depth."""
    import pyarrow

    kind, types = field.type, pyarrow.types
    if types.is_timestamp(kind) and kind.tz:
        kind = pyarrow.timestamp(kind.unit, portable_zone(kind.tz))
    elif types.is_map(kind):
        kind = pyarrow.map_(*map(with_portable_zones, (kind.key_field, kind.item_field)))
    elif types.is_list(kind):
        kind = pyarrow.list_(with_portable_zones(kind.value_field))
    elif types.is_struct(kind):
        kind = pyarrow.struct([with_portable_zones(each) for each in kind])
    return field.with_type(kind)
