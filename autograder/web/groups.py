"""A question's answers, gathered so that each mistake is handled once."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from autograder.gradebook import decisions, marks, runs, stored_answers
from autograder.gradebook.database import Gradebook
from autograder.gradebook.marks import UNMARKED, Mark
from autograder.model.answer_groups import BLANK, PASSED, GroupedBy, GroupKey
from autograder.model.records import Assignment, Question
from autograder.reports.overview import is_suspect
from autograder.scoring.review_keys import (
    ALL_PASSED,
    VARIANT,
    ByMark,
    ReviewKey,
    handle,
    review_key,
)


class Member(NamedTuple):
    student: str
    name: str
    run: int
    answer: stored_answers.Answer
    mark: Mark
    excused: bool = False  # so the answer needs no mark

    @property
    def reviewed(self) -> bool:
        return self.excused or self.mark.basis == self.answer.basis

    @property
    def flagged(self) -> bool:
        return self.mark.basis not in (None, self.answer.basis)


@dataclass
class Group:
    key: ReviewKey
    members: list[Member]
    number: int = 0  # among the groups that would otherwise have one title
    optional: bool = False  # it needs no mark, unless one that was given is in doubt
    # Its members in other sections than the chosen one. They are neither counted nor changed.
    elsewhere: list[Member] = field(default_factory=list)

    @property
    def scores(self) -> list[float]:
        """The automatic scores here, each once."""
        return sorted({m.answer.score for m in self.members if m.answer.score is not None})

    @property
    def home(self) -> ReviewKey:
        """Where the machine put these answers."""
        return ReviewKey(self.key.home)

    @property
    def taken_out(self) -> bool:
        return self.key != self.home and self.key.by_mark != ByMark.CHANGED

    @property
    def flagged(self) -> int:
        return sum(member.flagged for member in self.members)

    @property
    def left(self) -> int:
        """How many need a TA."""
        if self.optional:
            return self.differing
        return sum(not member.reviewed for member in self.members) or self.differing

    def waits_for(self, students: Container[str]) -> bool:
        """Whether it needs the TA who marks these students."""
        own = [member for member in self.members if member.student in students]
        unreviewed = not self.optional and not all(member.reviewed for member in own)
        return unreviewed or bool(own and self.differing)

    @cached_property
    def mark(self) -> Mark:
        """The commonest mark here. Marks differ only where a student has come back to a group."""
        given = Counter(m.mark.decision for m in self.members if m.mark.basis is not None)
        return given.most_common(1)[0][0] if given else UNMARKED

    @property
    def offered(self) -> Mark:
        """What the form starts with. An old mark is not offered for an answer that now beats it."""
        if self.elsewhere and not self.authors:  # so that like answers get one mark
            return self.rest.offered if not self.rest.flagged else UNMARKED
        beaten = self.mark.score is not None and any(s > self.mark.score for s in self.scores)
        return UNMARKED if self.flagged and (beaten or self.key.home == PASSED) else self.mark

    @cached_property
    def rest(self) -> "Group":
        return Group(self.key, self.elsewhere)

    @cached_property
    def differing(self) -> int:
        given = (member.mark for member in self.members if member.mark.basis is not None)
        return sum(mark.decision != self.mark for mark in given)

    def by_standing(self) -> list[list[Member]]:
        """The members by the automatic score and the mark that they have now."""
        alike: dict[tuple[float | None, Mark], list[Member]] = {}
        for member in self.members:
            alike.setdefault((member.answer.score, member.mark.decision), []).append(member)
        return sorted(alike.values(), key=len, reverse=True)

    @property
    def authors(self) -> list[str]:
        return sorted({m.mark.author for m in self.members if m.mark.basis is not None})

    def title(self, assignment: Assignment, question: Question) -> str:
        written = question.manual and self.key.home != BLANK
        if written:
            return "Answer" if question.stubs else "Written answer"
        title = self.key.home.title(assignment, question.id)
        if self.number and self.key.home.by == GroupedBy.BEHAVIOUR:  # it may end in a value
            return f"{title} (group {self.number})"
        return f"{title} {self.number}" if self.number else title

    def variants(self) -> list[list[Member]]:
        """The members by equivalent answer, commonest first."""
        by_key: dict[str, list[Member]] = {}
        for member in self.members:
            by_key.setdefault(member.answer.key, []).append(member)
        return sorted(by_key.values(), key=len, reverse=True)


@dataclass
class Progress:
    question: Question
    graded: int
    answers: int = 0  # written, or failed
    flagged: int = 0
    groups: set[ReviewKey] = field(default_factory=set)
    differing: set[ReviewKey] = field(default_factory=set)
    # These two are by the TA whose students are in the group, with "" for nobody's students.
    held: dict[str, set[ReviewKey]] = field(default_factory=lambda: defaultdict(set))
    unreviewed: dict[str, set[ReviewKey]] = field(default_factory=lambda: defaultdict(set))

    @property
    def left(self) -> set[ReviewKey]:
        if self.question.ruling:
            return set()
        return self.differing.union(*self.unreviewed.values())

    def of_students_of(self, ta: str) -> tuple[set[ReviewKey], set[ReviewKey]]:
        """The groups that hold one of a TA's students, and those of them that wait for the TA."""
        held = self.held.get(ta, set()) & self.groups
        return held, self.unreviewed.get(ta, set()) | (held & self.differing)

    @property
    def suspect(self) -> bool:
        return is_suspect(self.question, self.graded - self.answers, self.graded)


