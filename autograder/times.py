"""Dates and times as people and LMSs write them."""

from datetime import datetime, tzinfo
from functools import lru_cache

from dateutil import parser, tz

# Two defaults that differ in year, month and day show which of those the text leaves out.
END_OF_DAY = datetime(2000, 1, 1, 23, 59)
OTHER_DAY = datetime(2004, 3, 3)


@lru_cache(maxsize=1024)
def read_time(text: str) -> datetime:
    """A date alone means 23:59. Raises ValueError, with the fix, rather than guess."""
    text = text.strip()
    year_first = text[:4].isdigit()
    try:
        time = parser.parse(text, default=END_OF_DAY, tzinfos=_zone)
        other = parser.parse(text, default=OTHER_DAY, dayfirst=not year_first, tzinfos=_zone)
        time.utcoffset()
    except (ValueError, OverflowError) as error:
        raise ValueError(f"'{text}' is not a date. Write it as 2026-03-02 23:59.") from error
    if time.date() != other.date() or not 1990 < time.year < 2200:
        raise ValueError(f"'{text}' can mean more than one day. Write it as 2026-03-02 23:59.")
    return other if time.hour == other.hour else time


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return tz.tzoffset(None, offset)
    if name:
        raise ValueError(f"{name} names several time zones")
    return None
