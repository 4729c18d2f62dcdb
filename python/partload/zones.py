"""Spark's names for time zones, in the spelling that Arrow and ClickHouse know."""

import re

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
