"""The plain data about a class: its students, what they hand in, and which submission counts."""

from datetime import datetime

from msgspec import field

from autograder.model.records import Doubt, Record, Status

UPLOAD = "upload"  # stands for the LMS, where work was given to `submit`


class DueDate(Record, frozen=True):
    """What a roster with a due date in each row says of one student."""

    own: datetime | None  # None where an override has taken the due date away
    usual: datetime | None  # what most of the class has
    unsure: bool = False  # a blank that may also mean an override of another date only


class Student(Record, frozen=True, gc=False):
    id: str
    name: str = ""
    # By kind: canvas, moodle, brightspace, sis, username, email, or id where the kind is unknown.
    ids: dict[str, str] = field(default_factory=dict)
    group: str = ""  # the roster's
    extension: str = ""  # the roster's: a date, or a length such as "2 days"
    handed_in: datetime | None = None  # the roster's, for downloads that carry no time
    notes: tuple[str, ...] = ()  # which attempt counts; not on the roster
    doubts: tuple[Doubt, ...] = ()  # about the work that counts for this student
    due: DueDate | None = None  # the roster's
    draft: bool | None = None  # whether Moodle's worksheet says so. None where none was given
    handed_in_as: tuple[str, ...] = ()  # the ids that their attempts bear, a group's among them
    which_attempt: str = ""  # the one of `notes` that says which attempt counts
    section: str = ""  # the roster's. Several are joined by `sections.joined`
    section_by_lti: bool = False  # no roster file gave it, so it follows the LMS
    chosen: bool = False  # whether staff chose the attempt that counts
    passed_over: bool = False  # whether they passed over a later one for it

    @property
    def email(self) -> str:
        return self.ids.get("email", "")


class Sighting(Record, frozen=True, gc=False):
    """One place where a submission was found. It lets an unchanged file go unread."""

    place: str
    stamp: str  # changes when any file there does
    order: int = 0  # the LMS's own sequence, where it has one
    batch: int = 0  # the call of `grade` that found it, counted from 1
    modified: float = 0  # when the newest file there was written, if known


class Submission(Record, frozen=True, gc=False):
    file_name: str
    source: str = ""  # staff only: where it was found
    lms: str = ""  # canvas, moodle, blackboard, brightspace, gradescope, nbgrader or UPLOAD
    lms_name: str = ""  # what the download called it, which feedback must repeat
    owner: Student | None = None  # as the download describes them
    time: datetime | None = None  # without a zone, it is in the late policy's
    late: bool | None = None  # the LMS's own verdict
    notes: tuple[str, ...] = ()  # which notebook was chosen, which files were left out
    problem: Status | None = None  # unreadable or wrong_assignment
    cause: str = ""  # a sentence that explains `problem`
    files: dict[str, str] = field(default_factory=dict)  # data and helpers: safe path to digest
    sightings: tuple[Sighting, ...] = ()
    basis: str = ""  # a digest of the assignments that `problem` was decided against
    doubts: tuple[Doubt, ...] = ()
    # Whether `files` has the attempt's other notebooks. Gradebook format 1 left them out.
    whole: bool = False
    partial: tuple[str, ...] = ()  # its notebooks' names, if the assignment has more than those
    digest: str = ""  # of the notebook. Work that an older version stored has none
    blank: bool = False  # whether its code answers nothing


class Entry(Record, frozen=True, gc=False):
    student: Student
    submission_id: int | None = None
    submission: Submission | None = None


class Stray(Record, frozen=True):
    """A file that belongs to no student, or that was refused."""

    path: str
    reason: str
