"""The late policy: a due date, a penalty for each day begun, and extensions."""

import difflib
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec

from autograder.model.errors import Problem
from autograder.model.times import read_time

Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]
MOST_SLIP_DAYS = 365
SlipDays = Annotated[int, msgspec.Meta(ge=0, le=MOST_SLIP_DAYS)]
DAY = timedelta(days=1)
LENGTH = re.compile(
    r"\+?(\d{1,3}(?:[.,]\d{1,2})?)\s*(d|days?|h|hrs?|hours?|w|weeks?|)", re.IGNORECASE
)
UNITS = {"": DAY, "d": DAY, "h": DAY / 24, "w": DAY * 7}


class LatePolicy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    due: str = ""  # a date alone means the end of that day
    timezone: str = ""  # of `due`, and of every time that names no zone
    percent_per_day: Percent = 0  # of the points possible, for each day begun
    max_percent: Percent = 100
    grace_minutes: Annotated[float, msgspec.Meta(ge=0, le=100_000)] = 0
    extensions: dict[str, str | float] = {}  # any id of a student, to a date or a length
    max_slip_days: SlipDays = MOST_SLIP_DAYS  # of the term's, on this one assignment


def read_policy(written: Mapping[str, Any]) -> LatePolicy:
    try:
        for key in written.keys() - set(LatePolicy.__struct_fields__):
            (nearest,) = difflib.get_close_matches(key, LatePolicy.__struct_fields__, 1, 0)
            raise ValueError(f"there is no key '{key}'. Did you mean '{nearest}'?")
        policy = msgspec.convert(written, LatePolicy)
        if written.keys() == {"timezone"}:  # for `opens` and `release`
            local_time(policy, datetime.now(UTC))
        elif written:
            if not policy.due or not policy.timezone:
                raise ValueError('it needs "due" and "timezone", such as "Europe/London".')
            local_time(policy, read_time(policy.due))
        for extension in policy.extensions.values():
            read_extension(str(extension))
    except ValueError as error:
        raise Problem(f'The "late" policy in otter_config.json: {error}') from error
    return policy


def read_extension(text: str) -> datetime | timedelta:
    """A new due date, or a length. A bare number counts days."""
    if length := LENGTH.fullmatch(text.strip()):
        return float(length[1].replace(",", ".")) * UNITS[length[2][:1].lower()]
    return read_time(text)


def due_date(policy: LatePolicy) -> datetime:
    return _due_date(policy.due, policy.timezone)


@lru_cache(maxsize=256)
def _due_date(due: str, timezone: str) -> datetime:
    """It is asked for several times for each student."""
    return local_time(LatePolicy(timezone=timezone), read_time(due))


def is_class_due_date(policy: LatePolicy, time: datetime | None) -> bool:
    return time is not None and local_time(policy, time) == due_date(policy)


def local_time(policy: LatePolicy, time: datetime) -> datetime:
    try:
        zone = ZoneInfo(policy.timezone)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(
            f"'{policy.timezone}' is not a time zone. Use a name such as \"America/New_York\"."
        ) from error
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
