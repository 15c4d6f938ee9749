"""The queue. What is left to do is read from the gradebook, so a restart loses nothing."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from msgspec.structs import replace

from autograder.gradebook import accounts, assignments, runs, settings, uploads
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.intake import course_roster
from autograder.model.errors import Problem
from autograder.reports.publish import Publication, catch_up
from autograder.scoring import ledger, schedule
from autograder.service import grading_lock
from autograder.service.inbox import examine, stages
from autograder.service.inbox.editions import EMPTY_JOB, Edition, Editions
from autograder.service.inbox.lane import Grade, Lane, Task
from autograder.service.inbox.messages import Progress, Start
from autograder.service.inbox.setbacks import Setbacks
from autograder.service.open_assignment import OpenAssignment
from autograder.service.workers.worker_config import WorkerConfig

MOST_WARM = 6  # public workers that stay ready
RUSH = 5  # ungraded submissions, from which other assignments give up their warm workers
PUBLIC_PATIENCE, FULL_PATIENCE = 2, 15  # seconds
TAKING_IN_SECONDS = 0.1  # at a stretch, before free workers are looked for
CLASS_FILES_SHARE = 0.05  # of the time, as writing them takes longer in a larger class
# Making a class anew keeps saves waiting. Where that takes more seconds than this, a crowd of first
# launches is followed in rounds, which get this share of the time.
SLOW_ROSTER, ROSTER_SHARE = 0.1, 0.2
WITHHELD = (
    "The checks of {0} have changed since its grades were released. Those stand, and the edit "
    "waits until you undo it or run `autograder grade {0}`."
)


class _Released(Exception):
    """An editor saves by itself, so only `grade` may move grades that students have seen."""


@dataclass
class _Served:
    edition: Edition
    opened: OpenAssignment
    public: WorkerConfig | None
    revision: str | None = None  # of the accounts, when the roster was last looked at
    roster: object = None  # that the class was made from
    rests_until: float = 0  # before which the class is not made again
    is_warm: bool = False


class Dispatcher:
    """One thread calls `step`, again and again."""

    def __init__(self, start: Start, editions: Editions, wake: Callable[[], None]) -> None:
        self._start, self._out, self._editions, self._wake = start, Path(start.out), editions, wake
        self._public = Lane(start.cores, start.cores, MOST_WARM, PUBLIC_PATIENCE, wake)
        self._full = Lane(start.cores, 1, 0, FULL_PATIENCE, wake)
        self._served: dict[str, _Served] = {}
        self._withheld: dict[str, object] = {}  # the edition and stored checks that differ
        self._setbacks, self._held = Setbacks(), Setbacks()  # the second is by submission
        self._changed = SimpleQueue[tuple[str, str]]()  # assignments and students
        self._apart = ThreadPoolExecutor(1)  # for heavy uploads, one of each student at a time
        self._senders_apart: set[int] = set()  # accounts
        self._class_files_at = 0.0
        self._unwritten: set[str] = set()  # assignments whose reports are to catch up
        self._ungraded = self._backlog = 0  # the second leaves out what is held
        self._cold: list[str] = []  # assignments whose idle workers are to end

    def step(self, book: Gradebook) -> None:
        self._attempt("spool", "Uploads wait in the spool", stages.empty_spool, book, self._out)
        self._attempt("queue", "The queue cannot go on", self._advance, book)

    def progress(self) -> Progress:
        problems = (*self._editions.problems.values(), *self._setbacks.texts(), *self._held.texts())
        problems += tuple(map(WITHHELD.format, self._withheld.keys() & self._editions.current))
        return Progress(self._public.running + self._full.running, self._ungraded, problems)

    def _attempt(self, key: Hashable, what: str, do: Callable[..., object], *given: object) -> None:
        if self._setbacks.is_due(key):
            with self._setbacks.guard(key, what):
                do(*given)

    def _advance(self, book: Gradebook) -> None:
        current = self._editions.current
        self._served = {name: each for name, each in self._served.items() if name in current}
        for name, edition in current.items():
            key = "open", name, edition.stamp
            self._attempt(key, f"Uploads for {name} wait", self._open, book, name, edition)
        self._take_in(book)
        self._public.fill(partial(self._public_tasks, book))
        self._full.fill(partial(self._full_tasks, book), lent=self._public.busy)
        while self._cold:
            self._public.end_idle(name := self._cold.pop())
            self._full.end_idle(name)
        if time.monotonic() >= self._class_files_at:
            self._attempt("files", "The class's files wait", self._write_class_files, book)

    def _open(self, book: Gradebook, name: str, edition: Edition) -> None:
        """Follows edits to the course, new accounts, and a `grade` with other settings."""
        served, revision = self._served.get(name), settings.get(book, accounts.REVISION)
        if served and grading_lock.batch_is_running(self._out, name):
            return
        if served and served.edition.loaded == edition.loaded:
            is_same = served.edition.offer.others == edition.offer.others
            served.edition = edition if is_same else served.edition
        stored = assignments.fingerprint(book, name)
        if not served or served.edition is not edition or stored != served.opened.prints:
            if self._withheld.get(name) != (edition.stamp, stored):
                try:
                    served = self._served[name] = self._serve(book, name, edition)
                except _Released:
                    self._withheld[name] = edition.stamp, stored
                else:
                    self._withheld.pop(name, None)
                    self._setbacks.forget_all()
                    self._held.forget_all()
        else:
            self._withheld.pop(name, None)
        if not served or (name in self._withheld and stored != served.opened.prints):
            self._served.pop(name, None)  # no run of its checks would count
            return
        if served.revision != revision and time.monotonic() >= served.rests_until:
            self._follow_roster(book, name, served)
            served.revision = revision
        if name in self._unwritten and self._setbacks.is_due(("reports", name)):
            self._unwritten.discard(name)
            threading.Thread(target=self._write_reports, args=(name,), daemon=True).start()

    def _follow_roster(self, book: Gradebook, name: str, served: _Served) -> None:
        began = time.thread_time()
        if served.roster == (roster := course_roster.sources(book)):
            return
        served.opened.take_in(book, name)
        ledger.note_moves(book, name)
        self._unwritten.add(name)
        if served.roster is not None and (spent := time.thread_time() - began) > SLOW_ROSTER:
            served.rests_until = time.monotonic() + spent * len(self._served) / ROSTER_SHARE
        served.roster = roster

    def _serve(self, book: Gradebook, name: str, edition: Edition) -> _Served:
        """Raises _Released, and changes nothing, where that would regrade released work."""
        course, now = Path(self._start.course), datetime.now(UTC)
        with transaction(book):
            stored = assignments.fingerprint(book, name)
            versions = (
                (assignments.as_given(book, name), edition.offer.assignment) if stored else ()
            )
            is_settled = any(schedule.is_released(book, each, now) for each in versions) and any(
                is_graded for _, _, is_graded in runs.ungraded_first(book, name)
            )
            opened = OpenAssignment(
                book,
                course,
                self._out,
                edition.loaded,
                self._start.protection,
                (course, self._out),
                known_others=edition.offer.others,
            )
            if stored and is_settled and opened.prints.checks != stored.checks:
                raise _Released
        public = edition.public and replace(edition.public, limits=opened.loaded.limits)
        return _Served(edition, opened, self._editions.worker_config(public) if public else None)

    def _write_reports(self, name: str) -> None:
        """On a thread of its own, as a whole class's take long."""
        what = f"The reports of {name} are not all written. `autograder grade {name}` writes them"
        with self._setbacks.guard(("reports", name), what), open_gradebook(self._out) as book:
            catch_up(book, self._out, name)
            return
        self._unwritten.add(name)  # the guard has noted why, and when to try again

    def _take_in(self, book: Gradebook) -> None:
        """One upload of each student at a time, so that a student's are taken in order."""
        deadline, seen = time.monotonic() + TAKING_IN_SECONDS, set()
        apart = self._senders_apart.copy()  # first, as one may be taken in meanwhile
        for each in uploads.unfinished(book):
            if each.submission or not (served := self._served.get(each.assignment)):
                continue
            if each.account in apart or not self._setbacks.is_due(("take in", each.id)):
                continue
            if each.account in seen or time.monotonic() > deadline:
                self._wake()
                continue
            seen.add(each.account)
            try:
                self._take_one(book, served.opened, each.id, examine.quickly)
            except examine.Heavy:
                self._senders_apart.add(each.account)
                self._apart.submit(self._take_heavy, served.opened, each)

    def _take_one(
        self, book: Gradebook, opened: OpenAssignment, upload_id: str, how: examine.Examine
    ) -> None:
        what = f"An upload for {opened.name} is kept, but waits"
        with self._setbacks.guard(("take in", upload_id), what):
            self._changed.put((opened.name, stages.take_into_class(book, opened, upload_id, how)))

    def _take_heavy(self, opened: OpenAssignment, upload: uploads.Unfinished) -> None:
        try:
            with open_gradebook(self._out) as book:
                self._take_one(book, opened, upload.id, examine.apart)
        finally:
            self._senders_apart.discard(upload.account)
            self._wake()

    def _public_tasks(self, book: Gradebook) -> Iterator[Task]:
        for each in uploads.unfinished(book):
            served, key = self._served.get(each.assignment), ("public", each.id)
            if not (served and each.submission and self._setbacks.is_due(key)):
                continue
            work = partial(self._check, served, each.id)
            yield Task(each.account, each.arrived, served.public or served.opened.config, work)
        if self._backlog or all(each.is_warm or not each.public for each in self._served.values()):
            return
        now = datetime.now(UTC)
        in_use = [
            (each, each.public)
            for each in self._served.values()
            if each.public
            and schedule.is_open(each.opened.loaded.assignment, now)
            and not schedule.is_released(book, each.opened.loaded.assignment, now)
        ]
        for served, config in in_use[:MOST_WARM]:
            if not served.is_warm:
                yield Task(config.name, time.time(), config, partial(_warm, served))

    def _check(self, served: _Served, upload_id: str, grade: Grade) -> None:
        public, what = served.public, f"The public checks of {served.opened.name} did not run"
        shown = {q.id for q in public.loaded.assignment.questions} if public else set()
        with self._setbacks.guard(("public", upload_id), what):
            stages.check_in_public(served.opened, shown, upload_id, grade if public else None)

    def _full_tasks(self, book: Gradebook) -> Iterator[Task]:
        """The public run goes first, and work that a `grade` is busy with is left to it."""
        unchecked = {each.submission for each in uploads.unfinished(book) if not each.is_held}
        for name, pending in self._pending(book).items():
            if not pending or grading_lock.batch_is_running(self._out, name):
                continue
            opened, senders = self._served[name].opened, uploads.accounts_by_submission(book, name)
            for submission in filter(self._held.is_due, pending - unchecked):
                owner = senders.get(submission, (name, submission))
                work = partial(self._grade, opened, submission)
                yield Task(owner, submission, opened.config, work)

    def _pending(self, book: Gradebook) -> dict[str, set[int]]:
        found = {name: set(runs.pending(book, name)) for name in self._served}
        for name, pending in found.items():
            pending -= runs.awaiting_regrade(book, name) if pending else set()
        self._ungraded = sum(map(len, found.values()))
        self._backlog = sum(self._held.is_due(s) for pending in found.values() for s in pending)
        for name, served in self._served.items():
            if self._backlog >= RUSH and served.is_warm and not found[name]:
                served.is_warm = False
                self._cold.append(name)
        self._held.keep_only(set[int]().union(*found.values()))
        return found

    def _grade(self, opened: OpenAssignment, submission: int, grade: Grade) -> None:
        with self._held.guard(submission, f"Work for {opened.name} is held"):
            for student in stages.grade_in_full(opened, submission, grade):
                self._changed.put((opened.name, student))

    def _write_class_files(self, book: Gradebook) -> None:
        began, changed = time.monotonic(), defaultdict[str, set[str]](set)
        while not self._changed.empty():
            name, student = self._changed.get()
            changed[name].add(student)
        try:
            for name, students in changed.items():
                with transaction(book):
                    ledger.note_moves(book, name, sorted(students - {""}))
                    files = Publication.of_changes(book, self._out, name, sorted(students - {""}))
                files.write()
        except Exception:
            for name, students in changed.items():
                for student in students:
                    self._changed.put((name, student))
            raise
        if changed:
            self._pending(book)
        self._class_files_at = began + (time.monotonic() - began) / CLASS_FILES_SHARE


def _warm(served: _Served, grade: Grade) -> None:
    served.is_warm = True
    with suppress(Problem, OSError):  # the first upload will meet the same fault, and tell it
        grade(EMPTY_JOB)
