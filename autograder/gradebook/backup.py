"""A copy of the gradebook that holds every upload with a receipt."""

import sqlite3
from contextlib import closing
from pathlib import Path

from autograder.gradebook import spool, uploads
from autograder.gradebook.database import FILE_NAME, connected
from autograder.model.errors import WrongCall
from autograder.model.files import drafted


def back_up(out: Path, to: Path) -> None:
    """Writes a whole copy, whatever other commands are doing, and converts neither file."""
    with connected(out) as book:
        if to.exists() and to.samefile(out / FILE_NAME):
            raise WrongCall(f"{to} is the gradebook itself. Name another file.")
        on_their_way = list(spool.read(out))
        with drafted(to, private=True) as draft, closing(sqlite3.connect(draft)) as copy:
            book.backup(copy)
            for upload, files in on_their_way:
                uploads.add(copy, upload, files)
