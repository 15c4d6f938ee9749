"""The one place where a student's score is worked out, for every output."""

from collections.abc import Mapping, Sequence
from math import fsum
from operator import countOf

from msgspec.structs import replace

from autograder.formats.otter.scaling import scaled
from autograder.gradebook import (
    assignments,
    decisions,
    found_questions,
    marks,
    people,
    readings,
    runs,
    sent,
    settled_doubts,
    stored_answers,
)
from autograder.gradebook.database import Gradebook
from autograder.gradebook.marks import Mark, Rubric
from autograder.model import late_policy
from autograder.model.answer_groups import BLANK
from autograder.model.points import DIGITS
from autograder.model.records import (
    Assignment,
    Doubt,
    Question,
    Ruling,
    Status,
    Why,
    points_possible,
)
from autograder.model.students import Entry
from autograder.scoring import finality, late_penalty, seen_feedback, slip_days
from autograder.scoring.decided_totals import Decided
from autograder.scoring.standing import Standing

NOT_GRADED_YET = "Not graded with the current checks yet."
OTTER_BLOCK = "<!-- BEGIN QUESTION -->"  # opens a written question that an otter zip does not list
ABOUT_LOST_POINTS = (Why.PASSED_OVER, Why.MISPLACED, Why.FILE_REPLACED)


def standings(
    book: Gradebook, assignment_name: str, students: Sequence[str] | None = None
) -> list[Standing]:
    """The class in order of id, or only these students."""
    assignment = assignments.load(book, assignment_name)
    extensions = decisions.load(book, assignment_name, decisions.Kind.EXTENSION, students)
    scorer = _Scorer(assignment, marks.rubrics(book, assignment), extensions)
    slips = slip_days.at(book, assignment_name, students)
    scorer.waivers = decisions.load(book, assignment_name, decisions.Kind.WAIVED, students)
    decided = Decided.load(book, assignment_name, students)
    scorer.excused = set(decided.excused)
    summaries = runs.summaries(book, assignment_name, students)
    marked = marks.load(book, assignment_name, students)
    if students is None:
        entries = people.entries(book, assignment_name)
    else:
        entries = people.entries_of(book, assignment_name, students)
    totals_sent = sent.load(book, assignment_name, students)
    settled = settled_doubts.load(book, assignment_name, students)
    owners = [owner for entry in entries for owner in seen_feedback.owners(entry.student)]
    read = readings.load(book, assignment_name, None if students is None else owners)
    written = found_questions.load(book, assignment_name)
    unpriced = [each for each in written if each.points is None]
    unread = set()
    if any(each.points for each in written):
        unread = runs.of_first_format(book, assignment_name, students)
    elif not any(question.manual or question.defines for question in assignment.questions):
        unread = runs.of_first_format(book, assignment_name, students, holding=OTTER_BLOCK)

    def standing(entry: Entry) -> Standing:
        student = entry.student.id
        found = summaries.get(student)
        held = found[1].bases() if found and unpriced else {}
        of_run = scorer.doubts_of(found[1]) if found else ()
        slip = slips.get(student)
        if slip and slip.unsure:
            of_run = (*of_run, slip_days.NAMESAKE)
        evidence = finality.Evidence(
            (*of_run, *seen_feedback.doubts(entry, read, scorer.policy)),
            [each.question for each in unpriced if each.only_in is None or each.id in held],
            student in unread,
            totals_sent.get(student),
            settled.get(student, {}),
        )
        scored = scorer.standing(entry, found, marked.get(student, {}), slip.spent if slip else 0)
        if slip:
            scored = replace(scored, slip_days=slip.spent, slip_days_left=slip.left)
        return finality.decide(decided.applied(scored), evidence)

    return list(map(standing, entries))


def possible(assignment: Assignment) -> float:
    """What a total is out of."""
    return scaled(assignment, points_possible(assignment.questions))


def earned(assignment: Assignment, scores: Mapping[str, float | None]) -> float:
    """What these scores come to, before any penalty or adjustment."""
    return scaled(assignment, fsum(filter(None, scores.values())))


def human_score(question: Question, rubric: Rubric, mark: Mark) -> float | None:
    if mark.score is not None:
        points = mark.score
    elif mark.items is not None and question.manual:
        points = fsum(item.points for place, item in enumerate(rubric) if place in mark.items)
    else:
        return None
    return round(max(0.0, min(points, question.points)), 9)


