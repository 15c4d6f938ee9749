"""The questions that staff have voided or given to everyone. `changes` does the writing."""

from autograder.gradebook.database import Gradebook
from autograder.model.records import Ruling


def load(book: Gradebook, assignment: str) -> dict[str, Ruling]:
    """By question."""
    rows = book.execute("SELECT question, ruling FROM rulings WHERE assignment = ?", (assignment,))
    return {question: Ruling(ruling) for question, ruling in rows}


def store(book: Gradebook, assignment: str, question: str, ruling: str) -> None:
    key = (assignment, question)
    book.execute("DELETE FROM rulings WHERE (assignment, question) = (?, ?)", key)
    if ruling:
        book.execute("INSERT INTO rulings VALUES (?, ?, ?)", (*key, ruling))
