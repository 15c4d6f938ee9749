"""Giving the roster's students and the staff their accounts, and finding one again."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from email.utils import parseaddr

from msgspec.structs import replace

from autograder.gradebook import accounts
from autograder.gradebook.accounts import Account, Role
from autograder.gradebook.database import Gradebook
from autograder.model.errors import WrongCall
from autograder.model.students import Student


def add_students(
    book: Gradebook, listed: Sequence[Student], renewed: Collection[int] = ()
) -> list[Account]:
    """Brings their accounts up to date. Gives those of students who are no longer listed."""
    unclaimed = {each.id: each for each in accounts.everyone(book, Role.STUDENT)}
    by_id = {each.student.id: each.id for each in unclaimed.values() if each.student}
    bearers = defaultdict[str, set[int]](set)
    for each in unclaimed.values():
        for value in _ids(each):
            bearers[value].add(each.id)
    same_id = {s.id: unclaimed.pop(by_id[s.id]) for s in listed if s.id in by_id}
    for student in listed:
        known = same_id.get(student.id)
        if known is None:  # this roster may know them by another kind of id
            numbers = {n for value in student.ids.values() for n in bearers[value.casefold()]}
            alike = [n for n in numbers if n in unclaimed and _agree(unclaimed[n], student)]
            known = unclaimed.pop(alike[0]) if len(alike) == 1 else None
        if known is None or known.student is None:
            accounts.add(book, Role.STUDENT, student.name, student.email, student)
            continue
        if _is_another(known, student) and known.id not in renewed:
            raise WrongCall(
                f"The roster gives the id {student.id} to {student.name}, but {known.name} has a "
                f"link under it. If they are one person, add --renew {known.student.id}."
            )
        merged = replace(
            student, name=student.name or known.name, ids=known.student.ids | student.ids
        )
        accounts.save(book, replace(known, name=merged.name, email=merged.email, student=merged))
    return list(unclaimed.values())


def add_staff(book: Gradebook, role: Role, typed: str) -> Account:
    """`typed` is a name, or `Name <email>`. Someone of that name gets the role and the email."""
    name, bracket, rest = typed.partition("<")
    email = parseaddr(bracket + rest)[1] if bracket else ""
    name = " ".join(name.split()) or email
    if not name:
        raise WrongCall(f"--{role} needs a name.")
    for known in accounts.everyone(book, Role.TA, Role.INSTRUCTOR):
        if known.name.casefold() == name.casefold():
            changed = replace(known, role=role, email=email or known.email)
            accounts.save(book, changed)
            return changed
    return accounts.add(book, role, name, email or (name if "@" in name else ""))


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
