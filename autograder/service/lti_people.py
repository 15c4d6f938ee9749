"""Giving each user of the LMS their account: the one that a roster gave them, or a new one."""

import hashlib
import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from autograder.gradebook import accounts, lti_platforms, lti_users, uploads
from autograder.gradebook.accounts import Account, Role
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.lti_platforms import Platform
from autograder.gradebook.lti_users import LtiUser, Member
from autograder.intake import course_roster
from autograder.lms.canvas import LAUNCHED_TEST_STUDENT
from autograder.model.errors import Problem
from autograder.model.names import name_words
from autograder.model.same_person import LTI, agree, lti_ids, pair, plain_ids, sharing
from autograder.model.students import Student
from autograder.service import course_accounts, lti_roles


class NotAdmitted(Problem):
    """The message is for the person who launched."""


class Lookalike(NamedTuple):
    """Someone from the LMS, and another account that may be theirs."""

    user: LtiUser
    own: Account
    other: Account
    shares_an_id: bool  # or else only the name


def account_for(book: Gradebook, platform: Platform, member: Member) -> Account:
    """Who has launched. Call it outside a transaction, so that a lost role is kept on refusal."""
    if not member.user_id:
        raise NotAdmitted("The LMS did not say who you are. Sign in there first.")
    with transaction(book):
        known = lti_users.get(book, platform, member.user_id)
        account = accounts.get(book, known.account) if known else None
        instructs = bool(account and account.role == Role.INSTRUCTOR and not account.dropped)
        if not known and member.role == Role.INSTRUCTOR:
            instructs = any(
                agree(_described(member), _as_student(each))
                for each in accounts.everyone(book, Role.INSTRUCTOR)
                if not lti_users.holder(book, platform, each.id)
            )
        user = lti_roles.after_launch(platform, known, member, time.time(), instructs=instructs)
        if known and account and _is_up_to_date(account, known, user):
            lti_users.save(book, platform, user)
        else:
            store(book, platform, [user])
    return admitted(book, platform, member.user_id)


def admitted(book: Gradebook, platform: Platform, user_id: str) -> Account:
    user = lti_users.get(book, platform, user_id)
    account = accounts.get(book, user.account) if user else None
    if user and user.unconfirmed and not user.member.role:
        raise NotAdmitted(
            "Your role in the LMS has changed, and its roster could not be read to confirm that. "
            "Try again in a few minutes."
        )
    if not (user and account and user.member.takes_part):
        raise NotAdmitted("Only the course's students, TAs and instructors can come in.")
    if account.revoked:
        raise NotAdmitted("Your access to this course was revoked. Ask your instructor.")
    return account


def store(book: Gradebook, platform: Platform, told: Sequence[LtiUser] = ()) -> None:
    """Saves what the LMS told of these users, and matches all whom no roster has claimed yet."""
    with transaction(book):
        before = {user.member.user_id: user for user in lti_users.everyone(book, platform)}
        users = before | {u.member.user_id: u for u in told if u.account or u.member.takes_part}
        if any(user.gets_grades and not user.member.is_test for user in users.values()):
            course_accounts.revoke_demo_accounts(book)
        course_accounts.add_missing(book, course_roster.members(book))
        known = {each.id: each for each in accounts.everyone(book)}
        matches = _matches(list(users.values()), known)
        taken = {account.id for account in matches.values()}
        borne = {value for each in known.values() for value in _known_by(each)}
        fresh = {user.member.user_id for user in told}
        for user_id, user in users.items():
            if match := matches.get(user_id):
                account = _merged(book, match, known[user.account]) if user.account else match
            elif user_id not in fresh or user.account in taken:
                continue
            elif user.account:
                account = known[user.account]
            else:
                account = accounts.add(book, Role.STUDENT, "")
                account = replace(account, from_lms=True)
            user = replace(user, account=account.id)
            changed = _following(book, account, platform, user.member, borne)
            if changed != known.get(account.id):
                accounts.save(book, changed)
            if user != before.get(user_id):
                lti_users.save(book, platform, user)


def match_again(book: Gradebook) -> None:
    """A new roster file may show that someone from the LMS already had an account."""
    if platform := lti_platforms.linked(book):
        store(book, platform)


def lookalikes(book: Gradebook, platform: Platform) -> list[Lookalike]:
    """The pairs that ids did not settle, and that staff have not told apart."""
    known = {each.id: each for each in accounts.everyone(book)}
    everyone = lti_users.everyone(book, platform)
    held = {user.account for user in everyone if user.member.takes_part}
    users = [user for user in everyone if user.account in held and not user.member.is_test]
    others = [each for each in known.values() if each.id not in held and not each.revoked]
    these, those = [_described(u.member) for u in users], [_as_student(a) for a in others]
    by_name = sharing(these, those, lambda s: filter(None, [frozenset(name_words(s.name))]))
    found = []
    for user, by_id, named in zip(users, sharing(these, those), by_name, strict=True):
        own = known[user.account]
        for place in sorted(by_id | named if own.from_lms else by_id):
            other = others[place]
            is_open = own.is_staff == other.is_staff and other.id not in user.is_not
            if is_open and (place not in by_id or _share_an_id(user.member, other)):
                found.append(Lookalike(user, own, other, place in by_id))
    return found


