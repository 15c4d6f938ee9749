"""The users of an LMS, and the account that each of them holds."""

from msgspec import field, msgpack

from autograder.gradebook.accounts import Role
from autograder.gradebook.database import Gradebook
from autograder.gradebook.lti_platforms import Platform
from autograder.model.records import Record


class Member(Record, frozen=True):
    """What the LMS says of one person. Its privacy settings may hide all but `user_id`."""

    user_id: str
    name: str = ""
    email: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # by kind: canvas, username, sis
    role: Role | None = None  # None for an observer, or for someone outside the course
    active: bool = True
    is_test: bool = False  # Canvas's Student View
    section: str = ""

    @property
    def takes_part(self) -> bool:
        return self.active and self.role is not None


class LtiUser(Record, frozen=True):
    account: int
    member: Member  # as last described, with the role that counts. A drop ends `active`
    launched: float = 0  # when last, in seconds since 1970
    launch_role: Role | None = None  # as the last launch gave it
    roster_role: Role | None = None  # as the LMS's roster last gave it, while it has them
    unconfirmed: bool = False  # their role is too low until the roster is read again
    is_not: tuple[int, ...] = ()  # the accounts that staff have told apart from this one

    @property
    def gets_grades(self) -> bool:
        return self.member.active and self.member.role == Role.STUDENT


def everyone(book: Gradebook, platform: Platform) -> list[LtiUser]:
    query = "SELECT details FROM lti_users WHERE issuer = ? ORDER BY account"
    rows = book.execute(query, (platform.issuer,)).fetchall()
    return [msgpack.decode(details, type=LtiUser) for (details,) in rows]


def get(book: Gradebook, platform: Platform, user_id: str) -> LtiUser | None:
    query = "SELECT details FROM lti_users WHERE issuer = ? AND user_id = ?"
    row = book.execute(query, (platform.issuer, user_id)).fetchone()
    return msgpack.decode(row[0], type=LtiUser) if row else None


def holder(book: Gradebook, platform: Platform, account_id: int) -> LtiUser | None:
    query = "SELECT details FROM lti_users WHERE issuer = ? AND account = ?"
    row = book.execute(query, (platform.issuer, account_id)).fetchone()
    return msgpack.decode(row[0], type=LtiUser) if row else None


def save(book: Gradebook, platform: Platform, user: LtiUser) -> None:
    """An account has one holder, so this replaces any other."""
    book.execute(
        "INSERT OR REPLACE INTO lti_users VALUES (?, ?, ?, ?)",
        (platform.issuer, user.member.user_id, user.account, msgpack.encode(user)),
    )


def held_accounts(book: Gradebook) -> set[int]:
    return {number for (number,) in book.execute("SELECT account FROM lti_users")}