def of_question(book: Gradebook, assignment: str, question: Question) -> list[Group]:
    """Largest first and the right answers last, in an order that does not follow names."""
    marked = marks.of_question(book, assignment, question.id)
    excused = decisions.load(book, assignment, decisions.Kind.EXCUSED)
    groups = _gathered(
        question, stored_answers.of_class(book, assignment, question), marked, excused
    )
    numbers = _numbered(Counter(m.answer.group for group in groups for m in group.members))
    for group in groups:
        group.number = numbers[group.key.home]
    return _in_order(groups)


def narrowed(found: list[Group], shown: Container[str] | None) -> list[Group]:
    """The groups with only these students as members. Each keeps its key and its title."""
    if shown is None:
        return found
    parts = [
        replace(
            group,
            members=[member for member in group.members if member.student in shown],
            elsewhere=[member for member in group.members if member.student not in shown],
        )
        for group in found
    ]
    return _in_order(group for group in parts if group.members)


def _in_order(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (group.key == ALL_PASSED, -len(group.members)))


def around(book: Gradebook, assignment: str, question: Question, student: str) -> list[Group]:
    """Only the groups of those whom the machine put with this student. They are not numbered."""
    rows = stored_answers.of_class(book, assignment, question, like=student)
    marked = marks.load(book, assignment, [row.student for row in rows])
    given = {each: own.get(question.id, UNMARKED) for each, own in marked.items()}
    return _gathered(question, rows, given)


def _gathered(
    question: Question,
    rows: Iterable[stored_answers.Answered],
    marked: Mapping[str, Mark],
    excused: Container[str] = (),
) -> list[Group]:
    gathered: dict[ReviewKey, list[Member]] = {}
    for row in sorted(rows, key=lambda row: handle(row.student)):
        mark, answer = marked.get(row.student, UNMARKED), row.answer
        key = review_key(row.student, answer.group, answer.key, answer.basis, mark)
        gathered.setdefault(key, []).append(Member(*row, mark, row.student in excused))
    return [Group(key, own, optional=_is_optional(question, key)) for key, own in gathered.items()]


def _is_optional(question: Question, key: ReviewKey) -> bool:
    """Answers that passed have their score, and so has extra credit that was left blank."""
    if question.ruling:  # no mark bears on it
        return True
    return key == ALL_PASSED or (question.extra_credit and key == ReviewKey(BLANK))


def progress(
    book: Gradebook,
    assignment: Assignment,
    markers: Mapping[str, str] | None = None,
    shown: Container[str] | None = None,
) -> list[Progress]:
    """What is left in every question, without reading any one's answers.

    `markers` names each student's TA, where marking is shared by section. With `shown`, only
    those students count.
    """
    marked = marks.load(book, assignment.name)
    graded = runs.outlines(book, assignment.name)
    if excused := decisions.load(book, assignment.name, decisions.Kind.EXCUSED):
        graded = [row for row in graded if row[0] not in excused]
    if shown is not None:
        graded = [row for row in graded if row[0] in shown]
    rows = {question.id: Progress(question, len(graded)) for question in assignment.questions}
    blank = {question.id: BLANK for question in assignment.questions if question.manual}
    # By TA, pairs of question and group. Most answers are unmarked, and are taken in bulk.
    unmarked: dict[str, Counter[tuple[str, GroupKey]]] = defaultdict(Counter)
    first: dict[tuple[str, ReviewKey], tuple[object, ...]] = {}
    for student, run, outline in graded:
        ta = markers.get(student, "") if markers else ""
        homes, own = blank | outline.groups(), marked.get(student, {})
        bases = (
            dict.fromkeys(blank, stored_answers.NO_ANSWER.basis) | outline.bases() if own else {}
        )
        for question in own.keys() & bases.keys() & rows.keys():
            row, mark, basis = rows[question], own[question], bases[question]
            home = homes.pop(question, PASSED)
            variant = (
                stored_answers.of_run(book, run, question).key if mark.group == VARIANT else ""
            )
            key = review_key(student, home, variant, basis, mark)
            row.answers += home != PASSED
            row.flagged += mark.basis not in (None, basis) and not row.question.ruling
            decision = mark.score, mark.comment, mark.items
            row.held[ta].add(key)
            if mark.basis != basis:
                if not _is_optional(row.question, key):
                    row.unreviewed[ta].add(key)
            elif first.setdefault((question, key), decision) != decision:
                row.differing.add(key)
            if key != ALL_PASSED or key in row.differing:
                row.groups.add(key)
        unmarked[ta].update(homes.items())
    for ta, counts in unmarked.items():
        for (question, group), count in counts.items():
            if question in rows:
                row, key = rows[question], ReviewKey(group)
                row.answers += count
                row.groups.add(key)
                row.held[ta].add(key)
                if not _is_optional(row.question, key):
                    row.unreviewed[ta].add(key)
    return list(rows.values())


def _numbered(sizes: Counter[GroupKey]) -> dict[GroupKey, int]:
    """Largest first, and by where the machine put answers, so that taking out renumbers none."""
    namesakes: dict[GroupKey, list[GroupKey]] = {}
    for home, _ in sizes.most_common():
        namesakes.setdefault(home.family, []).append(home)
    return {
        home: number if len(homes) > 1 else 0
        for homes in namesakes.values()
        for number, home in enumerate(homes, start=1)
    }
