"""A question's answers, gathered so that each mistake is handled once."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook import marks, runs
from autograder.gradebook.database import Gradebook
from autograder.gradebook.marks import UNMARKED, Mark
from autograder.records import Assignment, Question
from autograder.reports.overview import group_title, is_suspect

# Values of `Mark.group`: taken out by themselves, or with all who gave an equivalent answer.
ALONE, VARIANT = "alone", "variant"


@lru_cache(maxsize=65536)
def handle(student: str) -> str:
    """Stands for a student in links, and on the page when names are hidden."""
    return sha256(student.encode()).hexdigest()[:12]


class Member(NamedTuple):
    student: str
    name: str
    run: int
    answer: runs.Answer
    mark: Mark

    @property
    def reviewed(self) -> bool:
        return self.mark.basis == self.answer.basis

    @property
    def flagged(self) -> bool:
        return self.mark.basis not in (None, self.answer.basis)


@dataclass
class Group:
    key: str
    members: list[Member]
    number: int = 0  # among the groups that would otherwise have one title

    @property
    def scores(self) -> list[float]:
        """The automatic scores here, each once."""
        return sorted({m.answer.score for m in self.members if m.answer.score is not None})

    @property
    def home(self) -> str:
        """Where the machine put these answers."""
        return self.members[0].answer.group

    @property
    def taken_out(self) -> bool:
        return self.key != self.home

    @property
    def flagged(self) -> int:
        return sum(member.flagged for member in self.members)

    @property
    def left(self) -> int:
        """How many need a TA. An answer that passed does not, unless its mark is in doubt."""
        if self.key == runs.PASSED:
            return self.flagged
        return sum(not member.reviewed for member in self.members)

    @cached_property
    def mark(self) -> Mark:
        """The commonest mark here. Marks differ only after a regrade has mixed groups."""
        given = Counter(_decision(m.mark) for m in self.members if m.mark.basis is not None)
        return given.most_common(1)[0][0] if given else UNMARKED

    @property
    def differing(self) -> int:
        given = (member.mark for member in self.members if member.mark.basis is not None)
        return sum(_decision(mark) != self.mark for mark in given)

    @property
    def authors(self) -> list[str]:
        return sorted({m.mark.author for m in self.members if m.mark.basis is not None})

    @property
    def version(self) -> str:
        """Changes with anything that a TA who saves a mark here should have seen."""
        seen = [(member.student, member.answer.basis, member.mark) for member in self.members]
        return sha256(msgpack.encode(seen)).hexdigest()

    def title(self, assignment: Assignment, question: Question) -> str:
        written = question.manual and self.home != runs.BLANK
        if written:
            return "Written answer"
        title = group_title(assignment, self.home)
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
    groups: set[str] = field(default_factory=set)
    left: set[str] = field(default_factory=set)

    @property
    def suspect(self) -> bool:
        return is_suspect(self.question, self.graded - self.answers, self.graded)


def of_question(book: Gradebook, assignment: str, question: str) -> list[Group]:
    """Largest first and the right answers last, in an order that does not follow names."""
    marked = marks.of_question(book, assignment, question)
    gathered: dict[str, list[Member]] = {}
    for row in sorted(runs.answers(book, assignment, question), key=lambda row: handle(row[0])):
        mark = marked.get(row.student, UNMARKED)
        key = _key(row.student, row.answer.group, row.answer.key, mark)
        gathered.setdefault(key, []).append(Member(*row, mark))
    numbers = _numbered(Counter(m.answer.group for each in gathered.values() for m in each))
    groups = [Group(key, each, numbers[each[0].answer.group]) for key, each in gathered.items()]
    return sorted(groups, key=lambda group: (group.key == runs.PASSED, -len(group.members)))


def progress(book: Gradebook, assignment: Assignment) -> list[Progress]:
    """What is left in every question, without reading any one's answers."""
    marked = marks.load(book, assignment.name)
    graded = runs.outlines(book, assignment.name)
    rows = {question.id: Progress(question, len(graded)) for question in assignment.questions}
    # Pairs of question and group. Most answers are unmarked or settled, and are taken in bulk.
    tally: Counter[tuple[str, str]] = Counter()
    left: set[tuple[str, str]] = set()
    for student, run, outline in graded:
        keys, own = outline.groups(), marked.get(student, {})
        bases = outline.bases() if own else {}
        settled = {q for q, mark in own.items() if mark.basis == bases.get(q)}
        for question in [q for q, mark in own.items() if mark.group or q not in settled]:
            if question not in rows or question not in bases:
                continue
            row, mark, home = rows[question], own[question], keys.get(question, runs.PASSED)
            flagged = mark.basis is not None and question not in settled
            row.flagged += flagged
            if mark.group or flagged:
                variant = runs.answer(book, run, question).key if mark.group else ""
                keys[question] = _key(student, home, variant, mark)
                row.answers -= home == runs.PASSED  # to be tallied, though it did not fail
        tally.update(keys.items())
        left.update([pair for pair in keys.items() if pair[0] not in settled])
    for (question, key), count in tally.items():
        if question in rows:
            rows[question].answers += count
            rows[question].groups.add(key)
            if (question, key) in left:
                rows[question].left.add(key)
    return list(rows.values())


def _numbered(sizes: Counter[str]) -> dict[str, int]:
    """Largest first, and by where the machine put answers, so that taking out renumbers none."""
    namesakes: dict[str, list[str]] = {}
    for home, _ in sizes.most_common():
        name = "same" if home.startswith("same:") else runs.mistake_of(home)
        namesakes.setdefault(name, []).append(home)
    return {
        home: number if len(homes) > 1 else 0
        for homes in namesakes.values()
        for number, home in enumerate(homes, start=1)
    }


def _key(student: str, home: str, answer_key: str, mark: Mark) -> str:
    if not mark.group:
        return home
    return f"{ALONE}:{handle(student)}" if mark.group == ALONE else f"{VARIANT}:{answer_key}:{home}"


def _decision(mark: Mark) -> Mark:
    return replace(mark, basis=None, group="", author="")
