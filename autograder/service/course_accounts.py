"""Giving the roster's students and the staff their accounts, and finding one again."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from email.utils import parseaddr
from itertools import chain, count

from msgspec.structs import replace

from autograder.gradebook import accounts, lti_users, settings
from autograder.gradebook.accounts import Account, Role
from autograder.gradebook.database import Gradebook
from autograder.model.errors import WrongCall
from autograder.model.same_person import agree, lti_ids, pair
from autograder.model.students import Student

DEMO_ACCOUNTS = "demo accounts"


def add_students(
    book: Gradebook, listed: Sequence[Student], renewed: Collection[int] = ()
) -> list[Account]:
    """Brings their accounts up to date. Gives those of students who are no longer listed."""
    found, unclaimed = _accounts_of(book, listed)
    for student, known in zip(listed, found, strict=True):
        if known is None or known.student is None:
            accounts.add(book, Role.STUDENT, student.name, student.email, student)
            continue
        if _is_another(known, student) and known.id not in renewed and not known.from_lms:
            raise WrongCall(
                f"The roster gives the id {student.id} to {student.name}, but {known.name} has a "
                f"link under it. If they are one person, add --renew {known.student.id}."
            )
        accounts.save(book, _as_listed(known, student))
    return [each for each in unclaimed if not (each.is_staff or each.dropped)]


def add_missing(book: Gradebook, listed: Sequence[Student]) -> None:
    """Like `add_students`, but what an earlier roster said stands, so no link changes hands."""
    for student, known in zip(listed, _accounts_of(book, listed)[0], strict=True):
        if known is None:
            accounts.add(book, Role.STUDENT, student.name, student.email, student)
        elif known.from_lms:
            accounts.save(book, _as_listed(known, student))


def _accounts_of(
    book: Gradebook, listed: Sequence[Student]
) -> tuple[list[Account | None], list[Account]]:
    """Each student's account, if any, and those that only earlier rosters had."""
    everyone = [each for each in accounts.everyone(book) if each.student]
    unclaimed = {each.id: each for each in everyone if not each.from_lms}
    by_id = {each.student.id: each.id for each in unclaimed.values() if each.student}
    bearers = defaultdict[str, set[int]](set)
    for each in unclaimed.values():
        for value in _ids(each):
            bearers[value].add(each.id)
    found = [unclaimed.pop(by_id[s.id]) if s.id in by_id else None for s in listed]
    for row, student in enumerate(listed):
        if found[row] is None:  # this roster may know them by another kind of id
            numbers = {n for value in student.ids.values() for n in bearers[value.casefold()]}
            alike = [n for n in numbers if n in unclaimed and _agree(unclaimed[n], student)]
            found[row] = unclaimed.pop(alike[0]) if len(alike) == 1 else None
    from_lms = [each for each in everyone if each.from_lms]
    for row, place in pair(listed, [each.student for each in from_lms if each.student]).items():
        found[row] = found[row] or from_lms[place]
    return found, list(unclaimed.values())


def _as_listed(known: Account, student: Student) -> Account:
    ids = known.student.ids if known.student else {}
    merged = replace(student, name=student.name or known.name, ids=ids | student.ids)
    if known.student and known.student.section_by_lti and not student.section:
        merged = replace(merged, section=known.student.section, section_by_lti=True)
    name = known.name if known.is_staff else merged.name
    return replace(known, name=name, email=merged.email, student=merged, from_lms=False)


def add_staff(book: Gradebook, role: Role, typed: str) -> Account:
    """`typed` is a name, or `Name <email>`. Someone of that name gets the role and the email."""
    name, bracket, rest = typed.partition("<")
    email = parseaddr(bracket + rest)[1] if bracket else ""
    name = " ".join(name.split()) or email
    if not name:
        raise WrongCall(f"--{role} needs a name.")
    email = email or (name if "@" in name else "")
    staff = accounts.everyone(book, Role.TA, Role.INSTRUCTOR)
    held = lti_users.held_accounts(book)
    # Someone who came from the LMS may be a namesake, so only their email names them.
    found = [a for a in staff if a.id in held and email and a.email.casefold() == email.casefold()]
    numbered = re.compile(rf"{re.escape(name.casefold())}( \(\d+\))?")
    found = found if len(found) == 1 else []
    found += [
        each
        for each in staff
        if numbered.fullmatch(each.name.casefold())
        and (held or each.name.casefold() == name.casefold())
        and not (each.from_lms or each.student or (each.id in held and email and each.email))
    ]
    if not found:
        return accounts.add(book, role, unused_staff_name(book, name), email)
    known = found[0]
    changed = replace(
        known, role=role, email=email or known.email, from_lms=False, dropped=False, own_role=None
    )
    accounts.save(book, changed)
    return changed


def unused_staff_name(book: Gradebook, name: str) -> str:
    """Staff sign their changes by name, so a namesake gets a number."""
    used = {each.name.casefold() for each in accounts.everyone(book, Role.TA, Role.INSTRUCTOR)}
    choices = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(each for each in choices if each.casefold() not in used)


def demo_accounts(book: Gradebook) -> set[int]:
    return set(map(int, settings.get(book, DEMO_ACCOUNTS).split()))


def revoke_demo_accounts(book: Gradebook) -> None:
    """Their links must not open a real class."""
    for number in demo_accounts(book):
        if (account := accounts.get(book, number)) and not account.revoked:
            accounts.lock_out(book, account, revoked=True)


def find(book: Gradebook, wanted: str) -> Account:
    """The one account with that id, email or name."""
    everyone, text = accounts.everyone(book), wanted.strip().casefold()
    found = [each for each in everyone if text in _ids(each)]
    found += [each for each in everyone if _words(text) == _words(each.name) and each not in found]
    if not _words(text) or not found:
        raise WrongCall(f"Nobody in the course has the id, email or name '{wanted}'.")
    if len(found) > 1:
        which = ", ".join(each.student.id if each.student else each.role for each in found)
        raise WrongCall(f"'{wanted}' fits several people ({which}). Give an id or an email.")
    return found[0]


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.casefold()))


def _ids(account: Account) -> set[str]:
    own = [account.student.id, *account.student.ids.values()] if account.student else []
    return {value.casefold() for value in (*own, account.email) if value}


def _agree(known: Account, student: Student) -> bool:
    """They share an id of one kind, and differ in none but the email."""
    if known.student and lti_ids(known.student):
        return agree(known.student, student)
    ids = known.student.ids if known.student else {}
    same = {
        k: ids[k].casefold() == value.casefold() for k, value in student.ids.items() if k in ids
    }
    return any(same.values()) and all(equal for kind, equal in same.items() if kind != "email")


def _is_another(known: Account, student: Student) -> bool:
    """As when a roster's rows were numbered afresh: the old link would open another's work."""
    old, new = _words(known.name), _words(student.name)
    if not (old and new):
        return False
    if known.email and student.email:
        return old != new and known.email.casefold() != student.email.casefold()
    return not old & new
