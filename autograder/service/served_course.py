"""A course as the server's pages use it: its assignments, and the uploads for them."""

import math
import re
import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from autograder.gradebook import people, spool, uploads
from autograder.gradebook.accounts import Account
from autograder.gradebook.database import Gradebook, open_gradebook
from autograder.intake import drops
from autograder.intake.uploads import entry_of, plain_name
from autograder.model import upload as refusals
from autograder.model.limits import MAX_FILE_BYTES, MAX_FILES, MB
from autograder.model.records import Assignment
from autograder.model.students import Entry
from autograder.model.upload import Upload
from autograder.sandbox.host import protection
from autograder.scoring.schedule import Closed, Timetable
from autograder.service.inbox import examine
from autograder.service.inbox.handle import QueueHandle
from autograder.service.inbox.messages import Offer, Start
from autograder.service.workers.capacity import default_size

MAX_UPLOAD_BYTES = MAX_FILE_BYTES
MAX_STORED_BYTES = 500 * MB  # of one student's uploads for one assignment
MOST_IN_A_MINUTE = 12
RECEIPT = re.compile(r"[0-9a-f]{16}")
NOT_STORED = (
    "The server could not store your upload, so it is not handed in. That is not your fault. "
    "Try again soon, and tell the course's staff."
)


class Queue(NamedTuple):
    waiting: int  # uploads without a public result
    oldest: datetime | None  # when the first of those arrived
    running: int  # notebooks
    ungraded: int  # submissions that wait for the hidden checks


def entry_of_account(book: Gradebook, account: Account, name: str) -> Entry | None:
    """The account's student in an assignment, where a download may have given them another id."""
    return entry_of(book, name, account.student) if account.student else None


def is_dropped(book: Gradebook, account: Account, name: str, entry: Entry | None) -> bool:
    """`entry` is the account's in that assignment, if it has one yet."""
    if entry:
        return people.entry(book, name, entry.student.id) is None
    return bool(account.student and drops.by_staff_among(book, [account.student]))


