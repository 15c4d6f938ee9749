"""Reading and showing the instants of a schedule: opening, release and extensions."""

from datetime import datetime

from dateutil import tz

from autograder.model.errors import Problem
from autograder.model.late_policy import LatePolicy, local_time
from autograder.model.times import read_time

NO_ZONE = (
    "names no time zone. Follow it with one, such as +01:00 or Europe/Paris, or give "
    '"timezone" under "late".'
)


def read_moment(text: str, policy: LatePolicy, *, day_start: bool = False) -> datetime:
    """One instant, in the zone that the text names or else in the policy's. Never a guess."""
    try:
        time = read_time(text, day_start=day_start)
    except ValueError as error:
        raise Problem(str(error)) from error
    if not time.tzinfo:
        if not policy.timezone:
            raise Problem(f"'{text}' {NO_ZONE}")
        time = local_time(policy, time)
    if time.utcoffset() != time.replace(fold=1).utcoffset():
        how = "comes twice" if tz.datetime_exists(time) else "is skipped"
        raise Problem(
            f"'{text}' {how} in {time.tzinfo}, as the clocks change. "
            "Choose another time, or follow it with an offset such as +01:00."
        )
    return time


def show_time(policy: LatePolicy, time: datetime) -> str:
    """In the policy's zone, where there is one."""
    time = local_time(policy, time) if policy.timezone else time.astimezone(tz.UTC)
    return f"{time:%a %Y-%m-%d %H:%M %Z}"
