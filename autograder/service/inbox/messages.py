"""What the server and its queue's process say to each other."""

from autograder.model.records import Assignment, Record
from autograder.sandbox.start_options import Protection


class Start(Record, frozen=True):
    course: str
    out: str
    protection: Protection
    cores: int


class Offer(Record, frozen=True):
    """All that the pages need of one assignment."""

    assignment: Assignment
    others: tuple[Assignment, ...] = ()
    accepts_scripts: bool = False
    handout: bytes | None = None


class Offers(Record, frozen=True, tag=True):
    by_name: dict[str, Offer]


class Progress(Record, frozen=True, tag=True):
    running: int = 0  # notebooks
    ungraded: int = 0  # submissions that wait for the hidden checks
    problems: tuple[str, ...] = ()