class ServedCourse:
    """Any thread may call it. It waits for no transaction but a commit, and for no worker."""

    def __init__(self, course: Path, out: Path, *, jobs: int | None = None) -> None:
        """Raises Problem if there is no sandbox. Only one at a time may use an output folder."""
        self.course, self.out = course.resolve(), out.resolve()
        sandbox = protection.choose(optional=False)
        with open_gradebook(self.out, create=True):
            spool.prepare(self.out)
        self._locks = defaultdict[int, threading.Lock](threading.Lock)
        self._recent = defaultdict[int, deque[float]](lambda: deque(maxlen=MOST_IN_A_MINUTE))
        self._store_fault = ""
        start = Start(str(self.course), str(self.out), sandbox, jobs or default_size())
        self._queue = QueueHandle(start)

    def assignments(self) -> dict[str, Assignment]:
        """By name, those that have not opened too. They hold solutions."""
        return {name: offer.assignment for name, offer in sorted(self._queue.offers.items())}

    def handout(self, name: str) -> bytes | None:
        """The zip. The caller checks that the assignment is open."""
        offer = self._queue.offers.get(name)
        return offer.handout if offer else None

    def receive(
        self,
        account: Account,
        name: str,
        files: Mapping[str, bytes],
        arrived: datetime | None = None,
    ) -> Upload:
        """Returns once the files are on disk. Raises a `Refusal`, and then keeps nothing."""
        arrived, offer = arrived or datetime.now(UTC), self._queue.offers.get(name)
        if not (offer and account.student and offer.assignment.schedule.is_open(arrived)):
            raise refusals.UnknownAssignment("There is no open assignment of that name.")
        named = {plain_name(path): content for path, content in files.items()}
        size = sum(map(len, named.values()))
        if not named:
            raise refusals.NoFile("Choose a file to upload.")
        if size > MAX_UPLOAD_BYTES or len(named) > MAX_FILES:
            limit = f"{MAX_UPLOAD_BYTES // MB} MB and {MAX_FILES} files"
            raise refusals.TooLarge(f"An upload may have at most {limit}.")
        digests = {path: sha256(content).hexdigest() for path, content in named.items()}
        receipt = secrets.token_hex(8)
        upload = Upload(receipt, account.id, name, account.student, arrived, digests, size)
        with self._locks[account.id]:
            recent, now = self._recent[account.id], time.monotonic()
            if len(recent) == MOST_IN_A_MINUTE and now < recent[0] + 60:
                raise refusals.TooOften(math.ceil(recent[0] + 60 - now))
            earlier = self._refuse_past_limits(account, offer, upload)
            upload = replace(upload, repeat=bool(earlier) and earlier[-1].files == digests)
            try:
                spool.put(self.out, upload, named)
            except OSError as error:
                self._store_fault = f"Uploads are refused, as they cannot be stored: {error}"
                raise refusals.NotStored(NOT_STORED) from error
            self._store_fault = ""
            recent.append(now)
        self._queue.wake()
        return upload

    def upload(self, upload_id: str) -> Upload | None:
        """Anyone's: the caller checks whose it is."""
        if not RECEIPT.fullmatch(upload_id):
            return None
        spooled = next(spool.read(self.out, upload_id=upload_id), None)
        with open_gradebook(self.out) as book:
            waiting = uploads.with_present_account(book, spooled.upload) if spooled else None
            return uploads.get(book, upload_id) or waiting

    def files(self, upload: Upload) -> dict[str, bytes]:
        if spooled := next(spool.read(self.out, upload_id=upload.id), None):
            return spooled.files
        with open_gradebook(self.out) as book:
            return uploads.files(book, upload)

    def attempts(self, account: Account, name: str) -> list[Upload]:
        """Oldest first. None counts if the work that is graded came from an LMS."""
        with open_gradebook(self.out) as book:
            found = self._uploads(book, account, name)
            entry = entry_of_account(book, account, name) if found else None
        row = entry.submission_id if entry else None
        graded = [each for each in found if row and each.submission == row and each.may_be_graded]
        return [replace(each, counts=True) if each in graded[-1:] else each for each in found]

    def queue(self) -> Queue:
        spooled, progress = spool.count(self.out), self._queue.progress
        with open_gradebook(self.out) as book:
            waiting = uploads.unfinished(book)
        oldest = datetime.fromtimestamp(waiting[0].arrived, UTC) if waiting else None
        return Queue(spooled + len(waiting), oldest, progress.running, progress.ungraded)

    def problems(self) -> list[str]:
        """For staff only, as they may quote a hidden check."""
        return list(filter(None, (self._store_fault, *self._queue.progress.problems)))

    def close(self) -> None:
        """What is still queued is taken up by the next server."""
        self._queue.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _uploads(self, book: Gradebook, account: Account, name: str) -> list[Upload]:
        found = {
            upload.id: replace(upload, account=account.id)
            for number in (account.id, *account.replaces)
            for upload, _ in spool.read(self.out, account=number)
            if upload.assignment == name
        }
        found |= {each.id: each for each in uploads.of_account(book, account.id, name)}
        return sorted(found.values(), key=lambda each: each.arrived)

    def _refuse_past_limits(self, account: Account, offer: Offer, upload: Upload) -> list[Upload]:
        """Gives the student's earlier uploads."""
        with open_gradebook(self.out) as book:
            earlier = self._uploads(book, account, upload.assignment)
            entry = entry_of_account(book, account, upload.assignment)
            timetable = Timetable.load(book, offer.assignment)
            if is_dropped(book, account, upload.assignment, entry):
                raise refusals.UploadsClosed(Closed.DROPPED.value)
        student = entry.student if entry else upload.student
        used = [each for each in earlier if each.uses_an_attempt]
        if timetable.why_no_upload(student, upload.arrived, len(used)) == Closed.NO_ATTEMPTS:
            used = [each for each in used if each.submission or self._can_be_graded(offer, each)]
        if why := timetable.why_no_upload(student, upload.arrived, len(used)):
            is_cap = why == Closed.NO_ATTEMPTS
            raise (refusals.NoAttemptsLeft if is_cap else refusals.UploadsClosed)(why.value)
        if upload.size + sum(each.size + each.unpacked for each in earlier) > MAX_STORED_BYTES:
            raise refusals.TooLarge(
                f"Your uploads for one assignment may have {MAX_STORED_BYTES // MB} MB in all, "
                "counting what their zips hold. "
                "Clear the notebook's outputs, and leave out the data that you were given."
            )
        return earlier

    def _can_be_graded(self, offer: Offer, upload: Upload) -> bool:
        """For an upload that the queue has not looked at yet. A heavy one is taken on trust."""
        try:
            return not examine.quickly(offer, self.files(upload)).problem
        except examine.Heavy:
            return True
