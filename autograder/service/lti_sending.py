"""Sends final, released grades to the LMS, by comparing what it should hold with what it does.

There is no queue to lose. Each score is worked out afresh, and recorded as possibly arrived, in
one transaction just before it goes. No call to the platform is made inside a transaction.
"""

import math
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from autograder.gradebook import assignments, lti_outbox, lti_platforms, sent
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.lti_outbox import Cell, Retry, Score
from autograder.gradebook.lti_platforms import Platform
from autograder.gradebook.revision import revision
from autograder.lms.lti import scores
from autograder.lms.lti.services import (
    MAX_WAIT,
    BadReply,
    NoToken,
    RateLimited,
    ServiceClient,
    ServiceError,
    Unreachable,
)
from autograder.model.students import Student
from autograder.scoring import ledger, scorer
from autograder.scoring.schedule import Timetable
from autograder.service import lti_columns, lti_owed
from autograder.service.lti_columns import Lack
from autograder.service.lti_owed import Delivery, Grade, Hold, Person

ROUND = 10  # seconds of sending, before the class and its people are looked at again
LONGEST_WAIT = 900  # for one grade
LONGEST_PAUSE = 300  # for the whole platform
LIST_EVERY = 600
CONFIRM_AFTER = 600  # a request that got no answer is taken to be dead by then
OUTAGE = 3  # so many failures in a row are the platform's, and not one student's

Connect = Callable[[Platform], ServiceClient]
Noted = Callable[[Gradebook, str], None]


class _Paused(Exception):
    """The platform is to be left alone for now."""


class _Owed(NamedTuple):
    basis: object
    grades: list[Grade]
    with_time: list[Student]


