"""Dates and times as people and LMSs write them."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser, tz

# Two defaults that differ in year, month and day show which of those the text leaves out.
END_OF_DAY = datetime(2000, 1, 1, 23, 59)
OTHER_DAY = datetime(2004, 3, 3)
SPELLING = "Write it as 2026-03-02 23:59, followed by any zone as +01:00 or Europe/Paris."


@lru_cache(maxsize=1024)
def read_time(text: str, *, day_start: bool = False) -> datetime:
    """A date alone means 23:59, or 00:00 with `day_start`. Raises ValueError rather than guess."""
    text = text.strip()
    clock, *region = re.split(r"\s+([A-Z][a-z]+/[\w/+-]+)$", text)
    clock = re.sub(r"\b(?:UTC|GMT) ?(?=[+-])", "", clock)  # dateutil would turn the sign round
    year_first = clock[:4].isdigit()
    dotted = re.match(r"\d\d?\.\d\d?\.", clock) is not None  # nobody puts the month first in these
    try:
        time = parser.parse(clock, default=END_OF_DAY, dayfirst=dotted, tzinfos=_zone)
        other = parser.parse(clock, default=OTHER_DAY, dayfirst=not year_first, tzinfos=_zone)
        time.utcoffset()
        zone = ZoneInfo(region[0]) if region else time.tzinfo
    except (ValueError, OverflowError, KeyError, OSError) as error:
        raise ValueError(f"'{text}' is not a date. {SPELLING}") from error
    if time.date() != other.date() or not 1990 < time.year < 2200:
        raise ValueError(f"'{text}' can mean more than one day. {SPELLING}")
    return (other if day_start or time.hour == other.hour else time).replace(tzinfo=zone)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return tz.tzoffset(None, offset)
    if name:
        raise ValueError(f"{name} names several time zones")
    return None
