"""Personal sign-in links, and the file of them for a mail merge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.gradebook import accounts, lti_platforms, people, settings
from autograder.gradebook.accounts import Account, Role
from autograder.gradebook.database import FILE_NAME, Gradebook, open_gradebook, transaction
from autograder.intake import course_roster
from autograder.intake.roster_notices import about_new_unused_columns
from autograder.lms.roster import read_roster
from autograder.model.errors import WrongCall
from autograder.model.files import write_whole
from autograder.model.students import Student
from autograder.reports.grades_csv import as_text, csv_line
from autograder.service import address, course_accounts, lti_people

COLUMNS = ("student", "name", "email", "role", "link", "key")
DEMO_COURSE = "demo course"


@dataclass(frozen=True)
class Wanted:
    to: Path | None = None
    roster: Path | None = None
    tas: Sequence[str] = ()
    instructors: Sequence[str] = ()
    renew: Sequence[str] = ()
    revoke: Sequence[str] = ()
    only_new: bool = False
    url: str = ""


class Issued(NamedTuple):
    url: str
    written: list[Account]
    revoked: list[Account]  # now or earlier
    unlisted: list[Account]  # not on this roster, though their links work
    notices: Sequence[str] = ()  # about the roster


def issue_links(out: Path, wanted: Wanted) -> Issued:
    """Changes nothing unless the file is written. Only renewing or revoking ends a link.

    A stored key cannot be read back. So a person keeps the key that the file already holds for
    them, or else gets a further one.
    """
    roster = read_roster(wanted.roster, people_only=True) if wanted.roster else None
    listed = roster.distinct if roster else []
    url = address.checked(wanted.url) if wanted.url else ""
    if wanted.to:
        _check_place(wanted.to, out, wanted.roster)
    only_changes = bool(wanted.renew or wanted.revoke) and not (
        listed or wanted.tas or wanted.instructors
    )
    with open_gradebook(out, create=not only_changes) as book, transaction(book):
        if url:
            address.remember(book, url)
        url = url or address.current(book)
        renewed = {course_accounts.find(book, who).id for who in wanted.renew}
        unlisted = [] if only_changes else _add_people(book, wanted, listed, renewed)
        revoked = {course_accounts.find(book, who).id for who in wanted.revoke}
        if renewed & revoked:
            raise WrongCall("The same person is given to both --renew and --revoke.")
        for account in accounts.everyone(book):
            if account.id in revoked:
                accounts.lock_out(book, account, revoked=True)
            elif account.id in renewed:
                _start_afresh(book, account)
        written = []
        if wanted.to:
            keys = _keys_in(book, wanted.to)
            have_one = set(accounts.sign_ins(book).keys.values())
            for account in accounts.everyone(book):
                skipped = account.id in have_one and (only_changes or wanted.only_new)
                if not (account.revoked or account.dropped or skipped or account.id in keys):
                    keys[account.id] = accounts.new_key(book, account)
                if account.id in keys:
                    written.append(account)
            write_whole(wanted.to, _sheet(url, written, keys), private=True)
        demo = course_accounts.demo_accounts(book)
        ended = [each for each in accounts.everyone(book) if each.revoked and each.id not in demo]
        gone = {each.id for each in ended} | demo
        unlisted = [each for each in unlisted if each.id not in gone]
        notices = about_new_unused_columns(book, roster) if roster else []
        return Issued(url, written, ended, unlisted, notices)


def renew(book: Gradebook, account: Account, *, by: Account) -> tuple[Account, str]:
    """A new key, which ends the person's earlier keys and open sessions."""
    with transaction(book):
        account = _start_afresh(book, account)
        if by.is_raised or by.renewed_from_lms:
            accounts.save(book, account := replace(account, renewed_from_lms=True))
        return account, accounts.new_key(book, account)


