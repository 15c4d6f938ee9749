"""The term's slip days: each student's are spent on their late work, in order of due date."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autograder.gradebook import assignments, decisions, people, term
from autograder.gradebook.changes import Edit
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import Decision, Kind
from autograder.gradebook.term import Slip
from autograder.model.errors import Problem
from autograder.model.late_policy import MOST_SLIP_DAYS, read_policy
from autograder.model.records import Doubt, Why
from autograder.scoring import late_penalty, term_people
from autograder.scoring.term_people import Person, Places

MANY = 500  # students, from which everyone's days are worked out, as those are kept
NAMESAKE = Doubt(
    Why.WHICH_PERSON,
    "A student of this name used slip days in another assignment, and no id says whether it is "
    "the same person. If it is, they have too few days: grade both with a roster that has their "
    "ids. If not, accept the grade.",
)


class Balance(NamedTuple):
    """One person's slip days for the whole term."""

    places: Places
    allowed: int  # the budget, and what staff have granted
    granted: dict[str, int]  # by the assignment on whose page it was done
    slips: dict[str, Slip]  # by assignment, in the order of spending

    @property
    def used(self) -> int:
        return sum(slip.spent for slip in self.slips.values())

    @property
    def left(self) -> int:
        return self.allowed - self.used

    def available(self, name: str) -> int:
        """For that assignment, which comes before any that is due later."""
        slip = self.slips.get(name)
        return slip.spent + slip.left if slip else self.left

    def takes_from_later(self, name: str, days: int) -> bool:
        """Whether spending so many there would need days that later work has used."""
        spent = self.slips[name].spent if name in self.slips else 0
        return min(days, self.available(name)) - spent > self.left


class _Claim(NamedTuple):
    """What one student's work in one assignment asks of their slip days."""

    due: float  # their own, in seconds since 1970
    days: int
    granted: int


def balances(book: Gradebook, persons: Sequence[Person]) -> list[Balance]:
    """In the same order. Empty where the course has no slip days."""
    if (budget := term.budget(book)) is None:
        return []
    wanted = defaultdict(set)
    for places in (each for person in persons for each in (person.places, *person.namesakes)):
        for name, student in places.items():
            wanted[name].add(student)
    claims = {
        name: _all_claims(book, name) if len(ids) >= MANY else dict(_claims(book, name, [*ids]))
        for name, ids in wanted.items()
    }
    found = []
    for person in persons:
        balance = _spend(budget, person.places, claims)
        theirs = sum(_spend(budget, each, claims).used for each in person.namesakes)
        if theirs > balance.left:
            slips = {n: Slip(s.spent, s.left, bool(s.spent)) for n, s in balance.slips.items()}
            balance = balance._replace(slips=slips)
        found.append(balance)
    return found


@term.until_lateness_changes
def _of_term(book: Gradebook) -> Sequence[Balance]:
    return [] if term.budget(book) is None else balances(book, term_people.everyone(book))


def of_student(book: Gradebook, name: str, student: str) -> Balance | None:
    """None where the course has no slip days, or the class no such student."""
    return next(iter(_of_class(book, name, [student])), None)


def at(book: Gradebook, name: str, students: Sequence[str] | None = None) -> dict[str, Slip]:
    """By student, as they stand at one assignment."""
    found = _of_class(book, name, students)
    return {each.places[name]: each.slips[name] for each in found if name in each.slips}


def places_elsewhere(book: Gradebook, name: str, students: Sequence[str]) -> dict[str, list[str]]:
    """By other assignment, the ids that these students bear there, if the course has slip days."""
    if not students:
        return {}
    return {other: list(spent) for other, spent in spending(book, name, students).items()}


def spent_elsewhere(
    book: Gradebook, name: str, students: Sequence[str] | None
) -> dict[str, list[str]]:
    """By other assignment, whose totals could fall there after a change in this one."""
    found = defaultdict(list)
    concerned: Sequence[Balance] = _of_class(book, name, students) if students else []
    # Whoever is about to join the class may be anybody in the others.
    if students is None or len(concerned) < len(set(students)):
        concerned = _of_term(book)
    for balance in concerned:
        for other, slip in balance.slips.items():
            if slip.spent and other != name:
                found[other].append(balance.places[other])
    return found


