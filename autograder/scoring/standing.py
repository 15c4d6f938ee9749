"""Where one student stands in one assignment."""

from msgspec import field

from autograder.gradebook.marks import Mark
from autograder.model.points import number, signed
from autograder.model.records import Doubt, Record, Status, Why
from autograder.model.students import Entry


class Reason(Record, frozen=True, gc=False):
    """Why a grade is not final."""

    why: Why
    text: str  # for staff
    key: str = ""  # under which staff settle it. Empty where only marking or grading can
    question: str = ""


class Standing(Record, frozen=True, gc=False):
    """Only a graded student has scores. `total` is None until every written answer is marked."""

    entry: Entry
    status: Status
    auto_possible: float
    possible: float
    remarks: tuple[str, ...] = ()  # notes that the student may read
    staff_notes: tuple[str, ...] = ()
    run: int | None = None
    scores: dict[str, float | None] = field(default_factory=dict)  # by question; human over machine
    auto: float | None = None  # the machine's alone
    corrected: float | None = None  # the automatic questions, with staff's scores where given
    penalty: float | None = None
    so_far: float | None = None  # what the scores add up to, less the penalty, as adjusted
    total: float | None = None  # that, or else a higher total that was sent and still stands
    marks: dict[str, Mark] = field(default_factory=dict)
    flagged: tuple[str, ...] = ()  # questions whose answer changed under a mark
    doubts: tuple[Reason, ...] = ()  # each needs staff
    late: bool = False  # after any extension
    withheld: bool = False  # staff chose to send no grade
    dropped: float = 0  # points that went with a group's mark, where none has been saved since
    extension: str = ""  # one that staff gave on the page
    excused: bool = False  # there is then no total, and nothing is in doubt
    waived: float | None = None  # the late penalty that staff waived. None without a waiver
    adjustment: float = 0  # which staff added to the total
    given: float | None = None  # staff's score, where there is no gradable work
    voided: tuple[str, ...] = ()  # questions that count for nobody. Their scores are None
    gifted: tuple[str, ...] = ()  # questions whose points everyone gets
    slip_days: int = 0  # spent on this assignment
    slip_days_left: int | None = None  # after it. None where the course has none
    outdated: tuple[Doubt, ...] = ()  # about decisions that were made for other work

    @property
    def final(self) -> bool:
        """Whether there is a grade that may be sent."""
        return self.total is not None and not self.doubts and not self.withheld

    @property
    def earlier_stands(self) -> bool:
        """Whether the total is one that was sent, and not what the scores now add up to."""
        return self.total not in (None, self.so_far)

    @property
    def decided(self) -> tuple[str, ...]:
        """What staff decided about this total, in words for its student."""
        if self.excused:
            return ("Course staff excused you from this assignment, so it has no grade.",)
        if self.given is not None:
            return (f"Course staff gave you a score of {number(self.given)}.",)
        said = ["Course staff waived the late penalty."] * (self.waived is not None and self.late)
        if self.adjustment:
            least = ", and it cannot go below 0" * (not self.so_far)
            said.append(f"Course staff adjusted your total by {signed(self.adjustment)}{least}.")
        return tuple(said)

    @property
    def notes(self) -> tuple[str, ...]:
        """For staff, whose own notes may repeat a remark."""
        fresh = (r for r in self.remarks if not any(r in note for note in self.staff_notes))
        return (*fresh, *self.decided, *self.staff_notes)