def demo_links(out: Path, course: Path, assignment: str) -> dict[str, str]:
    """A link for each role, or none if real people use this gradebook."""
    with open_gradebook(out) as book, transaction(book):
        if {each.id for each in accounts.everyone(book)} - course_accounts.demo_accounts(book):
            return {}
        entries = people.entries(book, assignment)
        course_accounts.add_students(book, [next(e.student for e in entries if e.submission)])
        for role in (Role.TA, Role.INSTRUCTOR):
            course_accounts.add_staff(book, role, f"synthetic-{role}")
        made = accounts.everyone(book)
        settings.put(book, course_accounts.DEMO_ACCOUNTS, " ".join(str(each.id) for each in made))
        settings.put(book, DEMO_COURSE, str(course.resolve()))
        return {e.role: address.link(address.local(), accounts.new_key(book, e)) for e in made}


def demo_course(out: Path) -> Path | None:
    """The course that `demo` used, if it filled this folder."""
    if not (out / FILE_NAME).exists():
        return None
    with open_gradebook(out) as book:
        return Path(place) if (place := settings.get(book, DEMO_COURSE)) else None


def _start_afresh(book: Gradebook, account: Account) -> Account:
    """With no LMS course linked, nothing else could undo a drop."""
    account = accounts.lock_out(book, account, revoked=False)
    if account.dropped and not lti_platforms.linked(book):
        accounts.save(book, account := replace(account, dropped=False))
    return account


def _add_people(
    book: Gradebook, wanted: Wanted, listed: Sequence[Student], renewed: set[int]
) -> list[Account]:
    demo = course_accounts.demo_accounts(book)
    if listed:
        course_roster.give_to_course(book, listed)
    members = course_roster.members(book)
    if members:
        settings.put(book, DEMO_COURSE, "")
        course_accounts.revoke_demo_accounts(book)
    unlisted = course_accounts.add_students(book, members, renewed) if members else []
    for role, names in ((Role.TA, wanted.tas), (Role.INSTRUCTOR, wanted.instructors)):
        for name in names:
            course_accounts.add_staff(book, role, name)
    if not {each.id for each in accounts.everyone(book, Role.INSTRUCTOR)} - demo:
        if any(
            each.name.casefold() == Role.INSTRUCTOR for each in accounts.everyone(book, Role.TA)
        ):
            raise WrongCall("The course needs an instructor. Name one with --instructor.")
        course_accounts.add_staff(book, Role.INSTRUCTOR, Role.INSTRUCTOR.value)
    lti_people.match_again(book)
    return unlisted


def _check_place(to: Path, out: Path, roster: Path | None) -> None:
    if to.resolve() in [path.resolve() for path in (roster, out / FILE_NAME) if path]:
        raise WrongCall(
            f"--to {to} would overwrite the roster or the gradebook. Name another file."
        )
    if to.resolve().is_relative_to(Path("assignments").resolve()):
        raise WrongCall(f"--to {to} is in assignments/, which students get. Name another file.")
    if to.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise WrongCall(f"--to {to} would hold CSV. Give it a name that ends in .csv.")
    if to.is_file() and not _may_replace(to.read_text("latin-1")):
        raise WrongCall(f"--to {to} exists, and is not a file of links. Name another file.")


def _may_replace(text: str) -> bool:
    """It is empty, or is an earlier file of links, which a spreadsheet may have saved since."""
    headings = re.findall(r"[a-z]+", text.partition("\n")[0].lower())
    return not text.strip() or set(COLUMNS) <= set(headings) or bool(re.search(accounts.KEY, text))


def _keys_in(book: Gradebook, path: Path) -> dict[int, str]:
    """The keys in an earlier file that still work, by account."""
    text = path.read_text("latin-1") if path.is_file() else ""
    owners = accounts.sign_ins(book).keys
    found = ((owners.get(accounts.digest(key)), key) for key in re.findall(accounts.KEY, text))
    return {owner: key for owner, key in found if owner}


def _sheet(url: str, written: Sequence[Account], keys: dict[int, str]) -> bytes:
    lines = [csv_line(COLUMNS)]
    for each in sorted(written, key=lambda account: list(Role).index(account.role)):
        person, key = (
            (each.student.id if each.student else "", each.name, each.email),
            keys[each.id],
        )
        lines.append(csv_line([*map(as_text, person), each.role, address.link(url, key), key]))
    text = "".join(lines)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark
