"""Work that may have been written with the hidden checks' feedback in hand."""

from collections.abc import Mapping, Sequence

from autograder.gradebook.readings import Reading
from autograder.model.late_policy import LatePolicy, local_time
from autograder.model.records import Assignment, Doubt, Question, Why
from autograder.model.students import UPLOAD, Entry, Student, Submission

DOUBT = Doubt(
    Why.SAW_FEEDBACK,
    "This was handed in after the student, or one of their group, had opened the released grade "
    "or report of another attempt.",
)


def owners(student: Student) -> tuple[str, ...]:
    return student.handed_in_as or (student.id,)


def doubts(
    entry: Entry, read: Mapping[str, Sequence[Reading]], policy: LatePolicy
) -> tuple[Doubt, ...]:
    """`read` is by the id that each piece of work was handed in under."""
    row, work = entry.submission_id, entry.submission
    if not (read and row and work):
        return ()
    own = (each for owner in owners(entry.student) for each in read.get(owner, ()))
    others = [each for each in own if each.submission != row]
    if not others:
        return ()
    time = _last_handed_in(work, policy)
    after = any(row > each.newest if time is None else time > each.at for each in others)
    return (DOUBT,) if after else ()


def shared_questions(one: Assignment, other: Assignment) -> list[Question]:
    """Those that both ask, as when one includes the other or both include a third."""
    asked = {(each.id, each.prompt, each.solution) for each in other.questions}
    return [
        each
        for each in one.questions
        if (each.prompt or each.solution) and (each.id, each.prompt, each.solution) in asked
    ]


def _last_handed_in(work: Submission, policy: LatePolicy) -> float | None:
    """Work that is uploaded again keeps its first time, but its sightings have the later ones."""
    times: list[float] = [s.order for s in work.sightings if s.place.startswith(f"{UPLOAD} ")]
    if work.time and (work.time.tzinfo or policy.timezone):
        times.append((work.time if work.time.tzinfo else local_time(policy, work.time)).timestamp())
    return max(times, default=None)
