"""What a key or a session stands for: in `review` a name in memory, in `serve` an account."""

import secrets
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autograder.gradebook import accounts
from autograder.gradebook.accounts import Account, Role, SignIns
from autograder.gradebook.database import impatient_reader, open_gradebook
from autograder.model.files import write_whole

NEW_KEY_SECONDS = 5  # to wait for a commit, which may add a key or end one
UPLOAD_SECONDS = 0.05
SECRET_FILE = "cookie-secret"


class Keyring:
    secret: bytes  # signs the cookies
    advice: str  # for whoever is not signed in
    _known: SignIns

    def by_key(self, key: str, seconds: float = NEW_KEY_SECONDS) -> Account | None:
        known = self.current(seconds)
        return known.accounts.get(known.keys.get(accounts.digest(key), 0))

    def by_session(
        self, account_id: int, generation: int, session_id: str, seconds: float
    ) -> Account | None:
        known = self.current(seconds)
        found = known.accounts.get(account_id)
        valid = found and found.generation == generation and session_id not in known.ended
        return found if valid else None

    def current(self, seconds: float = NEW_KEY_SECONDS) -> SignIns:
        return self._known

    def end_session(self, account: Account, session_id: str) -> None:
        self._known = self._known._replace(ended=self._known.ended | {session_id})


class ReviewKeyring(Keyring):
    """It is kept in memory only, so a restart ends every sign-in. Everyone may do everything."""

    advice = "Open the sign-in link that autograder review printed. It lasts until that is stopped."

    def __init__(self, keys: Mapping[str, str]) -> None:
        self.secret = secrets.token_bytes(32)
        people = {n: Account(n, Role.INSTRUCTOR, name) for n, name in enumerate(keys, 1)}
        digests = {accounts.digest(keys[person.name]): n for n, person in people.items()}
        self._known = SignIns("", people, digests, frozenset())


class CourseKeyring(Keyring):
    """Keeps a copy of the accounts, so that no upload waits while the gradebook is locked."""

    advice = (
        "Open your personal link, or this tool's link in your LMS course. "
        "If you have neither or it does not work, ask your instructor for one."
    )

    def __init__(self, out: Path) -> None:
        self._out = out
        with open_gradebook(out, create=True) as book:
            self._known = accounts.sign_ins(book)
        # Not in the gradebook, or whoever found a backup could make cookies.
        path = out / SECRET_FILE
        if not path.exists() or not path.stat().st_size:
            write_whole(path, secrets.token_bytes(32), private=True)
        self.secret = path.read_bytes()

    def by_key(self, key: str, seconds: float = NEW_KEY_SECONDS) -> Account | None:
        """A key that the copy lacks may be new, so even an upload waits for that one."""
        is_known = accounts.digest(key) in self._known.keys
        return super().by_key(key, seconds if is_known else NEW_KEY_SECONDS)

    def current(self, seconds: float = NEW_KEY_SECONDS) -> SignIns:
        with suppress(sqlite3.OperationalError), impatient_reader(self._out, seconds) as book:
            book.execute("BEGIN")
            # No write can commit before this closes, so an older copy never replaces a newer.
            self._known = accounts.sign_ins(book, self._known)
        return self._known

    def end_session(self, account: Account, session_id: str) -> None:
        with open_gradebook(self._out) as book:
            accounts.end_session(book, account, session_id)
        self.current()