class Sender:
    """Only one may run on a gradebook. `noted` is told of an assignment whose rows it changed."""

    def __init__(
        self,
        book: Gradebook,
        connect: Connect,
        noted: Noted = lambda book, name: None,
        clock: Callable[[], float] = time.time,
        stop: threading.Event | None = None,
    ) -> None:
        self._book, self._connect, self._noted, self._clock = book, connect, noted, clock
        self._stop = stop or threading.Event()
        self._owed: dict[str, _Owed] = {}
        self._timetables: dict[str, Timetable] = {}
        self._seen: object = None
        self._woke_at = self._wake_at = math.inf
        self._not_found: set[str] = set()
        self._changed: set[str] = set()
        self._links: object = None
        self._streak = 0

    def step(self) -> bool:
        """Does a round of what is due, and says whether there may be more."""
        seen = lti_outbox.outside_writes(self._book)
        asleep = self._woke_at <= self._clock() < self._wake_at
        if seen == self._seen and asleep and not self._dates_passed():
            return False
        self._seen, self._timetables = None, {}
        self._woke_at, self._wake_at = self._clock(), math.inf
        try:
            platform = lti_platforms.linked(self._book)
            busy = platform is not None and self._round(platform, seen)
        except _Paused:
            busy = True
        while self._changed:
            self._noted(self._book, self._changed.pop())
        self._seen = None if busy else seen
        return busy

    def _dates_passed(self) -> bool:
        now = self._now()
        return any(self._is_outdated(name, each, now) for name, each in self._timetables.items())

    def _is_outdated(self, name: str, timetable: Timetable, now: datetime) -> bool:
        shown = lti_owed.is_shown(timetable, now)
        if (owed := self._owed.get(name)) is None:
            return shown
        return not shown or not all(timetable.has_extra_time(s, now) for s in owed.with_time)

    def _round(self, platform: Platform, seen: int) -> bool:
        book, due = self._book, list[tuple[str, Delivery]]()
        everyone, columns = lti_owed.people(book, platform), lti_columns.known(book, platform)
        homeless, in_use = [], False
        for name in assignments.names(book):
            if (progress := lti_outbox.progress(book, platform, name)).stopped:
                lti_outbox.change_progress(book, platform, name, troubled=0)
                continue
            own = lti_columns.of_assignment(columns, name)
            grades = self._grades(name, everyone, seen)
            found = lti_owed.deliveries(book, platform, grades, own)
            self._take_stock(platform, name, found)
            in_use = in_use or bool(grades)
            due += [(name, each) for each in found if self._is_due(each.due)]
            waits = any(each.hold == Hold.NO_COLUMN for each in found)
            unasked = waits and lti_columns.lack(book, platform, columns, name) == Lack.NOT_YET
            if not own and (unasked or progress.wants_column) and self._is_due(progress.making.at):
                homeless.append(name)

        contact = lti_outbox.contact(book, platform)
        if not (self._is_due(contact.not_before, MAX_WAIT) and self._is_due(contact.retry.at)):
            return False
        if homeless and lti_columns.may_make(platform):
            self._make_column(platform, homeless[0])
            return True
        if in_use and self._look_at_columns(platform, contact.listing):
            return True
        # Those that failed before go last, so that they hold up nobody.
        due.sort(key=lambda each: each[1].cell.retry.failures)
        until, checked = time.monotonic() + ROUND, (seen, "")
        for name, delivery in due:
            if (latest := (lti_outbox.outside_writes(book), name)) != checked:
                if not self._stands(platform, name, everyone):
                    break
                checked = latest
            self._send(platform, name, delivery)
            if self._stop.is_set() or time.monotonic() > until:
                break
        if not due and contact.retry.failures:
            lti_outbox.change_contact(book, platform, retry=Retry())
        return bool(due)

    def _grades(self, name: str, everyone: list[Person], seen: int) -> list[Grade]:
        """Scores a class only while it is released, and again only when it has changed."""
        book, now = self._book, self._now()
        timetable = self._timetables[name] = Timetable.load(book, assignments.as_given(book, name))
        if not lti_owed.is_shown(timetable, now):
            self._owed.pop(name, None)
            return []
        basis = (revision(book, name) or ("unpublished", seen), timetable, everyone)
        owed = self._owed.get(name)
        if not owed or owed.basis != basis or self._is_outdated(name, timetable, now):
            grades = lti_owed.grades(scorer.standings(book, name), everyone, timetable, now)
            with_time = [each.student for each in grades if each.hold == Hold.HAS_TIME]
            steady = lti_outbox.outside_writes(book) == seen  # or `basis` may be of another moment
            owed = self._owed[name] = _Owed(basis if steady else None, grades, with_time)
        return owed.grades

    def _take_stock(self, platform: Platform, name: str, found: list[Delivery]) -> None:
        troubled = len({each.grade.student.id for each in found if each.troubled})
        lti_outbox.change_progress(self._book, platform, name, troubled=troubled)
        # Staff may clear a grade that is held back, and Moodle deletes those of a student who
        # leaves. So once it may go again it does, even if it is the same.
        unsure = [
            each for each in found if each.hold and each.cell.held and each.cell.again_at != 0
        ]
        if unsure:
            with transaction(self._book):
                for grade, column, cell in unsure:
                    assert column
                    again = replace(cell, again_at=0)
                    lti_outbox.save_cell(self._book, platform, column.url, grade.user, again)

    def _stands(self, platform: Platform, name: str, everyone: list[Person]) -> bool:
        """Whether the round's people and columns are still those of the gradebook."""
        book = self._book
        return (
            lti_platforms.linked(book) == platform
            and lti_platforms.links(book, platform) == self._links
            and not lti_outbox.progress(book, platform, name).stopped
            and lti_owed.people(book, platform) == everyone
        )

    def _look_at_columns(self, platform: Platform, retry: Retry) -> bool:
        """Lists them now and then, after a new link, and after a score found its column gone."""
        links, self._links = self._links, lti_platforms.links(self._book, platform)
        if not (platform.line_items_url and scores.list_scope(platform.scopes)):
            return False
        urgent = (links != self._links or self._not_found) and not retry.failures
        if not (urgent or self._is_due(retry.at)):
            return False
        try:
            self._list_columns(platform)
        except ServiceError as error:
            lti_outbox.change_contact(self._book, platform, listing=self._later(retry, error))
            if not isinstance(error, NoToken):  # scores have a scope of their own
                self._pause_if_general(platform, error)
        return True

    def _list_columns(self, platform: Platform) -> None:
        scope = scores.list_scope(platform.scopes) or ""
        items = scores.line_items(self._connect(platform), platform.line_items_url, scope)
        lti_columns.note_listed(self._book, platform, items, self._not_found)
        self._not_found.clear()
        listing = Retry(at=self._clock() + LIST_EVERY)
        lti_outbox.change_contact(self._book, platform, listing=listing)

    def _make_column(self, platform: Platform, name: str) -> None:
        """Looks first, as an earlier request may have made it though no answer came."""
        book, retry = self._book, Retry()
        try:
            self._list_columns(platform)
            columns = lti_columns.known(book, platform)
            asked = lti_outbox.progress(book, platform, name).wants_column
            if not lti_columns.of_assignment(columns, name) and (
                asked or lti_columns.lack(book, platform, columns, name) == Lack.NOT_YET
            ):
                assignment = assignments.load(book, name)
                client, url = self._connect(platform), platform.line_items_url
                title, maximum = assignment.title or name, scorer.possible(assignment)
                item = scores.add_line_item(client, url, name, title, maximum)
                column = replace(lti_columns.as_column(item, [name]), assignment=name)
                lti_outbox.save_column(book, platform, column)
        except ServiceError as error:
            retry = self._later(lti_outbox.progress(book, platform, name).making, error)
            lti_outbox.change_progress(book, platform, name, making=retry)
            self._pause_if_general(platform, error)
        else:
            lti_outbox.change_progress(book, platform, name, making=retry, wants_column=False)

    def _send(self, platform: Platform, name: str, delivery: Delivery) -> None:
        assert delivery.column
        book, url, user = self._book, delivery.column.url, delivery.grade.user
        with transaction(book):
            if (score := self._commit_to(name, delivery.grade.student)) is None:
                self._owed.pop(name, None)
                return
            before = lti_outbox.cell(book, platform, url, user)
            # Moodle compares whole seconds, and the clock may have been set back.
            stamp = max(int(self._clock()), before.stamp + 1)
            maybe = tuple(dict.fromkeys((*before.maybe, score)))
            cell = replace(before, stamp=stamp, maybe=maybe)
            lti_outbox.save_cell(book, platform, url, user, cell)
        try:
            client = self._connect(platform)
            scores.send_score(client, url, user, score.total, score.possible, stamp)
        except ServiceError as error:
            maybe = maybe if isinstance(error, Unreachable | BadReply) else before.maybe
            cell = replace(cell, maybe=maybe, retry=self._later(before.retry, error))
            lti_outbox.save_cell(book, platform, url, user, cell)
            if error.status in (404, 410):
                self._not_found.add(url)
            self._pause_if_general(platform, error)
        else:
            self._streak = 0
            lti_outbox.save_cell(book, platform, url, user, self._accepted(before, score, stamp))
            lti_outbox.change_contact(book, platform, retry=Retry())

    def _commit_to(self, name: str, student: Student) -> Score | None:
        """The student's score at this moment, which from now on may not fall by itself."""
        book = self._book
        timetable = Timetable.load(book, assignments.as_given(book, name))
        for standing in scorer.standings(book, name, [student.id]):
            score = lti_owed.score_of(standing, timetable, self._now())
            if isinstance(score, Score) and standing.entry.student.ids == student.ids:
                known = sent.load(book, name, [student.id]).get(student.id)
                if known != (score.total, score.possible, score.total):
                    ledger.note_sent(book, name, [standing])
                    self._changed.add(name)
                return score
        return None

    def _accepted(self, before: Cell, score: Score, stamp: int) -> Cell:
        """An unanswered score may yet land on this one, if the platform ignores timestamps."""
        now = self._clock()
        again_at = before.again_at if before.again_at and before.again_at > now else None
        return Cell(score, now, (), stamp, now + CONFIRM_AFTER if before.maybe else again_at)

    def _pause_if_general(self, platform: Platform, error: ServiceError) -> None:
        is_general = isinstance(error, Unreachable) or error.status in (401, 403)
        self._streak = self._streak + 1 if is_general else 0
        if error.retry_after or isinstance(error, RateLimited | NoToken) or self._streak >= OUTAGE:
            retry = self._later(
                lti_outbox.contact(self._book, platform).retry, error, LONGEST_PAUSE
            )
            not_before = self._clock() + error.retry_after if error.retry_after else 0
            lti_outbox.change_contact(self._book, platform, retry=retry, not_before=not_before)
            raise _Paused

    def _later(self, retry: Retry, error: ServiceError, longest: float = LONGEST_WAIT) -> Retry:
        wait = min(2 ** min(retry.failures, 20), longest)
        return Retry(retry.failures + 1, self._clock() + wait, str(error))

    def _is_due(self, at: float | None, longest: float = LONGEST_WAIT) -> bool:
        """Sets the alarm for a time that is yet to come. One too far off is from a wrong clock."""
        if at is None:
            return False
        if 0 < at - self._clock() <= longest + 1:
            self._wake_at = min(self._wake_at, at)
            return False
        return True

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._clock(), UTC)


def try_now(book: Gradebook, platform: Platform, name: str, *, again: bool = False) -> None:
    """Ends every wait but one that the platform asked for. `again` resends what has arrived."""
    with transaction(book):
        contact = lti_outbox.contact(book, platform)
        retry, listing = (replace(each, at=0) for each in (contact.retry, contact.listing))
        lti_outbox.change_contact(book, platform, retry=retry, listing=listing)
        making = lti_outbox.progress(book, platform, name).making
        lti_outbox.change_progress(book, platform, name, making=replace(making, at=0))
        for column in lti_columns.of_assignment(lti_columns.known(book, platform), name):
            lti_outbox.hurry(book, platform, column.url, again=again)