def settle(book: Gradebook, platform: Platform, own: int, other: int, *, same: bool) -> Lookalike:
    """Staff's word on a pair from `lookalikes`. If they are the same, `other` is what remains."""
    with transaction(book):
        open_pairs = {(each.own.id, each.other.id): each for each in lookalikes(book, platform)}
        if not (found := open_pairs.get((own, other))):
            raise Problem("That pair has been settled already, or one of them has changed.")
        if same:
            kept = _merged(book, found.other, found.own)
            accounts.save(book, _following(book, kept, platform, found.user.member, set()))
            lti_users.save(book, platform, replace(found.user, account=other))
        else:
            lti_users.save(book, platform, replace(found.user, is_not=(*found.user.is_not, other)))
        return found


def _is_up_to_date(account: Account, known: LtiUser, user: LtiUser) -> bool:
    member = user.member
    return member == known.member and account.role == member.role and not account.dropped


def _matches(users: Sequence[LtiUser], known: dict[int, Account]) -> dict[str, Account]:
    """By LTI user id, the accounts that surely belong to users whom no roster has claimed."""
    holders = {user.account: user for user in users if user.account}
    seeking = [
        user
        for user in users
        if user.member.takes_part
        and not user.member.is_test
        and (not user.account or known[user.account].from_lms)
    ]
    free = [a for a in known.values() if a.id not in holders or not holders[a.id].member.active]
    these, those = [_described(u.member) for u in seeking], [_as_student(a) for a in free]

    def fit(user_at: int, account_at: int) -> bool:
        user, account = seeking[user_at], free[account_at]
        may_rise = user.member.role == Role.INSTRUCTOR or user.member.role == account.role
        if account.id in user.is_not or (account.is_staff and not may_rise):
            return False
        # An address may have passed to someone else since its holder left.
        return agree(these[user_at], those[account_at], by_email=account.id not in holders)

    def as_staff(user_at: int, account_at: int) -> bool:
        return free[account_at].is_staff and fit(user_at, account_at)

    # A TA may be on the roster file too.
    pairs = pair(these, those, fit) | pair(these, those, as_staff)
    return {seeking[user].member.user_id: free[account] for user, account in pairs.items()}


def _following(
    book: Gradebook, account: Account, platform: Platform, member: Member, borne: set[str]
) -> Account:
    """The account with the LMS's role, and with whatever it lacked. `borne` has the ids in use."""
    if not (member.active and member.role):
        ends_sessions = not account.dropped
        return replace(
            account,
            dropped=True,
            term_ended=account.dropped and account.term_ended,
            generation=account.generation + ends_sessions,
        )
    digest = hashlib.sha256(f"{platform.issuer} {member.user_id}".encode()).hexdigest()[:12]
    own_id, name, student = f"{LTI}-{digest}", account.name, account.student
    if member.role != Role.STUDENT:
        if not account.is_staff:
            wanted = member.name or name or member.email or f"Staff {own_id}"
            name = course_accounts.unused_staff_name(book, wanted)
            # A student's link may have been passed on, so it must not become a key for staff.
            account = replace(account, generation=account.generation + 1)
            accounts.end_keys(book, account)
    elif member.is_test:
        name = member.name or "Test Student"
        student = Student(LAUNCHED_TEST_STUDENT + digest, name)
    else:
        name = (member.name or name) if account.from_lms else (name or member.name)
        ids = _described(member).ids
        if student is None:
            unused = (value for value in ids.values() if value.casefold() not in borne)
            student = Student(next(unused, own_id))
        borne.update(value.casefold() for value in ids.values())
        # An id is never replaced: work that was handed in, or a roster file, may go by it.
        ids = ids | {LTI: own_id} | student.ids
        student = replace(student, name=name, ids=ids)
        if member.section and (account.from_lms or student.section_by_lti or not student.section):
            student = replace(student, section=member.section, section_by_lti=True)
    if student and not (lti_ids(student) or member.is_test):
        student = replace(student, ids=student.ids | {LTI: own_id})
    if member.role.outranks(account.role):
        account = replace(account, own_role=account.own_role or account.role)
    email = account.email or member.email
    return replace(
        account, role=member.role, name=name, email=email, student=student, dropped=False
    )


def _merged(book: Gradebook, kept: Account, lost: Account) -> Account:
    """`kept` with the other's ids, uploads and links. The class follows, as it goes by the ids."""
    student = kept.student or lost.student
    if kept.student and lost.student:
        ids = lost.student.ids | kept.student.ids
        for value in sorted(lti_ids(lost.student) - set(ids.values())):
            ids[f"{LTI} {value}"] = value
        student = replace(kept.student, ids=ids)
    uploads.move(book, lost.id, kept.id)
    if lost.role == kept.role and not kept.revoked:
        accounts.move_keys(book, lost, kept)
        kept = replace(kept, renewed_from_lms=kept.renewed_from_lms or lost.renewed_from_lms)
    if lost.revoked:
        kept = accounts.lock_out(book, kept, revoked=True)
    accounts.save(book, replace(lost, joined_to=kept.id))
    return replace(kept, student=student, replaces=(*kept.replaces, *lost.replaces, lost.id))


def _described(member: Member) -> Student:
    email = {"email": member.email} if member.email else {}
    return Student(member.user_id, member.name, member.ids | email)


def _as_student(account: Account) -> Student:
    email = {"email": account.email} if account.email else {}
    return account.student or Student("", account.name, email)


def _known_by(account: Account) -> list[str]:
    student = _as_student(account)
    return [value.casefold() for value in (student.id, *student.ids.values())]


def _share_an_id(member: Member, account: Account) -> bool:
    """Canvas's number for one person is often, by chance, another's student number."""
    ours, theirs = plain_ids(_described(member)), plain_ids(_as_student(account))
    return any(
        a == b or "canvas" not in (a, b) or name_words(member.name) & name_words(account.name)
        for a in ours
        for b in theirs
        if ours[a] == theirs[b]
    )
