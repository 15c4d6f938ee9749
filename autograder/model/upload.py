"""An upload to the course server, and the reasons for which one is refused."""

from datetime import datetime
from hashlib import sha256

from msgspec import msgpack

from autograder.model.records import Record, Run, Status
from autograder.model.students import Student


class Upload(Record, frozen=True):
    id: str  # the receipt
    account: int
    assignment: str
    student: Student  # as the account described them then
    arrived: datetime
    files: dict[str, str]  # each file's name, and the SHA-256 of its content
    size: int  # in bytes, of them all
    submission: int | None = None  # None until it is taken into the class
    blank: bool = False
    # Of the public checks alone, so its owner may see all of it. None while it is queued. If the
    # file cannot be graded, its notes say why. A held one is our fault, and is tried again.
    run: Run | None = None
    counts: bool = False  # whether it is the work that is graded. Only `attempts` sets it
    unpacked: int = 0  # the bytes that were taken out of its zips, and are stored as well
    repeat: bool = False  # whether its files are those of the student's upload before it

    @property
    def digest(self) -> str:
        """Of a single file, what `sha256sum` prints."""
        if len(self.files) == 1:
            return next(iter(self.files.values()))
        return sha256(msgpack.encode(sorted(self.files.items()))).hexdigest()

    @property
    def uses_an_attempt(self) -> bool:
        return self.may_be_graded and not self.repeat

    @property
    def may_be_graded(self) -> bool:
        return not self.run or self.run.status not in (Status.UNREADABLE, Status.WRONG_ASSIGNMENT)


class Refusal(Exception):
    """Nothing was stored. The message is for the student."""


class UnknownAssignment(Refusal):
    """There is none of that name, or it has not opened."""


class UploadsClosed(Refusal):
    pass


class NoAttemptsLeft(Refusal):
    pass


class NoFile(Refusal):
    pass


class TooLarge(Refusal):
    pass


class TooOften(Refusal):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"You have uploaded too often. Try again in {seconds} s.")
        self.seconds = seconds


class NotStored(Refusal):
    """The server's own fault, such as a full disk."""
