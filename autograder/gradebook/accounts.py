"""The course's people, and the personal keys that lead into their accounts."""

import hashlib
import secrets
from enum import StrEnum
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook import settings
from autograder.gradebook.database import Gradebook, transaction
from autograder.model.records import Record
from autograder.model.students import Student

KEY = r"k[0-9a-f]{40}"  # starts with a letter, so that no spreadsheet takes it for a number
REVISION = "accounts revision"


class Role(StrEnum):
    STUDENT = "student"
    TA = "ta"
    INSTRUCTOR = "instructor"

    def outranks(self, other: "Role") -> bool:
        return list(Role).index(self) > list(Role).index(other)


class Account(Record, frozen=True, gc=False):
    id: int
    role: Role
    name: str  # for staff it is unique, and signs their changes
    email: str = ""
    student: Student | None = None
    generation: int = 0  # raising it ends every open session
    revoked: bool = False
    dropped: bool = False  # by the LMS. Their keys work again if it takes them back
    from_lms: bool = False  # so far, neither a roster file nor `links` has named them
    joined_to: int = 0  # the account that turned out to be the same person's, and replaced this
    replaces: tuple[int, ...] = ()  # the accounts that were joined to this one
    own_role: Role | None = None  # the one that they had before the LMS raised it
    renewed_from_lms: bool = False  # by someone who is an instructor only on the LMS's word
    term_ended: bool = False  # the LMS dropped them with many others, so their grades still count

    @property
    def has_left(self) -> bool:
        """Whether the LMS's word takes them out of the grades."""
        return self.dropped and not self.term_ended

    @property
    def is_staff(self) -> bool:
        return self.role != Role.STUDENT

    @property
    def is_raised(self) -> bool:
        """Whether their role rests on the LMS's word alone."""
        return bool(self.own_role and self.role.outranks(self.own_role))

    @property
    def label(self) -> str:
        """The name, or the id where the roster has no names."""
        return self.name or (self.student.id if self.student else "")


class SignIns(NamedTuple):
    """All that is needed to tell who sent a request."""

    revision: str
    accounts: dict[int, Account]
    keys: dict[str, int]  # by digest
    ended: frozenset[str]


def add(
    book: Gradebook, role: Role, name: str, email: str = "", student: Student | None = None
) -> Account:
    with transaction(book):
        (number,) = book.execute(
            "INSERT INTO accounts (details) VALUES (x'') RETURNING id"
        ).fetchone()
        account = Account(number, role, name, email, student)
        save(book, account)
    return account


def save(book: Gradebook, account: Account) -> None:
    with transaction(book):
        query = "UPDATE accounts SET details = ? WHERE id = ?"
        book.execute(query, (msgpack.encode(account), account.id))
        _changed(book)


def get(book: Gradebook, account_id: int) -> Account | None:
    row = book.execute("SELECT details FROM accounts WHERE id = ?", (account_id,)).fetchone()
    return msgpack.decode(row[0], type=Account) if row else None


def successor(book: Gradebook, account_id: int) -> int:
    """The id of the account that it was joined to in the end, or else its own."""
    while (account := get(book, account_id)) and account.joined_to:
        account_id = account.joined_to
    return account_id


def everyone(book: Gradebook, *roles: Role) -> list[Account]:
    """All accounts, or those with one of the roles, oldest first."""
    rows = book.execute("SELECT details FROM accounts ORDER BY id").fetchall()
    found = (msgpack.decode(details, type=Account) for (details,) in rows)
    return [each for each in found if not each.joined_to and (not roles or each.role in roles)]


def digest(key: str) -> str:
    """A key is 160 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def new_key(book: Gradebook, account: Account) -> str:
    """One more key for the account. Its earlier keys go on working."""
    key = f"k{secrets.token_hex(20)}"
    with transaction(book):
        book.execute("INSERT INTO personal_keys VALUES (?, ?)", (digest(key), account.id))
        _changed(book)
    return key


def lock_out(book: Gradebook, account: Account, *, revoked: bool) -> Account:
    """Ends all of the account's keys and sessions. Unless `revoked`, it may get a new key."""
    with transaction(book):
        account = get(book, account.id) or account
        account = replace(
            account, generation=account.generation + 1, revoked=revoked, renewed_from_lms=False
        )
        end_keys(book, account)
        book.execute("DELETE FROM ended_sessions WHERE account = ?", (account.id,))
        save(book, account)
    return account


def end_keys(book: Gradebook, account: Account) -> None:
    book.execute("DELETE FROM personal_keys WHERE account = ?", (account.id,))
    _changed(book)


def move_keys(book: Gradebook, old: Account, new: Account) -> None:
    book.execute("UPDATE personal_keys SET account = ? WHERE account = ?", (new.id, old.id))
    _changed(book)


def end_session(book: Gradebook, account: Account, session_id: str) -> None:
    with transaction(book):
        book.execute("INSERT OR IGNORE INTO ended_sessions VALUES (?, ?)", (session_id, account.id))
        _changed(book)


def sign_ins(book: Gradebook, known: SignIns | None = None) -> SignIns:
    """Gives `known` back if nothing has changed since it was read."""
    revision = settings.get(book, REVISION)
    if known and known.revision == revision:
        return known
    return SignIns(
        revision,
        {account.id: account for account in everyone(book) if not account.dropped},
        dict(book.execute("SELECT digest, account FROM personal_keys").fetchall()),
        frozenset(each for (each,) in book.execute("SELECT id FROM ended_sessions")),
    )


def _changed(book: Gradebook) -> None:
    settings.put(book, REVISION, secrets.token_hex(8))