class _Scorer:
    """Holds what is the same for the whole class."""

    def __init__(
        self, assignment: Assignment, rubrics: dict[str, Rubric], extensions: dict[str, str]
    ) -> None:
        self.extensions = extensions
        self.assignment = assignment
        self.rubrics = rubrics
        self.questions = {question.id: question for question in assignment.questions}
        self.unscored: dict[str, float | None] = dict.fromkeys(self.questions)
        self.policy = late_policy.read_policy(assignment.late)
        self.human_scores: dict[tuple[object, ...], float | None] = {}
        automatic = points_possible(q for q in assignment.questions if not q.manual)
        self.auto_possible = scaled(assignment, automatic, auto_only=True)
        self.possible = possible(assignment)
        self.optional = [q.id for q in assignment.questions if q.manual and q.extra_credit]
        self.waivers: dict[str, str] = {}
        self.excused: set[str] = set()
        self.voided = tuple(q.id for q in assignment.questions if q.is_void)
        gifts = {q.id: q.points for q in assignment.questions if q.ruling == Ruling.GIFT}
        self.gifted = tuple(gifts)
        self.ruled: dict[str, float | None] = {**dict.fromkeys(self.voided), **gifts}

    def doubts_of(self, summary: runs.Summary) -> Sequence[Doubt]:
        """Points that were lost only in voided or given questions are no longer in doubt."""
        if not (self.ruled and summary.doubts):
            return summary.doubts
        lost = {
            question.id
            for question in self.assignment.questions
            if summary.scores.get(question.id, question.points) < question.points - 1e-6
        }
        moot = ABOUT_LOST_POINTS if lost and lost <= self.ruled.keys() else ()
        return [doubt for doubt in summary.doubts if doubt.why not in moot]

    def standing(
        self,
        entry: Entry,
        found: tuple[int, runs.Summary] | None,
        own: dict[str, Mark],
        slipped: int,
    ) -> Standing:
        submission = entry.submission
        if submission is None:
            return self._ungraded(entry, Status.MISSING, entry.student.notes)
        if submission.problem:
            return self._ungraded(entry, submission.problem, (submission.cause, *submission.notes))
        if found is None:
            return self._ungraded(entry, Status.HELD, submission.notes, NOT_GRADED_YET)
        run, summary = found
        remarks = submission.notes + summary.notes
        if summary.status != Status.GRADED:
            return self._ungraded(entry, summary.status, remarks, summary.staff, run)

        scores = self.unscored | summary.scores
        if self.optional:  # extra credit that was left blank needs no mark
            groups = summary.groups()
            scores |= {each: 0 for each in self.optional if groups.get(each, BLANK) == BLANK}
        overridden, flagged, dropped = [], [], []
        bases = summary.bases() if own else {}
        for question, mark in own.items():
            if question not in self.questions or question in self.ruled:
                continue
            if mark.basis is not None and mark.basis != bases.get(
                question, stored_answers.NO_ANSWER.basis
            ):
                flagged.append(question)
            if mark.had is not None and question in summary.scores:
                dropped.append(max(0, mark.had - summary.scores[question]))
            if mark.score is not None or mark.items is not None:
                score = self._human_score(question, mark)
                if score is not None:
                    scores[question] = score
                    if question in summary.scores:
                        overridden.append(question)

        machine = summary.scores
        if self.ruled:
            scores |= self.ruled
            machine = {q: score for q, score in machine.items() if q not in self.voided}

        points = earned(self.assignment, scores)
        extension = self.extensions.get(entry.student.id, "")
        penalty, why, late = late_penalty.penalty(
            self.policy, entry.student, submission, points, self.possible, extension, slipped
        )
        waived = None
        if entry.student.id in self.waivers:
            waived, penalty, why = penalty, 0, "" if late else why
        if entry.student.id in self.excused:
            why = ""  # there is no total to take a penalty from
        at_stake = 0.0
        if dropped:
            at_stake = scaled(self.assignment, fsum(filter(None, (*scores.values(), *dropped))))
            at_stake -= points
        staff_notes = []
        if overridden:
            staff_notes.append(f"Score set by staff: {', '.join(overridden)}.")
        so_far = max(0.0, round(points - penalty, DIGITS))
        corrected = fsum(scores[question] or 0 for question in summary.scores)
        return Standing(
            entry,
            Status.GRADED,
            self.auto_possible,
            self.possible,
            (*remarks, why) if why else remarks,
            tuple(staff_notes),
            run,
            scores,
            scaled(self.assignment, fsum(machine.values()), auto_only=True),
            scaled(self.assignment, corrected, auto_only=True),
            penalty,
            so_far,
            so_far if countOf(scores.values(), None) == len(self.voided) else None,
            own,
            tuple(flagged),
            dropped=at_stake,
            late=late,
            extension=extension,
            waived=waived,
            voided=self.voided,
            gifted=self.gifted,
        )

    def _human_score(self, question: str, mark: Mark) -> float | None:
        key = (question, mark.score, mark.items)
        if key not in self.human_scores:
            rubric = self.rubrics.get(question, ())
            self.human_scores[key] = human_score(self.questions[question], rubric, mark)
        return self.human_scores[key]

    def _ungraded(
        self,
        entry: Entry,
        status: Status,
        remarks: tuple[str, ...],
        staff: str = "",
        run: int | None = None,
    ) -> Standing:
        headline = tuple(staff.strip().splitlines()[:1])
        return Standing(entry, status, self.auto_possible, self.possible, remarks, headline, run)
