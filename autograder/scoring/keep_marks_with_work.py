"""Keeps marks with the work they were given for, when its question, student or attempt changes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from autograder.gradebook import changes, marks, runs, score_log, sent, stored_answers
from autograder.gradebook.changes import Edit
from autograder.gradebook.database import Gradebook
from autograder.gradebook.marks import UNMARKED, Mark
from autograder.model.errors import Problem
from autograder.model.records import Assignment, Question

AUTHOR = "autograder"
LIKENESSES: tuple[Callable[[Question], object], ...] = (
    lambda question: question.defines,
    lambda question: question.solution,
    lambda question: question.title,
)


def follow_renames(book: Gradebook, old: Assignment, new: Assignment) -> None:
    """Where it is not certain which question took over, the marks wait for staff."""
    gone = [q for q in old.questions if q.id not in {each.id for each in new.questions}]
    added = [q for q in new.questions if q.id not in {each.id for each in old.questions}]
    for question in gone:
        for trait in LIKENESSES:
            before, after = (
                [q for q in side if trait(q) == trait(question) and _same_part(q, question)]
                for side in (gone, added)
            )
            if trait(question) and len(before) == len(after) == 1:
                try:
                    edit = move_marks(book, new, question.id, after[0])
                except Problem:
                    break
                changes.apply(book, new, edit, AUTHOR, "The question was renamed")
                break


def _same_part(one: Question, other: Question) -> bool:
    """A question's checks and its hand-marked part are alike in all else."""
    return bool(one.part_of) == bool(other.part_of)


def drop_marks(book: Gradebook, assignment: Assignment, question: str) -> Edit:
    given = marks.of_question(book, assignment.name, question)
    pairs = {student: (mark, UNMARKED) for student, mark in given.items() if mark != UNMARKED}
    return Edit(question, f"Dropped the marks of {question}", pairs)


def move_marks(book: Gradebook, assignment: Assignment, source: str, target: Question) -> Edit:
    """The rubric goes along, as marks name its items by their place."""
    dropped = drop_marks(book, assignment, source)
    there = marks.of_question(book, assignment.name, target.id)
    if any(mark.basis is not None for mark in there.values()):
        raise Problem(f"“{target.title}” has marks of its own, which these would mix with.")
    rubric = marks.stored_rubrics(book, assignment.name).get(source)
    if not (dropped.marks or rubric) or (rubric and not target.manual):
        raise Problem(f"{source} has no marks that fit “{target.title}”.")
    return Edit(
        target.id,
        f"Moved the marks of {source} here",
        {s: (there.get(s, UNMARKED), mark) for s, (mark, _) in dropped.marks.items()},
        None if rubric is None else (marks.rubrics(book, assignment)[target.id], rubric),
        also=dropped,
    )


def follow_work(
    book: Gradebook, name: str, before: Mapping[str, str | None], after: Mapping[str, str | None]
) -> None:
    """A roster may credit marked work to others, as a group's to its members.

    Both mappings give, for each student, the id under which their work was handed in.
    """
    moved = [student for student in {*before, *after} if before.get(student) != after.get(student)]
    if not moved:
        return
    marked = marks.load(book, name)
    holders = defaultdict(list)
    for student, owner in before.items():
        if owner is not None:
            holders[owner].append(marked.get(student, {}))
    taken_over = {after.get(student) for student in moved} - {None}
    # These ids stood for a group, so the totals on record under them are not their bearers'.
    groups = [student for student in moved if before.get(student) == student in taken_over]
    last = score_log.last(book, name, groups)
    score_log.forget(book, name, groups)
    sent.forget(book, name, groups)
    known = score_log.last(book, name, moved)
    heirs = {s: last[owner] for s in moved if (owner := after.get(s) or "") in last}
    score_log.remember(book, name, heirs | known)
    for student in moved:
        # An id may now mean another person: in Moodle, a group's number is also a participant's.
        own = {} if before.get(student) in taken_over else marked.get(student, {})
        given = {
            question: mark
            for question, mark in _shared(holders[after.get(student) or ""]).items()
            if question not in own or own[question].basis != mark.basis
        }
        if (own | given) != marked.get(student, {}):
            marks.store(book, name, {student: own | given})


def follow_attempt(
    book: Gradebook, name: str, student: str, submission: int, *, is_chosen: bool
) -> None:
    """Gives the student the marks that this attempt had, now that it counts in another's place.

    Where staff chose it, marks for other answers are put away: the history holds them until their
    attempt counts again. Any other such mark stays, and is flagged as changed.
    """
    bases = [summary.bases() for summary, _ in runs.of_submission(book, submission)]
    if not bases:
        return
    given = _marks_given(book, name, student)
    own = marks.load(book, name, [student]).get(student, {})
    new = dict(own)
    for question in {*own, *(question for question, _ in given)}:
        mark = own.get(question, UNMARKED)
        keys = [(question, each.get(question, stored_answers.NO_ANSWER.basis)) for each in bases]
        if (question, mark.basis) in keys:
            continue
        if earlier := next((given[key] for key in keys if key in given), None):
            new[question] = earlier
        elif is_chosen and question in bases[0] and given.get((question, mark.basis)) == mark:
            del new[question]
    if new != own:
        marks.store(book, name, {student: new})


def _marks_given(book: Gradebook, name: str, student: str) -> dict[tuple[str, int | None], Mark]:
    """By question and basis, the last mark for each answer, unless it was taken back."""
    given: dict[tuple[str, int | None], Mark] = {}
    for change, edit in changes.of_student(book, name, student):
        for part in (edit, edit.also):
            if part and student in part.marks:
                before, after = part.marks[student]
                if change.is_undo or after.basis is None:
                    given.pop((part.question, before.basis), None)
                elif before.basis is not None:
                    given[part.question, before.basis] = before
                if after.basis is not None:
                    given[part.question, after.basis] = after
    return given


def _shared(members: Sequence[Mapping[str, Mark]]) -> dict[str, Mark]:
    """The marks of a piece of work, without those that one of its authors got apart."""
    shared = {}
    for question in {question for own in members for question in own}:
        given = [own.get(question, UNMARKED) for own in members]
        together = [mark for mark in given if not mark.group] or given
        if together[0] != UNMARKED and len({mark.decision for mark in together}) == 1:
            shared[question] = together[0]
    return dict(sorted(shared.items()))