def spending(
    book: Gradebook, name: str, students: Sequence[str] | None
) -> dict[str, dict[str, int]]:
    """By other assignment, the days that these students spend there. None stands for the term's."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for balance in _of_term(book) if students is None else _of_class(book, name, students):
        for other, slip in balance.slips.items():
            if other != name:
                found[other][balance.places[other]] = slip.spent
    return found


def note_published(
    book: Gradebook, name: str, students: Sequence[str] | None
) -> dict[str, list[str]]:
    """After a change to these students: by assignment, whose files show other days than now."""
    if term.budget(book) is None:
        return term.note_published(book, {}, whole_term=True) if term.has_published(book) else {}
    whole = students is None or len(students) >= MANY or term.has_left(book, name)
    persons = term_people.behind(book, name, students) if students and not whole else []
    whole = whole or any(each.namesakes for each in persons)
    slips = {
        (each, balance.places[each]): slip
        for balance in (_of_term(book) if whole else balances(book, persons))
        for each, slip in balance.slips.items()
    }
    return term.note_published(book, slips, whole_term=whole)


def grant(balance: Balance, name: str, typed: str) -> Edit:
    """Makes `typed` the days that are granted on this assignment's page. They serve all term."""
    if not (typed.isdecimal() and len(typed) < 9 and int(typed) <= MOST_SLIP_DAYS):
        raise Problem(f"Give a whole number of days, from 0 to {MOST_SLIP_DAYS}.")
    before, after = balance.granted.get(name, 0), int(typed)
    if before == after:
        raise Problem("They have that many extra days already.")
    made = Decision(Kind.SLIP_DAYS, balance.places[name], str(before or ""), str(after or ""))
    summary = f"Granted {late_penalty.count(after, 'extra slip day')}"
    return Edit("", summary if after else "Took back the extra slip days", decided=(made,))


def _of_class(book: Gradebook, name: str, students: Sequence[str] | None) -> list[Balance]:
    if term.budget(book) is None:
        return []
    if students is None:
        return [each for each in _of_term(book) if name in each.places]
    if len(wanted := set(students)) >= MANY:
        return [each for each in _of_term(book) if each.places.get(name) in wanted]
    return balances(book, term_people.behind(book, name, students))


def _spend(budget: int, places: Places, claims: dict[str, dict[str, _Claim]]) -> Balance:
    own = {name: claims[name][s] for name, s in places.items() if s in claims[name]}
    granted = {name: claim.granted for name, claim in own.items() if claim.granted}
    left = allowed = budget + sum(granted.values())
    slips = {}
    for name in sorted(own, key=lambda name: (own[name].due, name)):
        spent = min(left, own[name].days)
        left -= spent
        slips[name] = Slip(spent, left)
    return Balance(places, allowed, granted, slips)


@term.until_lateness_changes
def _all_claims(book: Gradebook, name: str) -> dict[str, _Claim]:
    return dict(_claims(book, name, people.ids(book, name)))


def _claims(book: Gradebook, name: str, students: Sequence[str]) -> Iterator[tuple[str, _Claim]]:
    policy = read_policy(assignments.as_given(book, name).late)
    extensions, waived, excused, granted = (
        decisions.load(book, name, kind, students)
        for kind in (Kind.EXTENSION, Kind.WAIVED, Kind.EXCUSED, Kind.SLIP_DAYS)
    )
    for entry in people.entries_of(book, name, students):
        student, work = entry.student, entry.submission
        extension, days = extensions.get(student.id, ""), 0
        due = late_penalty.due_for(policy, student, extension).time
        order = due.timestamp() if due else float("inf")
        is_early = work and work.time and work.time.tzinfo and work.time.timestamp() <= order
        if work and not (is_early or work.problem or student.id in waived or student.id in excused):
            late = late_penalty.lateness(policy, student, work, extension).days
            days = late_penalty.slip_days_for(policy, late)
        yield student.id, _Claim(order, days, int(granted.get(student.id, 0)))
