"""Reading the linked course's roster: on a schedule, on request, and to confirm a role."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from autograder.gradebook import accounts, lti_platforms, lti_users, settings
from autograder.gradebook.accounts import Account
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.gradebook.lti_platforms import Platform
from autograder.gradebook.lti_users import LtiUser, Member
from autograder.model.errors import Problem
from autograder.model.records import Record
from autograder.service import lti_people, lti_roles

SETTING = "lti roster"
EVERY_SECONDS = 3600
FIRST_RETRY_SECONDS = 60
LOOK_SECONDS = 2
CONFIRM_SECONDS = 10  # for each reply, while a launch waits
MANY_LEAVING = 10  # students in one reading


class Reading(Record, frozen=True):
    """How the reading of one course's roster stands. Times are seconds since 1970."""

    course: str = ""
    started: float = 0  # when the last whole reading began
    due: float = 0
    failures: int = 0  # in a row
    error: str = ""
    students: int = 0
    added: int = 0
    dropped: int = 0
    returned: int = 0


def last_reading(book: Gradebook, platform: Platform) -> Reading:
    stored = json.decode(settings.get(book, SETTING) or "{}", type=Reading)
    return stored if stored.course == _course(platform) else Reading(_course(platform))


def admit(book: Gradebook, out: Path, platform: Platform, member: Member) -> Account:
    """Who has launched. Only a teacher whose role Moodle leaves open waits for its roster."""
    try:
        account = lti_people.account_for(book, platform, member)
        if not _is_unconfirmed(book, platform, member):
            return account
    except lti_people.NotAdmitted:
        if not _is_unconfirmed(book, platform, member):
            raise
    read(book, out, platform, seconds=CONFIRM_SECONDS)
    return lti_people.admitted(book, platform, member.user_id)


def read(
    book: Gradebook,
    out: Path,
    platform: Platform,
    clock: Callable[[], float] = time.time,
    seconds: float = 30,
) -> Reading:
    """Adds, drops and takes back. If any page fails, nobody changes, and `error` says why."""
    from autograder.lms.lti import members, services, tool_key

    started = clock()
    try:
        client = services.ServiceClient(platform, tool_key.load(out), seconds=seconds)
        listed = {each.user_id: each for each in members.read_all(client, platform)}
        absent = (u for u in lti_users.everyone(book, platform) if u.member.user_id not in listed)
        if any(u.member.active and not lti_roles.after_absence(u).member.active for u in absent):
            # Pages go by position, so one who leaves during a reading can hide a classmate.
            listed |= {each.user_id: each for each in members.read_all(client, platform)}
    except Problem as error:
        asked = error.retry_after if isinstance(error, services.ServiceError) else None
        with transaction(book):
            last = last_reading(book, platform)
            wait = max(min(FIRST_RETRY_SECONDS << last.failures, EVERY_SECONDS), asked or 0)
            failed = replace(last, due=clock() + wait, failures=last.failures + 1, error=str(error))
            return _keep(book, failed)
    with transaction(book):
        last, linked = last_reading(book, platform), lti_platforms.linked(book)
        overtaken = started < last.started <= clock()
        if overtaken or not linked or _course(linked) != _course(platform):
            return last
        return _keep(book, _apply(book, platform, listed, started))


def read_if_due(out: Path, clock: Callable[[], float] = time.time) -> Reading | None:
    with open_gradebook(out) as book:
        platform = lti_platforms.linked(book)
        if not (platform and platform.members_url):
            return None
        last = last_reading(book, platform)
        return None if last.started <= clock() < last.due else read(book, out, platform, clock)


@contextmanager
def reading_on_schedule(out: Path) -> Iterator[None]:
    """The thread is not waited for: a reading changes the gradebook all at once or not at all."""
    stop = threading.Event()

    def run() -> None:
        wait = LOOK_SECONDS
        while not stop.wait(wait):
            wait = LOOK_SECONDS
            try:
                read_if_due(out)
            except Exception:
                logging.getLogger(__name__).exception("The LMS's roster was not read.")
                wait = FIRST_RETRY_SECONDS

    threading.Thread(target=run, name="lti-roster", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _apply(
    book: Gradebook, platform: Platform, listed: dict[str, Member], started: float
) -> Reading:
    before = {user.member.user_id: user for user in lti_users.everyone(book, platform)}
    told: list[LtiUser] = []
    for user_id in before | listed:
        known = before.get(user_id)
        launched_since = known and started < known.launched <= time.time()
        if known and launched_since and (known.roster_role or user_id not in listed):
            continue  # their launch says more than this roster
        if user_id in listed:
            user = lti_roles.after_listing(platform, known, listed[user_id])
        else:
            user = lti_roles.after_absence(before[user_id])
        if user != known:
            told.append(user)
    lti_people.store(book, platform, told)
    was = {user.account: user.member.takes_part for user in before.values()}
    now = {user.account: user for user in lti_users.everyone(book, platform)}
    enrolled = [u.account for u in before.values() if u.gets_grades and not u.member.is_test]
    _note_end_of_term(book, enrolled)
    return Reading(
        _course(platform),
        started,
        due=started + EVERY_SECONDS,
        students=sum(u.gets_grades and not u.member.is_test for u in now.values()),
        added=sum(user.member.user_id not in before for user in now.values()),
        dropped=sum(was.get(n, False) and not u.member.takes_part for n, u in now.items()),
        returned=sum(not was.get(n, True) and u.member.takes_part for n, u in now.items()),
    )


def _note_end_of_term(book: Gradebook, enrolled: list[int]) -> None:
    """An LMS may end the enrolments of a course or a section with its term. Those grades stay.

    `enrolled` has the students' accounts before the reading.
    """
    dropped = {each.id: each for each in accounts.everyone(book) if each.dropped}
    leaving = [dropped[number] for number in enrolled if number in dropped]
    if len(leaving) >= MANY_LEAVING or 2 * len(leaving) > len(enrolled):
        for account in leaving:
            accounts.save(book, replace(account, term_ended=True))


def _is_unconfirmed(book: Gradebook, platform: Platform, member: Member) -> bool:
    user = lti_users.get(book, platform, member.user_id)
    return bool(user and user.unconfirmed)


def _keep(book: Gradebook, reading: Reading) -> Reading:
    settings.put(book, SETTING, json.encode(reading).decode())
    return reading


def _course(platform: Platform) -> str:
    return f"{platform.id} {platform.context_id}"
