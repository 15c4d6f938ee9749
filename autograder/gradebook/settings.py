"""Small facts that outlive a restart, such as the server's address."""

from autograder.gradebook.database import Gradebook


def get(book: Gradebook, name: str) -> str:
    row = book.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else ""


def put(book: Gradebook, name: str, value: str) -> None:
    book.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))
